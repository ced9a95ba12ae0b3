//! With no plan, the results themselves say which cells there are. Those that say the same are repeats.

use super::discover::{Found, ResultFile, Stray};
use super::measurement::Measurement;
use super::reading::{self, Content};
use super::record::{RECORD_FILE, Record};
use super::taken::{Assessed, Collected, Details, Taken, settle};
use super::{assess, naming};
use crate::series::{Conditions, FaultKind, Outcome, Run, Samples, Series, metric, points};
use crate::{secrets, versioned};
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
    /// It may be of another server than the like records of its file.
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
                let mut sample = std::mem::take(&mut cell.samples).result().clone();
                assess::fail_a_score_of_zero(&mut sample);
                let details = Details { file: Some(file.shown.clone()), ..Default::default() };
                let taken = Taken { sample, details, run: None };
                read.entries.push(Entry { cell, taken, wanted: 1, is_aggregate: false, is_anonymous: false });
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
        let (is_aggregate, is_anonymous) =
            (found.is_aggregate, found.may_be_any_servers && found.model.is_none() && found.name.is_none());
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
    let mut anonymous: Vec<&mut Entry> = entries.iter_mut().filter(|entry| entry.is_anonymous).collect();
    // Fastest first, so that the order of the lines changes nothing.
    let speed = |entry: &Entry| entry.taken.sample.metrics.get(metric::OUTPUT_THROUGHPUT).copied().unwrap_or(0.0);
    anonymous.sort_by(|a, b| speed(b).total_cmp(&speed(a)));
    for entry in anonymous {
        let count = seen.entry((entry.cell.series.clone(), entry.taken.details.file.clone())).or_default();
        *count += 1;
        if *count > 1 {
            naming::set_apart(&mut entry.cell, &count.to_string());
            let note = "it names no model, and is like another record of its file; with a plan or a baseline they count as repeats";
            entry.taken.details.notes.push(note.into());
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
