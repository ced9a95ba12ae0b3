//! One metric of one series over time: its level, its noise, and any drop that is still open. All values are badness.

use super::judgement::{DropRule, Onset, RunRef};
use super::noise::{self, DIP_RESULTS, Noise};
use super::rule::{DEEP, DRIFT, LEVEL_RESULTS, LONG_STREAK, Margins, STREAK};
use crate::series::median;
use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// A level's first results, as many as are kept, anchor the test for drift.
const KEPT_RESULTS: usize = LEVEL_RESULTS + STREAK + 1;

/// The recent results of one metric, and any drop that is open.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct MetricHistory {
    /// The latest results, across changes of level, for the noise.
    recent: Vec<f64>,
    /// The latest results since the level last changed.
    at_level: Vec<f64>,
    anchor: Option<f64>,
    open: Option<Box<OpenDrop>>,
    /// A drop of its model was accepted before this cell could show it. Its next result may be worse by this much.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    allowance: Option<f64>,
    /// The last time that the level got better, unless it has dropped since.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    gain: Option<Box<Gain>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Gain {
    from: f64,
    first_better: Arc<RunRef>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct OpenDrop {
    from: f64,
    results_before: Vec<f64>,
    size: f64,
    good_results: usize,
    onset: Onset,
}

struct Drop {
    /// How many results ago it began.
    span: usize,
    was_first_good: bool,
    from: f64,
    size: f64,
    rule: DropRule,
}

impl Drop {
    fn over(span: usize, from: f64, size: f64, rule: DropRule) -> Self {
        Self { span, was_first_good: false, from, size, rule }
    }
}

/// What else is known that bears on a result.
#[derive(Clone, Copy, Default)]
pub struct Support {
    /// What the model's cells have lost together, if that is past their margin.
    pub common: Option<f64>,
    /// A paired rerun has shown the image to be slower.
    pub is_proved: bool,
    /// A drop from a single earlier result may count, since it has shown on two nights and something has changed.
    pub trusts_lone_baseline: bool,
}

/// What the newest result did.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Step {
    Steady,
    Suspect,
    Dropped,
    DroppedFurther,
    StillDown,
    /// Back at the old level, but one such result does not close so deep a drop.
    Recovering,
    Improved,
}

/// A step, and the level that the result was measured against.
pub struct Move {
    pub step: Step,
    pub level: f64,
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

/// Of two middle values this takes the worse, so that one lucky result among few does not lift the level.
fn level_of(values: &[f64]) -> Option<f64> {
    let mut sorted = values.to_vec();
    sorted.sort_unstable_by(f64::total_cmp);
    sorted.get(sorted.len() / 2).copied()
}

impl MetricHistory {
    pub fn onset(&self) -> Option<&Onset> {
        self.open.as_ref().map(|open| &open.onset)
    }

    /// How far the present level lies from the one before an open drop.
    pub fn depth(&self) -> Option<f64> {
        Some(self.level()? - self.open.as_ref()?.from)
    }

    /// The cell's own noise, once its history is long enough to tell.
    pub fn noise(&self) -> Option<Noise> {
        noise::of(&self.recent)
    }

    pub fn long_run_noise(&self) -> Option<Noise> {
        noise::long_run(&self.recent)
    }

    /// The level that the series is at now, be it a regressed one.
    pub fn level(&self) -> Option<f64> {
        level_of(last(&self.at_level, LEVEL_RESULTS))
    }

    /// The level before the last `count` results. A new, lower level needs two results before it is trusted.
    fn level_before(&self, count: usize) -> Option<f64> {
        let earlier = &self.at_level[..self.at_level.len().checked_sub(count)?];
        if self.open.is_some() && earlier.len() < 2 {
            return None;
        }
        level_of(last(earlier, LEVEL_RESULTS))
    }

    /// How far the newest result lies from the level before it.
    pub fn last_shift(&self) -> Option<f64> {
        Some(self.at_level.last()? - self.level_before(1)?)
    }

    /// How many results in a row have lost over half of what the newest has, against `level`.
    pub fn span_of_loss(&self, level: f64) -> usize {
        let Some(newest) = self.at_level.last() else { return 0 };
        self.at_level.iter().rev().take(STREAK).take_while(|value| **value >= level.midpoint(*newest)).count()
    }

