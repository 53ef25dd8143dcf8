//! Sort orders. Documents that tie stay in insertion order, in either direction.

use crate::error::{Code, Result, fail};
use crate::value::path::{Path, position};
use crate::value::text::Fields;
use crate::value::{Value, key};

#[derive(Default)]
pub struct Sort(pub Vec<SortField>);

pub struct SortField {
    pub path: Path,
    pub descending: bool,
}

/// A document's place in an order.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    pub key: Vec<u8>,
    pub doc: i64,
    /// How much of the key belongs to the fields that an index gives in order.
    indexed_bytes: usize,
}

impl Place {
    pub fn indexed_part(&self) -> &[u8] {
        &self.key[..self.indexed_bytes]
    }
}

impl Sort {
    pub fn parse(sort: &Value) -> Result<Sort> {
        let Value::Object(members) = sort else {
            fail!(InvalidArgument, "sort needs an object, as in {{ name: 1, age: -1 }}.");
        };
        let field = |(name, direction): &(String, Value)| {
            let Value::Number(direction @ (1.0 | -1.0)) = direction else {
                fail!(InvalidArgument, "sort on {name:?} needs 1 (ascending) or -1 (descending).");
            };
            Ok(SortField {
                path: Path::parse(name, Code::InvalidArgument)?,
                descending: *direction < 0.0,
            })
        };
        Ok(Sort(members.iter().map(field).collect::<Result<_>>()?))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn add_fields(&self, fields: &mut Fields) {
        self.0.iter().for_each(|field| fields.add(field.path.root()));
    }

    pub fn place(&self, doc: i64, document: &Value, indexed_fields: usize) -> Place {
        let mut place = Place { key: Vec::new(), doc, indexed_bytes: 0 };
        for (at, field) in self.0.iter().enumerate() {
            // An array sorts by its least element, or its greatest when descending.
            let mut keys = Vec::new();
            collect_keys(Some(document), field.path.parts(), &mut keys);
            match field.descending {
                true => place.key.extend(keys.iter().max().into_iter().flatten().map(|byte| !byte)),
                false => place.key.extend(keys.iter().min().into_iter().flatten()),
            }
            if at < indexed_fields {
                place.indexed_bytes = place.key.len();
            }
        }
        place
    }
}

/// Sorting reads a path as MongoDB's sorts do, which is not quite as its filters do: an element
/// that lacks the path counts as null, and a position picks that element alone.
fn collect_keys(at: Option<&Value>, parts: &[String], keys: &mut Vec<Vec<u8>>) {
    match (at, parts) {
        (Some(Value::Array(items)), []) if items.is_empty() => keys.push(vec![key::EMPTY_ARRAY]),
        (Some(Value::Array(items)), []) => keys.extend(items.iter().map(key::of)),
        (Some(value), []) => keys.push(key::of(value)),
        (Some(object @ Value::Object(_)), [first, rest @ ..]) => {
            collect_keys(object.get(first), rest, keys)
        }
        (Some(Value::Array(items)), [first, rest @ ..]) if !items.is_empty() => {
            match position(first).and_then(|wanted| items.get(wanted)) {
                Some(element) if rest.is_empty() => keys.push(key::of(element)),
                Some(element) => collect_keys(Some(element), rest, keys),
                None => items.iter().for_each(|item| collect_keys(item.get(first), rest, keys)),
            }
        }
        _ => keys.push(key::of(&Value::Null)),
    }
}
