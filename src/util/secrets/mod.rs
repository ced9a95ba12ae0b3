//! Keeps secrets out of whatever benchgrid writes, without being told which they are.
//!
//! A secret is found in two ways:
//! 1. by its value, if a variable or a command of this process holds it (`known`);
//! 2. by its place in the text, as after `--api-key` or in an address (`patterns`).
//!
//! `filter` applies both to a stream, and `files` to what a client left on the disk.

mod files;
mod filter;
mod known;
mod names;
mod patterns;

pub use files::hide_in_folder;
pub use filter::Filter;
pub use known::{KnownSecrets, learn_from_command, learn_variables};
pub use names::{is_literal_secret, is_named_like_a_secret};
pub use patterns::holds_a_secret;

use filter::HIDDEN;
use serde_json::Value;

/// The text with every secret in it hidden.
pub fn hide(text: &str) -> String {
    filter::hide_all(text, &KnownSecrets::of_this_process())
}

/// Like [`hide`], for a command.
pub fn hide_in_words(words: &[String]) -> Vec<String> {
    hide_literals_in_words(words).iter().map(|word| hide(word)).collect()
}

/// Hides the secrets that show by their place. It leaves alone a word that merely equals a secret, so it suits text
/// that is read again, such as a plan's arguments.
pub fn hide_literals(text: &str) -> String {
    filter::hide_all(text, &KnownSecrets::default())
}

/// Like [`hide_literals`], for arguments, where a flag and its value are two words.
pub fn hide_literals_in_words(words: &[String]) -> Vec<String> {
    let mut hidden = Vec::with_capacity(words.len());
    let mut previous = "";
    for word in words {
        if previous.starts_with("--") && is_literal_secret(previous, word) {
            hidden.push(HIDDEN.to_string());
        } else {
            hidden.push(hide_literals(word));
        }
        previous = word;
    }
    hidden
}

/// Like [`hide_literals`], for the value of a variable or a key.
pub fn hide_literal_value(name: &str, value: &str) -> String {
    if is_literal_secret(name, value) { HIDDEN.to_string() } else { hide_literals(value) }
}

/// Like [`hide_literals`], for every text in a JSON value.
pub fn hide_literals_in_json(json: &mut Value) {
    match json {
        Value::String(text) => *text = hide_literals(text),
        Value::Array(items) => {
            let mut flag = String::new();
            for item in items {
                let next_flag = item.as_str().filter(|word| word.starts_with("--")).unwrap_or_default().to_string();
                hide_literals_under(&flag, item);
                flag = next_flag;
            }
        }
        Value::Object(entries) => {
            for (name, value) in entries {
                hide_literals_under(name, value);
            }
        }
        _ => {}
    }
}

fn hide_literals_under(name: &str, json: &mut Value) {
    match json {
        Value::String(text) => *text = hide_literal_value(name, text),
        // This list holds the names of variables.
        Value::Array(_) if name == "secrets" => {}
        _ => hide_literals_in_json(json),
    }
}