    /// How far the last two results and `next` lie from the level before them.
    pub fn shifts_with(&self, next: f64) -> Option<[f64; STREAK]> {
        let level = self.level_before(STREAK - 1)?;
        let [.., first, second] = self.at_level[..] else { return None };
        Some([first - level, second - level, next - level])
    }

    /// Takes in a result without judging it.
    pub fn follow(&mut self, value: f64) {
        self.open = None;
        self.push(value);
    }

    fn push(&mut self, value: f64) {
        self.recent.push(value);
        self.at_level.push(value);
        keep_last(&mut self.recent, DIP_RESULTS);
        keep_last(&mut self.at_level, KEPT_RESULTS);
    }

    /// The drop that `next` would confirm.
    fn find_drop(&self, next: f64, margins: Margins, support: Support) -> Option<Drop> {
        let is_passing = self.at_level.len() >= LEVEL_RESULTS && next - self.level()? < margins.newest;
        let step = self.find_step(next, margins, support).filter(|_| support.is_proved || !is_passing);
        let drop = step.or_else(|| self.find_drift(next, margins));
        let is_supported = support.is_proved || support.common.is_some();
        let unfamiliar = drop.filter(|drop| is_supported || !noise::is_familiar(&self.recent, drop.size));
        unfamiliar.or_else(|| self.find_stay_at_second_speed(next, margins))
    }

    /// The margin for a drop that includes the last `count` results. If only one came before them, it may have been lucky.
    fn widened(&self, margin: f64, count: usize, support: Support) -> f64 {
        if self.recent.len() > count + 1 || support.is_proved {
            margin
        } else if support.trusts_lone_baseline {
            2.0 * margin
        } else {
            f64::INFINITY
        }
    }

    fn find_step(&self, next: f64, margins: Margins, support: Support) -> Option<Drop> {
        if let Some(mut shifts) = self.shifts_with(next) {
            let first = shifts[0];
            let is_interrupted =
                margins.allows_a_gap && shifts[0].min(shifts[2]) > self.widened(margins.two, STREAK - 1, support);
            let smallest = least(&shifts);
            let size = median(&mut shifts)?;
            let shares_in_model = support.common.is_some_and(|common| size > common / 2.0 && smallest > -common / 2.0);
            let rule = if smallest > self.widened(margins.three, STREAK - 1, support) {
                Some(DropRule::ThreeResults)
            } else if is_interrupted {
                Some(DropRule::TwoResults)
            } else {
                shares_in_model.then_some(DropRule::WithItsModel)
            };
            if let Some(rule) = rule {
                // With its model, a cell can drop although the first of the three results was still good.
                let was_first_good = rule == DropRule::WithItsModel && first < size / 4.0;
                return Some(Drop { span: STREAK, was_first_good, from: self.level_before(STREAK - 1)?, size, rule });
            }
        }
        let from = self.level_before(1)?;
        let size = self.at_level.last()?.min(next) - from;
        let rule = if support.is_proved { DropRule::PairedRerun } else { DropRule::TwoResults };
        (size > self.widened(margins.two, 1, support)).then_some(Drop::over(2, from, size, rule))
    }

    fn find_drift(&self, next: f64, margins: Margins) -> Option<Drop> {
        let from = self.anchor?;
        let size = least(last(&self.at_level, STREAK - 1)).min(next) - from;
        (size > DRIFT * margins.three).then_some(Drop::over(STREAK, from, size, DropRule::Drift))
    }

    /// A cell with two speeds has dropped once it stays at the slower one.
    fn find_stay_at_second_speed(&self, next: f64, margins: Margins) -> Option<Drop> {
        let from = self.level_before(LONG_STREAK - 1)?;
        let size = least(last(&self.at_level, LONG_STREAK - 1)).min(next) - from;
        let is_drop = size > margins.three && noise::is_familiar(&self.recent, size);
        is_drop.then_some(Drop::over(LONG_STREAK, from, size, DropRule::SecondSpeed))
    }

    /// The run that brought the last gain, if `value` is within `margin` of the level before it.
    pub fn gain_since(&self, value: f64, margin: f64) -> Option<&Arc<RunRef>> {
        self.gain.as_ref().filter(|gain| (value - gain.from).abs() <= margin).map(|gain| &gain.first_better)
    }

