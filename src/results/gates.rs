//! The suite's gates. What is missing or null never passes one.

use crate::series::{FaultKind, Metrics, Reason, metric};
use crate::spec::{CellSpec, FileGate, Gates, WavFormat};
use crate::util::secrets;
use crate::util::text::format::{clip, count};
use crate::util::text::json::Json;
use indexmap::IndexMap;
use std::cmp::Ordering;
use std::path::{Path, PathBuf};
use wildmatch::WildMatch;

/// After a shown path, this makes its value read as `3 of 4`.
const OF_PROMPTS: &str = " of {prompts}";

/// The paths in a result that the gates may look up.
pub fn fields(gates: &Gates) -> Vec<&str> {
    let bounded = gates.min.keys().chain(gates.max.keys());
    let shown = gates.show.values().map(|path| path.trim_end_matches(OF_PROMPTS));
    let named = gates.metrics.iter().map(|(name, own)| own.path.as_ref().unwrap_or(name));
    bounded.chain(named).chain(gates.fields.keys()).map(String::as_str).chain(shown).collect()
}

/// Every gate that the result misses. `folder` holds the cell's files, if it is known.
pub fn missed(cell: &CellSpec, metrics: &Metrics, source: &Json, folder: Option<&Path>) -> Vec<Reason> {
    let gates = cell.gates();
    let value = |name: &str| match metrics.get(name) {
        None if !metric::is_standard(name) => source.at(name).number(),
        measured => measured.copied(),
    };
    let mut missed = Vec::new();
    if let Some(bound) = cell.accuracy_gate() {
        missed.extend(missed_bound(metric::ACCURACY, value(metric::ACCURACY), bound, Ordering::Less));
    }
    for (name, bound) in &gates.min {
        missed.extend(missed_bound(name, value(name), *bound, Ordering::Less));
    }
    for (name, bound) in &gates.max {
        missed.extend(missed_bound(name, value(name), *bound, Ordering::Greater));
    }
    let prompts = cell.workload.prompts.unwrap_or(0).to_string();
    for (path, expected) in &gates.fields {
        let expected = expected.as_ref().map(|text| text.replace("{prompts}", &prompts));
        let detail = missed_field(path, source.at(path), expected.as_deref());
        missed.extend(detail.map(|detail| FaultKind::WrongField.told(detail).about(path)));
    }
    if !gates.files.is_empty() {
        let files = folder.map(files_under).unwrap_or_default();
        let details = gates.files.iter().filter_map(|gate| missed_file(gate, cell, &files));
        missed.extend(details.map(|detail| FaultKind::WrongFile.told(detail)));
    }
    missed
}

/// `wrong` is the side of the bound that misses it.
fn missed_bound(name: &str, value: Option<f64>, bound: f64, wrong: Ordering) -> Option<Reason> {
    let Some(value) = value else { return Some(FaultKind::GatedMetricMissing.with([bound]).about(name)) };
    if value.partial_cmp(&bound) != Some(wrong) {
        return None;
    }
    let kind = if wrong == Ordering::Less { FaultKind::BelowMinimum } else { FaultKind::AboveMaximum };
    Some(kind.with([value, bound]).about(name))
}

fn missed_field(path: &str, found: &Json, expected: Option<&str>) -> Option<String> {
    let is_as_expected = match expected {
        _ if found.is_null() => return Some(format!("the required field {path} is missing")),
        None => true,
        Some(expected @ ("true" | "false")) => found.flag() == Some(expected == "true"),
        Some(expected) => {
            expected.parse().map_or(found.describe() == expected, |number| found.number() == Some(number))
        }
    };
    // The reason goes into a pull request's comment, so text from the result stays out of it.
    let shown = if found.text().is_some() && found.number().is_none() && found.flag().is_none() {
        "other text".into()
    } else {
        found.describe()
    };
    (!is_as_expected).then(|| format!("{path} is {shown}; expected {}", expected.unwrap_or_default()))
}

