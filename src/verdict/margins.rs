//! How large a shift must be to count. All of the rule's numbers are here.
//!
//! A shift is measured in "badness": the logarithm of a value, signed so that higher is worse. For small
//! changes that is the relative change. A score keeps its own scale, since it can be zero.

use crate::series::Better;
use crate::series::metric::{Judged, Kind};

/// With fewer earlier results than this, the noise is unknown and the fixed thresholds stand in.
pub const SHORT_HISTORY: u32 = 5;
/// The level is the median of this many results.
pub const LEVEL_RESULTS: usize = 5;
/// The best median of this many results anchors the test for slow drift.
pub const ANCHOR_RESULTS: usize = 9;
pub const NOISE_RESULTS: usize = 20;
/// A cell's noise is pulled toward its model's with the weight of this many results.
pub const MODEL_NOISE_WEIGHT: f64 = 5.0;
/// Evidence is pooled when a model has at least this many cells.
pub const POOLED_CELLS: usize = 4;
/// A cell shares in its model's drop when it fell by this much of it.
pub const POOLED_SHARE: f64 = 0.75;
/// How much better than its level a sharing cell may have been on its best night.
pub const POOLED_SLACK: f64 = 0.005;
const POOLED_FLOOR: f64 = 0.0175;
const DRIFT_FLOOR: f64 = 0.06;
/// Two bad results around a good one count when they pass the two-night margin by this factor.
const INTERRUPTED_FACTOR: f64 = 1.5;
/// Thresholds are inclusive, whatever rounding does to a change of exactly that size.
const ROUNDING: f64 = 1e-9;

/// A multiple of the noise, kept between a floor and a cap.
struct Bound(f64, f64, f64);

/// For one, two and three bad results in a row.
const RATE: [Bound; 3] = [Bound(2.25, 0.05, 0.07), Bound(3.0, 0.03, 0.15), Bound(1.25, 0.025, 0.045)];
const WAIT: [Bound; 3] = [Bound(12.0, 0.15, 1.0), Bound(20.0, 0.15, 2.0), Bound(5.0, 0.25, 1.0)];
/// Time per token mostly repeats throughput, and has spikes of its own.
const COST_FACTOR: f64 = 2.0;

pub fn badness(value: f64, judged: Judged) -> f64 {
    let scaled = if judged.kind == Kind::Score { value } else { value.ln() };
    if judged.better == Better::Higher { -scaled } else { scaled }
}

pub fn value_of(badness: f64, judged: Judged) -> f64 {
    let scaled = if judged.better == Better::Higher { -badness } else { badness };
    if judged.kind == Kind::Score { scaled } else { scaled.exp() }
}

/// The shift that is this much of a change for the worse.
fn shift_of(share: f64, judged: Judged) -> f64 {
    let shift = match (judged.kind, judged.better) {
        (Kind::Score, _) => share,
        (_, Better::Higher) => -(1.0 - share.min(0.999_999)).ln(),
        (_, Better::Lower) => share.ln_1p(),
    };
    shift - ROUNDING
}

/// The change for the worse that a shift from `level` amounts to.
pub fn share_of(shift: f64, level: f64, judged: Judged) -> f64 {
    let (from, to) = (value_of(level, judged), value_of(level + shift, judged));
    if from > 0.0 { ((to / from - 1.0).abs() * 1e6).round() / 1e6 } else { 0.0 }
}

/// The fixed rule's threshold as a share. A score's is two standard errors of a difference.
pub fn fixed_share(judged: Judged, stderr: Option<f64>) -> f64 {
    match (judged.kind, judged.threshold) {
        (Kind::Score, floor) => {
            stderr.map_or(floor.unwrap_or(0.02), |error| (2.0 * 2f64.sqrt() * error).max(floor.unwrap_or(0.005)))
        }
        (_, Some(share)) => share,
        (Kind::Rate, None) => 0.05,
        (Kind::Cost | Kind::Wait, None) => 0.10,
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Margins {
    pub one: f64,
    pub two: f64,
    pub three: f64,
    pub interrupted: f64,
    pub drift: f64,
    /// For the drop that a model's cells have in common; absent where they are not pooled.
    pub pooled: Option<f64>,
}

impl Margins {
    /// `noise` is absent while the history is short.
    pub fn new(judged: Judged, noise: Option<f64>, stderr: Option<f64>) -> Self {
        let own_floor = judged.threshold.map(|share| shift_of(share, judged));
        let fixed = shift_of(fixed_share(judged, stderr), judged);
        let scaled = |bounds: [Bound; 3], noise: f64, factor: f64| {
            bounds.map(|Bound(multiple, floor, cap)| {
                ((multiple * noise).min(cap) * factor).max(own_floor.unwrap_or(floor * factor))
            })
        };
        let [one, two, three] = match (noise, judged.kind) {
            (None, _) => [fixed; 3],
            (Some(noise), Kind::Score) => [fixed.max(3.0 * noise); 3],
            (Some(noise), Kind::Rate) => scaled(RATE, noise, 1.0),
            (Some(noise), Kind::Cost) => scaled(RATE, noise, COST_FACTOR),
            (Some(noise), Kind::Wait) => scaled(WAIT, noise, 1.0),
        };
        let is_pooled = noise.is_some() && judged.kind == Kind::Rate;
        Self {
            one,
            two,
            three: three.min(one),
            interrupted: if judged.kind == Kind::Wait { f64::INFINITY } else { two * INTERRUPTED_FACTOR },
            drift: if judged.kind == Kind::Score { one } else { one.max(DRIFT_FLOOR) },
            pooled: is_pooled.then(|| own_floor.unwrap_or(POOLED_FLOOR)),
        }
    }

    /// How near its old level a series must come to have recovered from a drop of this size.
    pub fn recovery(self, size: f64) -> f64 {
        (size / 4.0).max(self.three).min(self.one).min(size * 2.0 / 3.0)
    }

    /// From a drop this large, noise cannot bring a result back to the old level.
    pub fn clear_drop(self) -> f64 {
        self.one.max(2.0 * self.two)
    }

    /// For a result that no later night will follow up: a rerun, or a branch.
    pub fn decisive(self) -> f64 {
        self.one.min(self.two)
    }
}
