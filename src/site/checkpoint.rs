//! The state of a suite's fold after its newest run. It is derived, and only saves replaying the history.

use super::manifest::Manifest;
use crate::dashboard::{self, Board, DataFile};
use crate::files;
use crate::history::{self, Before, Kind, Store};
use crate::plan::Past;
use crate::series::names::Declarations;
use crate::series::{Event, Origin, Run, RunOrder, Verdict};
use crate::verdict::{Finding, Ledger};
use crate::versioned::Version;
use anyhow::Result;
use serde::{Deserialize, Serialize};
use std::path::Path;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Checkpoint {
    version: Version<1>,
    table: Declarations,
    last: Option<RunOrder>,
    ledger: Ledger,
    board: Board,
    past: Past,
}

fn path(suite: &str) -> String {
    format!("{}/state/{}.json", dashboard::FOLDER, files::safe_name(suite))
}

impl Checkpoint {
    pub fn new(table: Declarations) -> Self {
        Self { ledger: Ledger::watching(table.watched.clone()), table, ..Default::default() }
    }

    pub fn into_before(self) -> Before {
        Before::newest(self.ledger, self.table)
    }

    pub fn read(root: &Path, suite: &str, manifest: &Manifest) -> Option<Self> {
        serde_json::from_slice(&manifest.read_sound(root, &path(suite))?).ok()
    }

    pub fn open_findings(&self) -> Vec<Finding> {
        self.ledger.open_findings()
    }

    pub fn into_past(mut self) -> Past {
        let suspects = self.open_findings().into_iter().filter(|finding| finding.verdict == Verdict::Suspect);
        self.past.suspects = suspects.map(|finding| finding.variant_id).collect();
        self.past
    }

    pub fn is_empty(&self) -> bool {
        self.last.is_none()
    }

    /// Whether the run comes after all else, and declares nothing that changes how earlier runs are read.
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
        self.table.resolver().resolve(&mut run);
        self.take_in(Event::Run(run.into()))
    }

    /// Returns what the event adds to the monthly files.
    pub fn take_in(&mut self, event: Event) -> Vec<DataFile> {
        match event {
            Event::Run(run) => {
                let judgements = self.ledger.judge_cells(&run);
                self.past.take_in(&run);
                self.last = Some(run.info.order());
                self.board.add_run(&run, &judgements)
            }
            Event::Acceptance(acceptance) => {
                self.ledger.accept(&acceptance);
                self.board.accept(&acceptance)
            }
        }
    }

    /// The files that tell the suite's present state, this checkpoint among them.
    pub fn files(&self, suite: &str) -> Result<Vec<DataFile>> {
        let mut files = self.board.files(suite, &self.ledger).to_vec();
        files.push((path(suite), serde_json::to_string(self)?));
        Ok(files)
    }
}
