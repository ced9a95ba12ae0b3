//! The secrets whose values this process knows: those of its environment, and those of the commands that it starts.

use super::names::{DISTINCTIVE, SHORTEST, is_literal_secret, should_hide_variable};
use super::patterns::find_secrets;
use memchr::memmem;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

/// What is escaped where a value becomes part of an address.
const ESCAPED_IN_ADDRESSES: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

/// It belongs to the process, like the environment that it starts from, so that no output can be made without it.
static OF_THIS_PROCESS: LazyLock<Mutex<KnownSecrets>> = LazyLock::new(|| {
    let mut known = KnownSecrets::default();
    for (name, value) in std::env::vars_os() {
        known.add_variable(&name.to_string_lossy(), &value.to_string_lossy());
    }
    Mutex::new(known)
});

fn of_this_process() -> MutexGuard<'static, KnownSecrets> {
    OF_THIS_PROCESS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Takes the values of these variables for secrets, whatever their names look like.
pub fn learn_variables(names: &[String]) {
    for value in names.iter().filter_map(|name| std::env::var(name).ok()) {
        of_this_process().add(&value);
    }
}

/// Takes note of the secrets that a command is given, since it may print them anywhere.
pub fn learn_from_command<'a>(words: &[String], variables: impl IntoIterator<Item = (&'a String, &'a String)>) {
    let mut known = of_this_process();
    let mut previous = "";
    for word in words {
        if previous.starts_with("--") && is_literal_secret(previous, word) {
            known.add(word);
        }
        known.add_literals_of(word);
        previous = word;
    }
    for (name, value) in variables {
        known.add_variable(name, value);
    }
}

/// Whether a plain word stands in a JSON key. A variable such as `SORT_KEY=throughput` must not break a result.
fn is_part_of_a_key(secret: &str, following: &[u8]) -> bool {
    let is_plain = |byte: &u8| byte.is_ascii_lowercase() || *byte == b'_';
    let rest_of_word = following.iter().take_while(|byte| is_plain(byte)).count();
    secret.as_bytes().iter().all(is_plain) && following[rest_of_word..].starts_with(b"\":")
}

/// The values of secrets, each in the spellings that a program may give it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct KnownSecrets(BTreeSet<String>);

impl KnownSecrets {
    pub fn of_this_process() -> Self {
        of_this_process().clone()
    }

    pub(super) fn add(&mut self, value: &str) {
        for line in value.lines().map(str::trim).filter(|line| line.len() >= SHORTEST) {
            let quoted = serde_json::Value::from(line).to_string();
            self.0.insert(line.to_string());
            self.0.insert(quoted[1..quoted.len() - 1].to_string());
            self.0.insert(utf8_percent_encode(line, ESCAPED_IN_ADDRESSES).to_string());
        }
    }

    fn add_variable(&mut self, name: &str, value: &str) {
        if should_hide_variable(name, value) {
            self.add(value);
        }
        self.add_literals_of(value);
    }

    fn add_literals_of(&mut self, text: &str) {
        for place in find_secrets(text.as_bytes()) {
            let secret = String::from_utf8_lossy(&text.as_bytes()[place]);
            self.add(&secret);
            // Of `user:password`, the password may be printed alone.
            if let Some((_, password)) = secret.split_once(':') {
                self.add(password);
            }
        }
    }

    /// Less the short numbers, since hiding one of those would change a result's figures.
    pub(super) fn without_short_numbers(&self) -> Self {
        let is_kept = |secret: &&String| secret.len() >= DISTINCTIVE || secret.parse::<f64>().is_err();
        Self(self.0.iter().filter(is_kept).cloned().collect())
    }

    pub(super) fn longest(&self) -> usize {
        self.0.iter().map(String::len).max().unwrap_or(0)
    }

    /// Where they stand in a text. They can overlap. A short one counts only as a word of its own.
    pub(super) fn find_in(&self, text: &[u8]) -> Vec<Range<usize>> {
        let is_in_a_word = |byte: Option<&u8>| byte.is_some_and(|byte| byte.is_ascii_alphanumeric() || *byte == b'_');
        let mut found = Vec::new();
        for secret in &self.0 {
            let mut from = 0;
            while let Some(offset) = memmem::find(&text[from..], secret.as_bytes()) {
                let place = from + offset..from + offset + secret.len();
                from = place.start + 1;
                let stands_alone = !is_in_a_word(text[..place.start].last()) && !is_in_a_word(text.get(place.end));
                if (secret.len() >= DISTINCTIVE || stands_alone) && !is_part_of_a_key(secret, &text[place.end..]) {
                    found.push(place);
                }
            }
        }
        found
    }
}
