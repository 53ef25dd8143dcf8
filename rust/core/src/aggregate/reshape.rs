//! `$project` and `$unwind`, which change the shape of each document.

use super::Next;
use super::expression::{Expression, field_path};
use super::room::{Room, SLOT, weight, within_depth};
use crate::error::{Code, Result, fail};
use crate::query::projection::Projection;
use crate::value::json::{self, Form};
use crate::value::path::{Path, overlapping};
use crate::value::text::Fields;
use crate::value::{ID, Members, Value};

pub enum Project {
    Drop(Projection),
    /// The paths of the result. Those with no expression are kept as they are.
    Build(Vec<(Path, Option<Expression>)>),
}

/// Spells `{ a: { b: 1 } }` as `{ 'a.b': 1 }`.
fn flatten(prefix: &str, spec: &Value, out: &mut Members) -> Result<()> {
    let members = match spec {
        Value::Object(members) if !members.is_empty() => members,
        _ => fail!(InvalidArgument, "$project needs an object of one field or more."),
    };
    for (name, value) in members {
        match value {
            _ if name.starts_with('$') || name.ends_with(".$") => {
                fail!(InvalidArgument, "$project cannot name a field {name:?}.")
            }
            Value::Object(inner) if inner.first().is_none_or(|(key, _)| !key.starts_with('$')) => {
                flatten(&format!("{prefix}{name}."), value, out)?;
            }
            Value::Number(number) => {
                out.push((format!("{prefix}{name}"), Value::Bool(*number != 0.0)))
            }
            _ => out.push((format!("{prefix}{name}"), value.clone())),
        }
    }
    Ok(())
}

impl Project {
    pub fn parse(spec: &Value) -> Result<Project> {
        let mut members = Vec::new();
        flatten("", spec, &mut members)?;
        let path = |name: &str| Path::parse(name, Code::InvalidArgument);
        let mut paths = members.iter().map(|(name, _)| path(name)).collect::<Result<Vec<_>>>()?;
        paths.sort();
        if let Some(pair) = overlapping(&paths) {
            fail!(
                InvalidArgument,
                "$project names both \"{}\" and \"{}\". Name each place once.",
                pair[0],
                pair[1]
            );
        }
        let is_dropped = |choice: &Value| *choice == Value::Bool(false);
        if members
            .iter()
            .any(|(name, choice)| is_dropped(choice) && (name != ID || paths.len() == 1))
        {
            if members.iter().any(|(_, value)| !matches!(value, Value::Bool(_))) {
                fail!(
                    InvalidArgument,
                    "$project cannot both drop fields and compute them. Use two stages."
                );
            }
            return Projection::parse(&Value::Object(members)).map(Project::Drop);
        }
        let mut outputs = Vec::new();
        for (name, value) in &members {
            match value {
                Value::Bool(false) => {}
                Value::Bool(true) => outputs.push((path(name)?, None)),
                _ => outputs.push((path(name)?, Some(Expression::parse(value)?))),
            }
        }
        if paths.iter().all(|path| path.root() != ID) {
            outputs.push((Path::field(ID), None));
        }
        Ok(Project::Build(outputs))
    }

    /// As `Stage::add_fields`.
    pub fn add_fields(&self, fields: &mut Fields) -> Option<bool> {
        let Project::Build(outputs) = self else { return Some(false) };
        for (path, expression) in outputs {
            fields.add(path.root());
            expression.iter().try_for_each(|expression| expression.add_fields(fields))?;
        }
        Some(true)
    }

    pub fn apply(&self, mut document: Value) -> Result<Value> {
        let outputs = match self {
            Project::Drop(projection) => {
                return json::parse_stored(
                    &projection.apply(&json::to_text(&document, Form::Stored)),
                );
            }
            Project::Build(outputs) => outputs,
        };
        let (room, mut computed) = (Room::for_document(), Vec::new());
        for (path, expression) in outputs {
            if let Some(expression) = expression {
                computed.push((path, expression.evaluate(&document, &room)?));
            }
        }
        let paths: Vec<_> = outputs.iter().map(|(path, by)| (path.parts(), by.is_some())).collect();
        prune(&mut document, &paths);
        room.take(weight(&document))?;
        for (path, value) in computed {
            set(&mut document, path.parts(), value.as_ref(), &room)?;
        }
        within_depth(document)
    }
}

