//! Runs two arms in turns until each cell is decided.

use super::arm::Arm;
use super::arm_sampler::ArmSampler;
use crate::series::Verdict;
use crate::spec::CellSpec;
use crate::verdict::paired::{Design, Pair, Paired, Timed, paired};
use anyhow::Result;

/// A sample can fail by chance. An arm that has never passed gets a second try, and one that has gets a third.
const FIRST_TRIES: u32 = 2;
const LATER_TRIES: u32 = 3;

/// One of the two arms of a comparison.
#[derive(Clone, Copy, PartialEq)]
pub enum Side {
    Base,
    Head,
}

/// The two arms of a comparison.
pub struct Arms<'a> {
    pub base: &'a Arm,
    pub head: &'a Arm,
}

/// Why a cell's comparison cannot go on.
pub struct Problem {
    /// The arm that failed, if one did.
    pub side: Option<Side>,
    pub reason: String,
}

/// How one cell's comparison stands.
pub struct Compared<'a> {
    pub cell: &'a CellSpec,
    pub pairs: Vec<Pair>,
    pub judged: Option<Paired>,
    pub problem: Option<Problem>,
    /// The samples that failed and were taken again.
    pub retried: Vec<Problem>,
    /// The first sample of a pair that is not complete.
    waiting: Option<Timed>,
}

impl<'a> Compared<'a> {
    pub fn new(cell: &'a CellSpec) -> Self {
        Self { cell, pairs: Vec::new(), judged: None, problem: None, retried: Vec::new(), waiting: None }
    }

    /// None if an arm failed.
    pub fn verdict(&self) -> Option<Verdict> {
        self.problem.is_none().then(|| self.judged.as_ref().map_or(Verdict::Undecided, |judged| judged.verdict))
    }

    fn wants_more_pairs(&self) -> bool {
        self.problem.is_none() && self.judged.as_ref().is_none_or(|judged| judged.wants_more_pairs(self.pairs.len()))
    }

    fn take_in(&mut self, side: Side, timed: Timed, sampler: &ArmSampler, design: Design) {
        if !timed.sample.passed() {
            if !sampler.is_interrupted() {
                self.problem =
                    Some(Problem { side: Some(side), reason: timed.sample.reason_text().unwrap_or_default() });
            }
            return;
        }
        let Some(first) = self.waiting.take() else {
            self.waiting = Some(timed);
            return;
        };
        self.pairs.push(if side == Side::Head {
            Pair { base: first, head: timed }
        } else {
            Pair { base: timed, head: first }
        });
        let thresholds = sampler.arm_launcher.launcher.plan.policy.thresholds.get(&self.cell.series.variant_id());
        match paired(&self.pairs, thresholds, design) {
            Ok(judged) => self.judged = judged,
            Err(reason) => self.problem = Some(Problem { side: None, reason }),
        }
    }
}

/// Takes one more pair of each cell that is undecided. The order is ABBA, which gives neither arm the earlier turns.
pub fn take_pair(
    sampler: &mut ArmSampler,
    arms: &Arms,
    cells: &mut [Compared],
    number: u32,
    design: Design,
) -> Result<()> {
    for side in if number % 2 == 1 { [Side::Base, Side::Head] } else { [Side::Head, Side::Base] } {
        let open: Vec<&mut Compared> = cells.iter_mut().filter(|cell| cell.wants_more_pairs()).collect();
        if open.is_empty() || sampler.is_interrupted() {
            break;
        }
        let arm = if side == Side::Base { arms.base } else { arms.head };
        let round = sampler.round(arm, &open.iter().map(|compared| compared.cell).collect::<Vec<_>>())?;
        for (compared, mut timed) in open.into_iter().zip(round) {
            let tries = if compared.pairs.is_empty() { FIRST_TRIES } else { LATER_TRIES };
            for _ in 1..tries {
                if timed.sample.passed() || sampler.is_interrupted() || sampler.has_failed_to_build(arm) {
                    break;
                }
                let Some(again) = sampler.round(arm, &[compared.cell])?.pop() else { break };
                let failed = std::mem::replace(&mut timed, again);
                compared
                    .retried
                    .push(Problem { side: Some(side), reason: failed.sample.reason_text().unwrap_or_default() });
            }
            compared.take_in(side, timed, sampler, design);
        }
    }
    Ok(())
}

/// `cells` are those of one job, which may share a server.
pub fn run<'a>(
    sampler: &mut ArmSampler,
    arms: &Arms,
    cells: &[&'a CellSpec],
    design: Design,
) -> Result<Vec<Compared<'a>>> {
    let mut all: Vec<Compared> = cells.iter().map(|cell| Compared::new(cell)).collect();
    for number in 1..=design.max_pairs {
        take_pair(sampler, arms, &mut all, number, design)?;
    }
    Ok(all)
}
