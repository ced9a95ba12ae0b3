//! Reads one file into measurements.

use super::discover::ResultFile;
use super::measurement::Measurement;
use super::record::RECORD_FILE;
use super::{clients, gates, named_paths};
use crate::spec::Gates;
use crate::util::limits;
use crate::util::text::json::Json;
use crate::util::text::scanner::Scanner;
use anyhow::{Result, bail};
use std::collections::HashSet;
use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

/// What a file turned out to hold.
#[derive(Debug)]
pub enum Content {
    /// In file order. The text says why reading stopped early, if it did.
    Records(Vec<Measurement>, Option<String>),
    /// An earlier summary, report or plan.
    Derived,
    /// Readable, but no benchmark result.
    Unknown(String),
    Unreadable(String),
}

/// Where `gates` will look up a path, each measurement keeps its source.
pub fn read(path: &Path, gates: &Gates) -> Content {
    let mut records = Vec::new();
    match read_into(path, gates, &mut records) {
        Ok(Some(other)) => other,
        Ok(None) => Content::Records(records, None),
        Err(error) if records.is_empty() => Content::Unreadable(format!("{error:#}")),
        Err(error) => Content::Records(records, Some(format!("{error:#}"))),
    }
}

fn read_into(path: &Path, gates: &Gates, records: &mut Vec<Measurement>) -> Result<Option<Content>> {
    let file = File::open(path)?;
    if file.metadata()?.len() > limits::DATA_BYTES {
        bail!(limits::too_large(limits::DATA_BYTES));
    }
    read_stream(file, gates, records)
}

#[cfg(any(test, fuzzing))]
pub fn read_bytes(bytes: &[u8]) {
    let mut records = Vec::new();
    _ = read_stream(bytes, &Gates::default(), &mut records);
    assert!(records.iter().flat_map(|found| found.metrics.values()).all(|value| value.is_finite() && *value >= 0.0));
}

fn read_stream(source: impl Read, gates: &Gates, records: &mut Vec<Measurement>) -> Result<Option<Content>> {
    let fields = gates::fields(gates);
    let is_unneeded =
        |key: &str| clients::is_bulk(key) && fields.iter().all(|path| path.split('.').all(|part| part != key));
    let mut scanner = Scanner::new(source, limits::RESULT_MEMORY).skipping(&is_unneeded);
    match scanner.peek_token()? {
        None => bail!("the file is empty"),
        Some(b'w') if scanner.expect("window.BENCHMARK_DATA").is_ok() => {
            return Ok(Some(Content::Unknown(
                "a github-action-benchmark history; use `benchgrid history import`".into(),
            )));
        }
        _ => {}
    }
    let mut values = 0;
    while scanner.peek_token()?.is_some() {
        let json = scanner.value()?;
        values += json.items().len().max(1);
        if values > limits::SERIES {
            records.clear();
            bail!("it holds more than the limit of {} results", limits::SERIES);
        }
        let by_paths = || named_paths::read_unknown(&json, gates).map(|found| vec![found]);
        match clients::read(&json).map_or_else(by_paths, Ok) {
            Ok(mut found) => {
                let source = (!fields.is_empty()).then(|| Arc::new(json));
                for measurement in &mut found {
                    measurement.source.clone_from(&source);
                }
                records.append(&mut found);
            }
            Err(_) if !records.is_empty() => bail!("line {}: a record of unknown form", scanner.line()),
            Err(_) if is_derived(&json) => return Ok(Some(Content::Derived)),
            Err(why) => return Ok(Some(Content::Unknown(why))),
        }
    }
    Ok(None)
}

fn is_derived(json: &Json) -> bool {
    let has_all = |keys: &[&str]| keys.iter().all(|key| json.has(key));
    has_all(&["version", "cells"])
        || has_all(&["regression_count", "regressions"])
        || has_all(&["total_cases", "cases"])
        || json.has("include")
}

/// Whether a client writes this file beside its result, or it is a log.
pub fn is_companion(file: &ResultFile) -> bool {
    let name = file.name();
    let is_samples = name.starts_with("samples_") && name.ends_with(".jsonl");
    let endings = [
        ".pytorch.json",
        ".log",
        "_individual_responses.json",
        "per_request_lifecycle_metrics.json",
        "_prometheus_metrics.json",
        "experiment_metadata.json",
    ];
    is_samples || name.starts_with('.') || endings.iter().any(|ending| name.ends_with(ending))
}

/// Whether a file is worth reading when nothing names it as a cell's result.
pub fn may_hold_results(file: &ResultFile) -> bool {
    let starts_like_json = || match File::open(&file.path) {
        Ok(file) => matches!(Scanner::new(file, 0).peek_token(), Ok(Some(b'{' | b'w'))),
        Err(_) => false,
    };
    file.is_named || (!is_companion(file) && (file.json_stem().is_some() || starts_like_json()))
}

/// The files that may be results: not what `report` wrote, and not under one of `run`'s records, which own their folder.
pub fn outside_records(files: &[ResultFile]) -> Vec<&ResultFile> {
    let folders_of = |name: &str| -> HashSet<&Path> {
        files.iter().filter(|file| file.name() == name).map(ResultFile::folder).collect()
    };
    let owned = folders_of(RECORD_FILE);
    let reports = folders_of("report.json");
    let is_owned = |file: &ResultFile| !owned.is_empty() && file.path.ancestors().any(|folder| owned.contains(folder));
    let is_report_output = |file: &ResultFile| {
        let name = file.name();
        let is_ours =
            ["summary.md", "results.csv", "benchmark-action.json"].contains(&name) || name.starts_with("logo-");
        is_ours && reports.contains(file.folder())
    };
    files.iter().filter(|file| !is_owned(file) && !is_report_output(file)).collect()
}
