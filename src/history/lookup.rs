//! Finds one stored run by what a person calls it, and reads as few others as it can.

use super::attempts;
use super::entry::{Entry, Kind};
use super::store::Store;
use super::timeline::Timeline;
use crate::series::image::Reference;
use crate::series::{Run, RunOrder, public};
use crate::util::text::format::{clip, list};
use crate::util::{clock, files, text};
use anyhow::{Result, bail};
use chrono::{DateTime, NaiveDate};
use std::cmp::Reverse;
use std::collections::HashMap;

/// The name of the newest run on the main branch.
const LATEST: &str = "latest";
/// A search fetches the records of so many runs at a time.
const BATCH: usize = 16;
/// A shorter start of a commit or a digest could as well be a mistyped id.
const SHORTEST_HASH: usize = 7;

/// The records of one run's id.
struct Listed<'a> {
    first: RunOrder,
    is_release: bool,
    entries: Vec<&'a Entry>,
}

/// The stored runs of one suite, by their files' names alone.
pub struct Lookup<'a> {
    store: &'a Store,
    suite: &'a str,
    /// Newest first.
    listed: Vec<Listed<'a>>,
}

fn is_withdrawn(run: &Run) -> bool {
    run.cells.iter().all(|cell| cell.excluded.is_some())
}

fn names_image(name: &str, image: &str) -> bool {
    let Ok(reference) = Reference::parse(image) else { return public::is_same(image, name) };
    let tagged = image.split('@').next().unwrap_or(image);
    let by_digest = reference.digest.is_some_and(|digest| {
        let start = name.rsplit(['@', ':']).next().unwrap_or(name);
        start.len() >= SHORTEST_HASH && digest.split(':').any(|digits| digits.starts_with(start))
    });
    name == tagged || reference.tag == Some(name) || by_digest
}

fn is_of_image_or_commit(run: &Run, name: &str) -> bool {
    let mut images = run.images().into_values().chain(run.image.reference.as_deref());
    let is_its_commit = |commit: &String| commit == name || (name.len() >= SHORTEST_HASH && commit.starts_with(name));
    images.any(|image| names_image(name, image)) || run.info.commit.as_ref().is_some_and(is_its_commit)
}

impl<'a> Lookup<'a> {
    pub fn new(store: &'a Store, suite: &'a str) -> Result<Self> {
        let folder = files::safe_name(suite);
        let releases = store.entries.iter().filter(|entry| entry.kind() == Some(Kind::Release));
        let mut by_id: HashMap<&str, Listed> = HashMap::new();
        for entry in store.standing_entries().chain(releases).filter(|entry| entry.folder() == folder) {
            let Some(order) = entry.order().filter(|_| entry.kind() != Some(Kind::Acceptance)) else { continue };
            let listed =
                by_id.entry(entry.run_id()).or_insert(Listed { first: order, is_release: false, entries: Vec::new() });
            listed.is_release |= entry.kind() == Some(Kind::Release);
            listed.entries.push(entry);
        }
        if by_id.is_empty() {
            bail!("the site has no suite `{suite}`; {}", text::suggest(suite, store.suite_folders()));
        }
        let mut listed: Vec<Listed> = by_id.into_values().collect();
        listed.sort_unstable_by(|one, other| other.first.cmp(&one.first));
        Ok(Self { store, suite, listed })
    }

    /// The runs in these records, newest first. An attempt on another image is a run of its own.
    fn read(&self, listed: &[&Listed]) -> Result<Vec<Run>> {
        let mut entries: Vec<&Entry> = listed.iter().flat_map(|listed| listed.entries.clone()).collect();
        let is_of_later_attempt = |other: &&Listed| {
            attempts::given_id(&other.first.id).is_some_and(|id| listed.iter().any(|own| own.first.id == id))
        };
        entries.extend(self.listed.iter().filter(is_of_later_attempt).flat_map(|other| other.entries.clone()));
        entries.sort_by_key(|entry| &entry.path);
        entries.dedup_by_key(|entry| &entry.path);
        let mut timeline = Timeline::default();
        timeline.take_in(self.store, &entries, None)?;
        if let Some(damage) = timeline.damaged.first() {
            bail!("a record of {} is damaged: {damage}", self.suite);
        }
        let mut runs = Vec::new();
        for order in timeline.runs(self.suite) {
            runs.extend(timeline.run(self.suite, order)?);
        }
        runs.sort_by_key(|run| Reverse(run.info.order()));
        Ok(runs)
    }

