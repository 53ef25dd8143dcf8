use fastrand::Rng;
use taladb_core::value::{Value, json, key};

use crate::random;

fn values() -> Vec<Value> {
    let mut rng = Rng::with_seed(1);
    let mut values: Vec<Value> = (0..500)
        .map(|_| json::parse_stored(&random::value(&mut rng, 3, true).to_string()).unwrap())
        .collect();
    let doubles = (0..200).map(|_| f64::from_bits(rng.u64(..))).filter(|double| double.is_finite());
    values.extend(
        doubles.chain([f64::MAX, f64::MIN, 5e-324, -5e-324, 9007199254740992.0]).map(Value::Number),
    );
    values
}

#[test]
fn the_order_of_keys_is_the_order_of_values() {
    let values = values();
    let keys: Vec<_> = values.iter().map(key::of).collect();
    for (a, key_a) in values.iter().zip(&keys) {
        for (b, key_b) in values.iter().zip(&keys) {
            assert_eq!(key_a.cmp(key_b), a.compare(b), "{a:?} against {b:?}");
            assert!(key_a == key_b || !key_a.starts_with(key_b), "{b:?} is a prefix of {a:?}");
        }
    }
}

#[test]
fn the_key_of_a_tuple_comes_apart_into_its_members() {
    for pair in values().windows(2) {
        let (first, second) = (key::of(&pair[0]), key::of(&pair[1]));
        assert_eq!(key::after_first(&[&first[..], &second].concat()), Some(&second[..]));
        assert_eq!(key::after_first(&first[..first.len() - 1]), None);
    }
}

#[test]
fn every_value_comes_back_from_its_stored_text() {
    for value in values() {
        assert_eq!(json::parse_stored(&json::to_text(&value, json::Form::Stored)).unwrap(), value);
    }
}
