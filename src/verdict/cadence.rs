//! When something that has run regularly is due again.

use serde::{Deserialize, Serialize};

pub const DAY: i64 = 86_400;
const HOUR: i64 = 3600;
/// Enough to hold a weekend.
const KEPT_GAPS: usize = 7;
const FEWEST_GAPS: usize = 3;

/// The intervals at which a suite or a cell has run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Cadence {
    pub last: i64,
    /// In hours, between the days on which it last ran.
    gaps: Vec<i64>,
    day_began: Option<i64>,
}

impl Cadence {
    pub fn note(&mut self, time: i64) {
        self.last = time;
        // Several runs of one day say nothing of the next day's.
        if self.day_began.is_none_or(|began| time - began > DAY / 2) {
            self.gaps.extend(self.day_began.replace(time).map(|began| (time - began + HOUR / 2) / HOUR));
            self.gaps.drain(..self.gaps.len().saturating_sub(KEPT_GAPS));
        }
    }

    /// After this, it is not due until it has run regularly again.
    pub fn forget_gaps(&mut self) {
        self.gaps.clear();
        self.day_began = None;
    }

    pub fn longest_gap(&self) -> i64 {
        self.gaps.iter().max().map_or(0, |hours| hours * HOUR)
    }

    /// By when its next run should have begun, if it has run regularly: 1.25 times its longest recent interval after its last.
    pub fn due(&self) -> Option<i64> {
        (self.gaps.len() >= FEWEST_GAPS).then(|| self.last + self.longest_gap() * 5 / 4)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_run_is_due_after_its_longest_recent_interval_and_a_quarter() {
        for (hours_of_runs, due_hour) in [
            (vec![0, 24, 48], None),
            (vec![0, 24, 48, 72], Some(102)),
            (vec![0, 1, 2, 3, 24], None),
            (vec![0, 24, 96, 120], Some(210)),
        ] {
            let mut cadence = Cadence::default();
            for hour in &hours_of_runs {
                cadence.note(hour * HOUR);
            }
            assert_eq!(cadence.due().map(|due| due / HOUR), due_hour, "{hours_of_runs:?}");
        }
    }
}
