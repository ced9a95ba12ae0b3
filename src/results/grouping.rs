//! With no plan, decides which records are repeats of one cell, and which cells of a baseline they pair with.
//!
//! 1. Records of one model, workload and load are kin.
//! 2. Kin are split by their traits, by their conditions, and by their mean lengths.
//! 3. Each part is named by what its first record says, and shown by what differs among its kin.
//!
//! A trait splits only where it differs within one side. If the whole baseline has another value than the whole run,
//! that is the very change which is being measured.

use super::found_sample::FoundSample;
use super::mean_lengths::{Likeness, MeanLengths};
use super::naming;
use super::traits::{Role, Traits};
use crate::series::{CellResult, Conditions, Series, Workload};
use crate::util::secrets;
use crate::util::text::format::{clip, list};
use foldhash::HashSet;
use indexmap::IndexMap;
use std::collections::BTreeSet;

const MOST_SHOWN: usize = 4;

/// One sample, and the cell that it says it is of.
pub struct Entry {
    pub cell: CellResult,
    pub taken: FoundSample,
    pub traits: Traits,
    /// Only a plain result has any, since a record of `run` knows its cell.
    pub lengths: Option<MeanLengths>,
    /// As its client wrote it.
    pub date: Option<String>,
    /// How many samples its run was to take.
    pub wanted: u32,
    pub is_aggregate: bool,
    pub is_of_baseline: bool,
}

impl Entry {
    pub fn new(cell: CellResult, taken: FoundSample) -> Self {
        let traits = Traits::default();
        Self { cell, taken, traits, lengths: None, date: None, wanted: 1, is_aggregate: false, is_of_baseline: false }
    }
}

type Group<'a> = Vec<&'a mut Entry>;
type Keys = BTreeSet<String>;

/// What differs among records that are otherwise of one cell.
struct Differences {
    /// The traits that identify none, and so must join the cells' ids.
    changing: Keys,
    /// All traits that differ.
    shown: Keys,
    conditions: bool,
}

impl Differences {
    fn conditions_of(&self, entry: &Entry) -> Option<String> {
        self.conditions.then(|| entry.taken.sample.conditions.label())
    }
}

fn split_by<'a, K: std::hash::Hash + Eq>(
    entries: impl IntoIterator<Item = &'a mut Entry>,
    key: impl Fn(&Entry) -> K,
) -> impl Iterator<Item = Group<'a>> {
    let mut groups: IndexMap<K, Group, foldhash::fast::RandomState> = IndexMap::default();
    for entry in entries {
        groups.entry(key(entry)).or_default().push(entry);
    }
    groups.into_values()
}

fn values_of(entry: &Entry, keys: &Keys) -> Vec<Option<String>> {
    keys.iter().map(|key| entry.traits.value(key).map(String::from)).collect()
}

/// The traits of this role that differ within the run, or within the baseline.
fn differing(group: &Group, role: Role) -> Keys {
    let mut keys = Keys::new();
    for is_of_baseline in [false, true] {
        let mut side = group.iter().filter(|entry| entry.is_of_baseline == is_of_baseline);
        let Some(first) = side.next() else { continue };
        for other in side {
            let all_keys = first.traits.keys_of(role).chain(other.traits.keys_of(role));
            keys.extend(all_keys.filter(|key| first.traits.value(key) != other.traits.value(key)).map(String::from));
        }
    }
    keys
}

/// Gives each entry its final cell. Those with one series are then repeats.
pub fn name_cells(entries: &mut [Entry]) {
    for mut kin in split_by(entries.iter_mut(), |entry| entry.cell.series.clone()) {
        // The earliest names a cell, so that a later file does not.
        kin.sort_by(|a, b| (a.is_of_baseline, &a.date).cmp(&(b.is_of_baseline, &b.date)));
        let identifying = differing(&kin, Role::Identifies);
        for alike in split_by(kin, |entry| values_of(entry, &identifying)) {
            let changing = differing(&alike, Role::Changes);
            let differences =
                Differences { shown: &identifying | &changing, changing, conditions: have_conflict(&alike) };
            let key = |entry: &Entry| (values_of(entry, &differences.changing), differences.conditions_of(entry));
            for same in split_by(alike, key) {
                name_by_lengths(same, &differences);
            }
        }
    }
}

fn have_conflict(group: &Group) -> bool {
    let mut has_conflict = false;
    for is_of_baseline in [false, true] {
        let mut known = Conditions::default();
        for entry in group.iter().filter(|entry| entry.is_of_baseline == is_of_baseline) {
            has_conflict |= entry.taken.sample.conditions.conflict(&known).is_some();
            known.learn(&entry.taken.sample.conditions);
        }
    }
    has_conflict
}

/// The records of one workload, with the lengths of the first.
struct Cluster<'a> {
    lengths: Option<MeanLengths>,
    entries: Group<'a>,
}

