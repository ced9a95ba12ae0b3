//! Sets each kernel of head beside the one of base that did its job, even under another name.

use super::attribution::{Breakdown, Spent};
use super::kernels::{self, Work};
use std::collections::BTreeMap;

/// How far back a run of replaced kernels is followed.
const LONGEST_RUN: usize = 32;

/// The kernels that do one job on each side. One side is empty where the job is new, or gone.
#[derive(Default)]
pub struct Match<'a> {
    pub sides: [Vec<&'a Spent>; 2],
}

struct Matcher<'a> {
    sides: [&'a [Spent]; 2],
    /// For each side's kernels, the place of its match.
    matched: [Vec<Option<usize>>; 2],
    matches: Vec<Match<'a>>,
}

impl<'a> Matcher<'a> {
    /// The kernels that ran and have no match yet, as their side and place.
    fn unmatched(&self) -> Vec<(usize, usize)> {
        let mut left = Vec::new();
        for (side, kernels) in self.sides.iter().enumerate() {
            for (place, kernel) in kernels.iter().enumerate() {
                if (kernel.calls > 0 || kernel.microseconds > 0.0) && self.matched[side][place].is_none() {
                    left.push((side, place));
                }
            }
        }
        left
    }

    fn join(&mut self, members: &[(usize, usize)]) {
        let mut found = Match::default();
        for &(side, place) in members {
            self.matched[side][place] = Some(self.matches.len());
            found.sides[side].push(&self.sides[side][place]);
        }
        self.matches.push(found);
    }

    /// Joins the unmatched kernels of one kind that have the same key, if both sides have some.
    fn join_by(&mut self, key_of: impl Fn(&Self, usize, &Spent) -> Option<String>) {
        let mut groups: BTreeMap<(&str, String), Vec<(usize, usize)>> = BTreeMap::new();
        for (side, place) in self.unmatched() {
            let kernel = &self.sides[side][place];
            if let Some(key) = key_of(self, side, kernel) {
                groups.entry((kernel.work.name(), key)).or_default().push((side, place));
            }
        }
        for members in groups.values() {
            if members.first().map(|(side, _)| side) != members.last().map(|(side, _)| side) {
                self.join(members);
            }
        }
    }

    /// The nearest match that runs before this kernel.
    fn match_before(&self, side: usize, kernel: &Spent) -> Option<usize> {
        let mut before = kernel.follows?;
        for _ in 0..LONGEST_RUN {
            if let Some(found) = self.matched[side][before] {
                return Some(found);
            }
            before = self.sides[side][before].follows?;
        }
        None
    }
}

pub fn matches<'a>(base: &'a Breakdown, head: &'a Breakdown) -> Vec<Match<'a>> {
    let sides = [base.kernels.as_slice(), head.kernels.as_slice()];
    let mut matcher = Matcher { sides, matched: sides.map(|side| vec![None; side.len()]), matches: Vec::new() };
    matcher.join_by(|_, _, kernel| Some(kernel.name.clone()));
    matcher.join_by(|_, _, kernel| Some(kernels::family(&kernel.name)));
    matcher.join_by(|_, _, kernel| match kernel.work {
        Work::Communication => Some(String::new()),
        _ => kernels::purpose(&kernel.name).map(String::from),
    });
    matcher.join_by(|matcher, side, kernel| Some(matcher.match_before(side, kernel)?.to_string()));
    for alone in matcher.unmatched() {
        matcher.join(&[alone]);
    }
    matcher.matches
}
