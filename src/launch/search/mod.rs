//! Searches for the highest load that meets a cell's latency target. Each load that is tried is an ordinary sample, in
//! a folder of its own. The cell's record then points at the one that is the answer.

mod bracket;

pub use bracket::{Bracket, Next};

use super::conclusion::Taken;
use super::processes::{Failure, Progress, Supervisor};
use super::values::SampleRequest;
use crate::results::{LOADS_FOLDER, Record, Searched, TriedLoad};
use crate::series::{FaultKind, Reason, Sample};
use crate::spec::{CellSpec, LoadSearch};
use anyhow::Result;

/// More than a search ever takes, so that no two samples on one server send the same prompts.
const SEEDS_OF_A_SEARCH: u32 = 100;

/// One sample of a search.
struct Probe {
    tried: TriedLoad,
    /// Within the cell's folder.
    folder: String,
    taken: Taken,
}

impl Probe {
    fn failure(&self) -> Failure {
        let reason = self.taken.found.sample.reason.clone().unwrap_or(FaultKind::Other.into());
        let detail = format!("at c={}, {reason}", self.tried.load);
        Failure { reason: reason.told(detail), log_lines: self.taken.found.details.log_tail.clone() }
    }
}

/// A gate is for the answer alone. A low load may miss one on throughput, and still be served.
fn has_fallen_over(sample: &Sample) -> bool {
    !sample.passed() && !sample.reason.as_ref().is_some_and(Reason::is_only_of_gates)
}

/// The sample's latency divided by the target, and a text for the log that names that latency.
fn strain_of(sample: &Sample, cell: &CellSpec) -> Result<(f64, String), Failure> {
    if has_fallen_over(sample) {
        return Ok((f64::INFINITY, sample.reason_text().unwrap_or_default()));
    }
    match cell.gates().latency_target.strain(&sample.metrics) {
        Ok(strain) => Ok(strain.map_or((0.0, String::new()), |strain| (strain.ratio, strain.to_string()))),
        Err(lacking) => Err(Failure::new(Reason::from(FaultKind::TargetMetricMissing).about(lacking))),
    }
}

/// Takes the search's samples with `take`, and makes `record` the record of them all. The inner error fails the cell.
pub fn run(
    request: &SampleRequest,
    search: LoadSearch,
    record: &mut Record,
    supervisor: &Supervisor,
    mut take: impl FnMut(&SampleRequest) -> Result<Taken>,
) -> Result<Result<(), Failure>> {
    let mut bracket = Bracket::new(search.least, search.most, search.last_answer);
    let mut probes: Vec<Probe> = Vec::new();
    let answer = loop {
        let load = match bracket.next() {
            Next::Try(load) => load,
            Next::Found(load) => break Ok(load),
            Next::NoLoadMeets => break Err(no_load_meets(search, &probes)),
        };
        let number = probes.len() as u32 + 1;
        let folder = format!("{LOADS_FOLDER}/{number:02}-c{load}");
        let taken = take(&SampleRequest {
            cell: &request.cell.at_load(load),
            repeat: request.repeat.saturating_mul(SEEDS_OF_A_SEARCH).saturating_add(number),
            folder: request.folder.join(&folder),
            ..request.clone()
        })?;
        let read = strain_of(&taken.found.sample, request.cell);
        let (strain, outcome) = read.clone().unwrap_or_else(|failure| (f64::INFINITY, failure.reason.to_string()));
        let tried = TriedLoad { load, meets_target: strain <= 1.0, fell_over: strain.is_infinite(), outcome };
        let verdict = if tried.meets_target { "meets" } else { "misses" };
        (supervisor.progress)(Progress::Note(&format!("{}: {tried}, and {verdict} the target", request.label)));
        let probe = Probe { tried, folder, taken };
        let fatal = read.err().or_else(|| is_no_fault_of_the_load(&probe, supervisor).then(|| probe.failure()));
        probes.push(probe);
        if let Some(failure) = fatal {
            break Err(failure);
        }
        bracket.add(load, strain);
    };
    sum_up(record, &probes, answer.as_ref().ok().copied());
    Ok(answer.map(drop))
}

/// The client never ran, or the job or the disk is at its end. A lower load would fare no better.
fn is_no_fault_of_the_load(probe: &Probe, supervisor: &Supervisor) -> bool {
    let Taken { found, record } = &probe.taken;
    let is_disk_full = found.sample.reason.as_ref().is_some_and(|reason| reason.has(FaultKind::DiskFull));
    probe.tried.fell_over && (record.client_seconds.is_none() || is_disk_full || supervisor.must_stop().is_some())
}

fn no_load_meets(search: LoadSearch, probes: &[Probe]) -> Failure {
    let reason = FaultKind::NoLoadMeetsTarget.with([search.least, search.most]);
    match probes.iter().rev().filter(|probe| !probe.tried.meets_target).min_by_key(|probe| probe.tried.load) {
        Some(lowest) if lowest.tried.fell_over => lowest.failure(),
        Some(lowest) => {
            let detail = format!("{reason}: c={} has {}", lowest.tried.load, lowest.tried.outcome);
            Failure::new(reason.told(detail))
        }
        None => Failure::new(reason),
    }
}

/// Fills in the search's record. The machine and the result are the answer's, and the time is that of all samples.
fn sum_up(record: &mut Record, probes: &[Probe], answer: Option<u32>) {
    let of_answer = probes.iter().rfind(|probe| Some(probe.tried.load) == answer && probe.tried.meets_target);
    let Some((first, shown)) = probes.first().zip(of_answer.or(probes.last())) else { return };
    let records = || probes.iter().map(|probe| &probe.taken.record);
    let all_starts: f64 = records().filter_map(|own| own.server_start_seconds).sum();
    let restarts = all_starts - first.taken.record.server_start_seconds.unwrap_or(0.0);
    let client_seconds = records().filter_map(|own| own.client_seconds).reduce(|sum, seconds| sum + seconds);
    *record = Record {
        cell: record.cell.clone(),
        setup: record.setup.take(),
        setup_digest: std::mem::take(&mut record.setup_digest),
        queued: first.taken.record.queued.clone(),
        server_start_seconds: first.taken.record.server_start_seconds,
        client_seconds: client_seconds.map(|seconds| seconds + restarts),
        result: of_answer.and_then(|probe| Some(format!("{}/{}", probe.folder, probe.taken.record.result.as_ref()?))),
        log_tail: None,
        ..shown.taken.record.clone()
    };
    let tried = probes.iter().map(|probe| probe.tried.clone()).collect();
    record.observed.search = Some(Searched { answer, tried });
}
