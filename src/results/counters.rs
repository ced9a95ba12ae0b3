//! The server's own counters as metrics of a sample, with a note where they cast doubt on it.

use super::found_sample::FoundSample;
use crate::series::metric;
use crate::spec::CellSpec;
use crate::util::text::format::{count, percent};

/// Random prompts still share a chat template's tokens, and a little by chance.
const SHARED_TOKENS: f64 = 32.0;
const SHARED_BY_CHANCE: f64 = 0.1;

/// The highest hit rate that a workload of random prompts explains. None where it is meant to hit the cache.
fn expected_hit_rate(cell: &CellSpec) -> Option<f64> {
    let random = cell.workload.random?;
    let asks_for_prefixes = |word: &str| word.contains("prefix");
    if cell.client_words().chain(cell.workload.dataset_name.as_deref()).any(asks_for_prefixes) {
        return None;
    }
    // Clients send one prompt again and again to warm up.
    let warmups = f64::from(cell.workload.warmups.unwrap_or(0));
    let repeated = warmups / (warmups + f64::from(cell.workload.prompts?)).max(1.0);
    Some(repeated + SHARED_TOKENS / f64::from(random.isl.max(1)) + SHARED_BY_CHANCE)
}

pub fn add(taken: &mut FoundSample, cell: &CellSpec) {
    let counters = &taken.details.observed.counters;
    for (name, value) in counters.iter().filter(|(name, _)| metric::is_standard(name)) {
        taken.sample.metrics.insert(name.into(), *value);
    }
    if let Some(times) = counters.get(metric::PREEMPTIONS).filter(|times| **times >= 1.0) {
        let times = count(*times as usize, "time");
        taken
            .details
            .notes
            .push(format!("the server preempted requests {times}, so its KV cache is too small for this load"));
    }
    if let Some((rate, expected)) = counters.get(metric::PREFIX_CACHE_HITS).zip(expected_hit_rate(cell))
        && *rate > expected
    {
        let rate = percent(*rate);
        taken
            .details
            .notes
            .push(format!("{rate} of its prompt tokens came from the prefix cache, although the prompts are random"));
    }
}
