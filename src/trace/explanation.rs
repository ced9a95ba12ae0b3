//! What differs between the steps of two ranks, and whether that is more than the steps' own spread.

use super::attribution::{Breakdown, Spent};
use super::kernels::{self, Work};
use super::matching::{self, Match};
use super::steps::{FEWEST_STEPS, Phase, Step};
use crate::series::median;
use crate::util::versioned::{Format, Version};
use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

pub const EXPLANATION_FILE: &str = "explanation.json";

/// Two starts of one server differ by this share of a step, however even each one's steps are.
const SMALLEST_CHANGE: f64 = 0.02;
/// The host's pace differs more from start to start than the GPU's.
const SMALLEST_IDLE_CHANGE: f64 = 0.05;
const STANDARD_ERRORS: f64 = 3.0;
/// Turns the median deviation of normal values into their standard deviation.
const TO_STANDARD_DEVIATION: f64 = 1.4826;
const SMALLEST_SHARE: f64 = 0.05;
const MOST_CAUSES: usize = 5;

/// The file `explanation.json`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Explanation {
    pub version: Version<1>,
    /// Head's time for a step over base's, less 1, with the phases in base's proportions.
    pub change: f64,
    /// Largest first.
    pub causes: Vec<Cause>,
    pub phases: Vec<PhaseChange>,
    /// Only where head has several. The figures are this rank's.
    pub slowest_rank: Option<SlowestRank>,
}

impl Format for Explanation {
    const WHAT: &str = "an explanation";
    const VERSION: u64 = 1;
}

/// One kernel's part in a change, or that of waiting for the host. Times and calls are for one step.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Cause {
    pub kind: Work,
    pub name: String,
    pub share: f64,
    pub phase: Phase,
    /// The kernel of base whose place it took.
    pub replaces: Option<String>,
    pub base_ms: f64,
    pub head_ms: f64,
    pub base_calls: f64,
    pub head_calls: f64,
}

/// The steps of one phase on both sides.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PhaseChange {
    pub phase: Phase,
    pub base: MeanStep,
    pub head: MeanStep,
    /// A difference must be larger than this to be claimed.
    pub spread_ms: f64,
    pub has_changed: bool,
}

/// One side's steps of one phase.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct MeanStep {
    pub steps: usize,
    pub ms: f64,
    pub tokens: Option<f64>,
    /// By the kind of work. They add up to `ms`.
    pub parts: BTreeMap<String, f64>,
}

/// The rank that spends the longest on other things than collectives.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SlowestRank {
    pub rank: u32,
    pub ranks: usize,
    /// How much longer that is than on the other ranks, as a share.
    pub lag: f64,
}

impl MeanStep {
    fn of(breakdown: &Breakdown) -> Self {
        let ms = |total: f64| breakdown.for_each_step(total) / 1000.0;
        let tokens: Option<f64> = breakdown.steps.iter().map(|step| step.tokens).sum();
        Self {
            steps: breakdown.steps.len(),
            ms: ms(breakdown.steps.iter().map(Step::duration).sum()),
            tokens: tokens.map(|tokens| breakdown.for_each_step(tokens)),
            parts: Work::ALL.iter().map(|work| (work.name().into(), ms(breakdown.time_of(*work)))).collect(),
        }
    }

    pub fn part(&self, work: Work) -> f64 {
        self.parts.get(work.name()).copied().unwrap_or_default()
    }
}

/// How far a usual step lies from the middle one, in milliseconds. A few long ones do not move it.
fn usual_deviation(steps: &[Step]) -> f64 {
    let mut durations: Vec<f64> = steps.iter().map(Step::duration).collect();
    let middle = median(&mut durations).unwrap_or_default();
    let mut deviations: Vec<f64> = durations.iter().map(|duration| (duration - middle).abs()).collect();
    TO_STANDARD_DEVIATION * median(&mut deviations).unwrap_or_default() / 1000.0
}

fn variance_of_mean(steps: &[Step], mean_ms: f64) -> f64 {
    let count = steps.len() as f64;
    let squares: f64 = steps.iter().map(|step| (step.duration() / 1000.0 - mean_ms).powi(2)).sum();
    squares / (count - 1.0) / count
}

impl PhaseChange {
    fn between(phase: Phase, before: &Breakdown, after: &Breakdown) -> Self {
        let base = MeanStep::of(before);
        let head = MeanStep::of(after);
        let error = (variance_of_mean(&before.steps, base.ms) + variance_of_mean(&after.steps, head.ms)).sqrt();
        let deviation = usual_deviation(&before.steps).max(usual_deviation(&after.steps));
        let mut spread_ms = deviation.max(STANDARD_ERRORS * error).max(SMALLEST_CHANGE * base.ms);
        let difference = head.ms - base.ms;
        let of_the_gpu = difference - (head.part(Work::Idle) - base.part(Work::Idle));
        if of_the_gpu.abs() < SMALLEST_CHANGE * base.ms {
            spread_ms = spread_ms.max(SMALLEST_IDLE_CHANGE * base.ms);
        }
        Self { phase, base, head, spread_ms, has_changed: difference.abs() > spread_ms }
    }

