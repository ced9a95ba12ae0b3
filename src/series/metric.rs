//! Metrics are an open map. The known ones get their label, unit and direction here; others carry their own.

use super::Metrics;
use compact_str::CompactString;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

pub type Name = CompactString;
/// The units of metrics that the table does not know.
pub type Units = BTreeMap<Name, Unit>;
pub type Thresholds = BTreeMap<Name, Threshold>;

pub const OUTPUT_THROUGHPUT: &str = "output_throughput";
pub const TOTAL_THROUGHPUT: &str = "total_throughput";
pub const TOTAL_PER_GPU: &str = "total_throughput_per_gpu";
pub const OUTPUT_PER_GPU: &str = "output_throughput_per_gpu";
pub const OUTPUT_PER_DECODE_GPU: &str = "output_throughput_per_decode_gpu";
pub const TTFT: &str = "mean_ttft_ms";
pub const TPOT: &str = "mean_tpot_ms";
pub const ACCURACY: &str = "accuracy";
pub const ACCURACY_STDERR: &str = "accuracy_stderr";
pub const INPUT_LENGTH: &str = "mean_input_tokens";
pub const OUTPUT_LENGTH: &str = "mean_output_tokens";
/// The one metric of a series that is not an LLM cell.
pub const VALUE: &str = "value";
/// The columns of the history CSV, and of ATOM's reports.
pub const HEADLINE: [&str; 4] = [OUTPUT_THROUGHPUT, TOTAL_THROUGHPUT, TTFT, TPOT];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Better {
    Higher,
    Lower,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Unit {
    pub unit: String,
    /// Absent when the direction is unknown; such a metric is shown but not judged.
    pub better: Option<Better>,
}

const COST_WORDS: [&str; 11] =
    ["latency", "time", "ttft", "tpot", "itl", "rtf", "wer", "loss", "error", "errors", "perplexity"];

impl Unit {
    /// Works out the direction from the unit, then from words in the name.
    pub fn infer(name: &str, unit: &str) -> Self {
        let (name, lower) = (name.to_lowercase(), unit.trim().to_lowercase());
        let has_word = |words: &[&str]| name.split(|c: char| !c.is_alphanumeric()).any(|word| words.contains(&word));
        let is_size = ["b", "kb", "mb", "gb", "kib", "mib", "gib", "bytes", "allocs"].contains(&numerator(&lower));
        let is_cost = has_word(&COST_WORDS);
        let better = if is_rate(&lower) {
            Some(Better::Higher)
        } else if milliseconds_in(numerator(&lower)).is_some() || is_size || is_cost {
            Some(Better::Lower)
        } else if lower == "score" || has_word(&["throughput", "tput", "accuracy", "acceptance", "score", "speedup"]) {
            Some(Better::Higher)
        } else {
            None
        };
        Self { unit: unit.trim().to_string(), better }
    }
}

/// Whether a zero in this unit means that nothing was measured, as it does for a time or a rate.
pub fn zero_is_unmeasured(unit: &str) -> bool {
    let unit = unit.to_lowercase();
    is_rate(&unit) || milliseconds_in(numerator(&unit)).is_some()
}

fn numerator(unit: &str) -> &str {
    unit.split('/').next().unwrap_or_default().trim()
}

fn is_rate(unit: &str) -> bool {
    ["qps", "rps", "tps", "fps", "hz", "tflops", "gflops"].contains(&unit)
        || unit.split('/').skip(1).any(|part| milliseconds_in(part.trim()).is_some())
}

/// How many milliseconds one of this unit of time is.
pub fn milliseconds_in(unit: &str) -> Option<f64> {
    match unit {
        "ns" | "nanoseconds" => Some(1e-6),
        "us" | "µs" | "μs" | "microseconds" => Some(1e-3),
        "ms" | "milliseconds" => Some(1.0),
        "s" | "sec" | "second" | "seconds" => Some(1e3),
        "min" | "minutes" => Some(6e4),
        _ => None,
    }
}

/// The smallest change of a metric that matters, or that it is never judged.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Threshold {
    Share(f64),
    Off,
}

