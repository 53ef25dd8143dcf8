//! Reads parts of a document's text without parsing the rest.
//!
//! The text is valid JSON with no white space between tokens and no key twice: the client and this
//! crate write no other kind. Damaged text ends a walk early and never panics.

use std::borrow::Cow;

use super::{Value, json};
use crate::error::{Error, Result};

/// One member of an object, as written.
pub struct Member<'a> {
    /// With its quotes and escapes.
    pub key: &'a str,
    pub value: &'a str,
}

impl<'a> Member<'a> {
    pub fn name(&self) -> Cow<'a, str> {
        let inner = self.key.get(1..self.key.len() - 1).unwrap_or_default();
        if inner.bytes().any(|byte| byte == b'\\') {
            Cow::Owned(serde_json::from_str(self.key).unwrap_or_default())
        } else {
            Cow::Borrowed(inner)
        }
    }

    pub fn write(&self, out: &mut String) {
        out.extend([self.key, ":", self.value]);
    }
}

pub fn members(object: &str) -> impl Iterator<Item = Member<'_>> {
    let mut tokens = items(object);
    std::iter::from_fn(move || Some(Member { key: tokens.next()?, value: tokens.next()? }))
}

/// The elements of an array; of an object, its keys and values in turn.
pub fn items(list: &str) -> impl Iterator<Item = &str> {
    let mut at = 1;
    std::iter::from_fn(move || {
        let start = at;
        let end = end_of_value(list.as_bytes(), start)?;
        at = end + 1;
        list.get(start..end).filter(|item| !item.is_empty())
    })
}

fn end_of_value(text: &[u8], start: usize) -> Option<usize> {
    match text.get(start)? {
        b'"' => end_of_string(text, start),
        b'{' | b'[' => {
            let (mut at, mut depth) = (start + 1, 1);
            while depth > 0 {
                match text.get(at)? {
                    b'"' => at = end_of_string(text, at)? - 1,
                    b'{' | b'[' => depth += 1,
                    b'}' | b']' => depth -= 1,
                    _ => {}
                }
                at += 1;
            }
            Some(at)
        }
        _ => Some(start + text[start..].iter().position(|b| matches!(b, b',' | b'}' | b']'))?),
    }
}

fn end_of_string(text: &[u8], start: usize) -> Option<usize> {
    let mut at = start + 1;
    loop {
        at += text.get(at..)?.iter().position(|byte| matches!(byte, b'"' | b'\\'))?;
        if text[at] == b'"' {
            return Some(at + 1);
        }
        at += 2;
    }
}

/// The `_id` of a stored document, where it is always the first member.
pub fn id_of(body: &str) -> Result<String> {
    match members(body).next().map(|first| json::parse_stored(first.value)).transpose()? {
        Some(Value::String(id)) => Ok(id),
        _ => Err(Error::corrupt("A stored document has no _id")),
    }
}

/// The top-level fields that a query or an index reads.
#[derive(Default, Clone)]
pub struct Fields(Vec<String>);

impl Fields {
    pub fn add(&mut self, name: &str) {
        if !self.0.iter().any(|known| known == name) {
            self.0.push(name.to_owned());
        }
    }

    /// An object that holds only these fields of the document.
    pub fn read(&self, document: &str) -> Result<Value> {
        let mut found = Vec::with_capacity(self.0.len());
        let mut members = members(document);
        while found.len() < self.0.len() {
            let Some(member) = members.next() else { break };
            let name = member.name();
            if self.0.iter().any(|wanted| *wanted == name) {
                found.push((name.into_owned(), json::parse_stored(member.value)?));
            }
        }
        Ok(Value::Object(found))
    }
}