/// The files in a folder at any depth, each with its path relative to that folder.
pub fn files_under(folder: &Path) -> Vec<(String, PathBuf)> {
    let folder = if folder.as_os_str().is_empty() { Path::new(".") } else { folder };
    let entries =
        walkdir::WalkDir::new(folder).sort_by_file_name().into_iter().flatten().filter(|entry| entry.path().is_file());
    entries
        .map(|entry| {
            (entry.path().strip_prefix(folder).unwrap_or(entry.path()).display().to_string(), entry.into_path())
        })
        .collect()
}

fn missed_file(gate: &FileGate, cell: &CellSpec, files: &[(String, PathBuf)]) -> Option<String> {
    // `run` renames a file with a colon.
    let pattern = WildMatch::new(&format!("*/{}", gate.path.trim_start_matches("**/").replace(':', "_")));
    let matching: Vec<_> =
        files.iter().filter(|(name, _)| pattern.matches(&format!("/{}", name.replace(':', "_")))).collect();
    let needed = if gate.per_prompt { cell.workload.prompts.unwrap_or(1) as usize } else { 1 };
    if matching.len() < needed {
        return Some(format!("the required file {} is missing: found {} of {needed}", gate.path, matching.len()));
    }
    let format = gate.wav.as_ref()?;
    let mut problems = matching.iter().filter_map(|(_, path)| wav_problem(path, format));
    let first = problems.next()?;
    Some(format!("{} {first} ({} of {})", gate.path, problems.count() + 1, count(matching.len(), "file")))
}

/// Only the format is checked. Silence, even of no length, is a legal answer.
fn wav_problem(path: &Path, expected: &WavFormat) -> Option<String> {
    let spec = match hound::WavReader::open(path) {
        Ok(reader) => reader.spec(),
        Err(error) => return Some(format!("is not a WAV file: {error}")),
    };
    let checks = [
        ("Hz", spec.sample_rate, expected.sample_rate),
        ("bits", spec.bits_per_sample.into(), expected.bits.map(u32::from)),
        ("channels", spec.channels.into(), expected.channels.map(u32::from)),
    ];
    let differs = |(unit, found, expected): (&str, u32, Option<u32>)| {
        expected.filter(|e| *e != found).map(|e| format!("has {found} {unit}; expected {e}"))
    };
    let is_float = expected.bits.is_some() && spec.sample_format != hound::SampleFormat::Int;
    checks.into_iter().find_map(differs).or(is_float.then(|| "holds floating-point samples; expected PCM".into()))
}

pub fn shown(cell: &CellSpec, metrics: &Metrics, source: &Json) -> IndexMap<String, String> {
    let mut shown = IndexMap::new();
    for (label, written) in &cell.gates().show {
        let path = written.trim_end_matches(OF_PROMPTS);
        let mut value = match (metrics.get(path), source.at(path)) {
            (Some(value), _) => crate::util::text::format::figure(*value),
            (None, Json::Null) => continue,
            (None, found) => clip(&secrets::hide(&secrets::hide_literal_value(path, &found.describe())), 100),
        };
        if let Some(prompts) = cell.workload.prompts.filter(|_| path != written) {
            value += &format!(" of {prompts}");
        }
        shown.insert(label.clone(), value);
    }
    shown
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bound_passes_its_own_value_and_no_missing_one() {
        for (value, wrong_side, is_missed) in [
            (Some(5.0), Ordering::Less, false),
            (Some(4.9), Ordering::Less, true),
            (Some(5.0), Ordering::Greater, false),
            (Some(5.1), Ordering::Greater, true),
            (None, Ordering::Less, true),
            (None, Ordering::Greater, true),
        ] {
            assert_eq!(missed_bound("x", value, 5.0, wrong_side).is_some(), is_missed, "{value:?}");
        }
    }

    #[test]
    fn a_field_is_compared_as_what_it_is() {
        for (found, expected, is_missed) in [
            ("true", Some("true"), false),
            ("false", Some("true"), true),
            ("4.0", Some("4"), false),
            (r#""4""#, Some("4"), false),
            (r#""done""#, Some("done"), false),
            (r#""late""#, Some("done"), true),
            ("0", None, false),
            ("null", None, true),
        ] {
            let json = crate::util::text::scanner::parse(&format!(r#"{{"x": {found}}}"#)).unwrap();
            assert_eq!(missed_field("x", json.get("x"), expected).is_some(), is_missed, "{found} for {expected:?}");
        }
    }
}