/// How a metric behaves from night to night, which decides how it is judged.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A throughput: steady, and pooled across a model's cells.
    Rate,
    /// A steady cost such as time per token.
    Cost,
    /// A wait such as time to first token, which queueing makes several times noisier.
    Wait,
    /// A share of questions, with a standard error.
    Score,
}

pub struct Known {
    pub name: &'static str,
    pub label: &'static str,
    pub unit: &'static str,
    pub better: Option<Better>,
    /// Set for the metrics that are judged without being asked for.
    pub kind: Option<Kind>,
}

const fn row(
    name: &'static str,
    label: &'static str,
    unit: &'static str,
    better: Option<Better>,
    kind: Option<Kind>,
) -> Known {
    Known { name, label, unit, better, kind }
}

const HIGHER: Option<Better> = Some(Better::Higher);
const LOWER: Option<Better> = Some(Better::Lower);

/// In order of importance: a finding is named after the first of its metrics.
pub const KNOWN: &[Known] = &[
    row(ACCURACY, "accuracy", "", HIGHER, Some(Kind::Score)),
    row(OUTPUT_THROUGHPUT, "throughput", "tok/s", HIGHER, Some(Kind::Rate)),
    row(TOTAL_THROUGHPUT, "total throughput", "tok/s", HIGHER, Some(Kind::Rate)),
    row(TPOT, "TPOT", "ms", LOWER, Some(Kind::Cost)),
    row(TTFT, "TTFT", "ms", LOWER, Some(Kind::Wait)),
    row("mean_audio_rtf", "audio RTF", "", LOWER, Some(Kind::Cost)),
    row("audio_throughput", "audio throughput", "s/s", HIGHER, Some(Kind::Rate)),
    row("mean_audio_ttfp_ms", "time to first audio", "ms", LOWER, Some(Kind::Wait)),
    row(TOTAL_PER_GPU, "total throughput per GPU", "tok/s", HIGHER, None),
    row(OUTPUT_PER_GPU, "throughput per GPU", "tok/s", HIGHER, None),
    row(OUTPUT_PER_DECODE_GPU, "throughput per decode GPU", "tok/s", HIGHER, None),
    row("input_throughput", "input throughput", "tok/s", HIGHER, None),
    row("request_throughput", "request rate", "req/s", HIGHER, None),
    row("mean_e2el_ms", "end-to-end latency", "ms", LOWER, None),
    row("median_ttft_ms", "median TTFT", "ms", LOWER, None),
    row("median_tpot_ms", "median TPOT", "ms", LOWER, None),
    row("p99_ttft_ms", "p99 TTFT", "ms", LOWER, None),
    row("p99_tpot_ms", "p99 TPOT", "ms", LOWER, None),
    row("accept_length", "accept length", "tok/fwd", HIGHER, None),
    row("acceptance_rate", "acceptance rate", "", HIGHER, None),
    row(ACCURACY_STDERR, "standard error", "", None, None),
    row("duration_s", "duration", "s", None, None),
    row("total_input_tokens", "input tokens", "", None, None),
    row("total_output_tokens", "output tokens", "", None, None),
    row("total_audio_duration_s", "audio length", "s", None, None),
    row(INPUT_LENGTH, "mean input length", "tokens", None, None),
    row(OUTPUT_LENGTH, "mean output length", "tokens", None, None),
];

pub fn known(name: &str) -> Option<&'static Known> {
    KNOWN.iter().find(|metric| metric.name == name)
}

/// Splits a name such as `p99.9_ttft_ms` into its statistic and its quantity.
pub fn split_statistic(name: &str) -> Option<(&str, &str)> {
    let gap = name.bytes().position(|byte| byte == b'_')?;
    let (statistic, quantity) = (&name[..gap], &name[gap + 1..]);
    let is_percentile = statistic.strip_prefix('p').is_some_and(|digits| {
        (1..8).contains(&digits.len()) && digits.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.')
    });
    (is_percentile || matches!(statistic, "mean" | "median" | "std")).then_some((statistic, quantity))
}

pub fn is_distribution(quantity: &str) -> bool {
    matches!(
        quantity,
        "ttft_ms" | "tpot_ms" | "itl_ms" | "e2el_ms" | "audio_rtf" | "audio_ttfp_ms" | "audio_duration_s"
    )
}

