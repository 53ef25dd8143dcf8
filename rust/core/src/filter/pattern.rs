//! Regular expressions with the meaning that MongoDB and JavaScript share, run in linear time.
//!
//! The `regex` crate reads some of the same syntax differently: its `\d`, `\w`, `\s` and `\b` cover
//! all of Unicode, and its classes nest. A pattern is therefore rewritten before it is compiled.

use std::fmt::Write;

use regex::{Regex, RegexBuilder};

const NOT_LINEAR: &str = "which cannot run in linear time";

pub struct Pattern {
    regex: Regex,
    /// Text that every match begins with. Empty if there is none.
    pub prefix: String,
}

impl Pattern {
    /// The error completes the sentence "The regular expression ...".
    pub fn new(source: &str, flags: &str) -> Result<Pattern, String> {
        // `g`, `d` and `u` come with a RegExp and do not change whether it matches.
        if let Some(flag) = flags.chars().find(|flag| !"imsxgdu".contains(*flag)) {
            return Err(format!("has the flag {flag:?}; the flags are i, m, s and x"));
        }
        let rewriter = Rewriter { rest: source, out: String::new(), flags };
        let regex = RegexBuilder::new(&rewriter.rewrite()?)
            .case_insensitive(flags.contains('i'))
            .multi_line(flags.contains('m'))
            .dot_matches_new_line(flags.contains('s'))
            .ignore_whitespace(flags.contains('x'))
            .build()
            .map_err(|error| {
                let text = error.to_string();
                let cause = text.rsplit("error: ").next().unwrap_or_default();
                format!("is not valid: {}", cause.trim_end_matches('.'))
            })?;
        let plain = !flags.contains(['i', 'm', 'x']) && !source.contains('|');
        Ok(Pattern { regex, prefix: if plain { literal_prefix(source) } else { String::new() } })
    }

    pub fn is_match(&self, text: &str) -> bool {
        self.regex.is_match(text)
    }
}

fn literal_prefix(source: &str) -> String {
    let mut prefix = String::new();
    let rest = source.strip_prefix('^').or(source.strip_prefix("\\A")).unwrap_or_default();
    let mut chars = rest.chars();
    while let Some(next) = chars.next() {
        match next {
            '*' | '?' | '{' => {
                prefix.pop();
                break;
            }
            '.' | '+' | '(' | ')' | '[' | '^' | '$' => break,
            '\\' => match chars.next().filter(char::is_ascii_punctuation) {
                Some(escaped) => prefix.push(escaped),
                None => break,
            },
            literal => prefix.push(literal),
        }
    }
    prefix
}

struct Rewriter<'a> {
    rest: &'a str,
    out: String,
    flags: &'a str,
}

