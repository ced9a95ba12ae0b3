//! How a site's suites stand now. It reads no more than each one's newest checkpoint, and the decisions after it.

use super::Site;
use super::checkpoint::Checkpoint;
use super::resume::Resumed;
use crate::history::Timeline;
use crate::util::text;
use crate::verdict::{Cadence, SuiteState};
use anyhow::{Result, bail};

/// One suite as of its newest run.
pub struct Present {
    pub suite: String,
    pub state: SuiteState,
    /// None while the suite has only imported runs.
    pub suite_file: Option<String>,
    pub cadence: Cadence,
    /// It is not once it has been renamed, or once others continue all that was imported into it.
    pub is_shown: bool,
}

impl Present {
    fn after(suite: &str, mut checkpoint: Checkpoint, timeline: &Timeline) -> Result<Self> {
        checkpoint.catch_up(suite, timeline)?;
        Ok(Self {
            suite: suite.into(),
            suite_file: checkpoint.dashboard.suite_file(suite),
            cadence: checkpoint.dashboard.cadence.clone(),
            is_shown: checkpoint.dashboard.is_shown(),
            state: checkpoint.suite_state,
        })
    }
}

impl Site {
    /// Each suite whose name `is_wanted`.
    pub fn presents(&mut self, is_wanted: impl Fn(&str) -> bool) -> Result<Vec<Present>> {
        let mut presents = Vec::new();
        if let Some(manifest) = &self.manifest {
            for suite in Vec::from_iter(manifest.suites.keys().filter(|suite| is_wanted(suite)).cloned()) {
                let Resumed { checkpoint, timeline, .. } = self.resume(&suite, None, None)?;
                presents.push(Present::after(&suite, checkpoint, &timeline)?);
            }
        } else {
            let timeline = self.timeline()?;
            for suite in timeline.suites().filter(|suite| is_wanted(suite)) {
                presents.push(Present::after(suite, Checkpoint::new(&timeline.declared(suite)), &timeline)?);
            }
        }
        Ok(presents)
    }

    pub fn present(&mut self, suite: &str) -> Result<Present> {
        match self.presents(|name| name == suite)?.pop() {
            Some(present) => Ok(present),
            None => bail!("the site has no suite `{suite}`; {}", text::suggest(suite, self.store.suite_folders())),
        }
    }
}
