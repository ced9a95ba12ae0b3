//! Chooses the loads of a search, and says when it has its answer. It runs nothing itself.
//!
//! 1. The range becomes a ladder of loads that are about 5% apart. An answer is the number of rungs that meet the target.
//! 2. Each sample counts against the answers that it contradicts. While several answers are equally good, the next load
//!    lies between them: where the latencies point, but never so far aside that halving could not finish in time. This
//!    follows the ITP method (Oliveira and Takahashi, 2020).
//! 3. The best answer stands once every answer that is over one such step away contradicts two samples more. So no one sample decides.

/// The largest step from one rung to the next, where whole numbers allow it. Two steps down are still within 10%.
const STEP: f64 = 1.053;
/// How many samples more than plain halving may be spent on following the latencies.
const SPARE_SAMPLES: u32 = 2;
/// Extra spare samples for each sample that others contradict. Without them, one noisy sample near the answer would
/// send the search back to halving the whole range.
const SAMPLES_FOR_A_DOUBT: u32 = 5;
/// On a server so noisy that this many settle nothing, the lowest of the best answers is taken.
const MOST_SAMPLES: usize = 20;

/// One sample of a search.
#[derive(Clone, Copy)]
struct Tried {
    rung: usize,
    /// Its latency over the target's. It is infinite where the server fell over.
    strain: f64,
}

impl Tried {
    fn meets(self) -> bool {
        self.strain <= 1.0
    }
}

/// What a search does next.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Next {
    Try(u32),
    /// The highest load that meets the target.
    Found(u32),
    NoLoadMeets,
}

/// All that the samples so far say of the highest load that meets a target.
pub struct Bracket {
    ladder: Vec<u32>,
    /// The rung of the last answer.
    start: Option<usize>,
    tried: Vec<Tried>,
}

impl Bracket {
    pub fn new(least: u32, most: u32, last_answer: Option<u32>) -> Self {
        let mut ladder = vec![least];
        let mut load = least;
        while load < most {
            load = ((f64::from(load) * STEP) as u32).clamp(load + 1, most);
            ladder.push(load);
        }
        let mut bracket = Self { ladder, start: None, tried: Vec::new() };
        bracket.start = last_answer.map(|load| bracket.rung_of(f64::from(load)));
        bracket
    }

    /// `strain` is the latency over the target's, so up to 1 meets it. It is infinite if the server fell over.
    pub fn add(&mut self, load: u32, strain: f64) {
        self.tried.push(Tried { rung: self.rung_of(f64::from(load)), strain });
    }

    pub fn next(&self) -> Next {
        // What fails at any load must not be tried at ten of them.
        if !self.tried.is_empty() && self.tried.iter().all(|tried| tried.strain.is_infinite()) {
            let is_hopeless = self.tried.iter().filter(|tried| tried.rung == 0).count() >= 2;
            return if is_hopeless { Next::NoLoadMeets } else { Next::Try(self.ladder[0]) };
        }
        let doubts: Vec<usize> = (0..=self.ladder.len()).map(|answer| self.contradictions(answer)).collect();
        let fewest = doubts.iter().copied().min().unwrap_or(0);
        let best: Vec<usize> = (0..doubts.len()).filter(|answer| doubts[*answer] == fewest).collect();
        let answer = best[0];
        let rung = if best.len() > 1 { Some(self.rung_between(&best)) } else { self.rung_to_confirm(answer, &doubts) };
        match rung {
            Some(rung) if self.tried.len() < MOST_SAMPLES => Next::Try(self.ladder[rung]),
            _ if answer == 0 => Next::NoLoadMeets,
            _ => Next::Found(self.ladder[answer - 1]),
        }
    }

    /// The highest rung that is not above a load, or else the first.
    fn rung_of(&self, load: f64) -> usize {
        self.ladder.partition_point(|rung| f64::from(*rung) <= load).saturating_sub(1)
    }

    fn contradictions(&self, answer: usize) -> usize {
        self.tried.iter().filter(|tried| tried.meets() != (tried.rung < answer)).count()
    }

    /// Whether a rung and the next are so close that a sample of either can bear the other out.
    fn is_close_to_next(&self, rung: usize) -> bool {
        let pair = self.ladder.get(rung).zip(self.ladder.get(rung + 1));
        pair.is_some_and(|(lower, upper)| f64::from(*upper) <= f64::from(*lower) * STEP)
    }

    /// An answer among the low, coarse rungs or at the top takes one more sample to confirm, so it counts as two.
    fn weight(&self, answer: usize) -> usize {
        if self.is_close_to_next(answer.saturating_sub(2)) && self.is_close_to_next(answer) { 1 } else { 2 }
    }

    /// A rung that tells some of these answers from the others.
    fn rung_between(&self, answers: &[usize]) -> usize {
        // Samples that disagree leave a gap among the answers, and are settled where they do.
        if let Some(pair) = answers.windows(2).find(|pair| pair[1] > pair[0] + 1) {
            return pair[0];
        }
        let halvings = (self.ladder.len() + 1).next_power_of_two().ilog2();
        let allowed = halvings + SPARE_SAMPLES + SAMPLES_FOR_A_DOUBT * self.contradictions(answers[0]) as u32;
        let samples_left = allowed.saturating_sub(self.tried.len() as u32 + 1).min(halvings);
        // So many answers can still be told apart after this sample.
        let most_left = 1 << samples_left;
        let total: usize = answers.iter().map(|answer| self.weight(*answer)).sum();
        let likeliest = self.likeliest_rung(answers[0], answers[answers.len() - 1]);
        let mut below = 0;
        let mut choices = Vec::new();
        for &rung in &answers[..answers.len() - 1] {
            below += self.weight(rung);
            let left = below.max(total - below);
            let distance = likeliest.map_or(left, |likeliest| likeliest.abs_diff(rung));
            choices.push((left.max(most_left), distance, rung));
        }
        choices.into_iter().min().map_or(0, |(.., rung)| rung)
    }

