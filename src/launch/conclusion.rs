//! Writes how a sample ended, and why.

use super::processes::log_reader::LogPart;
use super::processes::{Failure, first_error, logs};
use super::servers::profile;
use super::values::{CLIENT_LOG, SampleRequest};
use crate::results::{self, FoundSample, RECORD_FILE, Record};
use crate::series::{FaultKind, Reason, Status};
use crate::util::{files, secrets};
use anyhow::Result;

/// What is known of a sample once its client has ended.
pub struct Ending {
    /// An error if there is no result to judge.
    pub outcome: Result<(), Failure>,
    pub is_disk_full: bool,
    /// What the servers logged while the client ran.
    pub server_logs: Vec<LogPart>,
}

/// A sample that has been taken, with what was written of it.
pub struct Taken {
    pub found: FoundSample,
    pub record: Record,
}

/// Of several results that one client wrote, the worst.
fn worst_sample(request: &SampleRequest, record: &Record) -> FoundSample {
    let all = results::of_record(record, request.cell, &request.folder);
    all.into_iter().min_by_key(|taken| taken.sample.status).unwrap_or_default()
}

/// A client often knows no more than "Bad Request", so the server's error is better where it is of a known kind.
fn request_error(client_log: &LogPart, server_logs: &[LogPart]) -> Option<first_error::LoggedError> {
    let errors = [client_log].into_iter().chain(server_logs).filter_map(first_error::find);
    errors.min_by_key(|error| error.cause.kind.is_none())
}

pub fn conclude(request: &SampleRequest, mut record: Record, ending: Ending) -> Result<Taken> {
    let client_log = LogPart::since(&request.folder.join(CLIENT_LOG), 0);
    record.set_failure(ending.outcome.as_ref().err().map(|failure| &failure.reason));
    let mut log_lines = match ending.outcome {
        Ok(()) => logs::tail(&client_log.path),
        Err(failure) => failure.log_lines,
    };
    let mut taken = worst_sample(request, &record);
    if taken.sample.reason.as_ref().is_some_and(Reason::is_about_requests)
        && let Some(error) = request_error(&client_log, &ending.server_logs)
    {
        record.observed.request_error = Some(error.cause);
        log_lines = Some(error.lines);
        taken = worst_sample(request, &record);
    }
    if request.is_profile && record.failure.is_none() {
        taken = FoundSample::default();
        let traces = format!("the traces are in {}", profile::trace_folder(request).display());
        taken.sample.set_status(Status::Passed, FaultKind::Other.told(traces));
    }
    if ending.is_disk_full && !taken.sample.has_figures() {
        let symptom = taken.sample.reason_text().unwrap_or_default();
        let reason = FaultKind::DiskFull.told(format!("the disk that takes the results is full: {symptom}"));
        record.set_failure(Some(&reason));
        taken.sample.reason = Some(reason);
    }
    if !taken.sample.passed() {
        record.log_tail = log_lines.as_deref().map(secrets::hide);
        taken.details.log_tail.clone_from(&record.log_tail);
    }
    files::write_json(&request.folder.join(RECORD_FILE), &record)?;
    Ok(Taken { found: taken, record })
}
