//! Why a cell failed, with the lines of a log that tell more.

use super::log_reader::LogPart;
use super::{first_error, logs};
use crate::results::cause::Cause;
use crate::series::{FaultKind, Reason};
use std::path::Path;

/// The log is read when the failure is made, since ending a process fills it with errors that mean nothing.
#[derive(Clone, Debug)]
pub struct Failure {
    pub reason: Reason,
    pub log_lines: Option<String>,
}

impl Failure {
    pub fn new(reason: impl Into<Reason>) -> Self {
        Self { reason: reason.into(), log_lines: None }
    }

    /// With the end of a log, which shows how far a program came.
    pub fn with_log(reason: impl Into<Reason>, log: &Path) -> Self {
        Self { reason: reason.into(), log_lines: logs::tail(log) }
    }

    /// With the error in a log as its cause, or else with the end of that log.
    pub fn caused_in(symptom: impl Into<Reason>, log: &LogPart) -> Self {
        match first_error::find(log) {
            Some(error) => Self { reason: error.cause.explain(symptom.into()), log_lines: Some(error.lines) },
            None => Self::with_log(symptom, &log.path),
        }
    }

    /// With a line that matched `fatal_log` as its cause, unless that line only points to an error elsewhere.
    pub fn of_fatal_line(symptom: Reason, line: &str, log: &LogPart) -> Self {
        let own = Cause::of_message(first_error::message_of(line));
        match first_error::find(log) {
            Some(error) if first_error::is_pointer(line) || error.cause.message.contains(&own.message) => {
                Self { reason: error.cause.explain(symptom), log_lines: Some(error.lines) }
            }
            _ => Self::with_log(own.explain(symptom), &log.path),
        }
    }

    /// The same failure, after which a cell was not tried.
    pub fn not_run(reason: Reason) -> Self {
        let detail = format!("not run: {reason}");
        Self::new(reason.told(detail))
    }
}

impl From<anyhow::Error> for Failure {
    fn from(error: anyhow::Error) -> Self {
        Self::new(FaultKind::Other.told(format!("{error:#}")))
    }
}
