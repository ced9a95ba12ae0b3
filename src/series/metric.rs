//! Metrics are an open map. The known ones get their label, unit and direction here; others carry their own.

use super::Metrics;
use super::unit::{Better, Unit, Units};

use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::sync::LazyLock;

pub use super::metric_map::Name;

/// The smallest change that matters, by metric.
pub type Thresholds = BTreeMap<Name, Threshold>;

pub const OUTPUT_THROUGHPUT: &str = "output_throughput";
pub const TOTAL_THROUGHPUT: &str = "total_throughput";
pub const TOTAL_PER_GPU: &str = "total_throughput_per_gpu";
pub const OUTPUT_PER_GPU: &str = "output_throughput_per_gpu";
pub const OUTPUT_PER_DECODE_GPU: &str = "output_throughput_per_decode_gpu";
pub const INPUT_PER_PREFILL_GPU: &str = "input_throughput_per_prefill_gpu";
pub const INPUT_THROUGHPUT: &str = "input_throughput";
/// The answer of a search: the highest concurrency that meets the latency target.
pub const MAX_CONCURRENCY: &str = "max_concurrency";
pub const GOODPUT: &str = "request_goodput";
pub const ENERGY: &str = "joules_per_output_token";
pub const COST: &str = "cost_per_million_tokens";
pub const E2EL: &str = "mean_e2el_ms";
pub const TTFT: &str = "mean_ttft_ms";
pub const TPOT: &str = "mean_tpot_ms";
pub const ACCURACY: &str = "accuracy";
pub const ACCURACY_STDERR: &str = "accuracy_stderr";
pub const INPUT_LENGTH: &str = "mean_input_tokens";
pub const OUTPUT_LENGTH: &str = "mean_output_tokens";
pub const DURATION: &str = "duration_s";
pub const INPUT_TOKENS: &str = "total_input_tokens";
pub const OUTPUT_TOKENS: &str = "total_output_tokens";
pub const POWER: &str = "mean_power_w";
pub const PEAK_POWER: &str = "peak_power_w";
pub const THROTTLED: &str = "throttled_share";
pub const PREEMPTIONS: &str = "server_preemptions";
pub const PREFIX_CACHE_HITS: &str = "server_prefix_cache_hit_rate";
pub const QUEUE_TIME: &str = "server_mean_queue_ms";
pub const DRAFT_ACCEPTANCE: &str = "server_draft_acceptance_rate";
/// These tell of the GPUs and the server, and are never what a cell set out to measure.
const OF_THE_MACHINE: [&str; 7] =
    [POWER, PEAK_POWER, THROTTLED, PREEMPTIONS, PREFIX_CACHE_HITS, QUEUE_TIME, DRAFT_ACCEPTANCE];
/// The one metric of a series that is not an LLM cell.
pub const VALUE: &str = "value";
/// The columns of the history CSV, and of ATOM's reports.
pub const HEADLINE: [&str; 4] = [OUTPUT_THROUGHPUT, TOTAL_THROUGHPUT, TTFT, TPOT];

/// The smallest change of a metric that matters, or that it is never judged.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Threshold {
    Share(f64),
    Off,
}

