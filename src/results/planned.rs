//! Walks the plan, so that every cell gets a status whether or not anything came back for it.

use super::assess;
use super::discover::{Found, ResultFile, Stray};
use super::found_sample::{Assessed, Collected, FoundSample, settle};
use super::reading::{self, Content};
use super::record::{RECORD_FILE, Record};
use crate::series::{CellResult, FaultKind, PublicSetup, Purpose, Status};
use crate::spec::{CellSpec, Plan, RerunKind};
use crate::util::versioned;
use rayon::prelude::*;
use std::collections::{HashMap, HashSet};
use std::path::Path;

/// One thing that claims to be a cell's result.
enum Claim<'a> {
    Record(Box<Record>, &'a ResultFile),
    DamagedRecord(String, &'a ResultFile),
    /// `folder` holds the files which go with it.
    File {
        file: &'a ResultFile,
        folder: Option<&'a Path>,
        purpose: Purpose,
    },
}

#[derive(Clone, Copy, PartialEq)]
enum Of {
    ThisRun,
    /// As a baseline is.
    AnyRun,
}

struct Walk<'a> {
    plan: &'a Plan,
    of: Of,
    claims: HashMap<&'a str, Vec<Claim<'a>>>,
    strays: Vec<Stray>,
    unstarted: HashSet<&'a String>,
    /// By variant id.
    prices: HashMap<String, f64>,
}

/// What came back for the plan's run. Plain files in `reruns` are confirmations.
pub fn of_run(plan: &Plan, found: &Found, reruns: &Found) -> Collected {
    let mut walk = Walk::new(plan, Of::ThisRun);
    let purpose = if plan.rerun == Some(RerunKind::Suspects) { Purpose::Confirm } else { Purpose::Measure };
    let mut leftovers = walk.claim(found, purpose);
    leftovers.extend(walk.claim(reruns, Purpose::Confirm));
    walk.strays.par_extend(leftovers.par_iter().filter_map(|file| explain_stray(file)));
    let mut collected = walk.settle();
    for cell in &mut collected.cells {
        for folder in found.profiles.iter().chain(&reruns.profiles) {
            super::profiles::add(cell, &plan.run.id, folder);
        }
    }
    collected
}

/// What a folder holds of the plan's cells, from whatever runs.
pub fn of_any_run(plan: &Plan, found: &Found) -> Collected {
    let mut walk = Walk::new(plan, Of::AnyRun);
    walk.claim(found, Purpose::Measure);
    walk.settle()
}

impl<'a> Walk<'a> {
    fn new(plan: &'a Plan, of: Of) -> Self {
        let claims = plan.cells.iter().map(|cell| (cell.id.as_str(), Vec::new())).collect();
        Self { plan, of, claims, strays: Vec::new(), unstarted: HashSet::new(), prices: plan.prices() }
    }

