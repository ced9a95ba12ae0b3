//! Takes up a suite's history at a checkpoint, so that a change costs what the runs after it cost.

use super::checkpoint::{self, Checkpoint};
use super::manifest::{Manifest, STATE_FOLDER};
use crate::history::{Entry, Kind, Store, Timeline};
use crate::series::renames::{Declarations, Stray};
use crate::series::{Run, RunOrder};
use crate::util::files;
use anyhow::Result;
use std::collections::{BTreeSet, HashMap, HashSet};

pub fn strays_path() -> String {
    format!("{STATE_FOLDER}/unplanned.json.gz")
}

/// A checkpoint, and all that comes after it.
pub struct Resumed {
    pub checkpoint: Checkpoint,
    /// The suite's newest checkpoint, if that is another.
    pub newest: Option<Checkpoint>,
    pub timeline: Timeline,
}

/// Finds the checkpoint that a change can go on from.
pub struct Resumer<'a> {
    pub store: &'a Store,
    pub manifest: &'a Manifest,
}

impl Resumer<'_> {
    fn read(&self, suite: &str, runs: Option<usize>) -> Result<Option<Checkpoint>> {
        match runs {
            Some(runs) => checkpoint::unpack(&self.store.folder, self.manifest, &checkpoint::path(suite, runs)),
            None => Ok(Some(Checkpoint::default())),
        }
    }

    fn newest(&self, suite: &str) -> Option<usize> {
        self.manifest.suites.get(suite)?.checkpoints.keys().next_back().copied()
    }

    pub fn strays(&self) -> Result<Option<BTreeSet<Stray>>> {
        checkpoint::unpack(&self.store.folder, self.manifest, &strays_path())
    }

    /// From the newest checkpoint that lies before the run `from`, or else the newest of all. `upcoming` is a run that
    /// is not stored yet. None if the runs before that checkpoint would now be read otherwise, or it is damaged.
    pub fn resume(&self, suite: &str, from: Option<&RunOrder>, upcoming: Option<&Run>) -> Result<Option<Resumed>> {
        let mut kept = self.manifest.suites.get(suite).into_iter().flat_map(|derived| &derived.checkpoints);
        let (runs, since) = kept.rfind(|(_, last)| from.is_none_or(|from| *last < from)).unzip();
        let Some(mut checkpoint) = self.read(suite, runs.copied())? else { return Ok(None) };
        let mut newest = None;
        if runs.copied() != self.newest(suite) {
            let Some(read) = self.read(suite, self.newest(suite))? else { return Ok(None) };
            newest = Some(read);
        }
        let Window { own, imports } = Window::after(self.store, suite, since);
        let mut timeline = Timeline::default();
        *timeline.declared_mut(suite) = checkpoint.declared.clone();
        timeline.take_in(self.store, &own, since)?;

        let before = &newest.as_ref().unwrap_or(&checkpoint).declared;
        let mut now = timeline.declared(suite);
        if let Some(run) = upcoming {
            now.absorb(run);
        }
        // What a suite has taken over lies among another's records, which are not read here.
        if now.moves != before.moves || now.moves.iter().any(|step| Some(&step.at) > since) {
            return Ok(None);
        }
        let departures = self.manifest.moves.iter().filter(|step| step.from_suite == suite && Some(&step.at) >= since);
        timeline.departures = Some(departures.cloned().collect());
        if since.is_some() && !before.reads_alike(&now, &checkpoint.declared) {
            return Ok(None);
        }
        let mut meets_imports = own.iter().any(|entry| entry.kind() == Some(Kind::Import));
        if *before != now || !imports.is_empty() {
            let Some(strays) = self.strays()?.filter(|strays| before.claims_alike(&now, strays)) else {
                return Ok(None);
            };
            if !imports.is_empty() && !now.claims_alike(&Declarations::default(), &strays) {
                timeline.take_in(self.store, &imports, since)?;
                meets_imports = true;
            }
        }
        // Whose an imported cell is depends on what every suite declares.
        for other in self.manifest.suites.keys().filter(|other| meets_imports && *other != suite) {
            let Some(theirs) = self.read(other, self.newest(other))? else { return Ok(None) };
            *timeline.declared_mut(other) = theirs.declared;
        }
        if since.is_none() {
            checkpoint = Checkpoint::new(&now);
        }
        let is_sound = timeline.damaged.iter().all(|damage| self.manifest.damaged.contains(damage));
        Ok(is_sound.then_some(Resumed { checkpoint, newest, timeline }))
    }
}

/// The records that bear on a suite after one of its runs.
struct Window<'a> {
    own: Vec<&'a Entry>,
    /// Of other suites.
    imports: Vec<&'a Entry>,
}

impl<'a> Window<'a> {
    fn after(store: &'a Store, suite: &str, since: Option<&RunOrder>) -> Self {
        let folder = files::safe_name(suite);
        let mut places: HashMap<[&str; 2], Vec<RunOrder>> = HashMap::new();
        let mut own_ids = HashSet::new();
        let mut imported = HashSet::new();
        for entry in store.standing_entries().filter(|entry| entry.is_run()) {
            if entry.folder() == folder {
                own_ids.insert(entry.run_id());
            } else if entry.kind() == Some(Kind::Import) {
                imported.insert(entry.run_key());
            } else {
                continue;
            }
            places.entry(entry.run_key()).or_default().extend(entry.order());
        }
        let is_earlier = |entry: &Entry| {
            let (Some(places), Some(since)) = (places.get(&entry.run_key()), since) else { return false };
            // A later attempt may be a run of its own, which only reading them all can tell.
            let may_go_on = places.len() > 1 && places.iter().any(|place| place.second >= since.second);
            places.iter().any(|place| place <= since) && !may_go_on
        };
        let mut window = Self { own: Vec::new(), imports: Vec::new() };
        for entry in store.standing_entries() {
            let is_own = entry.folder() == folder;
            if entry.kind() == Some(Kind::Acceptance) {
                window.own.extend(Some(entry).filter(|_| is_own && entry.order().as_ref() >= since));
            } else if is_earlier(entry) {
                continue;
            } else if is_own {
                window.own.push(entry);
            } else if imported.contains(&entry.run_key()) && !own_ids.contains(entry.run_id()) {
                window.imports.push(entry);
            }
        }
        window
    }
}
