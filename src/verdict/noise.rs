//! What a metric's recent results tell of how it moves when nothing has changed. All values are badness.

use super::rule::{LEVEL_RESULTS, NOISE_RESULTS};

/// A dip is looked for among this many results.
pub const DIP_RESULTS: usize = 30;
/// A dip lasts for at most this many results on either side of its deepest.
const DIP_REACH: usize = 4;
/// So many dips of one depth, to within this share, make a second speed.
const FAMILIAR_DIPS: usize = 3;
const DEPTH_TOLERANCE: f64 = 0.2;

/// A share of the steps between results, and the size below which that share lies in normal noise of deviation 1.
const QUANTILES: [(f64, f64); 2] = [(0.25, 0.451), (0.5, 0.954)];

/// The standard deviation of one result, and from how many steps it is known.
pub struct Noise {
    pub size: f64,
    pub steps: usize,
}

fn quantile(sorted: &[f64], share: f64) -> f64 {
    let place = share * (sorted.len() - 1) as f64;
    let below = sorted[place.floor() as usize];
    let above = sorted[place.ceil() as usize];
    below + (above - below) * place.fract()
}

/// None while there are too few results to tell.
///
/// Real results have many spikes, and each makes two large steps. So this goes by the small steps between neighbours, as
/// the scale Qn does (Rousseeuw and Croux, 1993).
pub fn of(results: &[f64]) -> Option<Noise> {
    if results.len() < LEVEL_RESULTS {
        return None;
    }
    let latest = &results[results.len().saturating_sub(NOISE_RESULTS)..];
    let mut steps: Vec<f64> = latest.windows(2).map(|pair| (pair[1] - pair[0]).abs()).collect();
    steps.sort_unstable_by(f64::total_cmp);
    let [by_quartile, by_median] = QUANTILES.map(|(share, normal_size)| quantile(&steps, share) / normal_size);
    Some(Noise { size: by_quartile.min(by_median), steps: steps.len() })
}

/// The same from all of these results, by their middle step. It is steadier, and slower to follow a change.
pub fn long_run(results: &[f64]) -> Option<Noise> {
    if results.len() < LEVEL_RESULTS {
        return None;
    }
    let mut steps: Vec<f64> = results.windows(2).map(|pair| (pair[1] - pair[0]).abs()).collect();
    steps.sort_unstable_by(f64::total_cmp);
    let [_, (share, normal_size)] = QUANTILES;
    Some(Noise { size: quantile(&steps, share) / normal_size, steps: steps.len() })
}

/// How far the result at `place` lies from the better ones that came both before and after it.
fn depth_of_dip(results: &[f64], place: usize) -> f64 {
    let deepest = results[place];
    let before = results[..place].iter().rev().take(DIP_REACH).take_while(|value| **value < deepest);
    let after = results[place + 1..].iter().take(DIP_REACH).take_while(|value| **value <= deepest);
    let best_before = before.copied().fold(deepest, f64::min);
    let best_after = after.copied().fold(deepest, f64::min);
    deepest - best_before.max(best_after)
}

/// Whether the results have dipped by about this much several times, and have come back each time.
pub fn is_familiar(results: &[f64], depth: f64) -> bool {
    let is_alike = |place: &usize| (depth_of_dip(results, *place) - depth).abs() < DEPTH_TOLERANCE * depth;
    (0..results.len()).filter(is_alike).count() >= FAMILIAR_DIPS
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spikes_do_not_raise_the_noise() {
        let calm = [0.0, 1.0, 0.0, 1.0, 0.0, 1.0, 0.0, 1.0, 0.0];
        let spiky = [0.0, 1.0, 50.0, 1.0, 0.0, 60.0, 0.0, 70.0, 0.0];
        assert!((1.0..1.1).contains(&of(&calm).unwrap().size));
        assert!(of(&spiky).unwrap().size > 10.0, "where most steps are large, they are the noise");
        assert!(of(&[0.0, 1.0, 50.0, 1.0, 0.0, 60.0, 0.0, 1.0, 30.0]).unwrap().size < 2.5);
        assert!(of(&calm[..4]).is_none());
    }

    #[test]
    fn only_a_depth_that_has_come_and_gone_three_times_is_familiar() {
        let two_speeds = [0.0, 10.0, 0.0, 0.0, 10.2, 10.0, 0.0, 9.9, 0.0];
        assert_eq!([5.0, 10.0, 25.0].map(|depth| is_familiar(&two_speeds, depth)), [false, true, false]);
        assert!(!is_familiar(&two_speeds[..8], 10.0), "the third dip has not ended");
        assert!(!is_familiar(&[10.0, 10.0, 10.0, 10.0, 0.0, 0.0, 0.0], 10.0), "an old, slower level is no dip");
    }
}