impl Threshold {
    /// Reads `5%` or `off`.
    pub fn parse(text: &str) -> Option<Self> {
        if crate::util::text::flag(text) == Some(false) && text.trim() != "0" {
            return Some(Self::Off);
        }
        let percent: f64 = text.trim().strip_suffix('%')?.trim().parse().ok()?;
        (percent > 0.0 && percent.is_finite()).then_some(Self::Share(percent / 100.0))
    }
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

/// A metric that benchgrid knows by name.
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
    row(MAX_CONCURRENCY, "capacity", "requests", HIGHER, Some(Kind::Rate)),
    row(OUTPUT_THROUGHPUT, "throughput", "tok/s", HIGHER, Some(Kind::Rate)),
    row(TOTAL_THROUGHPUT, "total throughput", "tok/s", HIGHER, Some(Kind::Rate)),
    row(TPOT, "TPOT", "ms", LOWER, Some(Kind::Cost)),
    row(TTFT, "TTFT", "ms", LOWER, Some(Kind::Wait)),
    row("mean_audio_rtf", "audio RTF", "", LOWER, Some(Kind::Cost)),
    row("audio_throughput", "audio throughput", "s/s", HIGHER, Some(Kind::Rate)),
    row("mean_audio_ttfp_ms", "time to first audio", "ms", LOWER, Some(Kind::Wait)),
    row("image_throughput", "image throughput", "images/s", HIGHER, Some(Kind::Rate)),
    row("video_throughput", "video throughput", "s/s", HIGHER, Some(Kind::Rate)),
    row("mean_video_rtf", "video RTF", "", LOWER, Some(Kind::Cost)),
    row(TOTAL_PER_GPU, "total throughput per GPU", "tok/s", HIGHER, None),
    row(OUTPUT_PER_GPU, "throughput per GPU", "tok/s", HIGHER, None),
    row(OUTPUT_PER_DECODE_GPU, "throughput per decode GPU", "tok/s", HIGHER, None),
    row(INPUT_PER_PREFILL_GPU, "input throughput per prefill GPU", "tok/s", HIGHER, None),
    row(INPUT_THROUGHPUT, "input throughput", "tok/s", HIGHER, None),
    row("request_throughput", "request rate", "req/s", HIGHER, None),
    row(E2EL, "end-to-end latency", "ms", LOWER, None),
    row("median_ttft_ms", "median TTFT", "ms", LOWER, None),
    row("median_tpot_ms", "median TPOT", "ms", LOWER, None),
    row("p99_ttft_ms", "p99 TTFT", "ms", LOWER, None),
    row("p99_tpot_ms", "p99 TPOT", "ms", LOWER, None),
    row("accept_length", "accept length", "tok/fwd", HIGHER, None),
    row("acceptance_rate", "acceptance rate", "", HIGHER, None),
    row(GOODPUT, "goodput", "req/s", HIGHER, None),
    row(ENERGY, "energy per output token", "J", LOWER, None),
    row(COST, "cost of a million output tokens", "", LOWER, None),
    row("mean_power_per_gpu_w", "power per GPU", "W", LOWER, None),
    row(POWER, "power", "W", LOWER, None),
    row(PEAK_POWER, "peak power", "W", LOWER, None),
    row(THROTTLED, "share of time throttled", "", LOWER, None),
    row(PREEMPTIONS, "preemptions", "", LOWER, None),
    row(PREFIX_CACHE_HITS, "prefix cache hit rate", "", HIGHER, None),
    row(QUEUE_TIME, "time in the queue", "ms", LOWER, None),
    row(DRAFT_ACCEPTANCE, "draft acceptance", "", HIGHER, None),
    row(ACCURACY_STDERR, "standard error", "", None, None),
    row(DURATION, "duration", "s", None, None),
    row(INPUT_TOKENS, "input tokens", "", None, None),
    row(OUTPUT_TOKENS, "output tokens", "", None, None),
    row("total_audio_duration_s", "audio length", "s", None, None),
    row("total_images", "images", "", None, None),
    row("total_video_frames", "video frames", "", None, None),
    row("total_video_duration_s", "video length", "s", None, None),
    row(INPUT_LENGTH, "mean input length", "tokens", None, None),
    row(OUTPUT_LENGTH, "mean output length", "tokens", None, None),
];

/// Each key of each result is looked up here.
static RANKS: LazyLock<HashMap<&str, usize>> =
    LazyLock::new(|| KNOWN.iter().enumerate().map(|(rank, metric)| (metric.name, rank)).collect());

pub fn known(name: &str) -> Option<&'static Known> {
    KNOWN.get(rank(name))
}

/// Splits a name such as `p99.9_ttft_ms` into its statistic and its quantity.
pub fn split_statistic(name: &str) -> Option<(&str, &str)> {
    let gap = name.bytes().position(|byte| byte == b'_')?;
    let statistic = &name[..gap];
    let quantity = &name[gap + 1..];
    let is_percentile = statistic.strip_prefix('p').is_some_and(|digits| {
        (1..8).contains(&digits.len()) && digits.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.')
    });
    (is_percentile || matches!(statistic, "mean" | "median" | "std")).then_some((statistic, quantity))
}

pub fn is_distribution(quantity: &str) -> bool {
    matches!(
        quantity,
        "ttft_ms"
            | "tpot_ms"
            | "itl_ms"
            | "e2el_ms"
            | "audio_rtf"
            | "audio_ttfp_ms"
            | "audio_duration_s"
            | "image_generation_ms"
            | "video_generation_ms"
            | "video_rtf"
    )
}

/// Whether a client's figure under this very name is taken as it is. The others are worked out by benchgrid.
pub fn is_reported_by_clients(name: &str) -> bool {
    let derived = [
        ACCURACY,
        ACCURACY_STDERR,
        TOTAL_PER_GPU,
        OUTPUT_PER_GPU,
        OUTPUT_PER_DECODE_GPU,
        INPUT_PER_PREFILL_GPU,
        COST,
        MAX_CONCURRENCY,
    ];
    known(name).is_some() && !derived.contains(&name) && !OF_THE_MACHINE.contains(&name)
}

