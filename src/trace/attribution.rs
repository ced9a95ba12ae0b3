//! Gives each moment of a step to one kernel or to waiting, so that the parts add up to the step.

use super::events::{Event, Trace};
use super::kernels::Work;
use super::steps::{Phase, Step};
use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

/// One kernel's part in the steps of a phase.
#[derive(Clone)]
pub struct Spent {
    pub name: String,
    pub work: Work,
    /// In all steps together.
    pub microseconds: f64,
    pub calls: usize,
    /// The place of the kernel that ran before its first call.
    pub follows: Option<usize>,
}

/// Where the time of one rank's steps of one phase went.
#[derive(Clone)]
pub struct Breakdown {
    pub steps: Vec<Step>,
    /// All of the trace's kernels, in its order.
    pub kernels: Vec<Spent>,
    pub idle: f64,
}

impl Breakdown {
    fn new(trace: &Trace) -> Self {
        let mut kernels = Vec::new();
        for (name, work) in &trace.kernels {
            kernels.push(Spent { name: name.to_string(), work: *work, microseconds: 0.0, calls: 0, follows: None });
        }
        Self { steps: Vec::new(), kernels, idle: 0.0 }
    }

    pub fn absorb(&mut self, other: &Self) {
        self.steps.extend(&other.steps);
        self.idle += other.idle;
        for (own, theirs) in self.kernels.iter_mut().zip(&other.kernels) {
            own.microseconds += theirs.microseconds;
            own.calls += theirs.calls;
            own.follows = own.follows.or(theirs.follows);
        }
    }

    pub fn for_each_step(&self, total: f64) -> f64 {
        total / self.steps.len() as f64
    }

    /// In all steps together.
    pub fn time_of(&self, work: Work) -> f64 {
        if work == Work::Idle {
            return self.idle;
        }
        self.kernels.iter().filter(|kernel| kernel.work == work).map(|kernel| kernel.microseconds).sum()
    }
}

/// Of the events that run at once, the least gets the time. So a collective costs only what nothing hides.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Claim {
    is_collective: bool,
    is_on_side_stream: bool,
    place: usize,
}

fn busiest_stream(events: &[Event]) -> Option<u16> {
    let mut counts: BTreeMap<u16, usize> = BTreeMap::new();
    for event in events {
        *counts.entry(event.stream).or_default() += 1;
    }
    counts.into_iter().max_by_key(|(_, count)| *count).map(|(stream, _)| stream)
}

pub fn by_phase(trace: &Trace, steps: &[Step]) -> BTreeMap<Phase, Breakdown> {
    let events = &trace.events;
    let main_stream = busiest_stream(events);
    let mut phases = BTreeMap::new();
    let mut running: BinaryHeap<Reverse<Claim>> = BinaryHeap::new();
    let mut next = 0;
    for step in steps {
        let breakdown = phases.entry(step.phase).or_insert_with(|| Breakdown::new(trace));
        breakdown.steps.push(*step);
        let mut now = step.start;
        while now < step.end {
            while let Some(event) = events.get(next).filter(|event| event.start <= now) {
                let spent = &mut breakdown.kernels[usize::from(event.kernel)];
                if event.start >= step.start {
                    spent.calls += 1;
                    let before = next.checked_sub(1).map(|place| events[place].kernel);
                    spent.follows = spent.follows.or(before.filter(|kernel| *kernel != event.kernel).map(usize::from));
                }
                running.push(Reverse(Claim {
                    is_collective: spent.work == Work::Communication,
                    is_on_side_stream: Some(event.stream) != main_stream,
                    place: next,
                }));
                next += 1;
            }
            while running.peek().is_some_and(|claim| events[claim.0.place].end() <= now) {
                running.pop();
            }
            let mut until = events.get(next).map_or(step.end, |event| event.start.min(step.end));
            if let Some(Reverse(claim)) = running.peek() {
                let event = &events[claim.place];
                until = until.min(event.end());
                breakdown.kernels[usize::from(event.kernel)].microseconds += until - now;
            } else {
                breakdown.idle += until - now;
            }
            now = until;
        }
    }
    phases
}
