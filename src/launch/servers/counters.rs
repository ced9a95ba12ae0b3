//! A server's counters, from the Prometheus text at its `/metrics`.

use super::requests;
use crate::spec::Address;
use std::collections::HashMap;

/// Each counter over its labels, such as the engines of one server.
#[derive(Default)]
pub struct Counters(HashMap<String, Counter>);

#[derive(Clone, Copy, Default)]
struct Counter {
    sum: f64,
    highest: f64,
}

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
                counters.add(name.replace(':', "_"), Counter { sum: value, highest: value });
            }
        }
        counters
    }

    fn add(&mut self, name: String, more: Counter) {
        let counter = self.0.entry(name).or_default();
        counter.sum += more.sum;
        counter.highest = counter.highest.max(more.highest);
    }

    /// Of several servers together. None unless each answers, since a part would give wrong totals.
    pub fn ask_all(servers: &[Address]) -> Option<Self> {
        let mut all = Self::default();
        for server in servers {
            for (name, counter) in Self::ask(server)?.0 {
                all.add(name, counter);
            }
        }
        Some(all)
    }

    pub fn sum(&self, name: &str) -> Option<f64> {
        self.0.get(name).map(|counter| counter.sum)
    }

    /// For a gauge that each rank repeats.
    pub fn highest(&self, name: &str) -> Option<f64> {
        self.0.get(name).map(|counter| counter.highest)
    }

    /// The values of those of these counters that the server has.
    pub fn values(&self, names: &[&str]) -> Vec<f64> {
        names.iter().filter_map(|name| self.sum(name)).collect()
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
