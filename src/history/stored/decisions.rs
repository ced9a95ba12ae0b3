//! The records of what people decided: acceptances and exclusions.

use super::series::StoredSeries;
use super::{VERSION, write_line};
use crate::series::{Acceptance, Accepted, Exclusion, FindingKind, MachineName, Part, RunOrder, Series};
use crate::util::versioned::{self, Format, Version};
use anyhow::Result;
use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use std::path::Path;

#[derive(Serialize, Deserialize)]
struct StoredAcceptance {
    version: Version<VERSION>,
    suite: String,
    after_second: i64,
    after_run: String,
    time: DateTime<Utc>,
    selector: String,
    reason: String,
    /// Up to version 3, which names no kind of finding.
    #[serde(default, skip_serializing)]
    series: Vec<StoredSeries>,
    #[serde(default)]
    findings: Vec<StoredFinding>,
}

#[derive(Serialize, Deserialize)]
struct StoredFinding {
    kind: FindingKind,
    series: Vec<StoredSeries>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    machine: Option<(Part, String)>,
}

impl Format for StoredAcceptance {
    const WHAT: &str = "an acceptance";
    const VERSION: u64 = VERSION;
}

#[derive(Serialize, Deserialize)]
struct StoredExclusion {
    version: Version<VERSION>,
    suite: String,
    run_second: i64,
    run: String,
    number: u32,
    time: DateTime<Utc>,
    reason: String,
    series: Option<Vec<StoredSeries>>,
    undo: bool,
}

impl Format for StoredExclusion {
    const WHAT: &str = "an exclusion";
    const VERSION: u64 = VERSION;
}

fn line(record: &impl Serialize) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    write_line(&mut bytes, record)?;
    Ok(bytes)
}

pub fn acceptance_file(acceptance: &Acceptance) -> Result<Vec<u8>> {
    let Acceptance { suite, after, time, selector, reason, findings } = acceptance.clone();
    let stored = |Accepted { kind, series, machine }| StoredFinding {
        kind,
        series: series.iter().map(StoredSeries::from).collect(),
        machine: machine.map(|MachineName { part, value }| (part, value)),
    };
    line(&StoredAcceptance {
        version: Version,
        suite,
        after_second: after.second,
        after_run: after.id,
        time,
        selector,
        reason,
        series: Vec::new(),
        findings: findings.into_iter().map(stored).collect(),
    })
}

pub fn parse_acceptance(path: &Path, text: &str) -> Result<Acceptance> {
    let StoredAcceptance { suite, after_second, after_run, time, selector, reason, series, findings, .. } =
        versioned::parse(path, text)?;
    let after = RunOrder::from_file_name(after_second, after_run);
    let read = |series: Vec<StoredSeries>| -> Vec<Series> { series.into_iter().map(Series::from).collect() };
    let accepted = |StoredFinding { kind, series, machine }| Accepted {
        kind,
        series: read(series),
        machine: machine.map(|(part, value)| MachineName { part, value }),
    };
    let mut findings: Vec<Accepted> = findings.into_iter().map(accepted).collect();
    if !series.is_empty() {
        let series = read(series);
        for kind in [FindingKind::Drop, FindingKind::LostMetric] {
            findings.push(Accepted { kind, series: series.clone(), machine: None });
        }
    }
    Ok(Acceptance { suite, after, time, selector, reason, findings })
}

pub fn exclusion_file(exclusion: &Exclusion) -> Result<Vec<u8>> {
    let Exclusion { suite, run, number, time, reason, series, is_undo } = exclusion.clone();
    line(&StoredExclusion {
        version: Version,
        suite,
        run_second: run.second,
        run: run.id,
        number,
        time,
        reason,
        series: series.map(|series| series.iter().map(StoredSeries::from).collect()),
        undo: is_undo,
    })
}

pub fn parse_exclusion(path: &Path, text: &str) -> Result<Exclusion> {
    let StoredExclusion { suite, run_second, run, number, time, reason, series, undo, .. } =
        versioned::parse(path, text)?;
    let series = series.map(|series| series.into_iter().map(Series::from).collect());
    let run = RunOrder::from_file_name(run_second, run);
    Ok(Exclusion { suite, run, number, time, reason, series, is_undo: undo })
}
