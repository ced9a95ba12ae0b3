//! Text as people type and save it, and text as it must be shown.

pub mod escape;
pub mod flexible;
pub mod format;
pub mod json;
pub mod markdown;
pub mod patterns;
pub mod scanner;
pub mod yaml;

use anyhow::{Result, anyhow};
use std::io::Read;

/// UTF-8 from a source that is UTF-8, or UTF-16 with a byte-order mark.
fn decoding(source: impl Read) -> impl Read {
    encoding_rs_io::DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(source)
}

pub fn decode(bytes: &[u8]) -> Result<String> {
    let mut decoded = Vec::with_capacity(bytes.len());
    decoding(bytes).read_to_end(&mut decoded)?;
    String::from_utf8(decoded).map_err(|error| {
        let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
        let line = memchr::memchr_iter(b'\n', valid).count() + 1;
        anyhow!("line {line} is not UTF-8 text; save the file as UTF-8")
    })
}

/// Turns the full-width forms that a Chinese or Japanese keyboard types into ASCII.
pub fn narrow(text: &str) -> String {
    let narrow = |c: char| match c {
        '\u{ff01}'..='\u{ff5e}' => char::from_u32(c as u32 - 0xfee0).unwrap_or(c),
        '、' => ',',
        '。' => '.',
        '\u{3000}' | '\u{a0}' | '\u{feff}' | '\u{200b}' => ' ',
        _ => c,
    };
    text.chars().map(narrow).collect()
}

/// Reads the ways in which a yes or a no is written.
pub fn flag(text: &str) -> Option<bool> {
    match text.trim().to_ascii_lowercase().as_str() {
        "true" | "yes" | "on" | "1" => Some(true),
        "false" | "no" | "off" | "0" => Some(false),
        _ => None,
    }
}

/// The words of `HF_TOKEN`, `--hf-token` or `hfToken`, in lower case and without digits.
pub fn words_of(name: &str) -> Vec<String> {
    let mut spaced = String::with_capacity(name.len());
    let mut follows_lower_case = false;
    for character in name.chars() {
        if character.is_ascii_uppercase() && follows_lower_case {
            spaced.push(' ');
        }
        spaced.push(if character.is_ascii_alphabetic() { character.to_ascii_lowercase() } else { ' ' });
        follows_lower_case = character.is_ascii_lowercase();
    }
    spaced.split_whitespace().map(String::from).collect()
}

/// A branch's name, which may be typed as its whole ref.
pub fn branch_name(typed: &str) -> Result<String, String> {
    let name = typed.trim().trim_start_matches("refs/heads/");
    if name.is_empty() || name.starts_with("refs/") || name.starts_with("origin/") || name.contains([' ', ',']) {
        return Err(format!("found `{typed}`; expected the name of one branch, such as main"));
    }
    Ok(name.into())
}

/// Advice for a name that is none of `known`: the nearest one, or else the choices.
pub fn suggest<S: AsRef<str>>(wrong: &str, known: impl IntoIterator<Item = S>) -> String {
    let known: Vec<S> = known.into_iter().collect();
    let wrong = format::clip(wrong, 200).to_lowercase();
    let likeness = |name: &str| {
        let name = name.to_lowercase();
        let contained = wrong.len() > 2 && name.len() > 2 && (name.contains(&wrong) || wrong.contains(&name));
        strsim::normalized_damerau_levenshtein(&wrong, &name) + if contained { 0.35 } else { 0.0 }
    };
    let scored = known.iter().rev().map(|name| (likeness(name.as_ref()), name.as_ref()));
    match scored.max_by(|a, b| a.0.total_cmp(&b.0)) {
        Some((score, name)) if score >= 0.5 => format!("did you mean `{name}`?"),
        Some(_) => format!("expected one of {}", format::list(known.iter().map(|n| format!("`{}`", n.as_ref())), 40)),
        None => "there is none to choose from".into(),
    }
}

/// Splits shell-style text into arguments. Quotes are honoured and nothing is expanded.
pub fn split_words(text: &str) -> Result<Vec<String>, String> {
    shlex::split(text).ok_or_else(|| format!("`{}` has a quote that is never closed", format::clip(text, 200)))
}

/// The inverse of [`split_words`], quoting only what needs it.
pub fn join_words<S: AsRef<str>>(words: impl IntoIterator<Item = S>) -> String {
    let quote = |word: S| {
        let word = word.as_ref();
        let is_plain = !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || "_@%+=:,./-".contains(c));
        if is_plain { word.to_string() } else { format!("'{}'", word.replace('\'', r"'\''")) }
    };
    words.into_iter().map(quote).collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn joined_words_split_back() {
        let mut random = fastrand::Rng::with_seed(1);
        let alphabet: Vec<char> = "a '\"\\$#{}\n\t=é`".chars().collect();
        for _ in 0..2000 {
            let mut word = || (0..random.usize(0..6)).map(|_| alphabet[random.usize(..alphabet.len())]).collect();
            let words: Vec<String> = vec![word(), word(), word()];
            assert_eq!(split_words(&join_words(&words)).unwrap(), words);
        }
    }
}
