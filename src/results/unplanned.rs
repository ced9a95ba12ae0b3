//! With no plan, the results themselves say which cells there are. Those that say the same are repeats.

use super::discover::{Found, ResultFile, Stray};
use super::found_sample::{Assessed, Collected, Details, FoundSample, settle};
use super::grouping::{self, Entry};
use super::mean_lengths::MeanLengths;
use super::measurement::Measurement;
use super::reading::{self, Content};
use super::record::{RECORD_FILE, Record};
use super::{assess, naming};
use crate::series::{CellResult, FaultKind, Run, Samples, Series, metric, points};
use crate::util::{secrets, versioned};
use anyhow::Result;
use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

/// How plain files are read.
#[derive(Clone, Copy)]
pub struct Reader<'a> {
    pub default_backend: &'a str,
    pub attempt: u32,
}

#[derive(Default)]
struct Entries {
    entries: Vec<Entry>,
    strays: Vec<Stray>,
}

impl Reader<'_> {
    pub fn alone(self, found: &Found) -> Collected {
        let mut read = self.read(found);
        grouping::name_cells(&mut read.entries);
        read.settle()
    }

    /// A run's results and its baseline. They are named together, so that their cells pair up.
    pub fn with_baseline(self, found: &Found, baseline: &Found) -> (Collected, Collected) {
        let (mut current, mut earlier) = rayon::join(|| self.read(found), || self.read(baseline));
        let own = current.entries.len();
        current.entries.extend(earlier.entries.into_iter().map(|entry| Entry { is_of_baseline: true, ..entry }));
        grouping::name_cells(&mut current.entries);
        earlier.entries = current.entries.split_off(own);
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
        let mut by_file: Vec<Entries> = files.par_iter().map(|file| self.read_file(file)).collect();
        drop_copies(&files, &mut by_file);
        for read in by_file {
            all.strays.extend(read.strays);
            for entry in read.entries {
                if entry.is_aggregate { aggregates.push(entry) } else { all.entries.push(entry) }
            }
        }
        merge_aggregates(&mut all.entries, aggregates);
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
        let (records, error) = match reading::read(&file.path, &Default::default()) {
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
                let mut sample = std::mem::take(&mut cell.samples).result().clone();
                assess::fail_a_score_of_zero(&mut sample);
                let details = Details { file: Some(file.shown.clone()), ..Default::default() };
                let taken = FoundSample { sample, details, run: None };
                read.entries.push(Entry::new(cell, taken));
            }
        }
        if let Some(error) = error {
            let entry = self.entry(file, Measurement::default());
            let reason = FaultKind::Unreadable.told(format!("unreadable result: {}", assess::without_content(&error)));
            read.entries.push(Entry { taken: assess::failed(entry.taken, reason), ..entry });
        }
        read
    }

    fn entry(self, file: &ResultFile, found: Measurement) -> Entry {
        let cell = naming::cell(file, &found, self.default_backend);
        let details = Details {
            file: Some(file.shown.clone()),
            model_path: found.model.as_deref().map(secrets::hide),
            ..Default::default()
        };
        let traits = naming::traits(file, &found);
        let is_aggregate = found.is_aggregate;
        let date = found.date.clone();

        let mut taken = FoundSample { details, ..Default::default() };
        taken.sample.attempt = self.attempt;
        assess::take_in(&mut taken, found, None);
        let lengths = MeanLengths::of(&taken.sample.metrics, taken.sample.completed);
        Entry { traits, lengths, date, is_aggregate, ..Entry::new(cell, taken) }
    }
}