/// Whether benchgrid's readers can produce this metric.
pub fn is_standard(name: &str) -> bool {
    known(name).is_some() || split_statistic(name).is_some_and(|(_, quantity)| is_distribution(quantity))
}

pub fn label(name: &str) -> &str {
    known(name).map_or(name, |metric| metric.label)
}

pub fn rank(name: &str) -> usize {
    RANKS.get(name).copied().unwrap_or(KNOWN.len())
}

/// Less is worse: first by the importance of the metric, and then by the size of its change.
pub fn severity(name: &str, change: f64) -> (usize, i64) {
    (rank(name), -(change.abs() * 1e6) as i64)
}

pub fn unit_of(name: &str, own: &Units) -> Unit {
    match (own.get(name), known(name)) {
        (Some(unit), _) => unit.clone(),
        (None, Some(metric)) => Unit { unit: metric.unit.into(), better: metric.better },
        (None, None) => Unit::infer(name, if name.ends_with("_ms") { "ms" } else { "" }, None),
    }
}

/// What a metric is like, whether or not a suite has it judged.
#[derive(Clone, Copy, Debug)]
pub struct Nature {
    pub kind: Kind,
    pub better: Better,
    /// Judged without a threshold that asks for it.
    pub is_main: bool,
}

/// The main metric that this one stands in for, because the result lacks it.
fn stands_in_for(name: &str, metrics: &Metrics) -> Option<&'static str> {
    let main = match name {
        "median_ttft_ms" => TTFT,
        "median_tpot_ms" => TPOT,
        "request_throughput" | TOTAL_PER_GPU => TOTAL_THROUGHPUT,
        // For a test of the prompt alone, or of latency alone.
        INPUT_THROUGHPUT if !metrics.contains_key(OUTPUT_THROUGHPUT) => TOTAL_THROUGHPUT,
        E2EL if !metrics.keys().any(|other| other.contains("throughput")) => TPOT,
        _ => return None,
    };
    if metrics.contains_key(main) { None } else { Some(main) }
}

/// Whether these figures are those at a load that was searched for.
pub fn is_of_a_search(metrics: &Metrics, own: &Units) -> bool {
    metrics.contains_key(MAX_CONCURRENCY) && !own.contains_key(MAX_CONCURRENCY)
}

/// The nature of a metric that is judged unasked: a main one, its stand-in, or one of the result's own.
pub fn main_nature(name: &str, metrics: &Metrics, own: &Units) -> Option<Nature> {
    if own.contains_key(name) {
        return Some(Nature { is_main: true, ..nature(name, own)? });
    }
    // A search holds the latencies at their target, so they tell nothing.
    if is_of_a_search(metrics, own) && name != MAX_CONCURRENCY && name != OUTPUT_THROUGHPUT {
        return None;
    }
    let main = known(stands_in_for(name, metrics).unwrap_or(name))?;
    Some(Nature { kind: main.kind?, better: main.better?, is_main: true })
}

/// The nature of any metric whose direction is known.
pub fn nature(name: &str, own: &Units) -> Option<Nature> {
    let better = unit_of(name, own).better?;
    let kind = match better {
        Better::Higher => Kind::Rate,
        Better::Lower if name.contains("ttf") => Kind::Wait,
        Better::Lower => Kind::Cost,
    };
    Some(Nature { kind, better, is_main: false })
}

/// The most important metric of a result.
pub fn headline(metrics: &Metrics) -> Option<(&Name, f64)> {
    let measured = metrics.iter().filter(|(name, _)| !OF_THE_MACHINE.contains(&name.as_str()));
    let (name, value) = measured.min_by_key(|(name, _)| rank(name))?;
    Some((name, *value))
}

/// Adds the per-GPU figures, whose names say what the divisor is.
pub fn add_per_gpu(metrics: &mut Metrics, gpus: Option<u32>, prefill_gpus: Option<u32>, decode_gpus: Option<u32>) {
    let total = metrics.get(TOTAL_THROUGHPUT).copied();
    let output = metrics.get(OUTPUT_THROUGHPUT).copied();
    let input = metrics.get(INPUT_THROUGHPUT).copied().or(total.zip(output).map(|(total, output)| total - output));
    let shares = [
        (total, TOTAL_PER_GPU, gpus),
        (output, OUTPUT_PER_GPU, gpus),
        (output, OUTPUT_PER_DECODE_GPU, decode_gpus),
        (input.filter(|input| *input > 0.0), INPUT_PER_PREFILL_GPU, prefill_gpus),
    ];
    for (whole, share, divisor) in shares {
        if let (Some(value), Some(divisor @ 1..)) = (whole, divisor) {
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
