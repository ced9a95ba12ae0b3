//! Walks the plan, so that every cell gets a status whether or not anything came back for it.

use super::assess::{self, assess_record};
use super::discover::{Found, ResultFile};
use super::reading::{self, Content};
use super::{Assessed, Collected, RECORD_FILE, Record, Stray};
use crate::files;
use crate::plan::{Cell, Plan, RerunKind};
use crate::series::Status;
use rayon::prelude::*;
use std::collections::{HashMap, HashSet};
use std::path::Path;

/// One thing that claims to be a cell's result.
enum Candidate<'a> {
    Record(Box<Record>, &'a ResultFile),
    DamagedRecord(String, &'a ResultFile),
    /// A file, and the folder that holds the files which go with it.
    File(&'a ResultFile, Option<&'a Path>),
}

#[derive(Default)]
struct Claims<'a> {
    first: Vec<Candidate<'a>>,
    confirmations: Vec<Candidate<'a>>,
}

type ClaimsById<'a> = HashMap<&'a str, Claims<'a>>;

/// `reruns` hold confirming samples. With `any_run`, records of other runs count too, as they must for a baseline.
pub fn walk_plan(plan: &Plan, found: &Found, reruns: &Found, any_run: bool) -> Collected {
    let mut claims: ClaimsById = plan.cells.iter().map(|cell| (cell.id.as_str(), Claims::default())).collect();
    let mut strays = [found.strays.clone(), reruns.strays.clone()].concat();
    for (found, is_confirmation) in [(found, plan.rerun == Some(RerunKind::Suspects)), (reruns, true)] {
        let leftovers = claim_records(plan, found, any_run, &mut claims, &mut strays);
        let leftovers = claim_files(plan, &leftovers, is_confirmation, &mut claims);
        if !any_run {
            strays.par_extend(leftovers.par_iter().filter_map(|file| explain_stray(file)));
        }
    }
    let cells = plan.cells.par_iter().map(|cell| settle(plan, cell, &claims[cell.id.as_str()])).collect();
    Collected { cells, strays }
}

/// The files that lie outside the folders of `run`'s records, which own everything beneath them.
pub(super) fn outside_records(found: &Found) -> Vec<&ResultFile> {
    let owned: HashSet<&Path> =
        found.files.iter().filter(|file| file.name() == RECORD_FILE).map(ResultFile::folder).collect();
    let reports = reading::report_folders(&found.files);
    let is_owned = |file: &ResultFile| !owned.is_empty() && file.path.ancestors().any(|folder| owned.contains(folder));
    found.files.iter().filter(|file| !is_owned(file) && !reading::is_report_output(file, &reports)).collect()
}

fn claim_records<'a>(
    plan: &Plan,
    found: &'a Found,
    any_run: bool,
    claims: &mut ClaimsById<'a>,
    strays: &mut Vec<Stray>,
) -> Vec<&'a ResultFile> {
    for file in found.files.iter().filter(|file| file.name() == RECORD_FILE) {
        let mut stray = |reason: String| strays.push(Stray { file: file.shown.clone(), reason });
        match files::read_stored::<Record>(&file.path, "a cell's record") {
            Ok(record) if !any_run && (record.run.id != plan.run.id || record.suite != plan.suite) => {
                stray(format!("left by another run ({} of {})", record.run.id, record.suite));
            }
            Ok(record) => match claims.get_mut(record.cell.id.as_str()) {
                Some(claims) if record.is_confirmation => {
                    claims.confirmations.push(Candidate::Record(record.into(), file))
                }
                Some(claims) => claims.first.push(Candidate::Record(record.into(), file)),
                None => stray(format!("belongs to no planned cell: it is of {}", record.cell.id)),
            },
            Err(error) => match file.folder().file_name().and_then(|name| claims.get_mut(name.to_str()?)) {
                Some(claims) => claims.first.push(Candidate::DamagedRecord(format!("{error:#}"), file)),
                None => stray(format!("{error:#}")),
            },
        }
    }
    outside_records(found)
}

