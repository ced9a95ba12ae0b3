//! Where among ordered candidates a step lies, given all samples so far. No answer is ever final, so a wrong one is undone.

use crate::verdict::trend::{Fit, Point};

/// Below this the samples count as free of noise.
const LEAST_RESIDUE: f64 = 1e-12;

/// One sample, signed so that the bad end's are higher.
#[derive(Clone, Copy)]
pub struct Observation {
    pub candidate: usize,
    pub time: u32,
    pub value: f64,
}

/// The samples of a bisection so far, from which it tells where to look next.
pub struct Search {
    /// Those that can be measured, as far as is known, in order. The first is good and the last is bad.
    usable: Vec<usize>,
    observations: Vec<Observation>,
}

/// Two candidates with no usable one between them.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Step {
    pub good: usize,
    pub bad: usize,
    pub chance: f64,
}

impl Search {
    pub fn new(candidates: usize) -> Self {
        Self { usable: (0..candidates).collect(), observations: Vec::new() }
    }

    pub fn observe(&mut self, observation: Observation) {
        self.observations.push(observation);
    }

    /// Returns false for an end, which cannot be done without.
    pub fn skip(&mut self, candidate: usize) -> bool {
        let is_end = [self.usable.first(), self.usable.last()].contains(&Some(&candidate));
        self.usable.retain(|usable| is_end || *usable != candidate);
        !is_end
    }

    /// How well a step just before `bad` explains the samples, as a logarithm. The drift, the step's size and the noise
    /// are all unknown, and are integrated out.
    fn evidence(&self, bad: usize) -> f64 {
        let point = |seen: &Observation| Point { time: seen.time, is_after: seen.candidate >= bad, value: seen.value };
        match Fit::of(&self.observations.iter().map(point).collect::<Vec<_>>()) {
            Some(fit) if fit.step > 0.0 => {
                -0.5 * (fit.freedom * fit.residue.max(LEAST_RESIDUE).ln() + fit.information.ln())
            }
            _ => f64::MIN,
        }
    }

    /// Every place where the step may be, in order.
    pub fn steps(&self) -> Vec<Step> {
        let mut steps: Vec<Step> = Vec::new();
        for pair in self.usable.windows(2) {
            // Only a measured candidate tells two neighbouring places apart.
            let is_alike = self.observations.iter().all(|seen| seen.candidate != pair[0]);
            let evidence = steps.last().filter(|_| is_alike).map_or_else(|| self.evidence(pair[1]), |last| last.chance);
            steps.push(Step { good: pair[0], bad: pair[1], chance: evidence });
        }
        let best = steps.iter().map(|step| step.chance).fold(f64::MIN, f64::max);
        let total: f64 = steps.iter().map(|step| (step.chance - best).exp()).sum();
        for step in &mut steps {
            step.chance = (step.chance - best).exp() / total;
        }
        steps
    }

    pub fn likeliest(&self) -> Option<Step> {
        self.steps().into_iter().max_by(|a, b| a.chance.total_cmp(&b.chance))
    }

    /// The candidate that is nearest to an even chance of being bad.
    pub fn most_telling(&self) -> Option<usize> {
        let mut steps = self.steps();
        let mut chance_of_bad = 0.0;
        steps.pop();
        for step in &mut steps {
            chance_of_bad += step.chance;
            step.chance = (chance_of_bad - 0.5).abs();
        }
        steps.into_iter().min_by(|a, b| a.chance.total_cmp(&b.chance)).map(|step| step.bad)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn more_samples_overrule_a_wrong_one() {
        let mut search = Search::new(33);
        let mut observe = |time: u32, candidate: usize, is_bad: bool| {
            let noise = 0.003 * f64::from(time * 7 % 5);
            search.observe(Observation { candidate, time, value: noise + if is_bad { 0.08 } else { 0.0 } });
            search.likeliest().unwrap().bad
        };
        for (time, candidate) in (0..).zip([0, 32, 32, 0, 0, 32, 15]) {
            observe(time, candidate, candidate >= 24);
        }
        assert_eq!(observe(7, 16, true), 16);
        observe(8, 16, false);
        observe(9, 15, false);
        assert!(observe(10, 16, false) > 16);
    }
}
