//! Seeded documents, filters and updates, drawn from few enough values that they often meet.

use std::io::Write;

use fastrand::Rng;
use serde_json::{Map, Value, json};

pub const PATHS: [&str; 8] = ["a", "b", "c", "a.x", "a.y", "b.x", "a.0", "a.x.y"];

/// 1, unless `TALADB_SEED_STEP` thins out the seeds and cases for a slow machine, such as an emulator.
pub fn seed_step() -> usize {
    let Ok(step) = std::env::var("TALADB_SEED_STEP") else { return 1 };
    // The test harness would swallow `eprintln!`.
    std::io::stderr()
        .write_all(format!("TALADB_SEED_STEP: running one seed or case in {step}\n").as_bytes())
        .unwrap();
    step.parse().expect("TALADB_SEED_STEP must be a positive whole number")
}

pub fn pick<T: Clone>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())].clone()
}

fn some(rng: &mut Rng, most: usize, mut make: impl FnMut(&mut Rng) -> Value) -> Value {
    (0..rng.usize(..=most)).map(|_| make(rng)).collect()
}

fn object(rng: &mut Rng, keys: &[&str], mut make: impl FnMut(&mut Rng) -> Value) -> Value {
    let mut members = Map::new();
    for key in keys {
        if rng.u8(..4) > 0 {
            members.insert((*key).to_owned(), make(rng));
        }
    }
    Value::Object(members)
}

pub fn value(rng: &mut Rng, depth: u8, arrays: bool) -> Value {
    match rng.u8(..if depth == 0 { 7 } else { 11 }) {
        0 => pick(rng, &[Value::Null, json!(true), json!(false)]),
        1..=3 => json!(rng.i32(-1..4)),
        4 | 5 => json!(pick(rng, &["", "a", "a\0", "a\u{1}", "ab", "b", "é", "\u{ffff}", "😀"])),
        6 => pick(
            rng,
            &[
                json!(-0.5),
                json!(1e21),
                json!("\u{1}z"),
                json!("\u{1}d-5"),
                json!("\u{1}d7"),
                json!("\u{1}bAA=="),
                json!("\u{1}b/w=="),
                json!("\u{1}bAAA="),
                json!("\u{1}fAACAPw=="),
                json!("\u{1}f"),
            ],
        ),
        7 | 8 if arrays => some(rng, 3, |rng| value(rng, depth - 1, arrays)),
        _ => object(rng, &["x", "y"], |rng| value(rng, depth - 1, arrays)),
    }
}

pub fn document(rng: &mut Rng, id: u32, arrays: bool) -> Value {
    let mut document = object(rng, &["a", "b"], |rng| value(rng, 3, arrays));
    document["c"] = json!(rng.i32(0..3));
    document["_id"] = json!(format!("{:x}", id.wrapping_mul(2_654_435_761)));
    document
}

fn condition(rng: &mut Rng, depth: u8) -> Value {
    let operand = value(rng, 1, true);
    match rng.u8(..if depth == 0 { 8 } else { 12 }) {
        0..=2 => json!({ "$eq": operand }),
        3 | 4 => json!({ pick(rng, &["$gt", "$gte", "$lt", "$lte", "$ne"]): operand }),
        5 => {
            json!({ pick(rng, &["$gt", "$gte"]): rng.i32(-1..3), pick(rng, &["$lt", "$lte"]): rng.i32(0..4) })
        }
        6 => {
            json!({ pick(rng, &["$in", "$in", "$nin", "$all"]): some(rng, 4, |rng| value(rng, 1, true)) })
        }
        7 => json!({ "$regex": pick(rng, &["^a", "^ab?", "^a|b", "^é", "^a\0", "b$", "^a*"]) }),
        8 => json!({ "$exists": rng.bool() }),
        9 => json!({ "$not": condition(rng, depth - 1) }),
        10 => json!({ "$elemMatch": condition(rng, depth - 1) }),
        _ => json!({ "$elemMatch": { "x": condition(rng, depth - 1) } }),
    }
}

pub fn filter(rng: &mut Rng, depth: u8) -> Value {
    let mut filter = json!({});
    for _ in 0..pick(rng, &[0, 1, 1, 1, 2, 2]) {
        match rng.u8(..10) {
            0 | 1 if depth > 0 => {
                let branches = json!([self::filter(rng, depth - 1), self::filter(rng, depth - 1)]);
                filter[pick(rng, &["$or", "$or", "$and", "$nor"])] = branches;
            }
            2 => {
                filter["_id"] = json!({ pick(rng, &["$gt", "$lte"]): format!("{:x}", rng.u8(..)) })
            }
            3 => filter["c"] = json!({ "$in": [rng.i32(0..3), rng.i32(0..3)] }),
            _ => filter[pick(rng, &PATHS)] = condition(rng, 1),
        }
    }
    filter
}

pub fn update(rng: &mut Rng, arrays: bool) -> Value {
    let path = pick(rng, &PATHS);
    match rng.u8(..if arrays { 6 } else { 4 }) {
        0 | 1 => json!({ "$set": { path: value(rng, 2, arrays) } }),
        2 => json!({ "$unset": { path: true } }),
        3 => json!({ "$inc": { "c": 1 } }),
        4 => json!({ "$push": { path: value(rng, 1, arrays) } }),
        _ => json!({ "$pop": { path: -1 } }),
    }
}
