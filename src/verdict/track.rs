//! One metric of one series over time: its level, its noise, and any drop that is still open.

use super::Onset;
use super::margins::{ANCHOR_RESULTS, LEVEL_RESULTS, Margins, NOISE_RESULTS, POOLED_SHARE, POOLED_SLACK};
use serde::{Deserialize, Serialize};

/// Turns the median step between results into the standard deviation of one result.
const STEP_TO_DEVIATION: f64 = 1.048;
/// The most results that any test looks at as "tonight and just before".
pub const STREAK: usize = 3;

/// All values are badness.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Track {
    /// The latest results, across changes of level, for the noise.
    recent: Vec<f64>,
    /// The latest results since the level last changed.
    run: Vec<f64>,
    anchor: Option<f64>,
    open: Option<Box<OpenDrop>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct OpenDrop {
    level_before: f64,
    results_before: Vec<f64>,
    size: f64,
    /// A result this near the old level counts as recovered.
    recovery_margin: f64,
    good_results: u32,
    onset: Onset,
}

/// What the newest result did.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Step {
    Steady,
    Suspect,
    /// A drop was confirmed: the first, or a further one. It began this many results ago.
    Dropped(usize),
    StillDown,
    /// One result is back at the old level. It is `clearly` so when the drop was far beyond the noise.
    Recovering {
        clearly: bool,
    },
    Recovered,
    Improved,
}

fn last(values: &[f64], count: usize) -> &[f64] {
    &values[values.len().saturating_sub(count)..]
}

fn keep_last(values: &mut Vec<f64>, count: usize) {
    values.drain(..values.len().saturating_sub(count));
}

fn least(values: &[f64]) -> f64 {
    values.iter().copied().fold(f64::INFINITY, f64::min)
}

pub fn median(values: &mut [f64]) -> Option<f64> {
    values.sort_unstable_by(f64::total_cmp);
    Some((values.get(values.len() / 2)? + values.get(values.len().checked_sub(1)? / 2)?) / 2.0)
}

/// Of two middle values this takes the worse, so that one lucky result among few does not lift the level.
fn level_of(values: &[f64]) -> Option<f64> {
    let mut sorted = [0.0; ANCHOR_RESULTS];
    let values = last(values, ANCHOR_RESULTS);
    let sorted = &mut sorted[..values.len()];
    sorted.copy_from_slice(values);
    sorted.sort_unstable_by(f64::total_cmp);
    sorted.get(sorted.len() / 2).copied()
}

impl Track {
    pub fn results(&self) -> usize {
        self.recent.len()
    }

    pub fn onset(&self) -> Option<&Onset> {
        self.open.as_ref().map(|open| &open.onset)
    }

    /// The cell's own noise and the number of steps behind it. The last result is left out, as it may be under test.
    pub fn noise(&self) -> Option<(f64, usize)> {
        let settled = last(self.recent.split_last()?.1, NOISE_RESULTS);
        let mut steps = [0.0; NOISE_RESULTS];
        settled.windows(2).zip(&mut steps).for_each(|(pair, step)| *step = (pair[1] - pair[0]).abs());
        let count = settled.len().checked_sub(1)?;
        Some((STEP_TO_DEVIATION * median(&mut steps[..count])?, count))
    }

    /// The level that the series is at now, be it a regressed one.
    pub fn level(&self) -> Option<f64> {
        level_of(last(&self.run, LEVEL_RESULTS))
    }

    /// The level before the last `count` results. A new, lower level needs two results before it is trusted.
    fn level_before(&self, count: usize) -> Option<f64> {
        let earlier = &self.run[..self.run.len().checked_sub(count)?];
        level_of(last(earlier, LEVEL_RESULTS)).filter(|_| self.open.is_none() || earlier.len() >= 2)
    }

    pub fn push(&mut self, value: f64) {
        self.recent.push(value);
        self.run.push(value);
        keep_last(&mut self.recent, NOISE_RESULTS + 1);
        keep_last(&mut self.run, ANCHOR_RESULTS);
    }