    /// Returns the files that belong to no cell.
    fn claim(&mut self, found: &'a Found, purpose: Purpose) -> Vec<&'a ResultFile> {
        self.strays.extend(found.strays.iter().cloned());
        self.unstarted.extend(&found.unstarted);
        for file in found.files.iter().filter(|file| file.name() == RECORD_FILE) {
            if let Err(reason) = self.claim_record(file) {
                self.strays.push(file.stray(reason));
            }
        }
        self.claim_files(reading::outside_records(&found.files), purpose)
    }

    fn claim_record(&mut self, file: &'a ResultFile) -> Result<(), String> {
        let record: Record = match versioned::read(&file.path) {
            Ok(record) => record,
            Err(error) => {
                let error = format!("{error:#}");
                let folder = file.folder().file_name().and_then(|name| name.to_str()).unwrap_or_default();
                self.claims.get_mut(folder).ok_or(&error)?.push(Claim::DamagedRecord(error, file));
                return Ok(());
            }
        };
        if self.of == Of::ThisRun && (record.run.id != self.plan.run.id || record.suite != self.plan.suite) {
            return Err(format!("left by another run ({} of {})", record.run.id, record.suite));
        }
        let Some(claims) = self.claims.get_mut(record.cell.id.as_str()) else {
            return Err(format!("belongs to no planned cell: it is of {}", record.cell.id));
        };
        claims.push(Claim::Record(record.into(), file));
        Ok(())
    }

    /// Claims `<cell id>.json`, or else the results in a folder named after the cell. Returns the other files.
    fn claim_files(&mut self, files: Vec<&'a ResultFile>, purpose: Purpose) -> Vec<&'a ResultFile> {
        let cells = self.plan.cells_by_id();
        let cell_named = |name: Option<&str>| cells.get(name?).copied();
        let (named, others): (Vec<&ResultFile>, Vec<_>) =
            files.into_iter().partition(|file| cell_named(file.json_stem()).is_some());
        let mut named_ids = HashSet::new();
        let mut gated_folders = HashSet::new();
        for file in &named {
            let Some(cell) = cell_named(file.json_stem()) else { continue };
            let folder = if cell.gates().files.is_empty() { None } else { gated_folder(cell, file, &named, &others) };
            named_ids.insert(&cell.id);
            gated_folders.extend(folder);
            self.claims.entry(&cell.id).or_default().push(Claim::File { file, folder, purpose });
        }
        let mut leftovers = Vec::new();
        for file in others {
            let mut above = file.folder().ancestors();
            let Some((cell, folder)) =
                above.find_map(|folder| Some((cell_named(folder.file_name()?.to_str())?, folder)))
            else {
                if !file.path.ancestors().any(|folder| gated_folders.contains(folder)) {
                    leftovers.push(file);
                }
                continue;
            };
            if !named_ids.contains(&cell.id)
                && reading::may_hold_results(file)
                && matches!(reading::read(&file.path, cell.gates()), Content::Records(..))
            {
                self.claims.entry(&cell.id).or_default().push(Claim::File { file, folder: Some(folder), purpose });
            }
        }
        leftovers
    }

    fn settle(self) -> Collected {
        let cells = self.plan.cells.par_iter().map(|cell| self.settle_cell(cell)).collect();
        Collected { cells, strays: self.strays }
    }

    fn settle_cell(&self, cell: &CellSpec) -> Assessed {
        let mut blank = assess::missing(cell, self.plan.run.attempt);
        if self.of == Of::AnyRun {
            // The plan's image and arguments are tonight's, and say nothing of what a baseline's file ran on.
            blank.sample.setup = PublicSetup::default();
        } else {
            blank.run = Some(self.plan.run.id.clone());
        }
        let mut all = Vec::new();
        for claim in &self.claims[cell.id.as_str()] {
            all.extend(claim.samples(cell, &blank));
        }
        if let Some(price) = self.prices.get(&cell.series.variant_id()) {
            for taken in &mut all {
                assess::add_cost(&mut taken.sample, *price);
            }
        }
        let mut wanted = if self.of == Of::ThisRun { cell.settings.repeats } else { 1 };
        if all.iter().all(|taken| taken.sample.purpose != Purpose::Measure) {
            if let Some(metrics) = &cell.first_sample {
                // A rerun's plan stands in for the measurement that it is about.
                blank.sample.status = Status::Passed;
                blank.sample.reason = None;
                wanted = 1;
                blank.sample.metrics.clone_from(metrics);
                match all.first() {
                    Some(rerun) => blank.sample.units.clone_from(&rerun.sample.units),
                    None => blank.details.notes.push("the rerun left no result".into()),
                }
                blank.sample.attempt = all.iter().map(|taken| taken.sample.attempt).min().unwrap_or(1);
            }
            if self.unstarted.contains(&cell.id) && !blank.sample.passed() {
                let runner = cell.settings.runner.names().join(", ");
                let detail = format!("its job was still queued for {runner} when the run was given up");
                blank.sample.reason = Some(FaultKind::NeverStarted.told(detail));
            }
            all.push(blank);
        }
        let (samples, details) = settle(all, wanted);
        let outcome = CellResult::new(cell.id.clone(), cell.series.clone(), cell.name.clone(), samples);
        Assessed { outcome: CellResult { accuracy_gate: cell.accuracy_gate(), ..outcome }, details }
    }
}

impl Claim<'_> {
    fn samples(&self, cell: &CellSpec, blank: &FoundSample) -> Vec<FoundSample> {
        let unreadable = |error: String| {
            let mut taken = assess::failed(blank.clone(), FaultKind::Unreadable.told("its record is unreadable"));
            taken.details.notes.push(error);
            vec![taken]
        };
        let (file, mut all) = match self {
            Self::Record(record, file) => match record.cell() {
                Ok(recorded) => (file, assess::of_record(record, &recorded, file.folder())),
                Err(error) => (file, unreadable(format!("{error:#}"))),
            },
            Self::DamagedRecord(error, file) => (file, unreadable(error.clone())),
            Self::File { file, folder, purpose } => {
                let mut blank = blank.clone();
                blank.sample.purpose = *purpose;
                (file, assess::of_file(&blank, cell, &file.path, *folder))
            }
        };
        for taken in &mut all {
            taken.details.file = Some(file.shown.clone());
        }
        all
    }
}

/// A folder beside the result that is named after the cell or its workload, or else the result's own if it has that to
/// itself.
fn gated_folder<'a>(
    cell: &CellSpec,
    result: &'a ResultFile,
    results: &[&'a ResultFile],
    others: &[&'a ResultFile],
) -> Option<&'a Path> {
    let beneath =
        others.iter().flat_map(|file| file.folder().ancestors()).filter(|folder| folder.starts_with(result.folder()));
    let called = |name: &str| {
        beneath.clone().filter(|folder| folder.ends_with(name)).min_by_key(|folder| folder.components().count())
    };
    let is_alone = results.iter().filter(|other| other.path.starts_with(result.folder())).count() == 1;
    called(&cell.id).or(is_alone.then(|| result.folder())).or_else(|| called(cell.series.workload.name()?))
}

fn explain_stray(file: &ResultFile) -> Option<Stray> {
    let stray = "belongs to no planned cell";
    if !reading::may_hold_results(file) {
        return if reading::is_companion(file) { None } else { Some(file.stray(stray)) };
    }
    match reading::read(&file.path, &Default::default()) {
        Content::Derived => None,
        Content::Unknown(why) | Content::Unreadable(why) => {
            Some(file.stray(format!("{stray}; {}", assess::without_content(&why))))
        }
        Content::Records(..) => Some(file.stray(stray)),
    }
}
