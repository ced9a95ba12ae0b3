//! The state of a suite's fold after its newest run. It is derived, and only saves replaying the history.

use super::manifest::Manifest;
use crate::dashboard::{self, Board, DataFile};
use crate::files::{self, Version1};
use crate::history::{self, Kind, Store, Timeline};
use crate::series::names::NameTable;
use crate::series::{Event, Origin, Run, RunOrder};
use crate::verdict::{Judgement, Ledger};
use anyhow::Result;
use serde::{Deserialize, Serialize};
use std::path::Path;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Checkpoint {
    version: Version1,
    table: NameTable,
    last: Option<RunOrder>,
    ledger: Ledger,
    board: Board,
}

fn path(suite: &str) -> String {
    format!("{}/state/{}.json", dashboard::FOLDER, files::safe_name(suite))
}

impl Checkpoint {
    pub fn new(table: NameTable) -> Self {
        Self { table, ..Default::default() }
    }

    pub fn read(root: &Path, suite: &str, manifest: &Manifest) -> Option<Self> {
        serde_json::from_slice(&manifest.read_sound(root, &path(suite))?).ok()
    }

    pub fn is_empty(&self) -> bool {
        self.last.is_none()
    }

    /// Whether the run comes after all else, and changes no name that earlier runs are resolved by.
    pub fn can_append(&self, run: &Run, store: &Store) -> bool {
        let (order, folder) = (run.info.order(), files::safe_name(&run.suite));
        let is_this_run = |entry: &history::Entry| {
            entry.run_id() == order.id && (entry.folder() == folder || entry.kind() == Some(Kind::Import))
        };
        let mut table = self.table.clone();
        table.absorb(run);
        run.origin != Origin::Imported
            && self.last.as_ref().is_some_and(|last| *last < order)
            && table == self.table
            && !store.entries.iter().any(is_this_run)
    }

    /// Takes in a run that is not from the timeline, and so has not been given its current names.
    pub fn append(&mut self, mut run: Run) -> Vec<DataFile> {
        history::resolve_own(&mut run, &self.table.resolver());
        self.take_in(Event::Run(run.into()))
    }

    /// Returns what the event adds to the monthly files.
    pub fn take_in(&mut self, event: Event) -> Vec<DataFile> {
        match event {
            Event::Run(run) => {
                let judgements = self.ledger.judge(&run);
                self.board.add_run(&run, &judgements);
                self.last = Some(run.info.order());
                dashboard::run_chunks(&run, &judgements)
            }
            Event::Acceptance(acceptance) => {
                self.ledger.accept(&acceptance);
                self.board.accept(&acceptance)
            }
        }
    }

    /// The files that tell the suite's present state, this checkpoint among them.
    pub fn files(&self, suite: &str) -> Result<Vec<DataFile>> {
        let mut files = self.board.files(suite, &self.ledger.open_findings()).to_vec();
        files.push((path(suite), serde_json::to_string(self)?));
        Ok(files)
    }
}

/// What a new run is judged by.
#[derive(Default)]
pub struct Before {
    pub ledger: Ledger,
    table: NameTable,
    /// No stored run of the suite comes later.
    pub is_newest: bool,
}

impl From<Checkpoint> for Before {
    fn from(checkpoint: Checkpoint) -> Self {
        Self { ledger: checkpoint.ledger, table: checkpoint.table, is_newest: true }
    }
}

impl Before {
    pub(super) fn replay(mut timeline: Timeline, run: &Run) -> Result<Self> {
        let place = timeline.place_of(run);
        let is_newest = !timeline.has_events_after(&run.suite, &place);
        timeline.table_mut(&run.suite).absorb(run);
        let mut ledger = Ledger::default();
        timeline.replay(&run.suite, Some(&place), |event| {
            ledger.take_in(&event);
            Ok(())
        })?;
        Ok(Self { ledger, table: timeline.table(&run.suite), is_newest })
    }

    /// Judges each of the run's cells under the name that the history knows it by.
    pub fn judge(&mut self, run: &Run) -> Vec<Option<Judgement>> {
        if run.origin == Origin::Planned || self.table == NameTable::default() {
            return self.ledger.judge(run);
        }
        let resolver = self.table.resolver();
        let cells = run
            .cells
            .iter()
            .map(|cell| resolver.claim(cell).into_iter().next().unwrap_or_else(|| cell.clone()))
            .collect();
        self.ledger.judge(&Run { cells, ..run.clone() })
    }
}
