//! What a result says of how it was made, beyond its model, workload and load.
//!
//! With no plan, two records are repeats only if their traits agree. People add keys of their own, so a key's role is
//! told from its name and its value.

use crate::series::public;
use crate::util::text::json::Json;
use crate::util::text::words_of;
use crate::util::{files, secrets};
use std::collections::BTreeMap;

/// Limits on how many keys of one result are kept, how deep they are read, and how much of a value is shown.
const MOST_TRAITS: usize = 500;
const DEEPEST: usize = 4;
const LONGEST_SHOWN: usize = 40;

/// A key with one of these words tells when or in which order a record was made, or holds a measurement.
const PASSING_WORDS: &[&str] = &[
    "date",
    "datetime",
    "time",
    "timestamp",
    "created",
    "started",
    "finished",
    "seed",
    "port",
    "pid",
    "uuid",
    "attempt",
    "repeat",
    "repetition",
    "iteration",
    "trial",
    "duration",
    "elapsed",
    "throughput",
    "tput",
    "goodput",
    "latency",
    "ttft",
    "tpot",
    "itl",
    "completed",
    "failed",
    "errors",
    "total",
    "peak",
    "avg",
    "mean",
    "median",
    "std",
    "usage",
];
/// A key that starts with one of these numbers the run, as `run_number` and `job_id` do, unless it goes on to name it.
const RUN_WORDS: &[&str] = &["run", "job", "benchmark", "workflow", "result", "output", "log", "artifact", "cli"];
const NUMBERING_WORDS: &[&str] =
    &["id", "number", "num", "no", "index", "idx", "url", "file", "filename", "dir", "directory", "path", "command"];
/// What such a key holds is expected to change from night to night.
const CHANGING_WORDS: &[&str] = &[
    "commit", "sha", "hash", "revision", "rev", "version", "build", "image", "tag", "branch", "ref", "driver",
    "runner", "id",
];
const HOST_WORDS: &[&str] = &["host", "hostname", "node", "nodes", "machine", "url", "urls", "target", "address", "ip"];
/// A number under such a key is a setting. Another number may be a measurement.
const SETTING_WORDS: &[&str] = &[
    "max",
    "min",
    "num",
    "size",
    "len",
    "length",
    "tp",
    "dp",
    "pp",
    "ep",
    "batch",
    "seqs",
    "utilization",
    "fraction",
    "temperature",
    "top",
    "threads",
    "gpus",
    "replicas",
    "workers",
    "burstiness",
    "best",
];

/// Whether a key sets results apart, or is expected to change between them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    /// It is part of the cell's id, whatever other records there are.
    Identifies,
    /// Such as a commit, which a history is meant to follow. It sets apart only records of one run.
    Changes,
}

/// One key of a result that says how it was made.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Trait {
    pub role: Role,
    pub value: String,
}

/// The traits of one result, by key.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Traits(BTreeMap<String, Trait>);

fn has_any(words: &[String], wanted: &[&str]) -> bool {
    words.iter().any(|word| wanted.contains(&word.as_str()))
}

/// Whether eight digits in a row, or a year and its month, stand in it.
fn holds_a_date(text: &str) -> bool {
    text.match_indices("20").any(|(start, _)| {
        let following = text[start..].bytes().take(10);
        let starts_a_number = !text[..start].ends_with(|before: char| before.is_ascii_digit());
        starts_a_number && following.filter(u8::is_ascii_digit).count() >= 8
    })
}

/// A commit, a version, an address or the like, under whatever key.
fn looks_changing(text: &str) -> bool {
    let is_hash = |word: &str| {
        word.len() >= 7 && word.bytes().all(|byte| byte.is_ascii_hexdigit()) && word.contains(char::is_numeric)
    };
    let is_version = text.split('.').skip(1).filter(|part| part.starts_with(char::is_numeric)).count() >= 2;
    is_version || text.contains("://") || holds_a_date(text) || text.split(|c: char| !c.is_alphanumeric()).any(is_hash)
}

/// A time or a random id, and nothing more.
fn is_a_stamp(text: &str) -> bool {
    let is_uuid = text.len() == 36 && text.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-');
    is_uuid || (holds_a_date(text) && text.chars().all(|c| c.is_ascii_digit() || "-_:. /+TZ".contains(c)))
}

/// A server gets a new port each time that it starts.
fn without_ports(text: &str) -> String {
    let mut parts = text.split(':');
    let mut kept = parts.next().unwrap_or_default().to_string();
    for part in parts {
        kept.push(':');
        kept += if text.contains("://") { part.trim_start_matches(|c: char| c.is_ascii_digit()) } else { part };
    }
    kept
}

