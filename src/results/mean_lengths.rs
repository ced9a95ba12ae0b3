//! Tells workloads apart by their token totals, since most clients do not record the lengths that they asked for.

use crate::series::{Metrics, Workload, metric};
use crate::util::text::format::figure;

/// Two runs of one fixed length differ by this share at most: templates add tokens, and tokenizers merge some.
const FIXED_TOLERANCE: f64 = 0.05;
const SPARE_TOKENS: f64 = 4.0;
/// Where lengths are drawn, two means also differ by chance: by this share over the root of the request count.
const CHANCE: f64 = 0.5;
/// Up to this many times the tolerance, a wide range of lengths could still explain the difference.
const DOUBT: f64 = 3.0;
const PREFIX: &str = "mean-";

/// The mean input and output length of one run.
#[derive(Clone, Copy, Debug)]
pub struct MeanLengths {
    pub input: f64,
    pub output: f64,
    /// Over how many requests, if their lengths were not all the same.
    drawn: Option<u32>,
}

/// Whether two results had the same lengths.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Likeness {
    Same,
    /// It cannot be told.
    Doubtful,
    Different,
}

/// The nearest number that someone would have typed: one of two digits, or a power of two.
fn round_number(length: f64) -> f64 {
    let step = 10f64.powf(length.max(10.0).log10().floor() - 1.0);
    let of_two_digits = (length / step).round() * step;
    let power_of_two = length.max(1.0).log2().round().exp2();
    if (power_of_two - length).abs() <= (of_two_digits - length).abs().max(length * 0.01) {
        power_of_two
    } else {
        of_two_digits
    }
}

impl MeanLengths {
    pub fn of(metrics: &Metrics, completed: Option<u32>) -> Option<Self> {
        let input = *metrics.get(metric::INPUT_LENGTH)?;
        // Speech ends with its text, so its tokens say nothing of what was asked for.
        let is_speech = metrics.keys().any(|name| name.contains("audio"));
        let output = metrics.get(metric::OUTPUT_LENGTH).copied().filter(|_| !is_speech).unwrap_or(0.0);
        let is_fixed = output > 0.0 && output.fract() == 0.0 && input.fract() == 0.0;
        Some(Self { input, output, drawn: completed.filter(|_| !is_fixed) })
    }

    /// Of a history, which keeps no count.
    pub fn known(input: f64, output: f64) -> Self {
        Self { input, output, drawn: None }
    }

    pub fn likeness(&self, other: &Self) -> Likeness {
        let fewest = self.drawn.into_iter().chain(other.drawn).min();
        let chance = fewest.map_or(0.0, |requests| CHANCE / f64::from(requests.max(1)).sqrt());
        let of = |one: f64, other: f64| {
            let longer = one.max(other);
            let spare = SPARE_TOKENS.min(longer / 4.0);
            match (one - other).abs() - spare {
                gap if gap <= longer * (FIXED_TOLERANCE + chance) => Likeness::Same,
                gap if gap <= longer * (FIXED_TOLERANCE + DOUBT * chance) => Likeness::Doubtful,
                _ => Likeness::Different,
            }
        };
        of(self.input, other.input).max(of(self.output, other.output))
    }

    /// Tells of the length that differs more.
    pub fn describe_difference(&self, other: &Self) -> String {
        let share = |one: f64, other: f64| (one - other).abs() / one.max(other).max(1.0);
        let (which, own, others) = if share(self.input, other.input) >= share(self.output, other.output) {
            ("input", self.input, other.input)
        } else {
            ("output", self.output, other.output)
        };
        format!("the measured mean {which} lengths differ: {} against {}", figure(own), figure(others))
    }

    /// As `mean-1024-128`. Rounded, it stays the same for most repeats.
    pub fn name(&self) -> String {
        format!("{PREFIX}{}-{}", round_number(self.input), round_number(self.output))
    }

    pub fn exact_name(&self) -> String {
        format!("{PREFIX}{:.0}-{:.0}", self.input, self.output)
    }

    /// The lengths that a workload was named after, if it was.
    pub fn of_workload(workload: &Workload) -> Option<Self> {
        let Workload::Dataset { name } = workload else { return None };
        let (input, output) = name.strip_prefix(PREFIX)?.split_once('-')?;
        Some(Self::known(input.parse().ok()?, output.parse().ok()?))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lengths(input: f64, output: f64, requests: u32) -> MeanLengths {
        let metrics = [(metric::INPUT_LENGTH.into(), input), (metric::OUTPUT_LENGTH.into(), output)];
        MeanLengths::of(&metrics.into_iter().collect(), Some(requests)).unwrap()
    }

    #[test]
    fn lengths_are_the_same_within_what_random_prompts_allow() {
        for (one, other, likeness) in [
            (lengths(1024.0, 1024.0, 40), lengths(1050.0, 1024.0, 40), Likeness::Same),
            (lengths(128.0, 128.0, 40), lengths(160.0, 128.0, 40), Likeness::Different),
            (lengths(8.0, 8.0, 40), lengths(8.0, 12.0, 40), Likeness::Different),
            (lengths(921.3, 917.5, 10), lengths(880.1, 960.2, 10), Likeness::Same),
            (lengths(512.5, 500.1, 40), lengths(620.5, 500.1, 40), Likeness::Doubtful),
            (lengths(921.3, 917.5, 40), lengths(7373.1, 920.2, 40), Likeness::Different),
        ] {
            assert_eq!(one.likeness(&other), likeness, "{one:?} {other:?}");
        }
        assert_eq!(lengths(1027.0, 127.5, 40).name(), "mean-1024-128");
        assert_eq!(lengths(921.3, 0.0, 40).name(), "mean-920-0");
    }
}