/// Removes what none of the paths leads to, and tells whether `at` itself stays. Each path comes
/// with whether it is computed: a scalar on the way to such a field keeps its place for it.
fn prune(at: &mut Value, paths: &[(&[String], bool)]) -> bool {
    match (at, paths) {
        (_, []) => return false,
        (_, [([], is_computed)]) => return !is_computed,
        (Value::Array(items), _) => items.retain_mut(|item| prune(item, paths)),
        (Value::Object(members), _) => members.retain_mut(|(name, value)| {
            let below = paths.iter().filter(|(parts, _)| parts[0] == *name);
            prune(
                value,
                &below.map(|(parts, is_computed)| (&parts[1..], *is_computed)).collect::<Vec<_>>(),
            )
        }),
        _ => return paths.iter().any(|(_, is_computed)| *is_computed),
    }
    true
}

/// Sets or removes a field, in every element of an array on the way.
fn set(at: &mut Value, parts: &[String], value: Option<&Value>, room: &Room) -> Result<()> {
    match (at, parts) {
        (at, []) => *at = room.copy(value.unwrap_or(&Value::Null))?,
        (Value::Array(items), _) => {
            items.iter_mut().try_for_each(|item| set(item, parts, value, room))?
        }
        (Value::Object(members), [last]) if value.is_none() => {
            members.retain(|(name, _)| name != last)
        }
        (at, [_]) if value.is_none() => *at = Value::Object(Vec::new()),
        (at, [first, rest @ ..]) => {
            room.take(2 * SLOT + first.len())?;
            set(member(at, first), rest, value, room)?;
        }
    }
    Ok(())
}

/// The named member, added if it is missing. Anything but an object gives way to one.
fn member<'a>(at: &'a mut Value, name: &String) -> &'a mut Value {
    match at {
        Value::Object(members) => {
            let found = members.iter().position(|(key, _)| key == name).unwrap_or_else(|| {
                members.push((name.clone(), Value::Null));
                members.len() - 1
            });
            &mut members[found].1
        }
        other => {
            *other = Value::Object(Vec::new());
            member(other, name)
        }
    }
}

pub struct Unwind {
    path: Path,
    keeps_empty: bool,
    position: Option<Path>,
}

impl Unwind {
    pub fn parse(spec: &Value) -> Result<Unwind> {
        let mut unwind = Unwind { path: Path::default(), keeps_empty: false, position: None };
        let short = [("path".to_owned(), spec.clone())];
        for (name, value) in if let Value::Object(members) = spec { &members[..] } else { &short } {
            match (name.as_str(), value) {
                ("path", Value::String(path)) => unwind.path = field_path(path)?,
                ("preserveNullAndEmptyArrays", Value::Bool(keeps)) => unwind.keeps_empty = *keeps,
                ("includeArrayIndex", Value::String(field))
                    if !field.is_empty() && !field.starts_with('$') =>
                {
                    unwind.position = Some(Path::parse(field, Code::InvalidArgument)?);
                }
                _ => fail!(
                    InvalidArgument,
                    "$unwind cannot take this {name:?}. It takes a path, preserveNullAndEmptyArrays and includeArrayIndex."
                ),
            }
        }
        if unwind.path.parts().is_empty() {
            fail!(InvalidArgument, "$unwind needs a field path, such as \"$tags\".");
        }
        Ok(unwind)
    }

    pub fn add_fields(&self, fields: &mut Fields) {
        self.position.iter().chain([&self.path]).for_each(|path| fields.add(path.root()));
    }

    pub fn apply(&self, mut document: Value, held: &Room, next: Next) -> Result<bool> {
        let mut give = |mut document: Value, position: Value| {
            let Some(path) = &self.position else { return next(document) };
            *path.parts().iter().fold(&mut document, member) = position;
            next(within_depth(document)?)
        };
        let parts = self.path.parts();
        let items = match parts.iter().try_fold(&document, |at, part| at.get(part)) {
            Some(Value::Array(items)) => items.clone(),
            None | Some(Value::Null) if !self.keeps_empty => return Ok(true),
            _ => return give(document, Value::Null),
        };
        if items.is_empty() {
            set(&mut document, parts, None, &Room::for_document())?;
            return if self.keeps_empty { give(document, Value::Null) } else { Ok(true) };
        }
        // The document stays in memory while the later stages work on each copy of it.
        let (bytes, mut wanted) = (weight(&document), true);
        held.take(bytes)?;
        for (position, item) in items.into_iter().enumerate() {
            *parts.iter().fold(&mut document, member) = item;
            wanted = give(document.clone(), Value::Number(position as f64))?;
            if !wanted {
                break;
            }
        }
        held.give_back(bytes);
        Ok(wanted)
    }
}