/// Claims `<cell id>.json`, or else the results in a folder named after the cell. Returns the other files.
fn claim_files<'a>(
    plan: &Plan,
    files: &[&'a ResultFile],
    is_confirmation: bool,
    claims: &mut ClaimsById<'a>,
) -> Vec<&'a ResultFile> {
    let cells = plan.cells_by_id();
    let cell_of = |file: &ResultFile| file.json_stem().and_then(|stem| cells.get(stem).copied());
    let folder_of = |file: &'a ResultFile| {
        file.folder().ancestors().find_map(|folder| Some((*cells.get(folder.file_name()?.to_str()?)?, folder)))
    };
    let (named, mut others): (Vec<&ResultFile>, Vec<_>) = files.iter().partition(|file| cell_of(file).is_some());
    let named_ids: HashSet<&str> = named.iter().filter_map(|file| file.json_stem()).collect();
    let mut add = |cell: &Cell, candidate| {
        if let Some(claims) = claims.get_mut(cell.id.as_str()) {
            if is_confirmation { claims.confirmations.push(candidate) } else { claims.first.push(candidate) }
        }
    };
    let mut gated_folders = HashSet::new();
    for (file, cell) in named.iter().filter_map(|file| Some((*file, cell_of(file)?))) {
        let has_file_gates = !plan.recipe(cell).gates.files.is_empty();
        let folder = has_file_gates.then(|| gated_folder(cell, file, &named, &others)).flatten();
        gated_folders.extend(folder);
        add(cell, Candidate::File(file, folder));
    }
    others.retain(|file| {
        let Some((cell, folder)) = folder_of(file) else {
            return !file.path.ancestors().any(|folder| gated_folders.contains(folder));
        };
        let is_result =
            || reading::may_hold_results(file) && matches!(reading::read(&file.path, false), Content::Records(..));
        if !named_ids.contains(cell.id.as_str()) && is_result() {
            add(cell, Candidate::File(file, Some(folder)));
        }
        false
    });
    others
}

/// A folder beside the result that is named after the cell or its workload, or else the result's own if it has that to
/// itself.
fn gated_folder<'a>(
    cell: &Cell,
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
    called(&cell.id).or(is_alone.then(|| result.folder())).or_else(|| called(cell.workload.name()?))
}

fn explain_stray(file: &ResultFile) -> Option<Stray> {
    let reason = match reading::may_hold_results(file).then(|| reading::read(&file.path, false)) {
        Some(Content::Derived) => return None,
        None if reading::is_companion(file) => return None,
        Some(Content::Unknown(why) | Content::Unreadable(why)) => {
            format!("belongs to no planned cell; {}", assess::without_content(&why))
        }
        _ => "belongs to no planned cell".into(),
    };
    Some(Stray { file: file.shown.clone(), reason })
}

/// The outcome that stands among several attempts: the latest, unless it measured nothing.
fn latest(plan: &Plan, cell: &Cell, candidates: &[Candidate]) -> Option<Assessed> {
    let gates = &plan.recipe(cell).gates;
    let mut ordered: Vec<&Candidate> = candidates.iter().collect();
    ordered.sort_by_key(|candidate| {
        if let Candidate::Record(record, _) = candidate {
            (record.run.time, record.run.attempt)
        } else {
            Default::default()
        }
    });
    let assessed = ordered.into_iter().map(|candidate| {
        let mut assessed = assess::missing(cell, gates, plan.image.reference.as_ref());
        let file = match candidate {
            Candidate::Record(record, file) => {
                assessed = assess_record(record, file.folder());
                file
            }
            Candidate::DamagedRecord(error, file) => {
                assessed.outcome.set_status(Status::Failed, "its record is unreadable");
                assessed.details.notes.push(error.clone());
                file
            }
            Candidate::File(file, folder) => {
                assess::assess_file(&mut assessed, cell, gates, &file.path, *folder);
                file
            }
        };
        assessed.found_in(file)
    });
    let mut standing =
        assessed.reduce(|earlier, later| if later.outcome.replaces(&earlier.outcome) { later } else { earlier })?;
    if candidates.iter().filter(|candidate| matches!(candidate, Candidate::File(..))).count() > 1 {
        let used = standing.details.file.as_deref().unwrap_or_default();
        standing.details.notes.push(format!(
            "{} files hold this cell, and {used} counts; pass confirming reruns with --rerun",
            candidates.len()
        ));
    }
    Some(standing)
}

fn settle(plan: &Plan, cell: &Cell, claims: &Claims) -> Assessed {
    let mut assessed = latest(plan, cell, &claims.first).unwrap_or_else(|| {
        let mut assessed = assess::missing(cell, &plan.recipe(cell).gates, plan.image.reference.as_ref());
        if let Some(metrics) = &cell.first_sample {
            (assessed.outcome.status, assessed.outcome.reason) = (Status::Passed, None);
            assessed.outcome.metrics.clone_from(metrics);
        }
        assessed
    });
    match latest(plan, cell, &claims.confirmations) {
        Some(rerun) if rerun.outcome.passed() && assessed.outcome.passed() => {
            assessed.outcome.conditions.learn(&rerun.outcome.conditions);
            assessed.outcome.units.extend(rerun.outcome.units);
            assessed.outcome.reruns.push(rerun.outcome.metrics);
            assessed.details.forbids_publishing |= rerun.details.forbids_publishing;
        }
        Some(rerun) if rerun.outcome.passed() => return rerun,
        Some(rerun) => {
            assessed.details.notes.push(format!("the rerun did not pass: {}", rerun.outcome.reason.unwrap_or_default()))
        }
        None if cell.first_sample.is_some() => assessed.details.notes.push("the rerun left no result".into()),
        None => {}
    }
    assessed
}