    /// Judges a result and takes it in. `onset` gives the beginning of a change that spans so many results.
    /// The first result of all makes no move.
    pub fn advance(
        &mut self,
        value: f64,
        margins: Margins,
        support: Support,
        onset: impl Fn(usize) -> Onset,
    ) -> Option<Move> {
        let before = self.level();
        let made = self.step(value, margins, support, &onset);
        if let Some((from, level)) = before.zip(self.level()) {
            if from - level > margins.one / 2.0 {
                let better = self.recent.iter().rev().take(STREAK).take_while(|value| **value < from.midpoint(level));
                self.gain = Some(Box::new(Gain { from, first_better: onset(better.count()).first_bad }));
            } else if level - from > margins.one / 2.0 {
                self.gain = None;
            }
        }
        made
    }

    fn step(&mut self, value: f64, margins: Margins, support: Support, onset: impl Fn(usize) -> Onset) -> Option<Move> {
        if let Some((allowance, level)) = self.allowance.take().zip(self.level())
            && (margins.three..allowance + margins.one).contains(&(value - level))
        {
            self.push(value);
            self.start_level(1);
            return Some(Move { step: Step::Steady, level: value });
        }
        let drop = self.find_drop(value, margins, support);
        // Until a second result bears the first one out, the first is the level.
        let level = if self.recent.len() == 2 && self.last_shift() > Some(margins.one) {
            self.level_before(1)
        } else {
            self.level()
        };
        let level_before_streak = self.level_before(STREAK - 1);
        let has_improved = self.shifts_with(value).is_some_and(|shifts| shifts.iter().all(|s| -s > margins.two));
        self.push(value);
        if self.open.is_some() {
            return self.advance_while_down(value, margins, drop);
        }
        if let Some(Drop { span, was_first_good, from, size, rule }) = drop {
            let results_before = self.start_level(span);
            let onset = Onset {
                is_gradual: rule == DropRule::Drift,
                confirmed_by: Some(rule),
                ..onset(span - usize::from(was_first_good))
            };
            self.open = Some(Box::new(OpenDrop { from, results_before, size, good_results: 0, onset }));
            return Some(Move { step: Step::Dropped, level: from });
        }
        if has_improved {
            self.start_level(STREAK);
            return Some(Move { step: Step::Improved, level: level_before_streak? });
        }
        if self.anchor.is_none() && self.at_level.len() == KEPT_RESULTS {
            self.anchor = level_of(&self.at_level);
        }
        let level = level?;
        Some(Move { step: if value - level > margins.one { Step::Suspect } else { Step::Steady }, level })
    }

    fn advance_while_down(&mut self, value: f64, margins: Margins, drop: Option<Drop>) -> Option<Move> {
        let mut open = self.open.take()?;
        let level = open.from;
        let step = match drop {
            Some(further) => {
                self.start_level(further.span);
                Step::DroppedFurther
            }
            None if value - level < margins.three => Step::Recovering,
            None => Step::StillDown,
        };
        open.good_results = if step == Step::Recovering { open.good_results + 1 } else { 0 };
        let needed = if open.size > DEEP * margins.three { 2 } else { 1 };
        if open.good_results >= needed {
            self.at_level = [&open.results_before, last(&self.at_level, open.good_results)].concat();
            keep_last(&mut self.at_level, KEPT_RESULTS);
            return Some(Move { step: Step::Steady, level });
        }
        self.open = Some(open);
        Some(Move { step, level })
    }

    /// Starts a new level with the last `count` results, and returns those before them.
    fn start_level(&mut self, count: usize) -> Vec<f64> {
        self.anchor = None;
        self.at_level.drain(..self.at_level.len().saturating_sub(count)).collect()
    }

    /// Takes the latest results as normal, whether or not their drop is confirmed. Returns how deep it was.
    pub fn accept(&mut self) -> Option<f64> {
        let open = self.open.take();
        let level = self.level()?;
        let newest = *self.at_level.last()?;
        let fallen = self.at_level.iter().rev().take_while(|value| **value > level.midpoint(newest)).count();
        if fallen > 0 {
            self.start_level(fallen);
        }
        self.anchor = None;
        Some(self.level()? - open.map_or(level, |open| open.from))
    }