fn clusters_of(group: Group) -> Vec<Cluster> {
    let mut clusters: Vec<Cluster> = Vec::new();
    let (measured, unmeasured): (Group, Group) = group.into_iter().partition(|entry| entry.lengths.is_some());
    for entry in measured {
        let is_its = |cluster: &&mut Cluster| likeness(cluster.lengths, entry.lengths) == Some(Likeness::Same);
        match clusters.iter_mut().find(is_its) {
            Some(cluster) => cluster.entries.push(entry),
            None => clusters.push(Cluster { lengths: entry.lengths, entries: vec![entry] }),
        }
    }
    // A failed run has no tokens to tell its workload by.
    match clusters.as_mut_slice() {
        [only] => only.entries.extend(unmeasured),
        _ if unmeasured.is_empty() => {}
        _ => clusters.push(Cluster { lengths: None, entries: unmeasured }),
    }
    clusters
}

fn likeness(one: Option<MeanLengths>, other: Option<MeanLengths>) -> Option<Likeness> {
    Some(one?.likeness(&other?))
}

impl Cluster<'_> {
    fn has_side(&self, is_of_baseline: bool) -> bool {
        self.entries.iter().any(|entry| entry.is_of_baseline == is_of_baseline)
    }

    /// What to say of a cluster that may be the same workload as this one.
    fn doubt_about(&self, other: &Self) -> Option<String> {
        let (own, others) = self.lengths.zip(other.lengths)?;
        let pairs_with_nothing = !self.has_side(true) && !other.has_side(false);
        let is_doubtful = own.likeness(&others) == Likeness::Doubtful;
        let ending =
            if is_doubtful { "it cannot be told whether they are one workload" } else { "they are not compared" };
        (is_doubtful || pairs_with_nothing).then(|| format!("{}, so {ending}", own.describe_difference(&others)))
    }
}

fn name_by_lengths(group: Group, differences: &Differences) {
    let is_unnamed = group[0].cell.series.workload == Workload::Dataset { name: String::new() };
    let mut clusters = clusters_of(group);
    let differ_within_a_side =
        [false, true].iter().any(|side| clusters.iter().filter(|own| own.has_side(*side)).count() > 1);
    if !is_unnamed && !differ_within_a_side {
        // Both sides state one workload, and the judge tells of lengths that differ.
        let mut entries: Group = clusters.into_iter().flat_map(|cluster| cluster.entries).collect();
        entries.sort_by_key(|entry| entry.is_of_baseline);
        return name_as_one(&mut entries, None, differences);
    }
    let mut used_names = HashSet::default();
    for place in 0..clusters.len() {
        let doubt = clusters.iter().find_map(|other| clusters[place].doubt_about(other));
        let Cluster { lengths, entries } = &mut clusters[place];
        let name = lengths.map(|own| if used_names.insert(own.name()) { own.name() } else { own.exact_name() });
        entries.sort_by_key(|entry| entry.is_of_baseline);
        entries[0].taken.details.notes.extend(doubt);
        name_as_one(entries, name, differences);
    }
}

/// Gives all of these the cell of the first.
fn name_as_one(entries: &mut Group, lengths_name: Option<String>, differences: &Differences) {
    let first = &entries[0];
    let mut cell = first.cell.clone();
    let plain_series: Series = cell.series.clone();
    naming::add_traits(&mut cell, &first.traits, &differences.changing);
    if let Some(conditions) = differences.conditions_of(first) {
        naming::set_apart(&mut cell, &conditions);
    }
    if let Some(name) = lengths_name {
        naming::add_lengths(&mut cell, name);
    }
    let described: Vec<String> = differences.shown.iter().filter_map(|key| first.traits.describe(key)).collect();
    if !described.is_empty() {
        cell.name += &format!(" ({})", list(described, MOST_SHOWN));
    }
    let notes = notes_on_traits(entries, &differences.shown);
    entries[0].taken.details.notes.extend(notes);
    for entry in entries {
        entry.cell = cell.clone();
        entry.taken.details.plain_series = Some(plain_series.clone());
    }
}

/// A report can tell the values that a cell's name must keep private.
fn notes_on_traits(entries: &Group, shown: &Keys) -> Vec<String> {
    let own = &entries[0].traits;
    let value = |traits: &Traits, key: &str| clip(&secrets::hide(traits.value(key).unwrap_or("none")), 100);
    let mut notes = Vec::new();
    if !shown.is_empty() {
        let settings = shown.iter().map(|key| format!("{key} {}", value(own, key)));
        notes.push(format!("set apart from like results by {}", list(settings, MOST_SHOWN)));
    }
    if let Some(before) = entries.iter().find(|entry| entry.is_of_baseline).map(|entry| &entry.traits) {
        let keys: BTreeSet<&str> = own.keys().chain(before.keys()).collect();
        let changed = keys.into_iter().filter(|key| own.value(key) != before.value(key));
        let changes: Vec<String> =
            changed.map(|key| format!("{key} from {} to {}", value(before, key), value(own, key))).collect();
        if !changes.is_empty() {
            notes.push(format!("changed since the baseline: {}", list(changes, MOST_SHOWN)));
        }
    }
    notes
}