    /// How far each of the last three results lies from the level before them.
    pub fn streak_shifts(&self) -> Option<[f64; STREAK]> {
        let level = self.level_before(STREAK)?;
        <[f64; STREAK]>::try_from(last(&self.run, STREAK)).ok().map(|values| values.map(|value| value - level))
    }

    /// The number of results that a confirmed drop spans, the level that it fell from, and its size.
    fn find_drop(&self, margins: Margins, common_drop: Option<f64>) -> Option<(usize, f64, f64)> {
        let over = |count, size: f64, margin| (size > margin).then_some((count, self.level_before(count)?, size));
        let shifts = self.streak_shifts();
        let three = || {
            let shared = common_drop.map_or(margins.three, |common| margins.three.min(common * POOLED_SHARE));
            over(STREAK, least(&shifts?), shared)
        };
        let two = || over(2, least(last(&self.run, 2)) - self.level_before(2)?, margins.two);
        let with_model = || {
            let mut shifts = shifts.filter(|shifts| least(shifts) > -POOLED_SLACK)?;
            over(STREAK, median(&mut shifts)?, common_drop? * POOLED_SHARE)
        };
        let interrupted = || shifts.and_then(|[first, _, third]| over(STREAK, first.min(third), margins.interrupted));
        three().or_else(two).or_else(with_model).or_else(interrupted)
    }

    fn find_drift(&self, margins: Margins) -> Option<(usize, f64, f64)> {
        let anchor = self.anchor.filter(|_| self.open.is_none())?;
        let size = least(last(&self.run, STREAK)) - anchor;
        (size > margins.drift).then_some((STREAK, anchor, size))
    }

    /// Judges the result just pushed, and returns the level that it is measured against.
    /// `onset` gives the beginning of a drop that spans so many results.
    pub fn step(
        &mut self,
        margins: Margins,
        common_drop: Option<f64>,
        onset: impl Fn(usize) -> Onset,
    ) -> Option<(Step, f64)> {
        let value = *self.run.last()?;
        let sudden = self.find_drop(margins, common_drop);
        if let Some((count, level, size)) = sudden.or_else(|| self.find_drift(margins)) {
            let earlier: Vec<f64> = self.run.drain(..self.run.len().saturating_sub(count)).collect();
            let open = self.open.get_or_insert_with(|| {
                Box::new(OpenDrop {
                    level_before: level,
                    results_before: earlier,
                    size,
                    recovery_margin: margins.recovery(size),
                    good_results: 0,
                    onset: Onset { is_gradual: sudden.is_none(), ..onset(count) },
                })
            });
            open.good_results = 0;
            return Some((Step::Dropped(count), open.level_before));
        }
        if let Some(open) = &mut self.open {
            let level = open.level_before;
            open.good_results = if value - level < open.recovery_margin { open.good_results + 1 } else { 0 };
            return Some(match open.good_results {
                0 => (Step::StillDown, level),
                1 => (Step::Recovering { clearly: open.size > margins.clear_drop() }, level),
                _ => {
                    self.run = [&open.results_before, last(&self.run, 2)].concat();
                    (self.open, self.anchor) = (None, None);
                    (Step::Recovered, level)
                }
            });
        }
        let level = self.level_before(1)?;
        let has_improved = self.streak_shifts().is_some_and(|shifts| shifts.iter().all(|shift| -shift > margins.two));
        if let Some(old_level) = self.level_before(STREAK).filter(|_| has_improved) {
            keep_last(&mut self.run, STREAK);
            self.anchor = None;
            return Some((Step::Improved, old_level));
        }
        if self.run.len() >= ANCHOR_RESULTS {
            self.anchor = level_of(&self.run).map(|median| self.anchor.map_or(median, |best| best.min(median)));
        }
        Some((if value - level > margins.one { Step::Suspect } else { Step::Steady }, level))
    }

    /// Takes the present level as normal. With no drop open, that is the last result.
    pub fn accept(&mut self) {
        if self.open.take().is_none() {
            keep_last(&mut self.run, 1);
        }
        self.anchor = None;
    }
}
