//! The state of a suite's fold after one of its runs. It is derived, and only saves replaying the history.

use super::manifest::{Manifest, STATE_FOLDER};
use super::pages::Ends;
use crate::dashboard::{DashboardState, Line};
use crate::history::Timeline;
use crate::history::storage::Folder;
use crate::plan::PastRuns;
use crate::series::renames::Declarations;
use crate::series::{Event, Verdict};
use crate::util::files;
use crate::util::versioned::Version;
use crate::verdict::{FindingKind, SuiteState};
use anyhow::Result;
use flate2::{Compression, read::GzDecoder, write::GzEncoder};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::io::{BufWriter, Read};

/// GitHub lets a run be repeated for 30 days. A change further back than this many runs replays the suite.
const OLDEST_KEPT: usize = 256;

/// All that is derived from a suite's history, as of one of its runs.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Checkpoint {
    version: Version<1>,
    /// How many of the suite's own runs it has taken in.
    pub runs: usize,
    /// What those runs declared. They were read by what all of the suite's runs declare.
    pub declared: Declarations,
    pub suite_state: SuiteState,
    pub dashboard: DashboardState,
    past: PastRuns,
    pub pages: Ends,
}

pub fn path(suite: &str, runs: usize) -> String {
    format!("{STATE_FOLDER}/{}/{runs}.json.gz", files::safe_name(suite))
}

/// The last four are kept, and ever fewer before them, so a late change replays little more than the runs after it.
pub fn is_kept(runs: usize, of_all: usize) -> bool {
    let age = of_all.saturating_sub(runs);
    age < OLDEST_KEPT && age < 4 << runs.trailing_zeros().min(8)
}

pub fn pack(state: &impl Serialize) -> Result<Vec<u8>> {
    let mut packer = BufWriter::with_capacity(1 << 16, GzEncoder::new(Vec::new(), Compression::new(2)));
    serde_json::to_writer(&mut packer, state)?;
    Ok(packer.into_inner().map_err(|error| error.into_error())?.finish()?)
}

/// None if the file is damaged.
pub fn unpack<T: DeserializeOwned>(folder: &Folder, manifest: &Manifest, path: &str) -> Result<Option<T>> {
    let (Some(packed), mut text) = (manifest.read_sound(folder, path)?, Vec::new()) else { return Ok(None) };
    Ok(GzDecoder::new(&packed[..]).read_to_end(&mut text).ok().and_then(|_| serde_json::from_slice(&text).ok()))
}

impl Checkpoint {
    /// Before the first run of a suite that declares this.
    pub fn new(all_declared: &Declarations) -> Self {
        Self { suite_state: SuiteState::watching(all_declared.watched.clone()), ..Default::default() }
    }

    /// Takes in all that a timeline holds of the suite.
    pub fn catch_up(&mut self, suite: &str, timeline: &Timeline) -> Result<()> {
        timeline.replay(suite, None, |event| {
            self.take_in(event);
            Ok(())
        })
    }

    pub fn into_past(mut self) -> PastRuns {
        let is_measurable = |kind| [FindingKind::Drop, FindingKind::Failure].contains(&kind);
        let open = self.suite_state.open_findings();
        let suspects = open.into_iter().filter(|finding| {
            finding.verdict == Verdict::Suspect && is_measurable(finding.kind) && finding.machine.is_none()
        });
        self.past.suspects = suspects.map(|finding| finding.variant_id).collect();
        self.past
    }

    /// Returns what the event adds to the dashboard's pages.
    pub fn take_in(&mut self, event: Event) -> Vec<Line> {
        match event {
            Event::Run(run) => {
                let judgements = self.suite_state.judge_cells(&run);
                self.past.take_in(&run);
                self.dashboard.add_run(&run, &judgements)
            }
            Event::Acceptance(acceptance) => {
                self.suite_state.accept(&acceptance);
                self.dashboard.accept(&acceptance)
            }
            Event::Departure(step) => {
                self.suite_state.depart(&step);
                self.dashboard.is_renamed |= step.ids.is_none();
                Vec::new()
            }
        }
    }
}