    fn by_id(&self, name: &str) -> Result<Option<Run>> {
        let id = files::safe_name(name);
        let is_its =
            |listed: &&Listed| listed.first.id == id || Some(listed.first.id.as_str()) == attempts::given_id(&id);
        let runs = self.read(&Vec::from_iter(self.listed.iter().filter(is_its)))?;
        Ok(runs.into_iter().find(|run| run.info.order().id == id))
    }

    fn by_day(&self, day: NaiveDate) -> Result<Run> {
        let is_of_day = |listed: &&Listed| {
            DateTime::from_timestamp(listed.first.second, 0).is_some_and(|time| time.date_naive() == day)
        };
        let mut runs = self.read(&Vec::from_iter(self.listed.iter().filter(is_of_day)))?;
        runs.retain(|run| !is_withdrawn(run));
        // A trial of a given image, or a release, is seldom what a date means.
        if runs.iter().any(Run::moves_baseline) {
            runs.retain(Run::moves_baseline);
        }
        if runs.len() > 1 {
            let describe =
                |run: &Run| format!("{} ({}, {} cells)", run.info.id, run.info.time.format("%H:%M"), run.cells.len());
            bail!("{} has {} runs on {day}; name one: {}", self.suite, runs.len(), list(runs.iter().map(describe), 20));
        }
        match runs.pop() {
            Some(run) => Ok(run),
            None => bail!("{} has no run on {day}, in UTC; {}", self.suite, self.describe_newest()),
        }
    }

    fn newest(&self, among: impl Fn(&Listed) -> bool, is_wanted: impl Fn(&Run) -> bool) -> Result<Option<Run>> {
        let listed: Vec<&Listed> = self.listed.iter().filter(|listed| among(listed)).collect();
        // The newest is often the one.
        let (first, rest) = listed.split_at(listed.len().min(1));
        for batch in [first].into_iter().chain(rest.chunks(BATCH)) {
            if let Some(run) = self.read(batch)?.into_iter().find(|run| !is_withdrawn(run) && is_wanted(run)) {
                return Ok(Some(run));
            }
        }
        Ok(None)
    }

    fn describe_newest(&self) -> String {
        let describe = |listed: &Listed| {
            let time = DateTime::from_timestamp(listed.first.second, 0).unwrap_or_default();
            format!("{} ({})", listed.first.id, time.date_naive())
        };
        format!("its newest runs are {}", list(self.listed.iter().take(5).map(describe), 5))
    }

    /// `name` is an id, a date, `latest`, a release, an image or a commit. Of the last three, the newest run is meant.
    pub fn find(&self, name: &str) -> Result<Run> {
        let name = name.trim();
        if let Some(run) = self.by_id(name)? {
            return Ok(run);
        }
        let mut found = self.newest(|listed| listed.is_release, |run| run.info.release.as_deref() == Some(name))?;
        if found.is_none() {
            if let Ok(day) = clock::parse_day(name) {
                return self.by_day(day);
            }
            found = if name.eq_ignore_ascii_case(LATEST) {
                self.newest(|listed| !listed.is_release, Run::moves_baseline)?
            } else {
                self.newest(|_| true, |run| is_of_image_or_commit(run, name))?
            };
        }
        match found {
            Some(run) => Ok(run),
            None => bail!(
                "{} has no run `{}`; expected an id, a date such as 2026-03-09, an image, a commit, a release or {LATEST}; {}",
                self.suite,
                clip(name, 200),
                self.describe_newest()
            ),
        }
    }
}
