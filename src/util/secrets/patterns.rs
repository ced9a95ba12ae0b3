//! Finds secrets by where they stand in a text, whatever their value.

use super::names::{could_be_a_secret, is_literal_secret};
use std::ops::Range;

/// How the keys of some well-known services start.
const KEY_PREFIXES: [&str; 6] = ["hf_", "ghp_", "gho_", "ghs_", "github_pat_", "glpat-"];
/// What follows such a prefix is at least this long.
const SHORTEST_PREFIXED: usize = 20;
/// In an address's query, these carry what signs it.
const SIGNING_PARAMETERS: [&str; 7] =
    ["sig", "signature", "token", "key", "x-amz-signature", "x-amz-credential", "x-goog-signature"];
/// A name ends with one of these if it is worth a closer look. Most words of a log do not.
const NAME_ENDINGS: [&str; 10] =
    ["token", "key", "keys", "secret", "password", "passwd", "passphrase", "credentials", "authorization", "auth"];
const LONGEST_NAME: usize = 80;

pub fn holds_a_secret(text: &str) -> bool {
    !find_secrets(text.as_bytes()).is_empty()
}

/// Where the secrets are, in order.
pub fn find_secrets(text: &[u8]) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    let mut position = 0;
    while position < text.len() {
        if !is_part_of_a_name(text[position]) {
            position += 1;
            continue;
        }
        let word = position..end_of(text, position, |byte| !is_part_of_a_name(byte));
        position = word.end;
        if let Some(secret) = secret_at(text, word) {
            position = position.max(secret.end);
            found.push(secret);
        }
    }
    found
}

fn is_part_of_a_name(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'-'
}

/// The place of the first byte from `start` on that `is_end` picks.
fn end_of(text: &[u8], start: usize, is_end: impl Fn(u8) -> bool) -> usize {
    text[start..].iter().position(|byte| is_end(*byte)).map_or(text.len(), |length| start + length)
}

/// The secret that this word is, or that it introduces.
fn secret_at(text: &[u8], word: Range<usize>) -> Option<Range<usize>> {
    if word.len() < "sig".len() || text[word.start].is_ascii_digit() {
        return None;
    }
    if text[word.end..].starts_with(b"://") {
        return credentials_in_address(text, word.end + "://".len());
    }
    let name = std::str::from_utf8(&text[word.clone()]).ok()?;
    if is_prefixed_key(name) {
        return Some(word);
    }
    let is_parameter = word.start > 0 && b"?&".contains(&text[word.start - 1]) && text.get(word.end) == Some(&b'=');
    if is_parameter && SIGNING_PARAMETERS.iter().any(|known| name.eq_ignore_ascii_case(known)) {
        let value = bare_value(text, word.end + 1);
        return could_be_a_secret(&String::from_utf8_lossy(&text[value.clone()])).then_some(value);
    }
    if name.len() > LONGEST_NAME || !NAME_ENDINGS.iter().any(|ending| has_ending(name, ending)) {
        return None;
    }
    // In `team/secret:1.2`, the name is an image's and the value is its tag.
    let is_tagged = text.get(word.end) == Some(&b':') && text.get(word.end + 1).is_some_and(u8::is_ascii_alphanumeric);
    if is_tagged && text[..word.start].ends_with(b"/") {
        return None;
    }
    let value = value_after(text, word.end, name.starts_with("--"))?;
    is_literal_secret(name, &String::from_utf8_lossy(&text[value.clone()])).then_some(value)
}

fn has_ending(name: &str, ending: &str) -> bool {
    name.len() >= ending.len() && name[name.len() - ending.len()..].eq_ignore_ascii_case(ending)
}

fn is_prefixed_key(word: &str) -> bool {
    let Some(rest) = KEY_PREFIXES.iter().find_map(|prefix| word.strip_prefix(prefix)) else { return false };
    // Names such as `hf_hub_download` start the same way, but they have short words and no capitals.
    let is_generated = |part: &str| part.len() >= SHORTEST_PREFIXED && part.contains(char::is_uppercase);
    rest.split('_').any(is_generated)
}

