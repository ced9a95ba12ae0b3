//! A baseline from a folder, for teams with no site: earlier reports, or plain results.

use crate::history::{self, Before, Judged, RUN_FILE, Timeline};
use crate::results::unplanned::Reader;
use crate::results::{Collected, Details, Found, KnownSeries, continue_series, planned};
use crate::series::metric::{INPUT_LENGTH, OUTPUT_LENGTH};
use crate::series::{CellResult, Event, FaultKind, Run, RunInfo, RunOrder, Sample, Samples, Series, Status};
use crate::spec::Plan;
use crate::verdict;
use anyhow::Result;
use chrono::{DateTime, Utc};
use foldhash::HashSet;
use indexmap::IndexMap;
use std::path::Path;

/// Marks a folder that holds whatever main has of late. It may rightly have nothing for a run.
pub const OF_MAIN_FILE: &str = ".benchgrid-main";

/// The results or reports that `--baseline` names.
pub struct Folder<'a> {
    /// Its unpacked zips must outlast the reading of the reports.
    found: &'a Found,
    /// The results that the folder holds of each cell. For reports, the latest.
    results: Run,
    /// Present when the folder holds earlier reports of the suite.
    reports: Option<Timeline>,
    warnings: Vec<String>,
}

fn usable(collected: Collected) -> Vec<CellResult> {
    let usable = collected.cells.into_iter().filter(|cell| cell.outcome.passed() && !cell.details.forbids_publishing);
    usable.map(|cell| cell.outcome).collect()
}

/// The latest pass of each cell, also on a branch, on a given image or under another suite's name.
fn passed_in_any_report(found: &Found, run: &Run) -> Vec<CellResult> {
    let mut reports: Vec<Run> =
        found.named(RUN_FILE).filter_map(|path| history::read_run(path).ok()).map(|report| report.run).collect();
    reports.retain(|other| other.info != run.info || other.suite != run.suite);
    reports.sort_by_cached_key(|other| (other.suite == run.suite, other.info.order(), other.edition()));
    let passed = reports.into_iter().flat_map(|other| other.cells).filter(CellResult::passed);
    passed.map(|cell| (cell.series.clone(), cell)).collect::<IndexMap<_, _>>().into_values().collect()
}

impl<'a> Folder<'a> {
    /// `plain` are the results that the folder holds.
    pub fn new(run: &Run, found: &'a Found, plain: Collected) -> Result<Self> {
        let info = RunInfo { id: "baseline".into(), time: run.info.time, on_main: true, ..Default::default() };
        let mut folder = Self {
            found,
            results: Run { info, cells: usable(plain), ..Default::default() },
            reports: None,
            warnings: Vec::new(),
        };

        let reports = Timeline::of_reports(found.named(RUN_FILE));
        folder.warnings.extend(reports.damaged.iter().map(|problem| format!("Skipped in the baseline: {problem}")));
        let mut latest: IndexMap<Series, CellResult> = IndexMap::new();
        let mut has_reports = false;
        let mut are_all_local = true;
        let after_this_run = RunOrder::new(run.info.time.timestamp() + 1, "");
        reports.replay(&run.suite, Some(&after_this_run), |event| {
            if let Event::Run(earlier) = event
                && earlier.info.id != run.info.id
            {
                has_reports = true;
                are_all_local &= earlier.info.local;
                latest.extend(
                    earlier.cells.into_iter().filter(CellResult::passed).map(|cell| (cell.series.clone(), cell)),
                );
            }
            Ok(())
        })?;
        // `run` leaves a report beside its results. Such runs by hand are samples of one state, not a history of nights.
        let has_plain = !folder.results.cells.is_empty();
        if has_reports && !(are_all_local && has_plain) {
            folder.reports = Some(reports);
            folder.results.cells = latest.into_values().collect();
        }
        if folder.results.cells.is_empty() && folder.was_chosen() {
            folder.results.cells = passed_in_any_report(found, run);
        }
        if folder.results.cells.is_empty() {
            folder.warnings.push("The baseline folder holds no passed result, so there is no baseline.".into());
        }
        Ok(folder)
    }

    /// Whether a person picked it to compare with.
    pub fn was_chosen(&self) -> bool {
        self.found.named(OF_MAIN_FILE).next().is_none()
    }

    /// With no plan, the baseline says what the cells are called, and which are missing.
    pub fn line_up(&self, cells: &mut Vec<CellResult>, details: &mut Vec<Details>) {
        if self.found.named(RUN_FILE).next().is_some() {
            let known = |cell: &CellResult| {
                let length = |name| cell.metrics().get(name).copied();
                KnownSeries { series: cell.series.clone(), lengths: length(INPUT_LENGTH).zip(length(OUTPUT_LENGTH)) }
            };
            continue_series(cells, details, &self.results.cells.iter().map(known).collect::<Vec<_>>());
        }
        let present: HashSet<&Series> = cells.iter().map(|cell| &cell.series).collect();
        let mut missing = Vec::new();
        for cell in self.results.cells.iter().filter(|cell| !present.contains(&cell.series)) {
            let mut sample = Sample::default();
            let reason = FaultKind::NoResult.told("the baseline has this cell, and these results do not");
            sample.set_status(Status::Missing, reason);
            missing.push(CellResult::new(
                cell.id.clone(),
                cell.series.clone(),
                cell.name.clone(),
                Samples::one(sample),
            ));
        }
        cells.extend(missing);
        details.resize_with(cells.len(), Details::default);
    }

    pub fn judge(mut self, run: &Run, now: DateTime<Utc>) -> Result<Judged> {
        let verdicts = match self.reports {
            Some(reports) => {
                let judged = Before::replay(reports, run, now)?.judge(run);
                self.warnings.extend(judged.warnings);
                verdict::by_intervals(judged.verdicts, run, &self.results)
            }
            None => verdict::against_folder(run, &self.results),
        };
        Ok(Judged { verdicts, warnings: self.warnings, ..Default::default() })
    }
}

/// The series that passed in a downloaded run, by its report or else by its results.
pub fn passed_series(folder: &Path, plan: Option<&Plan>) -> Vec<Series> {
    let found = Found::under(&[folder.to_path_buf()]);
    let runs: Vec<Run> =
        found.named(RUN_FILE).filter_map(|path| history::read_run(path).ok()).map(|report| report.run).collect();
    let cells: Vec<CellResult> = match plan {
        _ if !runs.is_empty() => runs.into_iter().filter(Run::moves_baseline).flat_map(|run| run.cells).collect(),
        Some(plan) => usable(planned::of_any_run(plan, &found)),
        None => usable(Reader { default_backend: "", attempt: 1 }.alone(&found)),
    };
    cells.into_iter().filter(CellResult::passed).map(|cell| cell.series).collect()
}
