//! Finds the first bad one of some commits or images: it proves that the ends differ, searches, and checks its answer.

use super::arm::Arm;
use super::arm_sampler::ArmSampler;
use super::compare::{self, Arms, Compared, Problem, Side};
use super::search::{Observation, Search, Step};
use crate::series::Verdict;
use crate::series::metric::{self, Name};
use crate::spec::CellSpec;
use crate::util::text::format::{change, count};
use crate::verdict::Interval;
use crate::verdict::paired::{Design, FIRST_LOOK, MetricChange, Paired, Timed, log_of};
use crate::verdict::trend::{Fit, Point};
use anyhow::Result;

/// An answer is checked once it is this likely.
const SURE: f64 = 0.98;
const MOST_CHECKS: usize = 4;
/// A search that halves its range with each sample needs one of these for each halving.
const SAMPLES_PER_HALVING: u32 = 6;

/// What tells the bad end from the good one.
#[derive(Clone)]
pub enum Symptom {
    Change(MetricChange),
    /// It does not pass, for this reason.
    Failure(String),
}

/// Which two neighbours a change lies between, or why none is blamed.
pub enum Conclusion {
    /// With the change between the two, where the symptom is one.
    Found { good: usize, bad: usize, change: Option<Interval> },
    /// Why nothing is blamed.
    Nothing(String),
}

/// The outcome of a search, and what it cost.
pub struct Bisection {
    pub symptom: Option<Symptom>,
    pub conclusion: Conclusion,
    /// The candidates that could not be measured, each with the reason.
    pub skipped: Vec<(usize, String)>,
    pub samples: u32,
}

struct Bisector<'a, 'l> {
    sampler: &'a mut ArmSampler<'l>,
    cell: &'a CellSpec,
    candidates: &'a [Arm],
    design: Design,
    search: Search,
    symptom: Option<Symptom>,
    skipped: Vec<(usize, String)>,
    /// An end has stopped working, so nothing more can be learnt.
    is_stuck: bool,
}

fn most_probes(candidates: usize) -> u32 {
    SAMPLES_PER_HALVING * (candidates.ilog2() + 1)
}

/// About how many samples a search takes where the change is clear.
pub fn usual_samples(candidates: usize) -> u32 {
    4 * (FIRST_LOOK + 1) + candidates.ilog2() + 2
}

/// `candidates` are in order, and at least two.
pub fn run(sampler: &mut ArmSampler, cell: &CellSpec, candidates: &[Arm], max_pairs: u32) -> Result<Bisection> {
    let design = Design { cells: 1, max_pairs };
    let search = Search::new(candidates.len());
    let mut bisector =
        Bisector { sampler, cell, candidates, design, search, symptom: None, skipped: Vec::new(), is_stuck: false };
    let mut conclusion = match bisector.prove_the_ends()? {
        Some(why_not) => Conclusion::Nothing(why_not),
        None => bisector.narrow()?,
    };
    let Bisector { symptom, skipped, .. } = bisector;
    if sampler.is_interrupted() {
        conclusion = Conclusion::Nothing("it was interrupted; --resume goes on from here".into());
    }
    Ok(Bisection { symptom, conclusion, skipped, samples: sampler.samples_taken() })
}

/// Tells ends that are equal from ends that the noise hides.
fn why_no_difference(judged: Option<&Paired>, pairs: usize) -> String {
    let Some((judged, lead)) = judged.and_then(|judged| Some((judged, judged.lead()?))) else {
        return format!("the two ends could not be told apart in {}", count(pairs, "pair"));
    };
    let interval = lead.interval;
    let figures = format!(
        "{} {}, {}, {}",
        metric::label(&lead.metric),
        change(interval.change),
        interval.bounds(),
        count(pairs, "pair")
    );
    match judged.more_pairs {
        _ if judged.verdict == Verdict::Ok => format!("the two ends do not differ ({figures})"),
        Some(more) => format!(
            "it is undecided whether the ends differ ({figures}); --max-pairs {} may tell",
            pairs + more as usize
        ),
        None if lead.needs_more_questions() => {
            format!("it is undecided whether the ends differ ({figures}); the task needs more questions")
        }
        None => format!(
            "it is undecided whether the ends differ ({figures}); the noise is too large for more pairs to help"
        ),
    }
}