/// Whether benchgrid's readers can produce this metric.
pub fn is_standard(name: &str) -> bool {
    known(name).is_some() || split_statistic(name).is_some_and(|(_, quantity)| is_distribution(quantity))
}

pub fn label(name: &str) -> &str {
    known(name).map_or(name, |metric| metric.label)
}

pub fn rank(name: &str) -> usize {
    KNOWN.iter().position(|metric| metric.name == name).unwrap_or(KNOWN.len())
}

pub fn unit_of(name: &str, own: &Units) -> Unit {
    match (own.get(name), known(name)) {
        (Some(unit), _) => unit.clone(),
        (None, Some(metric)) => Unit { unit: metric.unit.into(), better: metric.better },
        (None, None) => Unit::infer(name, if name.ends_with("_ms") { "ms" } else { "" }),
    }
}

/// How one metric is judged.
#[derive(Clone, Copy, Debug)]
pub struct Judged {
    pub kind: Kind,
    pub better: Better,
    /// The suite's own threshold, if it set one.
    pub threshold: Option<f64>,
}

/// The metrics of a result that are judged: the main ones, a median where its mean is absent, and any with a threshold.
pub fn judged<'a>(metrics: &'a Metrics, own: &Units, thresholds: &Thresholds) -> Vec<(&'a Name, f64, Judged)> {
    let stands_in = |name: &str| match name {
        "median_ttft_ms" if !metrics.contains_key(TTFT) => Some(TTFT),
        "median_tpot_ms" if !metrics.contains_key(TPOT) => Some(TPOT),
        "request_throughput" | TOTAL_PER_GPU if !metrics.contains_key(TOTAL_THROUGHPUT) => Some(TOTAL_THROUGHPUT),
        _ => None,
    };
    let judge = |(name, value): (&'a Name, &f64)| {
        let threshold = match thresholds.get(name) {
            Some(Threshold::Off) => return None,
            Some(Threshold::Share(share)) => Some(*share),
            None => None,
        };
        let role = stands_in(name).unwrap_or(name);
        let (kind, better) =
            match KNOWN.iter().take_while(|known| known.kind.is_some()).find(|known| known.name == role) {
                Some(known) => (known.kind?, known.better?),
                None if threshold.is_none() && !own.contains_key(name) => return None,
                None => match unit_of(name, own).better? {
                    Better::Higher => (Kind::Rate, Better::Higher),
                    Better::Lower if name.contains("ttf") => (Kind::Wait, Better::Lower),
                    Better::Lower => (Kind::Cost, Better::Lower),
                },
            };
        (*value > 0.0 || kind == Kind::Score).then_some((name, *value, Judged { kind, better, threshold }))
    };
    let mut found: Vec<_> = metrics.iter().filter_map(judge).collect();
    found.sort_by_key(|(name, ..)| rank(name));
    found
}

/// Adds the per-GPU figures, whose names say what the divisor is.
pub fn add_per_gpu(metrics: &mut Metrics, gpus: Option<u32>, decode_gpus: Option<u32>) {
    let shares = [
        (TOTAL_THROUGHPUT, TOTAL_PER_GPU, gpus),
        (OUTPUT_THROUGHPUT, OUTPUT_PER_GPU, gpus),
        (OUTPUT_THROUGHPUT, OUTPUT_PER_DECODE_GPU, decode_gpus),
    ];
    for (whole, share, divisor) in shares {
        if let (Some(value), Some(divisor @ 1..)) = (metrics.get(whole), divisor) {
            metrics.insert(share.into(), value / f64::from(divisor));
        }
    }
}

/// GPUs used by one server. DP attention splits the tensor-parallel GPUs and adds none.
pub fn gpu_count(tensor: u32, data: u32, pipeline: u32, dp_attention: bool) -> u32 {
    tensor.saturating_mul(pipeline).saturating_mul(if dp_attention { 1 } else { data })
}

/// Whether a value can be stored and compared without overflow.
pub fn is_plausible(value: f64) -> bool {
    value == 0.0 || (1e-30..1e30).contains(&value.abs())
}
