//! Moves of the server's own counters that are large enough to explain a slowdown.

use super::metric::{DRAFT_ACCEPTANCE, PREEMPTIONS, PREFIX_CACHE_HITS, QUEUE_TIME};
use super::{Change, Metrics, Part};

/// A counter moves by chance too, so a move is told only if it is at least `step`, and `factor` times over.
struct Counter {
    metric: &'static str,
    words: &'static str,
    step: f64,
    factor: f64,
    /// It is shown as a whole number, at this scale and with this unit.
    scale: f64,
    unit: &'static str,
}

const COUNTERS: [Counter; 4] = [
    Counter { metric: PREEMPTIONS, words: "preemptions", step: 3.0, factor: 2.0, scale: 1.0, unit: "" },
    Counter { metric: DRAFT_ACCEPTANCE, words: "draft acceptance", step: 0.05, factor: 1.0, scale: 100.0, unit: "%" },
    Counter { metric: PREFIX_CACHE_HITS, words: "prefix cache hits", step: 0.1, factor: 1.0, scale: 100.0, unit: "%" },
    Counter { metric: QUEUE_TIME, words: "time in the queue", step: 50.0, factor: 2.0, scale: 1.0, unit: " ms" },
];

/// Those of a sample's metrics that came from the counters.
pub fn of(metrics: &Metrics) -> Metrics {
    let mut counted = Metrics::new();
    counted.extend(COUNTERS.iter().filter_map(|counter| Some((counter.metric.into(), *metrics.get(counter.metric)?))));
    counted
}

pub fn changes(earlier: &Metrics, later: &Metrics) -> Vec<Change> {
    let mut changes = Vec::new();
    for Counter { metric, words, step, factor, scale, unit } in COUNTERS {
        let (Some(&from), Some(&to)) = (earlier.get(metric), later.get(metric)) else { continue };
        if (to - from).abs() >= step && from.max(to) >= factor * from.min(to) {
            let shown = |value: f64| Some(format!("{:.0}{unit}", value * scale));
            let part = if to > from { Part::CounterRose } else { Part::CounterFell };
            changes.push(Change { part, name: Some(words.into()), from: shown(from), to: shown(to) });
        }
    }
    changes
}