    pub fn allow(&mut self, depth: f64) {
        self.allowance = Some(depth);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::series::{Run, RunInfo};
    use Step::*;

    #[test]
    fn each_result_makes_the_step_that_the_rule_says() {
        let margins = Margins { one: 5.0, two: 7.0, three: 2.0, newest: 1.0, allows_a_gap: true };
        for (after_steady_results, expected) in [
            (vec![4.0, 0.0], vec![Steady, Steady]),
            (vec![6.0, 0.0], vec![Suspect, Steady]),
            (vec![8.0, 8.0, 8.0], vec![Suspect, Dropped, StillDown]),
            (vec![8.0, 0.0, 8.0], vec![Suspect, Steady, Dropped]),
            (vec![3.0, 3.0, 3.0, 0.0], vec![Steady, Steady, Dropped, Steady]),
            (vec![20.0, 20.0, 0.0, 0.0], vec![Suspect, Dropped, Recovering, Steady]),
            (vec![2.5, 2.5, 0.5], vec![Steady, Steady, Steady]),
            (vec![-8.0, -8.0, -8.0, -8.0], vec![Steady, Steady, Improved, Steady]),
        ] {
            let mut history = MetricHistory::default();
            let onset = |_| Onset::between(None, RunRef::new(&Run::default(), None));
            let mut step =
                |value: &f64| history.advance(*value, margins, Support::default(), onset).map(|made| made.step);
            let steps: Vec<Step> = [0.0; 6].iter().chain(&after_steady_results).filter_map(&mut step).skip(5).collect();
            assert_eq!(steps, expected, "{after_steady_results:?}");
        }
    }

    #[test]
    fn a_drop_knows_its_rule_and_does_not_begin_at_a_good_result() {
        let margins = Margins { one: 5.0, two: 7.0, three: 2.0, newest: 1.0, allows_a_gap: true };
        for (results, common, rule, began) in [
            (vec![3.0, 3.0, 3.0], None, DropRule::ThreeResults, 3),
            (vec![0.0, 8.0, 8.0], None, DropRule::TwoResults, 2),
            (vec![1.5, 1.5, 1.5], Some(1.5), DropRule::WithItsModel, 3),
            (vec![0.0, 4.0, 4.0], Some(4.0), DropRule::WithItsModel, 2),
        ] {
            let mut history = MetricHistory::default();
            let onset = |span: usize| {
                let run = Run { info: RunInfo { id: span.to_string(), ..Default::default() }, ..Default::default() };
                Onset::between(None, RunRef::new(&run, None))
            };
            for value in [0.0; 6].iter().chain(&results[..2]) {
                history.advance(*value, margins, Support::default(), onset);
            }
            history.advance(results[2], margins, Support { common, ..Default::default() }, onset);
            let found = history.onset().unwrap();
            assert_eq!((found.confirmed_by, &found.first_bad.run), (Some(rule), &began.to_string()), "{results:?}");
        }
    }

    /// The places of the results that open a drop.
    fn drops(results: &[f64]) -> Vec<usize> {
        let margins = Margins { one: 5.0, two: 7.0, three: 2.0, newest: 1.0, allows_a_gap: true };
        let mut history = MetricHistory::default();
        let onset = |_| Onset::between(None, RunRef::new(&Run::default(), None));
        let is_drop = |place: &usize| {
            history
                .advance(results[*place], margins, Support::default(), onset)
                .is_some_and(|made| made.step == Dropped)
        };
        (0..results.len()).filter(is_drop).collect()
    }

    #[test]
    fn a_cell_with_two_speeds_drops_only_by_staying_slow_or_by_getting_slower_still() {
        let dips = [0.0, 0.0, 0.0, 0.0, 10.0].repeat(3);
        let after = |results: &[f64]| drops(&[&dips[..], &[0.0; 5], results].concat());
        assert!(after(&[10.0, 10.0, 10.0, 10.0, 0.0]).is_empty());
        assert_eq!(after(&[10.0; 6]), [25]);
        assert_eq!(after(&[25.0; 2]), [21]);
    }

    #[test]
    fn one_earlier_result_alone_proves_no_drop() {
        assert!(drops(&[0.0, 30.0, 30.0, 30.0]).is_empty());
        assert_eq!(drops(&[0.0, 0.0, 30.0, 30.0]), [3]);
    }
}