/// The `user:password` of an address, or a token that stands alone in that place. `start` is just after the `://`.
fn credentials_in_address(text: &[u8], start: usize) -> Option<Range<usize>> {
    let authority_end = end_of(text, start, |byte| byte.is_ascii_whitespace() || b"/\"'<>\\".contains(&byte));
    let credentials = start..start + memchr::memrchr(b'@', &text[start..authority_end])?;
    let written = String::from_utf8_lossy(&text[credentials.clone()]);
    let is_secret = match written.split_once(':') {
        Some((_, password)) => !password.is_empty() && !password.starts_with(['$', '*']),
        None => is_literal_secret("key", &written),
    };
    is_secret.then_some(credentials)
}

/// A value with no quotes around it.
fn bare_value(text: &[u8], start: usize) -> Range<usize> {
    start..end_of(text, start, |byte| byte.is_ascii_whitespace() || b"\"'\\,;&)]<>".contains(&byte))
}

/// The value after a name, in the ways that shells, JSON, YAML and Python write a pair. A flag needs no `=` or `:`.
fn value_after(text: &[u8], name_end: usize, is_flag: bool) -> Option<Range<usize>> {
    let mut start = end_of(text, name_end, |byte| !b" \t\"'\\=:[,".contains(&byte));
    let gap = &text[name_end..start];
    let is_assigned = gap.iter().any(|byte| b"=:".contains(byte)) && !gap.contains(&b',');
    if gap.is_empty() || !(is_flag || is_assigned) || is_empty_text(gap) {
        return None;
    }
    for scheme in ["Bearer ", "Basic ", "token "] {
        if text[start..].starts_with(scheme.as_bytes()) {
            start += scheme.len();
        }
    }
    if let Some(&quote @ (b'"' | b'\'')) = gap.last() {
        return Some(start..end_of(text, start, |byte| byte == quote || b"\\\r\n".contains(&byte)));
    }
    let mut value = bare_value(text, start);
    let written = String::from_utf8_lossy(&text[value.clone()]);
    let written = if written.starts_with(['{', '$']) { &written } else { written.trim_end_matches('}') };
    value.end = value.start + written.len().min(value.len());
    // In JSON a number or an object must stay what it is, or the file would no longer parse.
    let is_json = gap.starts_with(b"\"") && (written.parse::<f64>().is_ok() || written.starts_with('{'));
    (!is_json).then_some(value)
}

/// Whether the gap after a name already holds its whole value, as `= ""` does.
fn is_empty_text(gap: &[u8]) -> bool {
    gap.windows(2).any(|pair| pair == b"\"\"" || pair == b"''")
}

#[cfg(test)]
mod tests {
    use crate::util::secrets::hide_literals;

    #[test]
    fn a_secret_is_known_by_its_place() {
        for (text, hidden) in [
            ("serve --api-key hunter2 --port 1", "serve --api-key *** --port 1"),
            ("--hf-token=hunter2", "--hf-token=***"),
            (r#"["--api-key", "hunter 2"]"#, r#"["--api-key", "***"]"#),
            ("non-default args: {'api_key': ['hunter2'], 'a': 1}", "non-default args: {'api_key': ['***'], 'a': 1}"),
            (r#"{"cli": "{\"password\": \"hunter2\"}"}"#, r#"{"cli": "{\"password\": \"***\"}"}"#),
            ("env: {HF_TOKEN: hunter2}", "env: {HF_TOKEN: ***}"),
            ("Authorization: Bearer hunter2", "Authorization: Bearer ***"),
            ("GET https://me:p@ss@example.com/a@b", "GET https://***@example.com/a@b"),
            ("https://example.com/m?se=2027&sig=abc%2Bdef&x=1", "https://example.com/m?se=2027&sig=***&x=1"),
            ("401 for hf_aBcDeFgHiJkLmNoPqRsTuVwX.", "401 for ***."),
        ] {
            assert_eq!(hide_literals(text), hidden);
        }
    }

    #[test]
    fn ordinary_text_stays() {
        for text in [
            "--max-num-batched-tokens 8192 --api-key $KEY --hf-token ${HF_TOKEN} --prompt-key question",
            r#"{"api_key": null, "time_to_first_token": {"avg": 1}, "eos_token": "<|end|>", "access_key": 12345678}"#,
            r#"{"api_key": "", "model": "org/m", "credentials": {"kind": 1}}"#,
            "example.com/team/secret:latest example.com/api-key:v1.2.3",
            "api_key=None, hf_hub_download_with_a_very_long_name, the password is wrong",
            "ssh://git@example.com/a https://me:$PASSWORD@example.com example.com/image@sha256:abcdef",
        ] {
            assert_eq!(hide_literals(text), text);
        }
    }
}
