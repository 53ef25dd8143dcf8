//! Splits text into the tokens that text search compares, for the index and for `$contains` alike.
//!
//! A token is a word without its case and accents. In scripts that put no space between words, each
//! character is a token, and a search asks for a run of them side by side.

use icu_normalizer::properties::CanonicalCombiningClassMapBorrowed;
use icu_normalizer::{ComposingNormalizerBorrowed, DecomposingNormalizerBorrowed};

/// Stands between two runs, so that a search cannot match across the punctuation that parts them.
/// It is no letter, so no search can hold it.
const BREAK: &str = "\u{e000}";

/// A word, or a run of characters that must occur side by side.
#[derive(PartialEq, Eq, PartialOrd, Ord, Clone)]
pub struct Term {
    pub tokens: Vec<String>,
    unspaced: bool,
}

fn is_unspaced(character: char) -> bool {
    matches!(u32::from(character),
        0x0E00..=0x0EFF // Thai and Lao
        | 0x1000..=0x109F // Myanmar
        | 0x1780..=0x17FF // Khmer
        | 0x3005..=0x3007 | 0x3040..=0x30FF | 0x31F0..=0x31FF // kana
        | 0x3400..=0x9FFF | 0xF900..=0xFAFF | 0x20000..=0x3FFFF // Han
        | 0xAC00..=0xD7AF // Hangul, whose words have their particles attached
    )
}

/// Marks that people leave out when they type. Others, such as Devanagari's vowels, are spelling.
fn is_optional(character: char) -> bool {
    matches!(u32::from(character),
        0x0300..=0x036F | 0x1AB0..=0x1AFF | 0x1DC0..=0x1DFF | 0x20D0..=0x20FF // accents
        | 0x0591..=0x05BD | 0x05BF | 0x05C1 | 0x05C2 | 0x05C7 // Hebrew points
        | 0x0640 | 0x064B..=0x065F | 0x0670 // Arabic vowels
        | 0x00AD | 0x200C | 0x200D | 0xFE00..=0xFE0F // invisible
    )
}

fn fold(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    let mut plain = String::with_capacity(text.len());
    let decomposed = DecomposingNormalizerBorrowed::new_nfkd().normalize_iter(text.chars());
    for character in decomposed.flat_map(char::to_lowercase).filter(|c| !is_optional(*c)) {
        // These have no decomposition, but are typed as the letters that they come from.
        match character {
            'ß' => plain.push_str("ss"),
            'æ' => plain.push_str("ae"),
            'œ' => plain.push_str("oe"),
            'ø' => plain.push('o'),
            'đ' | 'ð' => plain.push('d'),
            'ħ' => plain.push('h'),
            'ł' => plain.push('l'),
            'ı' => plain.push('i'),
            'ς' => plain.push('σ'),
            other => plain.push(other),
        }
    }
    ComposingNormalizerBorrowed::new_nfc().normalize_iter(plain.chars()).collect()
}

pub fn terms(text: &str) -> Vec<Term> {
    // Vowel signs count as letters already. This adds viramas, tone marks and their like.
    let is_mark = |c: char| CanonicalCombiningClassMapBorrowed::new().get_u8(c) != 0;
    let (mut terms, mut open) = (Vec::<Term>::new(), false);
    for character in fold(text).chars() {
        let (unspaced, is_letter) =
            (is_unspaced(character), character.is_alphanumeric() || is_mark(character));
        match terms.last_mut().filter(|term| open && term.unspaced == unspaced) {
            _ if !is_letter => {}
            Some(run) if unspaced => run.tokens.push(character.into()),
            Some(word) => word.tokens[0].push(character),
            None => terms.push(Term { tokens: vec![character.into()], unspaced }),
        }
        open = is_letter;
    }
    terms
}

pub fn tokens<'a>(texts: impl IntoIterator<Item = &'a str>) -> Vec<String> {
    let (mut tokens, mut after_run) = (Vec::new(), false);
    for term in texts.into_iter().flat_map(terms) {
        if std::mem::replace(&mut after_run, term.unspaced) && term.unspaced {
            tokens.push(BREAK.to_owned());
        }
        tokens.extend(term.tokens);
    }
    tokens
}

/// Whether every term occurs in the text. With no terms it does not: only `{}` means "all".
pub fn contains(text: &str, wanted: &[Term]) -> bool {
    let tokens = tokens([text]);
    let occurs = |term: &Term| tokens.windows(term.tokens.len()).any(|run| run == term.tokens);
    !wanted.is_empty() && wanted.iter().all(occurs)
}