/// None for a key that sets nothing apart.
fn role_of(key: &str, value: &Json) -> Option<Role> {
    if matches!(value, Json::Null | Json::List(_) | Json::Object(_)) {
        return None;
    }
    let words = words_of(key);
    let first = words.first().map_or("", String::as_str);
    let numbers_the_run =
        RUN_WORDS.contains(&first) && words[1..].iter().all(|word| NUMBERING_WORDS.contains(&word.as_str()));
    let is_a_limit = first == "max" && !has_any(&words, &["throughput", "latency", "ttft", "tpot", "itl"]);
    if numbers_the_run || (has_any(&words, PASSING_WORDS) && !is_a_limit) || secrets::is_named_like_a_secret(key) {
        return None;
    }
    let is_changing_key = has_any(&words, CHANGING_WORDS) || has_any(&words, HOST_WORDS);
    match value {
        // Nobody types a setting with so many decimals.
        Json::Number(number) if !number.is_finite() || ((number * 1e3).round() - number * 1e3).abs() > 1e-6 => None,
        Json::Number(_) if has_any(&words, SETTING_WORDS) && !is_changing_key => Some(Role::Identifies),
        Json::Number(_) => Some(Role::Changes),
        Json::Text(text) if is_a_stamp(text) || text.trim().is_empty() || secrets::is_literal_secret(key, text) => None,
        Json::Text(text) if is_changing_key || looks_changing(text) => Some(Role::Changes),
        _ => Some(Role::Identifies),
    }
}

impl Traits {
    pub fn set(&mut self, key: &str, role: Role, value: Option<impl AsRef<str>>) {
        if let Some(value) = value.filter(|_| self.0.len() < MOST_TRAITS) {
            self.0.insert(key.into(), Trait { role, value: secrets::hide_literals(value.as_ref()) });
        }
    }

    /// Adds a key that benchgrid does not know, and the keys beneath it. With `Role::Changes`, none identifies a cell.
    pub fn add_unknown(&mut self, key: &str, value: &Json, at_most: Role) {
        self.add_nested(key, key, value, at_most);
    }

    fn add_nested(&mut self, path: &str, key: &str, value: &Json, at_most: Role) {
        if value.is_null() {
            return;
        }
        if !value.entries().is_empty() && path.matches('.').count() < DEEPEST && !secrets::is_named_like_a_secret(key) {
            for (inner_key, inner) in value.entries() {
                self.add_nested(&format!("{path}.{inner_key}"), inner_key, inner, at_most);
            }
        }
        let value = match value.items() {
            [only @ Json::Text(_)] => only,
            _ => value,
        };
        if let Some(role) = role_of(key, value) {
            self.set(path, role.max(at_most), Some(without_ports(&value.describe())));
        }
    }

    /// For a record whose own name already says which benchmark it is.
    pub fn let_all_change(&mut self) {
        for own in self.0.values_mut() {
            own.role = Role::Changes;
        }
    }

    pub fn value(&self, key: &str) -> Option<&str> {
        self.0.get(key).map(|own| own.value.as_str())
    }

    pub fn keys_of(&self, role: Role) -> impl Iterator<Item = &str> {
        self.0.iter().filter(move |(_, own)| own.role == role).map(|(key, _)| key.as_str())
    }

    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    /// A short digest of the traits under `keys`, if there are any. Cells' ids hold it, so its method must not change.
    pub fn digest<'a>(&self, keys: impl IntoIterator<Item = &'a str>) -> Option<String> {
        let chosen: BTreeMap<&str, &str> = keys.into_iter().filter_map(|key| Some((key, self.value(key)?))).collect();
        (!chosen.is_empty()).then(|| files::digest(serde_json::json!(chosen).to_string().as_bytes())[..6].to_string())
    }

    /// As `deployment blue`, in a form that may be published.
    pub fn describe(&self, key: &str) -> Option<String> {
        let value = self.value(key)?;
        let names_a_host = has_any(&words_of(key), HOST_WORDS)
            || value.split('.').skip(1).filter(|part| part.starts_with(char::is_alphabetic)).count() >= 2;
        let is_private =
            names_a_host || value.chars().count() > LONGEST_SHOWN || (value.contains('/') && !key.ends_with("image"));
        let shown = if is_private { public::private(value) } else { public::label(value) };
        Some(format!("{} {shown}", public::label(&crate::util::text::format::clip(key, LONGEST_SHOWN))))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_keys_role_follows_from_its_name_and_its_value() {
        for (role, pairs) in [
            (
                Some(Role::Identifies),
                r#"{"deployment": "blue", "max_num_seqs": 8, "gpu_memory_utilization": 0.9, "eager": true}"#,
            ),
            (Some(Role::Identifies), r#"{"max_total_tokens": 4096, "run_name": "fp8", "quantization": "w4a16"}"#),
            (Some(Role::Changes), r#"{"vllm_version": "x", "code": "3fa9c1d", "hostname": "n1", "preemptions": 3}"#),
            (Some(Role::Changes), r#"{"engine": "0.10.1", "experiment": "try-20260101"}"#),
            (None, r#"{"run_number": 2, "run": "b", "when": "2026-01-01T03:00:00Z", "seed": 1, "api_key": "abcd"}"#),
            (None, r#"{"score": 0.123456, "max_throughput": 5, "trace": "6800941e-5f4b-4368-8520-474ee02c8a7f"}"#),
        ] {
            for (key, value) in crate::util::text::scanner::parse(pairs).unwrap().entries() {
                assert_eq!(role_of(key, value), role, "{key}");
            }
        }
    }
}