impl Bisector<'_, '_> {
    /// Returns why there is nothing to search for, if there is not.
    fn prove_the_ends(&mut self) -> Result<Option<String>> {
        let last = self.candidates.len() - 1;
        let arms = Arms { base: &self.candidates[0], head: &self.candidates[last] };
        let Some(Compared { pairs, judged, problem, .. }) =
            compare::run(self.sampler, &arms, &[self.cell], self.design)?.pop()
        else {
            return Ok(Some("there is no cell".into()));
        };
        match problem {
            Some(Problem { side: Some(Side::Head), reason })
                if pairs.is_empty() && !self.sampler.has_failed_to_build(arms.head) =>
            {
                self.symptom = Some(Symptom::Failure(reason));
                let is_steady = matches!(self.check(0, last)?, Some(Conclusion::Found { .. }));
                return Ok((!is_steady).then(|| "the bad end fails only now and then".into()));
            }
            Some(Problem { side: Some(side), reason }) => {
                return Ok(Some(format!(
                    "the {} end failed: {reason}",
                    if side == Side::Base { "good" } else { "bad" }
                )));
            }
            Some(Problem { reason, .. }) => return Ok(Some(format!("the ends cannot be compared: {reason}"))),
            None => {}
        }
        let differing =
            judged.as_ref().filter(|judged| [Verdict::Regressed, Verdict::Improved].contains(&judged.verdict));
        let Some(lead) = differing.and_then(|judged| judged.lead()) else {
            return Ok(Some(why_no_difference(judged.as_ref(), pairs.len())));
        };
        self.symptom = Some(Symptom::Change(lead.clone()));
        for pair in &pairs {
            self.observe(0, &pair.base);
            self.observe(last, &pair.head);
        }
        Ok(None)
    }

    fn metric(&self) -> Option<(&Name, f64)> {
        let Some(Symptom::Change(change)) = &self.symptom else { return None };
        Some((&change.metric, change.interval.change.ln_1p()))
    }

    /// Tells the search of a sample, and returns its value: higher for the bad end. None if it has none.
    fn observe(&mut self, candidate: usize, Timed { time, sample }: &Timed) -> Option<f64> {
        let value = match self.metric() {
            Some((name, step)) => log_of(sample, name).filter(|_| sample.has_figures())? * step.signum(),
            None if self.sampler.has_failed_to_build(&self.candidates[candidate]) => return None,
            None => f64::from(!sample.passed()),
        };
        self.search.observe(Observation { candidate, time: *time, value });
        Some(value)
    }

    /// A candidate that gives no figure twice running, or does not build, is skipped.
    fn probe(&mut self, candidate: usize) -> Result<Option<Observation>> {
        let arm = &self.candidates[candidate];
        let mut reason = String::new();
        for _ in 0..2 {
            let Some(timed) = self.sampler.round(arm, &[self.cell])?.pop().filter(|_| !self.sampler.is_interrupted())
            else {
                return Ok(None);
            };
            if let Some(value) = self.observe(candidate, &timed) {
                return Ok(Some(Observation { candidate, time: timed.time, value }));
            }
            reason = timed.sample.reason_text().unwrap_or("its result lacks the metric".into());
            if self.sampler.has_failed_to_build(arm) {
                break;
            }
        }
        self.is_stuck |= !self.search.skip(candidate);
        self.skipped.push((candidate, reason));
        Ok(None)
    }

    /// Runs two candidates in turns. None if they do not show the symptom, or one had to be skipped.
    fn check(&mut self, good: usize, bad: usize) -> Result<Option<Conclusion>> {
        let mut points = Vec::new();
        for number in 1..=self.design.max_pairs {
            for candidate in if number % 2 == 1 { [good, bad] } else { [bad, good] } {
                let Some(Observation { time, value, .. }) = self.probe(candidate)? else { return Ok(None) };
                points.push(Point { time, is_after: candidate == bad, value });
            }
            let Some((_, whole)) = self.metric() else {
                if points.iter().any(|point| (point.value > 0.5) != point.is_after) {
                    return Ok(None);
                } else if number >= 2 {
                    return Ok(Some(Conclusion::Found { good, bad, change: None }));
                }
                continue;
            };
            let Some(fit) = Fit::of(&points).filter(|_| number >= FIRST_LOOK) else { continue };
            let Some(interval) = fit.interval(self.design.risk()) else { continue };
            if interval.low > 0.0 {
                let change = Fit { step: fit.step * whole.signum(), ..fit }.interval(self.design.risk());
                return Ok(Some(Conclusion::Found { good, bad, change }));
            }
            // More pairs here would be wasted: the search should look elsewhere.
            if fit.step < whole.abs() / 4.0 {
                break;
            }
        }
        Ok(None)
    }

    fn narrow(&mut self) -> Result<Conclusion> {
        if self.candidates.len() == 2 {
            let change = if let Some(Symptom::Change(change)) = &self.symptom { Some(change.interval) } else { None };
            return Ok(Conclusion::Found { good: 0, bad: 1, change });
        }
        let mut checks = 0;
        let mut probes = 0;
        while checks < MOST_CHECKS && !self.is_stuck && !self.sampler.is_interrupted() {
            let Some(Step { good, bad, chance }) = self.search.likeliest() else { break };
            let is_searching = chance < SURE && probes < most_probes(self.candidates.len());
            if let Some(candidate) = self.search.most_telling().filter(|_| is_searching) {
                probes += u32::from(self.probe(candidate)?.is_some());
                continue;
            }
            let skipped = self.skipped.len();
            if let Some(found) = self.check(good, bad)? {
                return Ok(found);
            }
            checks += usize::from(self.skipped.len() == skipped);
        }
        let why = if self.is_stuck {
            "an end has stopped working"
        } else {
            "no single step holds up: it may be gradual, or lost in the noise"
        };
        Ok(Conclusion::Nothing(format!("the ends differ, but {why}")))
    }
}
