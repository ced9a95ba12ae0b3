//! What became of one cell in one run.

use super::{Metrics, Series, Units};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// Ordered from worst to best.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Failed,
    Missing,
    Partial,
    Passed,
}

impl Status {
    pub fn name(self) -> &'static str {
        match self {
            Self::Failed => "failed",
            Self::Missing => "missing",
            Self::Partial => "partial",
            Self::Passed => "passed",
        }
    }
}

/// Ordered from worst to best.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Regressed,
    Suspect,
    Incomparable,
    Improved,
    Ok,
    New,
}

impl Verdict {
    pub const ALL: [Self; 6] =
        [Self::Regressed, Self::Suspect, Self::Incomparable, Self::Improved, Self::Ok, Self::New];

    pub fn name(self) -> &'static str {
        match self {
            Self::Regressed => "regressed",
            Self::Suspect => "suspect",
            Self::Incomparable => "incomparable",
            Self::Improved => "improved",
            Self::Ok => "ok",
            Self::New => "new",
        }
    }

    pub fn is_flagged(self) -> bool {
        self <= Self::Suspect
    }
}

/// What must agree for two results of a series to be compared. An unknown one agrees with anything.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Conditions {
    pub gpus: Option<u32>,
    pub fewshot: Option<u32>,
    /// The evaluation's metric and filter, as `exact_match,flexible-extract`.
    pub filter: Option<String>,
    pub questions: Option<u32>,
}

impl Conditions {
    /// Why these cannot be compared with `earlier` ones.
    pub fn conflict(&self, earlier: &Self) -> Option<String> {
        fn differs<T: PartialEq + std::fmt::Display>(
            what: &str,
            before: &Option<T>,
            now: &Option<T>,
        ) -> Option<String> {
            let (before, now) = before.as_ref().zip(now.as_ref())?;
            (before != now).then(|| format!("{what} changed from {before} to {now}"))
        }
        let conflicts = [
            differs("the GPU count", &earlier.gpus, &self.gpus),
            differs("the few-shot count", &earlier.fewshot, &self.fewshot),
            differs("the filter", &earlier.filter, &self.filter),
            differs("the sample count", &earlier.questions, &self.questions),
        ];
        conflicts.into_iter().flatten().reduce(|all, next| format!("{all}; {next}"))
    }

    /// Takes on whatever `later` knows.
    pub fn learn(&mut self, later: &Self) {
        self.gpus = later.gpus.or(self.gpus);
        self.fewshot = later.fewshot.or(self.fewshot);
        self.filter = later.filter.clone().or(self.filter.take());
        self.questions = later.questions.or(self.questions);
    }
}

/// What may explain a change without forbidding the comparison.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Setup {
    pub image: Option<String>,
    /// A fingerprint only: arguments can hold keys, and the history is public.
    pub server_args: Option<String>,
    pub hardware: Option<String>,
}

impl Setup {
    pub fn changes(&self, earlier: &Self) -> Vec<String> {
        fn changed<'a>(before: &'a Option<String>, now: &'a Option<String>) -> Option<(&'a String, &'a String)> {
            before.as_ref().zip(now.as_ref()).filter(|(before, now)| before != now)
        }
        let changes = [
            changed(&earlier.image, &self.image).map(|(a, b)| format!("image changed from {a} to {b}")),
            changed(&earlier.server_args, &self.server_args).map(|_| "server arguments changed".to_string()),
            changed(&earlier.hardware, &self.hardware).map(|(a, b)| format!("hardware changed from {a} to {b}")),
        ];
        changes.into_iter().flatten().collect()
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Outcome {
    pub id: String,
    pub series: Series,
    /// The variant's display name.
    pub name: String,
    pub status: Status,
    pub reason: Option<String>,
    pub metrics: Metrics,
    /// The metrics of confirming reruns: extra samples, never replacements.
    pub reruns: Vec<Metrics>,
    pub units: Units,
    pub conditions: Conditions,
    pub setup: Setup,
    pub completed: Option<u32>,
    pub requested: Option<u32>,
    /// The lowest accuracy that passes.
    pub accuracy_gate: Option<f64>,
    /// For an imported cell, the name under which each metric was first published.
    pub original_names: BTreeMap<super::metric::Name, String>,
}

impl Outcome {
    /// A passed cell with nothing measured yet.
    pub fn new(id: String, series: Series, name: String) -> Self {
        Self {
            id,
            series,
            name,
            status: Status::Passed,
            reason: None,
            metrics: Metrics::new(),
            reruns: Vec::new(),
            units: Units::new(),
            conditions: Conditions::default(),
            setup: Setup::default(),
            completed: None,
            requested: None,
            accuracy_gate: None,
            original_names: BTreeMap::new(),
        }
    }

    pub fn passed(&self) -> bool {
        self.status == Status::Passed
    }

    pub fn set_status(&mut self, status: Status, reason: impl Into<String>) {
        self.status = status;
        self.reason = Some(reason.into());
    }

    /// Whether this later attempt takes the place of `earlier`. One that measured nothing never displaces a result.
    pub fn replaces(&self, earlier: &Self) -> bool {
        let has_measured = |outcome: &Self| outcome.passed() || !outcome.metrics.is_empty();
        has_measured(self) || (!has_measured(earlier) && self.status != Status::Missing)
    }

    /// The first measurement, then any reruns.
    pub fn samples(&self) -> impl Iterator<Item = &Metrics> {
        std::iter::once(&self.metrics).chain(&self.reruns)
    }
}
