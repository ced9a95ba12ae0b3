//! A server's counters, from the Prometheus text at its `/metrics`.

use super::requests;
use crate::spec::Address;
use std::collections::HashMap;

/// Each counter's sum over its labels, such as the engines of one server.
#[derive(Default)]
pub struct Counters(HashMap<String, f64>);

impl Counters {
    /// None if the server gives no such page in time.
    pub fn ask(server: &Address) -> Option<Self> {
        Some(Self::parse(&requests::page(server, "/metrics")?))
    }

    /// A line that is no sample is passed over.
    pub fn parse(page: &str) -> Self {
        let mut counters = Self::default();
        for line in page.lines().filter(|line| !line.starts_with('#')) {
            let Some((name, rest)) = line.split_once(['{', ' ']) else { continue };
            let after_labels = rest.rsplit_once('}').map_or(rest, |(_, after)| after);
            let value = after_labels.split_whitespace().next().and_then(|word| word.parse::<f64>().ok());
            if let Some(value) = value.filter(|value| value.is_finite() && !name.ends_with("_bucket")) {
                // Some versions write `vllm_` for `vllm:`.
                *counters.0.entry(name.replace(':', "_")).or_default() += value;
            }
        }
        counters
    }

    /// The values of those of these counters that the server has.
    pub fn values(&self, names: &[&str]) -> Vec<f64> {
        names.iter().filter_map(|name| self.0.get(*name).copied()).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::Counters;

    #[test]
    fn a_counter_is_summed_over_its_labels() {
        let page = "# TYPE a:b counter\na:b{x=\"1 }\"} 2.0\na:b{x=\"2\"} 1e1 1700000000\nc 3\nd NaN\n<html> no\n";
        assert_eq!(Counters::parse(page).values(&["a_b", "c", "d", "<html>"]), [12.0, 3.0]);
    }
}
