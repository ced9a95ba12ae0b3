//! What `doctor` says of one thing.

/// Whether the machine has one thing that it needs.
#[derive(Clone, Copy, PartialEq)]
pub enum Readiness {
    Ok,
    /// It may be fine, or could not be checked.
    Doubtful,
    Lacking,
}

/// One thing that `doctor` looked at, and how to mend it.
pub struct Check {
    pub topic: &'static str,
    pub state: Readiness,
    pub found: String,
    pub mend: Option<String>,
}

impl Check {
    pub fn ok(topic: &'static str, found: impl Into<String>) -> Self {
        Self { topic, state: Readiness::Ok, found: found.into(), mend: None }
    }

    pub fn doubtful(topic: &'static str, found: impl Into<String>, mend: impl Into<String>) -> Self {
        Self { topic, state: Readiness::Doubtful, found: found.into(), mend: Some(mend.into()) }
    }

    pub fn lacking(topic: &'static str, found: impl Into<String>, mend: impl Into<String>) -> Self {
        Self { state: Readiness::Lacking, ..Self::doubtful(topic, found, mend) }
    }
}
