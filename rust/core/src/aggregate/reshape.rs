//! `$project` and `$unwind`, which change the shape of each document.

use super::Next;
use super::expression::{Expression, field_path};
use crate::error::{Code, Result, fail};
use crate::query::projection::Projection;
use crate::value::json::{self, Form};
use crate::value::path::Path;
use crate::value::text::Fields;
use crate::value::{ID, Members, Value};

pub struct Project {
    /// None keeps nothing.
    projection: Option<Projection>,
    /// The paths that are kept, unless it only drops some.
    kept: Option<Vec<Path>>,
    computed: Vec<(Path, Expression)>,
}

/// Spells `{ a: { b: 1 } }` as `{ 'a.b': 1 }`.
fn flatten(prefix: &str, spec: &Value, out: &mut Members) -> Result<()> {
    let members = match spec {
        Value::Object(members) if !members.is_empty() => members,
        _ => fail!(InvalidArgument, "$project needs an object of one field or more."),
    };
    for (name, value) in members {
        match value {
            _ if name.starts_with('$') => {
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
        if let Some(pair) =
            paths.windows(2).find(|pair| pair[1].parts().starts_with(pair[0].parts()))
        {
            fail!(
                InvalidArgument,
                "$project names both \"{}\" and \"{}\". Name each place once.",
                pair[0],
                pair[1]
            );
        }
        let (mut choices, computed): (Members, Members) =
            members.into_iter().partition(|(_, value)| matches!(value, Value::Bool(_)));
        let computed = computed
            .iter()
            .map(|(name, value)| Ok((path(name)?, Expression::parse(value)?)))
            .collect::<Result<Vec<_>>>()?;
        let is_kept = |(_, choice): &(String, Value)| *choice == Value::Bool(true);
        let drops = choices.iter().any(|choice| !is_kept(choice) && choice.0 != ID);
        if drops || (computed.is_empty() && !choices.iter().any(is_kept)) {
            if !computed.is_empty() {
                fail!(
                    InvalidArgument,
                    "$project cannot both drop fields and compute them. Use two stages."
                );
            }
            return Ok(Project {
                projection: Some(Projection::parse(&Value::Object(choices))?),
                kept: None,
                computed,
            });
        }
        if paths.iter().all(|path| path.root() != ID) {
            choices.push((ID.to_owned(), Value::Bool(true)));
        }
        choices.retain(is_kept);
        let kept = choices.iter().map(|(name, _)| path(name)).collect::<Result<Vec<_>>>()?;
        // The objects and arrays on the way to a computed field keep their shape.
        choices.extend(
            computed
                .iter()
                .filter(|(path, _)| path.parts().len() > 1)
                .map(|(path, _)| (path.to_string(), Value::Bool(true))),
        );
        let has_id = choices.iter().any(|(name, _)| name == ID);
        let is_empty = choices.is_empty();
        choices.extend((!has_id).then(|| (ID.to_owned(), Value::Bool(false))));
        let projection =
            (!is_empty).then(|| Projection::parse(&Value::Object(choices))).transpose()?;
        Ok(Project { projection, kept: Some(kept), computed })
    }

    /// As `Stage::add_fields`.
    pub fn add_fields(&self, fields: &mut Fields) -> Option<bool> {
        let Some(kept) = &self.kept else { return Some(false) };
        kept.iter()
            .chain(self.computed.iter().map(|(path, _)| path))
            .for_each(|path| fields.add(path.root()));
        self.computed
            .iter()
            .try_for_each(|(_, expression)| expression.add_fields(fields))
            .map(|()| true)
    }

    pub fn apply(&self, document: &Value) -> Result<Value> {
        let mut result = match &self.projection {
            Some(projection) => {
                json::parse_stored(&projection.apply(&json::to_text(document, Form::Stored)))?
            }
            None => Value::Object(Vec::new()),
        };
        for (path, expression) in &self.computed {
            set(&mut result, path.parts(), expression.evaluate(document)?.as_ref());
        }
        Ok(result)
    }
}

/// Sets or removes a field, in every element of an array on the way.
fn set(at: &mut Value, parts: &[String], value: Option<&Value>) {
    match (at, parts) {
        (at, []) => *at = value.cloned().unwrap_or(Value::Null),
        (Value::Array(items), _) => items.iter_mut().for_each(|item| set(item, parts, value)),
        (Value::Object(members), [last]) if value.is_none() => {
            members.retain(|(name, _)| name != last)
        }
        (Value::Object(members), [first, rest @ ..]) => {
            let found = members.iter().position(|(name, _)| name == first).unwrap_or_else(|| {
                members.push((first.clone(), Value::Null));
                members.len() - 1
            });
            set(&mut members[found].1, rest, value);
        }
        (other, _) => {
            *other = Value::Object(Vec::new());
            set(other, parts, value);
        }
    }
}

pub struct Unwind {
    pub path: Path,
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

    pub fn apply(&self, mut document: Value, next: Next) -> Result<bool> {
        let mut give = |mut document: Value, position: Value| {
            self.position.iter().for_each(|path| set(&mut document, path.parts(), Some(&position)));
            next(document)
        };
        let parts = self.path.parts();
        let items = match parts.iter().try_fold(&document, |at, part| at.get(part)) {
            Some(Value::Array(items)) => items.clone(),
            None | Some(Value::Null) if !self.keeps_empty => return Ok(true),
            _ => return give(document, Value::Null),
        };
        if items.is_empty() {
            set(&mut document, parts, None);
            return if self.keeps_empty { give(document, Value::Null) } else { Ok(true) };
        }
        for (position, item) in items.iter().enumerate() {
            set(&mut document, parts, Some(item));
            if !give(document.clone(), Value::Number(position as f64))? {
                return Ok(false);
            }
        }
        Ok(true)
    }
}
