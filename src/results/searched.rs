//! What a search for the load tried, and what a reader should know of it.

use crate::spec::CellSpec;
use crate::util::text::format::{clip, count, list};
use serde::{Deserialize, Serialize};
use std::fmt;

const MOST_LISTED: usize = 20;
const LONGEST_OUTCOME: usize = 200;

/// A search, as its cell's record has it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Searched {
    /// The highest load that meets the target. The record's result is of that load.
    pub answer: Option<u32>,
    /// In the order in which they were taken.
    pub tried: Vec<TriedLoad>,
}

/// One sample of a search.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TriedLoad {
    pub load: u32,
    pub meets_target: bool,
    /// The server or the client failed under it.
    pub fell_over: bool,
    /// The latency that decided, or why it fell over.
    pub outcome: String,
}

impl TriedLoad {
    fn word(&self) -> &'static str {
        if self.meets_target {
            "met"
        } else if self.fell_over {
            "fell over"
        } else {
            "missed"
        }
    }
}

impl fmt::Display for TriedLoad {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let verb = if self.fell_over { "fell over:" } else { "has" };
        write!(f, "c={} {verb} {}", self.load, clip(&self.outcome, LONGEST_OUTCOME))
    }
}

impl Searched {
    /// The lowest load above the answer that did not meet the target. None if the answer is the top of the range.
    pub fn limit(&self) -> Option<&TriedLoad> {
        let above = self.tried.iter().filter(|tried| !tried.meets_target && Some(tried.load) > self.answer);
        above.min_by_key(|tried| tried.load)
    }

    pub fn notes(&self, cell: &CellSpec) -> Vec<String> {
        let loads = list(self.tried.iter().map(|tried| format!("{} {}", tried.load, tried.word())), MOST_LISTED);
        let mut notes = vec![format!("the search took {}: {loads}", count(self.tried.len(), "sample"))];
        let Some(answer) = self.answer else { return notes };
        if cell.workload.search.is_some_and(|search| search.most == answer) {
            notes.push(format!("the top of the range, {answer}, meets the target, so the server may take more"));
        }
        let fallen = self.tried.iter().filter(|tried| tried.fell_over);
        notes.extend(fallen.min_by_key(|tried| tried.load).map(ToString::to_string));
        if let Some(prompts) = cell.workload.prompts.filter(|prompts| *prompts < answer) {
            notes.push(format!(
                "only {prompts} prompts were sent, so {answer} were never open at once; write `prompts` as a multiple, such as 10x"
            ));
        }
        notes
    }
}
