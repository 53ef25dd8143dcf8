//! Insert, update, replace and delete, and the fields that the engine keeps in each document.

use std::fmt::Write;

use serde_json::value::RawValue;

use super::changes::Changes;
use super::write::Context;
use crate::error::{Result, fail};
use crate::protocol::Modify;
use crate::query::Query;
use crate::query::search::{Bodies, Search};
use crate::reader::check_result_size;
use crate::storage::catalog::Collection;
use crate::update::{self, Update};
use crate::value::json::{self, Form};
use crate::value::{CHANGED_AT, ID, MAX_DEPTH, REVISION, Value, text};

/// Gives the ids. The documents' text is stored as it came, without being parsed.
pub fn insert(
    context: &mut Context,
    name: &str,
    documents: &[&RawValue],
    report: bool,
) -> Result<String> {
    if documents.is_empty() {
        return Ok("[]".to_owned());
    }
    let collection = context.catalog.get_or_create(context.connection, name)?;
    let mut changes = Changes::new(context, &collection, report)?;
    let (mut ids, mut body, mut fields) = (String::from("["), String::new(), String::new());
    for document in documents {
        if !document.get().starts_with('{') {
            fail!(InvalidDocument, "A document must be an object.");
        }
        let mut given = None;
        fields.clear();
        for member in text::members(document.get()) {
            match &*member.name() {
                ID => given = Some(json::parse_stored(member.value)?),
                CHANGED_AT | REVISION => {}
                _ => {
                    fields.push(',');
                    member.write(&mut fields);
                }
            }
        }
        let id = given.map_or_else(|| changes.new_id(), checked_id)?;
        ids.push_str(if ids.len() > 1 { "," } else { "" });
        let start = ids.len();
        json::write_stored_string(&id, &mut ids);
        body.clear();
        body.extend(["{\"_id\":", &ids[start..], &fields]);
        let _ = write!(body, ",\"{CHANGED_AT}\":{},\"{REVISION}\":1}}", changes.now);
        changes.insert(&id, &body)?;
    }
    changes.finish()?;
    Ok(ids + "]")
}

fn checked_id(id: Value) -> Result<String> {
    match id {
        Value::String(id) if !id.is_empty() => Ok(id),
        Value::String(_) => fail!(InvalidDocument, "_id is empty. Leave it out to have one made."),
        other => fail!(
            InvalidDocument,
            "_id must be a string, not {}. Leave it out to have one made.",
            other.kind()
        ),
    }
}

enum Edit<'a> {
    Operators(Update),
    Replacement(&'a Value),
}

impl Edit<'_> {
    fn of(request: &Modify) -> Result<Edit<'_>> {
        match &request.update {
            _ if !request.replace => Update::parse(&request.update).map(Edit::Operators),
            document @ Value::Object(_) => Ok(Edit::Replacement(document)),
            _ => fail!(InvalidDocument, "A document must be an object."),
        }
    }

    /// The document after the edit, and apart from it its `_id`, if it has one yet.
    fn apply(&self, mut document: Value, inserting: bool) -> Result<(Option<Value>, Value)> {
        let id = document.get(ID).cloned();
        let new_id = match self {
            Edit::Operators(update) => {
                update.apply(&mut document, inserting)?;
                document.get(ID).cloned()
            }
            Edit::Replacement(replacement) => {
                document = (*replacement).clone();
                document.get(ID).cloned().or(id.clone())
            }
        };
        if id.is_some() && new_id != id {
            fail!(InvalidUpdate, "_id cannot change. Insert a new document and delete this one.");
        }
        if document.depth() > MAX_DEPTH {
            fail!(
                LimitExceeded,
                "A document may nest {MAX_DEPTH} levels deep, and this one would nest deeper."
            );
        }
        Ok((new_id, document))
    }

    fn revise(&self, before: &str, now: i64) -> Result<(String, String)> {
        let (id, document) = (text::id_of(before)?, json::parse_stored(before)?);
        let revision = document.get(REVISION).and_then(Value::as_count).unwrap_or(0) + 1;
        let after = stamp(&id, self.apply(document, false)?.1, revision, now);
        Ok((id, after))
    }
}

/// The stored text, with `_id` first and the other fields of the engine last.
fn stamp(id: &str, mut document: Value, revision: usize, now: i64) -> String {
    if let Value::Object(members) = &mut document {
        members.retain(|(name, _)| ![ID, CHANGED_AT, REVISION].contains(&name.as_str()));
        members.insert(0, (ID.to_owned(), Value::String(id.to_owned())));
        members.push((CHANGED_AT.to_owned(), Value::Number(now as f64)));
        members.push((REVISION.to_owned(), Value::Number(revision as f64)));
    }
    json::to_text(&document, Form::Stored)
}

fn targets(context: &Context, collection: Option<&Collection>, query: &Query) -> Result<Vec<i64>> {
    collection.map_or(Ok(Vec::new()), |c| Search::new(context.connection, c, query)?.rows())
}

/// Gives the number of documents changed, or for a preview the documents themselves.
pub fn modify(context: &mut Context, request: &Modify) -> Result<String> {
    let query = Query::unsorted(&request.filter, (!request.many).then_some(1))?;
    let edit = Edit::of(request)?;
    let collection = context.catalog.get(&request.collection);
    let rows = targets(context, collection.as_deref(), &query)?;
    let Some(collection) = collection.filter(|_| !rows.is_empty()) else {
        return match (request.upsert, request.preview) {
            (true, _) => upsert(context, request, &query, &edit),
            (false, true) => Ok("[]".to_owned()),
            (false, false) => Ok("0".to_owned()),
        };
    };
    let mut bodies = Bodies::of(context.connection, &collection)?;
    let mut changes = Changes::new(context, &collection, request.report)?;
    let mut preview = String::new();
    for doc in rows {
        let before = bodies.read_indexed(doc, |body| Ok(body.to_owned()))?;
        let (id, after) = edit.revise(&before, changes.now)?;
        if request.preview {
            preview.extend([if preview.is_empty() { "[" } else { "," }, &after]);
            check_result_size(&preview)?;
        } else {
            changes.replace(doc, &id, &before, &after)?;
        }
    }
    let count = changes.finish()?;
    Ok(if request.preview { preview + "]" } else { count.to_string() })
}

fn upsert(context: &mut Context, request: &Modify, query: &Query, edit: &Edit) -> Result<String> {
    let (id, document) = edit.apply(update::seed(&query.filter, request.replace)?, true)?;
    let id = id.map_or_else(|| context.ids.next(context.connection, context.now), checked_id)?;
    let body = stamp(&id, document, 1, context.now);
    if request.preview {
        return Ok(format!("[{body}]"));
    }
    let collection = context.catalog.get_or_create(context.connection, &request.collection)?;
    let mut changes = Changes::new(context, &collection, request.report)?;
    changes.insert(&id, &body)?;
    Ok(changes.finish()?.to_string())
}

pub fn delete(
    context: &mut Context,
    name: &str,
    filter: &Value,
    many: bool,
    report: bool,
) -> Result<usize> {
    let query = Query::unsorted(filter, (!many).then_some(1))?;
    let Some(collection) = context.catalog.get(name) else { return Ok(0) };
    let rows = targets(context, Some(&collection), &query)?;
    let mut bodies = Bodies::of(context.connection, &collection)?;
    let mut changes = Changes::new(context, &collection, report)?;
    for doc in rows {
        let before = bodies.read_indexed(doc, |body| Ok(body.to_owned()))?;
        changes.delete(doc, &text::id_of(&before)?, &before)?;
    }
    changes.finish()
}
