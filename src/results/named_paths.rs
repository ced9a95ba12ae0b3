//! The suite's `metrics`: numbers that it names by their path in a result. They alone can read a client of any kind.

use super::measurement::Measurement;
use crate::series::metric;
use crate::spec::Gates;
use crate::util::text::format::list;
use crate::util::text::json::Json;
use crate::util::text::words_of;

/// A key with one of these words probably holds a throughput.
const SPEED_WORDS: [&str; 6] = ["throughput", "tps", "tput", "speed", "sec", "second"];
const DEEPEST: usize = 4;

/// Each metric's name and path.
fn paths(gates: &Gates) -> impl Iterator<Item = (&String, &String)> {
    let of_result = gates.metrics.iter().filter(|(_, own)| own.log.is_none());
    of_result.map(|(name, own)| (name, own.path.as_ref().unwrap_or(name)))
}

/// A result that no reader knows, or else why it cannot be read.
pub fn read_unknown(json: &Json, gates: &Gates) -> Result<Measurement, String> {
    if paths(gates).any(|(_, path)| json.at(path).number().is_some()) {
        return Ok(Measurement { is_of_unknown_form: true, ..Default::default() });
    }
    let wanted = list(paths(gates).map(|(_, path)| path), 5);
    if !wanted.is_empty() {
        return Err(format!("unknown form, with no number at any of the suite's `metrics` paths: {wanted}"));
    }
    let path = likely_speed(json, DEEPEST).unwrap_or("PATH.TO.IT".into());
    Err(format!(
        "unknown form: not the result of any client that benchgrid reads. A suite can name its numbers, as in \
         `metrics: {{ output_throughput: {{ path: {path} }} }}`"
    ))
}

/// The message may reach a pull request, so only short keys of plain words are offered.
fn likely_speed(json: &Json, depth: usize) -> Option<String> {
    let is_plain = |key: &str| key.len() <= 40 && key.chars().all(|c| c.is_ascii_alphabetic() || "_-".contains(c));
    let is_speed = |key: &str| words_of(key).iter().any(|word| SPEED_WORDS.contains(&word.as_str()));
    if let Some(first) = json.items().first() {
        return Some(format!("0.{}", likely_speed(first, depth.checked_sub(1)?)?));
    }
    json.entries().iter().filter(|(key, _)| is_plain(key)).find_map(|(key, value)| match value {
        Json::Number(_) => is_speed(key).then(|| key.to_string()),
        _ if is_speed(key) && value.has("mean") => Some(format!("{key}.mean")),
        _ => Some(format!("{key}.{}", likely_speed(value, depth.checked_sub(1)?)?)),
    })
}

/// Takes the usual metrics from where the suite says that they are, in place of what a reader found.
pub fn set_usual_metrics(found: &mut Measurement, gates: &Gates, source: &Json) {
    for (name, path) in paths(gates).filter(|(name, _)| metric::is_standard(name)) {
        let value = source.at(path).number();
        found.metrics.remove(name.as_str());
        found.set(name, value);
        found.has_no_speed |= name.ends_with("_throughput") && value.is_some_and(|speed| speed <= 0.0);
    }
    found.derive();
}