    pub fn change(&self) -> f64 {
        self.head.ms / self.base.ms - 1.0
    }

    /// What base's run would have gained or lost by it, in milliseconds.
    fn weight(&self) -> f64 {
        (self.head.ms - self.base.ms) * self.base.steps as f64
    }
}

fn heaviest<'a>(kernels: &[&'a Spent]) -> Option<&'a Spent> {
    kernels.iter().copied().max_by(|a, b| a.microseconds.total_cmp(&b.microseconds))
}

fn cause_of(found: &Match, phase: Phase, sides: [&Breakdown; 2]) -> Option<Cause> {
    let before = heaviest(&found.sides[0]);
    let named = heaviest(&found.sides[1]).or(before)?;
    let mean = |side: usize, of: fn(&Spent) -> f64| {
        sides[side].for_each_step(found.sides[side].iter().fold(0.0, |total, kernel| total + of(kernel)))
    };
    Some(Cause {
        kind: named.work,
        name: kernels::shown(&named.name),
        share: 0.0,
        phase,
        replaces: before.filter(|before| before.name != named.name).map(|before| kernels::shown(&before.name)),
        base_ms: mean(0, |kernel| kernel.microseconds / 1000.0),
        head_ms: mean(1, |kernel| kernel.microseconds / 1000.0),
        base_calls: mean(0, |kernel| kernel.calls as f64),
        head_calls: mean(1, |kernel| kernel.calls as f64),
    })
}

/// Every part of the phase's steps, with no share yet.
fn parts_of(change: &PhaseChange, sides: [&Breakdown; 2]) -> Vec<Cause> {
    let mut parts = vec![Cause {
        kind: Work::Idle,
        name: "waiting for the host".into(),
        share: 0.0,
        phase: change.phase,
        replaces: None,
        base_ms: change.base.part(Work::Idle),
        head_ms: change.head.part(Work::Idle),
        base_calls: 0.0,
        head_calls: 0.0,
    }];
    parts.extend(matching::matches(sides[0], sides[1]).iter().filter_map(|found| cause_of(found, change.phase, sides)));
    parts
}

/// Where the phases moved in opposite directions, these are the causes of the larger move.
fn causes(phases: &[PhaseChange], base: &Phases, head: &Phases) -> Vec<Cause> {
    let mut changed: Vec<&PhaseChange> = phases.iter().filter(|phase| phase.has_changed).collect();
    let is_slower = changed.iter().map(|phase| phase.weight()).sum::<f64>() >= 0.0;
    changed.retain(|phase| (phase.weight() > 0.0) == is_slower);
    let total: f64 = changed.iter().map(|phase| phase.weight()).sum();
    let mut causes = Vec::new();
    for change in changed {
        for part in parts_of(change, [&base[&change.phase], &head[&change.phase]]) {
            causes.push(Cause { share: (part.head_ms - part.base_ms) * change.base.steps as f64 / total, ..part });
        }
    }
    causes.sort_by(|a, b| b.share.total_cmp(&a.share));
    // A change that is spread over many kernels still has a largest part.
    let large = causes.iter().filter(|cause| cause.share >= SMALLEST_SHARE).count();
    causes.truncate(large.clamp(1, MOST_CAUSES));
    causes
}

/// One rank's steps.
pub type Phases = BTreeMap<Phase, Breakdown>;

fn pooled(phases: &Phases) -> Phases {
    let mut all = phases.values();
    let Some(mut pool) = all.next().cloned() else { return Phases::new() };
    for breakdown in all {
        pool.absorb(breakdown);
    }
    Phases::from([(Phase::Any, pool)])
}

fn shared_phases(base: &Phases, head: &Phases) -> Vec<PhaseChange> {
    let mut phases = Vec::new();
    for (phase, before) in base {
        if let Some(after) = head.get(phase)
            && before.steps.len().min(after.steps.len()) >= FEWEST_STEPS
        {
            phases.push(PhaseChange::between(*phase, before, after));
        }
    }
    phases
}

impl Explanation {
    pub(super) fn between(base: &Phases, head: &Phases, slowest_rank: Option<SlowestRank>) -> Result<Self> {
        if base.contains_key(&Phase::Any) != head.contains_key(&Phase::Any) {
            return Self::between(&pooled(base), &pooled(head), slowest_rank);
        }
        let phases = shared_phases(base, head);
        ensure!(!phases.is_empty(), "neither prefill nor decode has {FEWEST_STEPS} steps on both sides");
        let base_ms: f64 = phases.iter().map(|phase| phase.base.ms * phase.base.steps as f64).sum();
        let change = phases.iter().map(PhaseChange::weight).sum::<f64>() / base_ms;
        Ok(Self { version: Version, change, causes: causes(&phases, base, head), phases, slowest_rank })
    }
}