impl Rewriter<'_> {
    fn next(&mut self) -> Option<char> {
        let next = self.rest.chars().next()?;
        self.rest = &self.rest[next.len_utf8()..];
        Some(next)
    }

    fn eat(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    fn copy(&mut self, bytes: usize) {
        let (copied, rest) = self.rest.split_at(bytes);
        self.out.push_str(copied);
        self.rest = rest;
    }

    fn literal(&mut self, literal: impl Into<u32>) {
        let _ = write!(self.out, "\\x{{{:x}}}", literal.into());
    }

    fn rewrite(mut self) -> Result<String, String> {
        let multi_line = self.flags.contains('m') || self.rest.contains("(?m");
        while let Some(next) = self.next() {
            match next {
                '\\' => self.escape(false)?,
                '[' => self.class()?,
                '(' => self.group()?,
                '{' => self.braces(),
                '*' | '+' | '?' if self.rest.starts_with('+') => {
                    return Err(format!("has a possessive quantifier, {NOT_LINEAR}"));
                }
                // In MongoDB `$` also matches before a final line feed.
                '$' if !multi_line && !self.rest.starts_with(['\\', '[', '$']) => {
                    self.out.push_str("(?:\\n?\\z)");
                }
                other => self.out.push(other),
            }
        }
        Ok(self.out)
    }

    fn group(&mut self) -> Result<(), String> {
        for (opening, name) in [
            ("?=", "a lookahead"),
            ("?!", "a lookahead"),
            ("?<=", "a lookbehind"),
            ("?<!", "a lookbehind"),
            ("?>", "an atomic group"),
            ("?P=", "a backreference"),
        ] {
            if self.rest.starts_with(opening) {
                return Err(format!("has {name}, {NOT_LINEAR}"));
            }
        }
        self.out.push('(');
        Ok(())
    }

    /// Braces that are no repetition count are plain text.
    fn braces(&mut self) {
        let length = self.rest.bytes().take_while(|b| b.is_ascii_digit() || *b == b',').count();
        let counted = self.rest.starts_with(|c: char| c.is_ascii_digit());
        if counted && self.rest[length..].starts_with('}') {
            self.out.push('{');
            self.copy(length + 1);
        } else {
            self.literal('{');
        }
    }

    fn class(&mut self) -> Result<(), String> {
        // JavaScript's "any character".
        if !self.rest.starts_with("^]]") && self.eat("^]") {
            self.out.push_str("(?s:.)");
            return Ok(());
        }
        let opening = if self.eat("^") { "[^" } else { "[" };
        self.out.push_str(opening);
        if self.eat("]") {
            self.literal(']');
        }
        let mut may_start_range = false;
        loop {
            let is_set = |rest: &str| {
                let letter = rest.strip_prefix('\\').unwrap_or_default();
                letter.starts_with(|c| "dDwWsSpP".contains(c)) || rest.starts_with("[:")
            };
            let single = !is_set(self.rest);
            match self.next().ok_or("has a [ that is never closed")? {
                ']' => break,
                '-' if may_start_range && !self.rest.starts_with(']') && !is_set(self.rest) => {
                    self.out.push('-');
                    self.class_member()?;
                    may_start_range = false;
                    continue;
                }
                '[' if self.rest.starts_with(':') && self.rest.contains(":]") => {
                    self.out.push('[');
                    self.copy(self.rest.find(":]").unwrap_or_default() + 2);
                }
                '\\' => self.escape(true)?,
                other => self.literal(other),
            }
            may_start_range = single;
        }
        self.out.push(']');
        Ok(())
    }

    fn class_member(&mut self) -> Result<(), String> {
        match self.next() {
            Some('\\') => self.escape(true)?,
            Some(other) => self.literal(other),
            None => {}
        }
        Ok(())
    }

    fn escape(&mut self, in_class: bool) -> Result<(), String> {
        match self.next().ok_or("ends with a lone backslash")? {
            'd' => self.out.push_str("[[:digit:]]"),
            'D' => self.out.push_str("[[:^digit:]]"),
            'w' => self.out.push_str("[[:word:]]"),
            'W' => self.out.push_str("[[:^word:]]"),
            's' => self.out.push_str("[[:space:]]"),
            'S' => self.out.push_str("[[:^space:]]"),
            'b' if in_class => self.literal('\u{8}'),
            'b' => self.out.push_str("(?-u:\\b)"),
            'B' => self.out.push_str("(?-u:\\B)"),
            'Z' => self.out.push_str("(?:\\n?\\z)"),
            '0' => self.literal('\0'),
            '1'..='9' | 'k' | 'g' => return Err(format!("has a backreference, {NOT_LINEAR}")),
            'Q' => {
                while !self.eat("\\E") {
                    let Some(quoted) = self.next() else { break };
                    self.literal(quoted);
                }
            }
            'u' if !self.rest.starts_with('{') => self.code_units()?,
            letter if letter.is_ascii_alphabetic() => {
                self.out.extend(['\\', letter]);
                if "pPxu".contains(letter) && self.rest.starts_with('{') {
                    self.copy(self.rest.find('}').map_or(0, |end| end + 1));
                }
            }
            other => self.literal(other),
        }
        Ok(())
    }

    /// `\uXXXX`, or two of them that make a surrogate pair.
    fn code_units(&mut self) -> Result<(), String> {
        let mut units = vec![self.code_unit()?];
        if (0xD800..0xDC00).contains(&units[0]) && self.eat("\\u") {
            units.push(self.code_unit()?);
        }
        let decoded = char::decode_utf16(units).next().and_then(Result::ok);
        self.literal(decoded.ok_or("names half of a surrogate pair")?);
        Ok(())
    }

    fn code_unit(&mut self) -> Result<u16, String> {
        let unit = self.rest.get(..4).and_then(|hex| u16::from_str_radix(hex, 16).ok());
        let unit = unit.ok_or("has a \\u without four hex digits")?;
        self.rest = &self.rest[4..];
        Ok(unit)
    }
}
