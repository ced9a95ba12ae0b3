//! A sample as it was found, and a cell once all of its samples have been.

use super::discover::Stray;
use super::record::Observed;
use crate::series::{CellResult, FaultKind, LatencyTarget, Purpose, Sample, Samples, Series, Status};
use crate::util::text::format::list;
use indexmap::{IndexMap, IndexSet};
use std::collections::BTreeMap;

/// What the report shows of a cell and the history does not keep.
#[derive(Clone, Debug, Default)]
pub struct Details {
    pub notes: Vec<String>,
    /// Values that the suite asks to see.
    pub shown: IndexMap<String, String>,
    pub latency_target: LatencyTarget,
    pub log_tail: Option<String>,
    pub observed: Observed,
    /// What the name of its image stood for. A tag that was not pinned can move while a run goes on.
    pub image_id: Option<String>,
    pub file: Option<String>,
    /// The model's hub id or folder.
    pub model_path: Option<String>,
    pub forbids_publishing: bool,
    /// With no plan: its series before its traits and mean lengths were added.
    pub plain_series: Option<Series>,
}

impl Details {
    /// Equal for logs that differ only in their times, ports and process ids, so that such a log is shown once.
    pub fn log_key(&self) -> Option<String> {
        Some(self.log_tail.as_ref()?.replace(|character: char| character.is_ascii_digit(), ""))
    }
}

/// A sample, with the details that only a report shows.
#[derive(Clone, Debug, Default)]
pub struct FoundSample {
    pub sample: Sample,
    pub details: Details,
    /// The id of the run that it is from, where a record tells.
    pub run: Option<String>,
}

/// A cell's result, with the details that only a report shows.
#[derive(Clone, Debug)]
pub struct Assessed {
    pub outcome: CellResult,
    pub details: Details,
}

/// The cells that some files gave, and the files that gave none.
#[derive(Debug, Default)]
pub struct Collected {
    pub cells: Vec<Assessed>,
    pub strays: Vec<Stray>,
}

/// Counts the samples of one cell, of which each attempt should have `wanted`. Those of several runs are repeats.
pub fn settle(mut all: Vec<FoundSample>, wanted: u32) -> (Samples, Details) {
    fail_those_on_a_moved_tag(&mut all);
    if wanted == 1
        && let Some(only) = all.pop_if(|last| last.sample.purpose == Purpose::Measure)
    {
        if all.is_empty() {
            return (Samples::one(only.sample), only.details);
        }
        all.push(only);
    }
    let mut by_run: IndexMap<&Option<String>, Vec<Sample>> = IndexMap::new();
    for taken in &all {
        by_run.entry(&taken.run).or_default().push(taken.sample.clone());
    }
    let mut runs: Vec<Samples> =
        by_run.into_values().map(|samples| Samples::count([filled_up(samples, wanted)])).collect();
    let samples = if runs.len() == 1 { runs.remove(0) } else { Samples::pool(runs) };
    let details = details_of(&samples, all, wanted);
    (samples, details)
}

/// A repeat or a rerun on another image than the first sample's is of something else.
fn fail_those_on_a_moved_tag(all: &mut [FoundSample]) {
    let mut first_ids = BTreeMap::new();
    for purpose in [Purpose::Measure, Purpose::Confirm] {
        for FoundSample { sample, details, run } in all.iter_mut().filter(|taken| taken.sample.purpose == purpose) {
            // One pinned image has an id for each kind of engine.
            let is_floating = sample.setup.image.as_ref().is_some_and(|name| !name.contains('@'));
            let Some(id) = details.image_id.as_ref().filter(|_| sample.passed() && is_floating) else { continue };
            let key = (run.clone(), sample.attempt, sample.setup.image.clone());
            if first_ids.entry(key).or_insert_with(|| id.clone()) != id {
                let detail = "it is no repeat of the first, since its image's tag has moved";
                sample.set_status(Status::Failed, FaultKind::NoRepeat.told(detail));
            }
        }
    }
}

/// Adds a missing sample for each that an attempt lacks.
fn filled_up(mut samples: Vec<Sample>, wanted: u32) -> Vec<Sample> {
    let mut counts: BTreeMap<u32, u32> = BTreeMap::new();
    for sample in samples.iter().filter(|sample| sample.purpose == Purpose::Measure && sample.status != Status::Missing)
    {
        *counts.entry(sample.attempt).or_default() += 1;
    }
    for (attempt, count) in counts {
        let missing = Sample { attempt, reason: Some(FaultKind::NoResult.into()), ..Default::default() };
        samples.extend(std::iter::repeat_n(missing, wanted.saturating_sub(count) as usize));
    }
    samples
}

/// The details of the sample that explains the cell: one that did not pass, if any that counts did not.
fn details_of(samples: &Samples, all: Vec<FoundSample>, wanted: u32) -> Details {
    let counts = |taken: &&FoundSample| {
        let own = &taken.sample;
        samples.measurements().iter().any(|counted| counted.metrics == own.metrics && counted.reason == own.reason)
    };
    let counted: Vec<&FoundSample> = all.iter().filter(counts).collect();
    let telling = counted.iter().rev().min_by_key(|taken| taken.sample.status);
    let mut details = telling.map(|taken| taken.details.clone()).unwrap_or_default();
    let notes: IndexSet<&String> = counted.iter().flat_map(|taken| &taken.details.notes).collect();
    details.notes = notes.into_iter().cloned().collect();
    details.forbids_publishing = all.iter().any(|taken| taken.details.forbids_publishing);

    let found = samples.measurements().len();
    if found > wanted as usize {
        let files: IndexSet<&String> = counted.iter().filter_map(|taken| taken.details.file.as_ref()).collect();
        details.notes.push(format!("{found} results are of this one cell, and count as repeats: {}", list(files, 3)));
    }
    if let Some(rerun) = samples.rerun(Purpose::Confirm).filter(|rerun| !rerun.passed()) {
        details.notes.push(format!("the rerun did not pass: {}", rerun.reason_text().unwrap_or_default()));
    }
    if let Some(control) = samples.rerun(Purpose::Control).filter(|control| !control.passed()) {
        let reason = control.reason_text().unwrap_or_default();
        details.notes.push(format!("the last good image could not be run, so this was a plain rerun: {reason}"));
    }
    details
}
