//! One run of the client for one cell.

use super::metric::{ACCURACY, ACCURACY_STDERR, Name};
use super::{Better, Conditions, Fault, Machine, Metrics, PublicSetup, Reason, Unit, Units};
use serde::{Deserialize, Serialize};

/// Ordered from worst to best.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Failed,
    #[default]
    Missing,
    Partial,
    Passed,
}

impl Status {
    /// In the order in which they are counted.
    pub const ALL: [Self; 4] = [Self::Passed, Self::Partial, Self::Failed, Self::Missing];

    pub fn name(self) -> &'static str {
        match self {
            Self::Failed => "failed",
            Self::Missing => "missing",
            Self::Partial => "partial",
            Self::Passed => "passed",
        }
    }
}

/// Why a sample was taken.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Purpose {
    #[default]
    Measure,
    /// To confirm or clear a suspect. It never takes the place of the measurement.
    Confirm,
    /// Of the last good image, in turns with the confirmations.
    Control,
}

/// The default is a sample that never arrived.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Sample {
    pub purpose: Purpose,
    pub attempt: u32,
    pub setup: PublicSetup,
    pub machine: Machine,
    /// How long it held its machine, where benchgrid ran it.
    pub seconds: Option<f64>,
    /// Of those, the start of its server.
    pub start_seconds: Option<f64>,
    pub status: Status,
    pub reason: Option<Reason>,
    pub metrics: Metrics,
    pub units: Units,
    pub conditions: Conditions,
    pub completed: Option<u32>,
    pub requested: Option<u32>,
}

impl Sample {
    pub fn passed(&self) -> bool {
        self.status == Status::Passed
    }

    /// A sample that missed a gate has figures too. One that crashed has none.
    pub fn has_figures(&self) -> bool {
        self.passed() || !self.metrics.is_empty()
    }

    /// It never came, or it was cut short from outside. So it tells nothing of what it was to measure.
    pub fn is_unmeasured(&self) -> bool {
        self.status == Status::Missing || self.reason.as_ref().is_some_and(Reason::is_from_outside)
    }

    pub fn faults(&self) -> &[Fault] {
        self.reason.as_ref().map_or(&[], Reason::faults)
    }

    /// The reason in words. A pass has none.
    pub fn reason_text(&self) -> Option<String> {
        self.reason.as_ref().map(Reason::to_string)
    }

    pub fn set_status(&mut self, status: Status, reason: impl Into<Reason>) {
        self.status = status;
        self.reason = Some(reason.into());
    }

    /// Keeps an evaluation's score: as the accuracy if it is a share of right answers, and else under its own name.
    /// The conditions must already name the score. `stated` is its direction, if the source gives one.
    pub fn set_score(&mut self, value: f64, stated: Option<Better>) {
        let name = self.score_name();
        let better = stated.or(Unit::infer(&name, "", None).better);
        if self.conditions.filter.is_none() || (value <= 1.0 && better != Some(Better::Lower)) {
            self.metrics.insert(ACCURACY.into(), value);
        } else {
            self.metrics.insert(name.clone(), value);
            self.units.insert(name, Unit { unit: String::new(), better });
        }
    }

    /// The largest standard error that its score can have: that of answers which are each wholly right or wholly wrong.
    pub fn largest_score_error(&self) -> Option<f64> {
        let score = self.metrics.get(ACCURACY)?;
        let questions = self.conditions.questions.filter(|questions| *questions > 1)?;
        Some((score * (1.0 - score) / f64::from(questions - 1)).max(0.0).sqrt())
    }

    /// The standard error of its score, cut to what is possible.
    pub fn score_error(&self) -> Option<f64> {
        let stated = *self.metrics.get(ACCURACY_STDERR)?;
        Some(self.largest_score_error().map_or(stated, |largest| stated.min(largest)))
    }

    /// The evaluation's own name for its score, such as `exact_match` or `wer`.
    pub fn score_name(&self) -> Name {
        let key = self.conditions.filter.as_deref().unwrap_or(ACCURACY);
        key.split(',').next().unwrap_or(key).into()
    }
}
