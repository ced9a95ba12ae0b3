//! What a server did while a client ran, from its counters before and after. The names are vLLM's, SGLang's and llama.cpp's.

use super::counters::Counters;
use crate::series::metric;
use std::collections::BTreeMap;

struct Interval<'a> {
    before: &'a Counters,
    after: &'a Counters,
}

impl Interval<'_> {
    /// A counter with labels appears only once it has counted. One that fell belongs to a server that started anew.
    fn rise(&self, name: &str) -> Option<f64> {
        Some(self.after.sum(name)? - self.before.sum(name).unwrap_or(0.0)).filter(|rise| *rise >= 0.0)
    }

    fn ratio(&self, part: &str, whole: &str) -> Option<f64> {
        Some(self.rise(part)? / self.rise(whole)?)
    }

    fn preemptions(&self) -> Option<f64> {
        let of_sglang = || {
            self.rise("sglang_prompt_tokens_total")?;
            Some(self.rise("sglang_num_retracted_requests_total").unwrap_or(0.0))
        };
        self.rise("vllm_num_preemptions_total").or_else(of_sglang)
    }

    fn prefix_cache_hit_rate(&self) -> Option<f64> {
        let of_sglang =
            || Some(self.rise("sglang_cached_tokens_total").unwrap_or(0.0) / self.rise("sglang_prompt_tokens_total")?);
        // Its prompt tokens are only those that it had to process.
        let of_llama = || {
            let cached = self.rise("llamacpp_prompt_tokens_cached_total")?;
            Some(cached / (cached + self.rise("llamacpp_prompt_tokens_total")?))
        };
        self.ratio("vllm_prefix_cache_hits_total", "vllm_prefix_cache_queries_total")
            .or_else(of_sglang)
            .or_else(of_llama)
    }

    fn mean_queue_ms(&self) -> Option<f64> {
        let mean = |histogram: &str| self.ratio(&format!("{histogram}_sum"), &format!("{histogram}_count"));
        mean("vllm_request_queue_time_seconds")
            .or_else(|| mean("sglang_queue_time_seconds"))
            .map(|seconds| seconds * 1000.0)
    }

    fn draft_acceptance(&self) -> Option<f64> {
        let counted = |engine: &str| {
            self.ratio(
                &format!("{engine}_spec_decode_num_accepted_tokens_total"),
                &format!("{engine}_spec_decode_num_draft_tokens_total"),
            )
        };
        // SGLang counts no drafts. A request's first token and one of each verification are none.
        let of_sglang = || {
            let verifications = self.rise("sglang_spec_verify_calls_total")?;
            let requests = self.rise("sglang_num_requests_total")?;
            let accepted = self.rise("sglang_generation_tokens_total")? - requests - verifications;
            let drafted = verifications * (self.after.highest("sglang_spec_num_draft_tokens")? - 1.0);
            (drafted > 0.0).then(|| (accepted / drafted).clamp(0.0, 1.0))
        };
        counted("vllm").or_else(|| counted("llamacpp")).or_else(of_sglang)
    }
}

/// By the metric's name. What the server does not count is left out.
pub fn between(before: &Counters, after: &Counters) -> BTreeMap<String, f64> {
    let interval = Interval { before, after };
    let figures = [
        (metric::PREEMPTIONS, interval.preemptions()),
        (metric::PREFIX_CACHE_HITS, interval.prefix_cache_hit_rate()),
        (metric::QUEUE_TIME, interval.mean_queue_ms()),
        (metric::DRAFT_ACCEPTANCE, interval.draft_acceptance()),
    ];
    let mut metrics = BTreeMap::new();
    for (name, value) in figures {
        metrics.extend(value.filter(|value| metric::is_plausible(*value)).map(|value| (name.to_string(), value)));
    }
    metrics
}

/// The fuzzer's way in. The bytes are two pages, with a zero between them.
#[cfg(any(test, fuzzing))]
pub fn read_pages(bytes: &[u8]) -> BTreeMap<String, f64> {
    let text = String::from_utf8_lossy(bytes);
    let (before, after) = text.split_once('\0').unwrap_or(("", &text));
    let metrics = between(&Counters::parse(before), &Counters::parse(after));
    assert!(metrics.values().all(|value| value.is_finite() && *value >= 0.0));
    metrics
}

#[cfg(test)]
mod tests {
    use super::read_pages;

    #[test]
    fn each_engines_counters_give_the_same_metrics() {
        let vllm = "vllm:num_preemptions_total 500\0vllm:num_preemptions_total 541
vllm:prefix_cache_hits_total 10\nvllm:prefix_cache_queries_total 40
vllm:request_queue_time_seconds_sum 1\nvllm:request_queue_time_seconds_count 4
vllm:spec_decode_num_accepted_tokens_total 6\nvllm:spec_decode_num_draft_tokens_total 12";
        let sglang =
            "sglang:num_retracted_requests_total 41\nsglang:cached_tokens_total 10\nsglang:prompt_tokens_total 40
sglang:queue_time_seconds_sum 1\nsglang:queue_time_seconds_count 4\nsglang:num_requests_total 2
sglang:spec_verify_calls_total 4\nsglang:generation_tokens_total 12
sglang:spec_num_draft_tokens{tp_rank=\"0\"} 4\nsglang:spec_num_draft_tokens{tp_rank=\"1\"} 4";
        let llama = "llamacpp:prompt_tokens_cached_total 10\nllamacpp:prompt_tokens_total 30
llamacpp:spec_decode_num_accepted_tokens_total 0\nllamacpp:spec_decode_num_draft_tokens_total 0";
        let restarted = "vllm:num_preemptions_total 5\0vllm:num_preemptions_total 1";
        let all = [0.5, 250.0, 41.0, 0.25];
        for (pages, expected) in [(vllm, &all[..]), (sglang, &all), (llama, &[0.25]), (restarted, &[])] {
            assert_eq!(Vec::from_iter(read_pages(pages.as_bytes()).into_values()), expected, "{pages}");
        }
    }
}
