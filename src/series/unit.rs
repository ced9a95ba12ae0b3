//! Units: which way is better, and how one converts to another.

use super::metric_map::Name;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// The units of metrics that the table of known ones lacks.
pub type Units = BTreeMap<Name, Unit>;

const COST_WORDS: [&str; 15] = [
    "latency",
    "time",
    "ttft",
    "tpot",
    "itl",
    "rtf",
    "wer",
    "cer",
    "ter",
    "loss",
    "error",
    "errors",
    "perplexity",
    "ppl",
    "bits",
];
const GAIN_WORDS: [&str; 6] = ["throughput", "tput", "accuracy", "acceptance", "score", "speedup"];
const TIME: &str = "ms";
const SIZE: &str = "bytes";

/// The direction in which a metric improves.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Better {
    Higher,
    Lower,
}

impl Better {
    pub fn name(self) -> &'static str {
        if self == Self::Higher { "higher" } else { "lower" }
    }
}

/// A metric's unit, and which way is better.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Unit {
    pub unit: String,
    /// Absent when the direction is unknown; such a metric is shown but not judged.
    pub better: Option<Better>,
}

/// A unit as a multiple of the one that all of its kind convert to.
pub struct Scale {
    pub factor: f64,
    pub base: String,
}

impl Unit {
    /// `stated` is the direction that the source gives to a whole list. Real lists mix throughputs with latencies
    /// under one heading, so a unit of time or a word such as "error" says more.
    pub fn infer(name: &str, unit: &str, stated: Option<Better>) -> Self {
        let name = name.to_lowercase();
        let unit = unit.trim();
        let has_word = |words: &[&str]| name.split(|c: char| !c.is_alphanumeric()).any(|word| words.contains(&word));
        let base = scale_of(unit).base;
        let is_amount_used = [TIME, SIZE, "allocs"].contains(&numerator(&base));
        let better = if is_rate(&base) && !has_word(&["error", "errors"]) {
            Some(Better::Higher)
        } else if is_amount_used || has_word(&COST_WORDS) {
            Some(Better::Lower)
        } else if stated.is_some() {
            stated
        } else if base == "score" || has_word(&GAIN_WORDS) {
            Some(Better::Higher)
        } else {
            None
        };
        Self { unit: unit.to_string(), better }
    }

    pub fn scale(&self) -> Scale {
        scale_of(&self.unit)
    }

    /// What a value in this unit is multiplied by to be in `other`, if they measure the same thing.
    pub fn factor_to(&self, other: &Self) -> Option<f64> {
        let from = self.scale();
        let to = other.scale();
        if from.base == to.base { Some(from.factor / to.factor) } else { None }
    }
}

fn scale_of(unit: &str) -> Scale {
    let unit = match unit.to_lowercase().as_str() {
        "qps" | "rps" => "req/s",
        "tps" => "tok/s",
        _ => unit,
    };
    let mut parts = unit.split('/').map(scale_of_part);
    let mut scale = parts.next().unwrap_or(Scale { factor: 1.0, base: String::new() });
    for divisor in parts {
        scale = Scale { factor: scale.factor / divisor.factor, base: format!("{}/{}", scale.base, divisor.base) };
    }
    scale
}

fn scale_of_part(part: &str) -> Scale {
    let part = part.trim();
    let lower = part.to_lowercase();
    if let Some(factor) = milliseconds_in(&lower) {
        return Scale { factor, base: TIME.into() };
    }
    let (factor, base) = match lower.as_str() {
        // A small b after a capital is bits.
        _ if ["Kb", "Mb", "Gb"].contains(&part) => (1.0, part),
        "b" | "byte" | "bytes" => (1.0, SIZE),
        "kb" => (1e3, SIZE),
        "mb" => (1e6, SIZE),
        "gb" => (1e9, SIZE),
        "kib" => (1024.0, SIZE),
        "mib" => (1024.0 * 1024.0, SIZE),
        "gib" => (1024.0 * 1024.0 * 1024.0, SIZE),
        "gflops" => (1.0, "gflops"),
        "tflops" => (1e3, "gflops"),
        "%" | "percent" => (0.01, ""),
        "token" | "tokens" => (1.0, "tok"),
        "request" | "requests" => (1.0, "req"),
        "ops" | "iter" => (1.0, "op"),
        other => (1.0, other),
    };
    Scale { factor, base: base.into() }
}

fn numerator(base: &str) -> &str {
    base.split('/').next().unwrap_or_default()
}

fn is_rate(base: &str) -> bool {
    ["fps", "hz", "gflops"].contains(&base) || base.split('/').skip(1).any(|part| part == TIME)
}

/// Whether a zero in this unit means that nothing was measured, as it does for a time or a rate.
pub fn zero_is_unmeasured(unit: &str) -> bool {
    let base = scale_of(unit).base;
    is_rate(&base) || numerator(&base) == TIME
}

/// How many milliseconds one of this unit of time is.
pub fn milliseconds_in(unit: &str) -> Option<f64> {
    match unit {
        "ns" | "nanoseconds" => Some(1e-6),
        "us" | "µs" | "μs" | "microseconds" => Some(1e-3),
        "ms" | "msec" | "milliseconds" => Some(1.0),
        "s" | "sec" | "secs" | "second" | "seconds" => Some(1e3),
        "min" | "minute" | "minutes" => Some(6e4),
        "h" | "hour" | "hours" => Some(3.6e6),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn units_of_one_kind_convert() {
        for (from, to, factor) in [
            ("s", "ms", Some(1000.0)),
            ("MiB", "KiB", Some(1024.0)),
            ("tokens/min", "tok/s", Some(1.0 / 60.0)),
            ("us/op", "ns/iter", Some(1000.0)),
            ("%", "", Some(0.01)),
            ("ms", "MB", None),
            ("Mb/s", "MB/s", None),
            ("apples", "pears", None),
        ] {
            let found = Unit::infer("x", from, None).factor_to(&Unit::infer("x", to, None));
            assert_eq!(found.map(|found| found as f32), factor, "{from} to {to}");
        }
    }

    #[test]
    fn the_unit_says_most_and_the_source_more_than_a_hopeful_name() {
        for (name, unit, stated, better) in [
            ("parse", "ns/iter", Some(Better::Higher), Some(Better::Lower)),
            ("copy", "MB/s", Some(Better::Lower), Some(Better::Higher)),
            ("drift score", "", Some(Better::Lower), Some(Better::Lower)),
            ("drift score", "", None, Some(Better::Higher)),
            ("errors", "1/s", None, Some(Better::Lower)),
            ("widgets", "", None, None),
        ] {
            assert_eq!(Unit::infer(name, unit, stated).better, better, "{name} in {unit}");
        }
    }
}