    /// Where the samples on either side of some answers put the target.
    fn likeliest_rung(&self, lowest: usize, highest: usize) -> Option<usize> {
        let below = self.tried.iter().rfind(|tried| tried.rung + 1 == lowest && tried.meets());
        let above = self.tried.iter().rfind(|tried| tried.rung == highest && !tried.meets());
        let load_of = |tried: &Tried| f64::from(self.ladder[tried.rung]);
        let load = match (below, above) {
            (None, None) => return self.start,
            // If nothing has moved, the next rung misses.
            (Some(below), None) if self.start == Some(below.rung) => return Some(below.rung + 1),
            (_, Some(above)) if above.strain.is_infinite() => return None,
            (Some(only), None) | (None, Some(only)) => load_of(only) / only.strain,
            (Some(below), Some(above)) => {
                let share = below.strain.ln() / (below.strain / above.strain).ln();
                load_of(below) * (load_of(above) / load_of(below)).powf(share)
            }
        };
        Some(self.rung_of(load))
    }

    /// A rung to try, if only one sample rules out some answer that is far from this one.
    fn rung_to_confirm(&self, answer: usize, doubts: &[usize]) -> Option<usize> {
        // Of two close rungs, the outer one is less often swayed by noise.
        let lowest = if answer >= 2 && self.is_close_to_next(answer - 2) { answer - 1 } else { answer };
        let highest = if answer >= 1 && self.is_close_to_next(answer) { answer + 1 } else { answer };
        let is_rival = |other: &usize| *other < doubts[answer] + 2;
        if doubts[..lowest].iter().any(is_rival) {
            return Some(lowest - 1);
        }
        doubts[highest + 1..].iter().any(is_rival).then_some(highest)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The strain of a load that is so many times the capacity: in proportion, flat, steep, and falling over.
    const SERVERS: [fn(f64) -> f64; 4] = [
        |share| share,
        |share| 0.7 + 0.3 * share,
        |share| 0.15 + 0.85 * share.powi(4),
        |share| if share <= 1.0 { 0.3 } else { f64::INFINITY },
    ];

    /// The answer, or 0, and the number of samples. `strain` gets the load and the sample's number.
    fn search(last_answer: Option<u32>, strain: impl Fn(f64, usize) -> f64) -> (u32, usize) {
        let mut bracket = Bracket::new(1, 1024, last_answer);
        loop {
            match bracket.next() {
                Next::Try(load) => bracket.add(load, strain(load.into(), bracket.tried.len())),
                Next::Found(load) => return (load, bracket.tried.len()),
                Next::NoLoadMeets => return (0, bracket.tried.len()),
            }
        }
    }

    #[test]
    fn a_quiet_server_takes_ten_samples_at_most_and_four_if_it_has_not_moved() {
        for server in SERVERS {
            for truth in (1..30).chain((30..1024).step_by(37)).chain([1023, 1024]) {
                let strain = |load: f64, _| server(load / f64::from(truth));
                let (found, samples) = search(None, strain);
                assert!(found <= truth && f64::from(found) > 0.95 * f64::from(truth), "{found} for {truth}");
                assert!(samples <= 10, "{samples} for {truth}");
                assert!(search(Some(found), strain).1 <= 4, "{truth}");
                for earlier in [1, 150, 5000] {
                    let (again, samples) = search(Some(earlier), strain);
                    assert!(again == found && samples <= 10, "{again} in {samples} for {truth}, from {earlier}");
                }
            }
        }
    }

    #[test]
    fn no_one_sample_leads_it_astray() {
        for (server, truth) in SERVERS.into_iter().zip([150, 3, 700, 40]) {
            for (odd_one, last_answer) in (0..10).flat_map(|number| [(number, None), (number, Some(truth))]) {
                for odd_strain in [0.01, 0.99, 1.01, 50.0, f64::INFINITY] {
                    let usual = |load: f64| server(load / f64::from(truth));
                    let (found, _) =
                        search(last_answer, |load, number| if number == odd_one { odd_strain } else { usual(load) });
                    let error = f64::from(found) / f64::from(truth) - 1.0;
                    assert!(error.abs() <= 0.1, "{found} for {truth}, with {odd_strain} in sample {odd_one}");
                }
            }
        }
    }

    #[test]
    fn a_wobble_at_the_edge_is_settled_there() {
        let mut bracket = Bracket::new(1, 1024, Some(148));
        for (load, strain) in [(148, 1.01), (141, 0.95), (134, 0.9), (155, 0.99), (148, 0.98), (163, 1.08)] {
            assert_eq!(bracket.next(), Next::Try(load));
            bracket.add(load, strain);
        }
    }

    #[test]
    fn the_ends_of_the_range_are_answers_too() {
        assert_eq!(search(None, |_, _| 0.1).0, 1024);
        assert_eq!(search(None, |_, _| 3.0).0, 0);
        assert_eq!(search(None, |_, _| f64::INFINITY), (0, 3));
    }
}
