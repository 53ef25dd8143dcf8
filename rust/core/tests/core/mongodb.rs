//! Answers recorded from MongoDB, which must hold with and without indexes.

use serde_json::{Value, json};

use crate::harness::{Db, with_doubles};
use crate::random::seed_step;

fn recordings() -> [Value; 2] {
    [
        include_str!("../../../../tests/data/mongodb-answers.json"),
        include_str!("../../../../tests/data/mongodb-corners.json"),
    ]
    .map(|text| serde_json::from_str(text).unwrap())
}

fn list(value: &Value) -> &Vec<Value> {
    let items = value.as_array().unwrap();
    assert!(!items.is_empty());
    items
}

/// The documents with no index, with one on every path, and with compound ones.
fn databases(documents: &Value) -> [Db; 3] {
    let paths = ["v", "n", "v.x", "v.y", "v.x.y", "v.0", "v.1", "w", "w.a.b"];
    let singles = paths.map(|path| vec![path]).to_vec();
    let pairs =
        paths[2..].iter().map(|path| vec![*path, "_id"]).chain([vec!["n", "v"], vec!["v", "n"]]);
    [Vec::new(), singles, pairs.collect()].map(|indexes| {
        let mut db = Db::open(json!({}));
        indexes.iter().for_each(|fields| db.index("c", fields));
        db.insert("c", documents.clone()).unwrap();
        db
    })
}

fn positions(db: &mut Db, query: Value) -> Value {
    db.find("c", query)
        .iter()
        .map(|found| found["_id"].as_str().unwrap().parse::<u64>().unwrap())
        .collect()
}

#[test]
fn filters_match_what_mongodb_matches() {
    for answers in recordings() {
        for mut db in databases(&answers["documents"]) {
            for case in list(&answers["filters"]).iter().step_by(seed_step()) {
                let query = json!({ "filter": case["filter"] });
                assert_eq!(positions(&mut db, query.clone()), case["matches"], "{query}");
                assert_eq!(
                    db.query("count", "c", query.clone()),
                    case["matches"].as_array().unwrap().len(),
                    "{query}"
                );
            }
        }
    }
}

#[test]
fn sorts_give_mongodbs_order_on_every_page() {
    for answers in recordings() {
        for mut db in databases(&answers["documents"]) {
            for case in list(&answers["sorts"]).iter().step_by(seed_step()) {
                let query = json!({ "filter": {}, "sort": case["sort"] });
                assert_eq!(positions(&mut db, query.clone()), case["order"], "{query}");
                for (page, expected) in list(&case["order"]).chunks(5).enumerate() {
                    let query =
                        json!({ "filter": {}, "sort": case["sort"], "skip": page * 5, "limit": 5 });
                    assert_eq!(positions(&mut db, query.clone()), json!(expected), "{query}");
                }
            }
        }
    }
}

#[test]
fn updates_give_mongodbs_results_and_errors() {
    for answers in recordings() {
        for case in list(&answers["updates"]).iter().step_by(seed_step()) {
            for mut db in databases(&answers["documents"]) {
                for (before, after) in
                    list(&answers["documents"]).iter().zip(list(&case["results"]))
                {
                    let filter = json!({ "_id": before["_id"] });
                    let outcome = db.update("c", &filter, &case["update"]);
                    let (expected, stored) = match after == "error" {
                        true => (Err("INVALID_UPDATE".to_owned()), before),
                        false => (Ok(json!(1)), after),
                    };
                    assert_eq!(outcome, expected, "{} on {before}", case["update"]);
                    let found = &db.find("c", json!({ "filter": filter }))[0];
                    assert_eq!(
                        with_doubles(found),
                        with_doubles(stored),
                        "{} on {before}",
                        case["update"]
                    );
                }
            }
        }
    }
}
