//! With no plan, the results themselves say which cells there are. Those that say the same are repeats.

use super::discover::{Found, ResultFile, Stray};
use super::measurement::Measurement;
use super::reading::{self, Content};
use super::record::{RECORD_FILE, Record};
use super::taken::{Assessed, Collected, Details, Taken, settle};
use super::{assess, naming};
use crate::series::{Conditions, Outcome, Run, Samples, Series, metric, points};
use crate::versioned;
use anyhow::Result;
use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

/// How plain files are read.
#[derive(Clone, Copy)]
pub struct Reader<'a> {
    pub default_backend: &'a str,
    pub attempt: u32,
}

/// One sample, and the cell that it says it is of.
struct Entry {
    cell: Outcome,
    taken: Taken,
    /// How many samples its run was to take.
    wanted: u32,
    is_aggregate: bool,
    /// The record does not say which model it is of.
    is_anonymous: bool,
}

#[derive(Default)]
struct Entries {
    entries: Vec<Entry>,
    strays: Vec<Stray>,
}

impl Reader<'_> {
    pub fn alone(self, found: &Found) -> Collected {
        let mut read = self.read(found);
        set_conflicting_apart(&mut [&mut read]);
        number_anonymous(&mut read.entries);
        read.settle()
    }

    /// A run's results and its baseline. They are named together, so that their cells pair up.
    pub fn with_baseline(self, found: &Found, baseline: &Found) -> (Collected, Collected) {
        let (mut current, mut earlier) = rayon::join(|| self.read(found), || self.read(baseline));
        set_conflicting_apart(&mut [&mut current, &mut earlier]);
        rayon::join(|| current.settle(), || earlier.settle())
    }

    fn read(self, found: &Found) -> Entries {
        let mut all = Entries { entries: Vec::with_capacity(found.files.len()), strays: found.strays.clone() };
        for file in found.files.iter().filter(|file| file.name() == RECORD_FILE) {
            match of_record(file) {
                Ok(entries) => all.entries.extend(entries),
                Err(error) => all.strays.push(file.stray(format!("{error:#}"))),
            }
        }
        let files = reading::outside_records(&found.files);
        let mut aggregates = Vec::new();
        for read in files.par_iter().map(|file| self.read_file(file)).collect::<Vec<_>>() {
            all.strays.extend(read.strays);
            for entry in read.entries {
                if entry.is_aggregate { aggregates.push(entry) } else { all.entries.push(entry) }
            }
        }
        for aggregate in aggregates {
            merge_aggregate(&mut all.entries, aggregate);
        }
        all
    }

    fn read_file(self, file: &ResultFile) -> Entries {
        let mut read = Entries::default();
        if !reading::may_hold_results(file) {
            if !reading::is_companion(file) {
                read.strays.push(file.stray("unknown form: not JSON"));
            }
            return read;
        }
        let (records, error) = match reading::read(&file.path, &[]) {
            Content::Records(records, error) => (records, error),
            Content::Unreadable(error) if file.json_stem().is_some() => (Vec::new(), Some(error)),
            Content::Unknown(why) | Content::Unreadable(why) => {
                read.strays.push(file.stray(assess::without_content(&why)));
                return read;
            }
            Content::Derived => return read,
        };
        read.entries.reserve_exact(records.len());
        for found in records {
            read.strays.extend(found.lost_points().map(|lost| file.stray(lost)));
            if found.points.is_empty() {
                read.entries.push(self.entry(file, found));
                continue;
            }
            for mut cell in points::into_cells(&found.points, None, self.default_backend, self.attempt) {
                let sample = std::mem::take(&mut cell.samples).result().clone();
                let details = Details { file: Some(file.shown.clone()), ..Default::default() };
                let taken = Taken { sample, details, run: None };
                read.entries.push(Entry { cell, taken, wanted: 1, is_aggregate: false, is_anonymous: false });
            }
        }
        if let Some(error) = error {
            let entry = self.entry(file, Measurement::default());
            let reason = format!("unreadable result: {}", assess::without_content(&error));
            read.entries.push(Entry { taken: assess::failed(entry.taken, reason), ..entry });
        }
        read
    }

    fn entry(self, file: &ResultFile, found: Measurement) -> Entry {
        let cell = naming::cell(file, &found, self.default_backend);
        let details = Details { file: Some(file.shown.clone()), model_path: found.model.clone(), ..Default::default() };
        let (is_aggregate, is_anonymous) = (found.is_aggregate, found.model.is_none() && found.name.is_none());
        let mut taken = Taken { details, ..Default::default() };
        taken.sample.attempt = self.attempt;
        assess::take_in(&mut taken, found, None);
        Entry { cell, taken, wanted: 1, is_aggregate, is_anonymous }
    }
}

