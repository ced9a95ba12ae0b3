//! A concern as the overview lists it, and as its own page tells it.

use super::board::Board;
use super::concerns::Concern;
use super::data::per_mille;
use super::latest::Paired;
use crate::series::metric::Name;
use crate::verdict::Mark;
use indexmap::IndexMap;
use serde::Serialize;

#[derive(Serialize)]
pub struct Headline<'a> {
    id: &'a str,
    state: u8,
    /// Less is more urgent, in any suite.
    urgency: (u8, i64),
    summary: &'a str,
    since: i64,
    /// The cell, the metric that is in trouble, and its change in thousandths.
    cells: Vec<(usize, Option<usize>, Option<i64>)>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Details<'a> {
    #[serde(flatten)]
    headline: Headline<'a>,
    is_retired: bool,
    /// Of each cell.
    texts: Vec<String>,
    last_good: Option<&'a Mark>,
    first_bad: &'a Mark,
    changes: Vec<String>,
    cause: Option<&'static str>,
    paired: Option<&'a Paired>,
    paired_cell: Option<usize>,
    commands: IndexMap<&'static str, String>,
}

impl Board {
    pub(super) fn headline<'a>(&self, concern: &'a Concern) -> Headline<'a> {
        let metric = |name: &Option<Name>| self.metrics.get_index_of(name.as_ref()?);
        Headline {
            id: &concern.id,
            state: concern.state as u8,
            urgency: concern.urgency(),
            summary: &concern.summary,
            since: concern.onset.first_bad.time.timestamp(),
            cells: concern
                .cells
                .iter()
                .map(|cell| (cell.number, metric(&cell.metric), cell.change.map(per_mille)))
                .collect(),
        }
    }

    pub(super) fn details<'a>(&self, suite: &str, concern: &'a Concern) -> Details<'a> {
        let suite_file =
            self.look.as_ref().map(|look| look.suite_file.clone().unwrap_or(format!("benchmark/{suite}.yaml")));
        let (paired_cell, paired) = concern.paired().map(|(cell, paired)| (cell.number, paired)).unzip();
        Details {
            headline: self.headline(concern),
            is_retired: concern.is_retired,
            texts: concern.cells.iter().map(|cell| cell.describe(concern.state)).collect(),
            last_good: concern.onset.last_good.as_deref(),
            first_bad: &concern.onset.first_bad,
            changes: concern.onset.changes.iter().map(ToString::to_string).collect(),
            cause: concern.onset.cause.map(|cause| cause.describe()),
            paired,
            paired_cell,
            commands: concern.commands(suite, suite_file.as_deref()),
        }
    }
}
