//! The latencies that a load must keep to, for it to count as served.

use super::Metrics;
use super::metric::{self, TPOT};
use crate::util::text::format::figure;
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use std::fmt;

/// The one bound that is a floor. It is 1,000 over the time per token.
pub const TOKENS_PER_USER: &str = "tokens_per_user";

/// The highest value of each latency that meets the target, and perhaps the lowest `tokens_per_user`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct LatencyTarget(pub IndexMap<String, f64>);

/// How a result stands to one bound of a target.
pub struct Strain<'a> {
    name: &'a str,
    value: f64,
    /// The latency over what is allowed, so up to 1 meets the bound.
    pub ratio: f64,
}

fn describe(name: &str, relation: &str, value: f64) -> String {
    if name == TOKENS_PER_USER {
        format!("{relation}{} tok/s for each user", figure(value))
    } else {
        format!("{} {relation}{} ms", metric::label(name), figure(value))
    }
}

impl LatencyTarget {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The bound that a result is furthest past, or nearest to. The error is a latency that the result lacks.
    pub fn strain(&self, metrics: &Metrics) -> Result<Option<Strain<'_>>, &str> {
        let mut strains = Vec::new();
        for (name, bound) in &self.0 {
            strains.push(if name == TOKENS_PER_USER {
                let tpot = metrics.get(TPOT).or(metrics.get("median_tpot_ms")).ok_or(TPOT)?;
                Strain { name, value: 1000.0 / tpot, ratio: bound * tpot / 1000.0 }
            } else {
                let value = *metrics.get(name).ok_or(name.as_str())?;
                Strain { name, value, ratio: value / bound }
            });
        }
        Ok(strains.into_iter().max_by(|a, b| a.ratio.total_cmp(&b.ratio)))
    }

    /// What a result has that misses the target, if it does. What was not measured meets nothing.
    pub fn miss(&self, metrics: &Metrics) -> Option<String> {
        match self.strain(metrics) {
            Ok(strain) => strain.filter(|strain| strain.ratio > 1.0).map(|strain| strain.to_string()),
            Err(lacking) => Some(format!("no {}", metric::label(lacking))),
        }
    }
}

impl fmt::Display for LatencyTarget {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mut bounds = Vec::new();
        for (name, bound) in &self.0 {
            bounds.push(describe(name, if name == TOKENS_PER_USER { "≥ " } else { "≤ " }, *bound));
        }
        // The order in which they were typed makes no other target.
        bounds.sort();
        f.write_str(&bounds.join(", "))
    }
}

impl fmt::Display for Strain<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&describe(self.name, "", self.value))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_latency_is_a_ceiling_and_each_users_speed_a_floor() {
        let target = LatencyTarget([("p99_ttft_ms".into(), 2000.0), (TOKENS_PER_USER.into(), 50.0)].into());
        for (figures, miss) in [
            (vec![("p99_ttft_ms", 2000.0), (TPOT, 20.0)], None),
            (vec![("p99_ttft_ms", 2001.0), (TPOT, 20.0)], Some("p99 TTFT 2001 ms")),
            (vec![("p99_ttft_ms", 2001.0), (TPOT, 25.0)], Some("40 tok/s for each user")),
            (vec![("p99_ttft_ms", 100.0), ("median_tpot_ms", 10.0)], None),
            (vec![("p99_ttft_ms", 100.0)], Some("no TPOT")),
        ] {
            let metrics = figures.iter().map(|(name, value)| ((*name).into(), *value)).collect();
            assert_eq!(target.miss(&metrics).as_deref(), miss, "{figures:?}");
        }
    }
}