/// `run`'s records carry their own identity.
fn of_record(file: &ResultFile) -> Result<Vec<Entry>> {
    let record: Record = versioned::read(&file.path)?;
    let planned = record.cell()?;
    let mut cell = Outcome::new(planned.id.clone(), planned.series.clone(), planned.name.clone(), Samples::default());
    cell.accuracy_gate = planned.accuracy_gate();
    let mut entries = Vec::new();
    for mut taken in assess::of_record(&record, &planned, file.folder()) {
        taken.details.file = Some(file.shown.clone());
        let wanted = planned.settings.repeats;
        entries.push(Entry { cell: cell.clone(), taken, wanted, is_aggregate: false, is_anonymous: false });
    }
    Ok(entries)
}

/// The run that `run`'s records belong to, if there are any. Of several, the latest.
pub fn recorded_run(found: &Found) -> Option<Run> {
    let records = found.named(RECORD_FILE).filter_map(|path| versioned::read::<Record>(path).ok());
    let Record { suite, run, publish, image, .. } =
        records.max_by_key(|record| (record.run.time, record.run.attempt))?;
    Some(Run { suite, info: run, publish, image, ..Default::default() })
}

/// An aggregate repeats its raw result. The raw one keeps its counts, and gains the lengths and GPUs.
fn merge_aggregate(entries: &mut Vec<Entry>, aggregate: Entry) {
    let from = &aggregate.taken.sample;
    let is_same_run = |raw: &&mut Entry| {
        let agrees = |name: &str| match (raw.taken.sample.metrics.get(name), from.metrics.get(name)) {
            (Some(own), Some(other)) => (own / other - 1.0).abs() < 1e-9,
            _ => false,
        };
        raw.cell.series.load.concurrency == aggregate.cell.series.load.concurrency
            && agrees(metric::TTFT)
            && agrees(metric::TPOT)
    };
    let Some(raw) = entries.iter_mut().find(is_same_run) else { return entries.push(aggregate) };
    (raw.cell.id, raw.cell.series) = (aggregate.cell.id, aggregate.cell.series);
    let (from, into) = (aggregate.taken.sample, &mut raw.taken.sample);
    (into.conditions, into.setup, into.machine) = (from.conditions, from.setup, from.machine);
    let own = std::mem::replace(&mut into.metrics, from.metrics);
    into.metrics.absorb(own);
}

/// Results of one series under conflicting conditions are no repeats, so each set of conditions gets a cell.
fn set_conflicting_apart(sets: &mut [&mut Entries]) {
    let mut conflicting: HashSet<Series> = HashSet::default();
    for set in sets.iter() {
        let mut seen: HashMap<&Series, &Conditions> = HashMap::default();
        seen.reserve(set.entries.len());
        for Entry { cell, taken, .. } in &set.entries {
            let first = seen.entry(&cell.series).or_insert(&taken.sample.conditions);
            if taken.sample.conditions.conflict(first).is_some() {
                conflicting.insert(cell.series.clone());
            }
        }
    }
    for entry in sets.iter_mut().flat_map(|set| &mut set.entries) {
        if conflicting.contains(&entry.cell.series) {
            naming::set_apart(&mut entry.cell, &entry.taken.sample.conditions.label());
        }
    }
}

/// One file can collect the results of several servers. Where they do not say which, and there is nothing to compare
/// them with, each is shown by itself.
fn number_anonymous(entries: &mut [Entry]) {
    let mut seen: HashMap<(Series, Option<String>), usize> = HashMap::default();
    for entry in entries.iter_mut().filter(|entry| entry.is_anonymous) {
        let count = seen.entry((entry.cell.series.clone(), entry.taken.details.file.clone())).or_default();
        *count += 1;
        if *count > 1 {
            naming::set_apart(&mut entry.cell, &count.to_string());
        }
    }
}

impl Entries {
    fn settle(self) -> Collected {
        let mut places: HashMap<&Series, usize> = HashMap::default();
        places.reserve(self.entries.len());
        let mut place_of_each = Vec::with_capacity(self.entries.len());
        for entry in &self.entries {
            let next = places.len();
            place_of_each.push(*places.entry(&entry.cell.series).or_insert(next));
        }
        let mut groups: Vec<(Outcome, u32, Vec<Taken>)> = Vec::with_capacity(places.len());
        for (entry, place) in self.entries.into_iter().zip(place_of_each) {
            match groups.get_mut(place) {
                Some((_, _, all)) => all.push(entry.taken),
                None => groups.push((entry.cell, entry.wanted, vec![entry.taken])),
            }
        }
        let mut ids: HashMap<String, usize> = HashMap::default();
        let mut cells = Vec::with_capacity(groups.len());
        for (mut outcome, wanted, all) in groups {
            let details;
            (outcome.samples, details) = settle(all, wanted);
            // An id leaves out the backend.
            let uses = ids.entry(outcome.id.clone()).or_default();
            *uses += 1;
            if *uses > 1 {
                outcome.id += &format!("-{uses}");
            }
            cells.push(Assessed { outcome, details });
        }
        Collected { cells, strays: self.strays }
    }
}