/// `run`'s records carry their own identity.
fn of_record(file: &ResultFile) -> Result<Vec<Entry>> {
    let record: Record = versioned::read(&file.path)?;
    let planned = record.cell()?;
    let mut cell =
        CellResult::new(planned.id.clone(), planned.series.clone(), planned.name.clone(), Samples::default());
    cell.accuracy_gate = planned.accuracy_gate();
    let mut entries = Vec::new();
    for mut taken in assess::of_record(&record, &planned, file.folder()) {
        taken.details.file = Some(file.shown.clone());
        let wanted = planned.settings.repeats;
        entries.push(Entry { wanted, ..Entry::new(cell.clone(), taken) });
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
fn merge_aggregates(entries: &mut Vec<Entry>, aggregates: Vec<Entry>) {
    if aggregates.is_empty() {
        return;
    }
    // Its trip through seconds changes a figure's last digits.
    let key = |entry: &Entry| {
        let figure = |name| entry.taken.sample.metrics.get(name).map(|value| (*value as f32).to_bits());
        Some((entry.cell.series.load.concurrency, figure(metric::TTFT)?, figure(metric::TPOT)?))
    };
    let mut places: HashMap<_, usize> =
        entries.iter().enumerate().filter_map(|(place, raw)| Some((key(raw)?, place))).collect();
    for aggregate in aggregates {
        let known = key(&aggregate).map(|key| *places.entry(key).or_insert(entries.len()));
        // A row can be both in a file of its own and in the collected list.
        let is_same_run = |other: &&mut Entry| !other.is_aggregate || other.cell.series == aggregate.cell.series;
        match known.and_then(|place| entries.get_mut(place)).filter(is_same_run) {
            Some(raw) => merge_aggregate(raw, aggregate),
            None => entries.push(aggregate),
        }
    }
}

fn merge_aggregate(raw: &mut Entry, aggregate: Entry) {
    raw.cell = aggregate.cell;
    raw.traits.let_all_change();
    let from = aggregate.taken.sample;
    let into = &mut raw.taken.sample;
    into.conditions = from.conditions;
    into.setup = from.setup;
    into.machine = from.machine;
    let own = std::mem::replace(&mut into.metrics, from.metrics);
    into.metrics.absorb(own);
}

/// A file that collects records, as `vllm bench sweep` writes, may hold copies of those that have a file of their own.
fn drop_copies(files: &[&ResultFile], by_file: &mut [Entries]) {
    let collects = |file: &ResultFile, read: &Entries| read.entries.len() > 1 || file.json_stem() == Some("summary");
    if !files.iter().zip(&*by_file).any(|(file, read)| collects(file, read)) {
        return;
    }
    let key = |entry: &Entry| {
        let figures: Vec<u64> = entry.taken.sample.metrics.values().map(|value| value.to_bits()).collect();
        (figures, entry.date.clone(), entry.cell.series.load, entry.traits.digest(entry.traits.keys()))
    };
    let single_files = files.iter().zip(&*by_file).filter(|(file, read)| !collects(file, read));
    let originals = single_files.flat_map(|(_, read)| &read.entries).filter(|entry| entry.taken.sample.has_figures());
    let originals: HashSet<_> = originals.map(key).collect();
    for (file, read) in files.iter().zip(by_file) {
        if collects(file, read) {
            read.entries.retain(|entry| {
                entry.taken.sample.metrics.contains_key(metric::VALUE) || !originals.contains(&key(entry))
            });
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
        let mut groups: Vec<(CellResult, u32, Vec<FoundSample>)> = Vec::with_capacity(places.len());
        for (entry, place) in self.entries.into_iter().zip(place_of_each) {
            match groups.get_mut(place) {
                Some((_, _, all)) => all.push(entry.taken),
                None => groups.push((entry.cell, entry.wanted, vec![entry.taken])),
            }
        }
        let mut uses: HashMap<String, usize> = HashMap::default();
        for (outcome, ..) in &groups {
            *uses.entry(outcome.id.clone()).or_default() += 1;
        }
        let mut cells = Vec::with_capacity(groups.len());
        for (mut outcome, wanted, all) in groups {
            let details;
            (outcome.samples, details) = settle(all, wanted);
            // An id leaves out the backend. The series, by which cells pair up, does not.
            if uses[&outcome.id] > 1 {
                outcome.id += &format!("-{}", outcome.series.key());
            }
            cells.push(Assessed { outcome, details });
        }
        Collected { cells, strays: self.strays }
    }
}
