//! How a suite's cells line up with a site's history.

use super::Timeline;
use crate::series::{CellResult, Event, Origin, Run, Series, fold};
use anyhow::Result;
use chrono::{DateTime, Utc};
use indexmap::IndexSet;
use std::collections::{BTreeMap, HashSet};

/// The cells that have no history, and the history that has no cell.
#[derive(Default)]
pub struct Coverage {
    /// Cell ids.
    pub without_history: Vec<String>,
    /// The workloads of each name in the history that no cell continues.
    pub without_cell: BTreeMap<String, IndexSet<String>>,
}

/// `run` tells of the suite as it is now, and `cells` are all that it has.
pub fn coverage(mut timeline: Timeline, mut run: Run, cells: &[(String, Series)]) -> Result<Coverage> {
    run.info.time = DateTime::<Utc>::MAX_UTC;
    let suite = run.suite.as_str();
    let names = &run.names;
    timeline.declared_mut(suite).declare(&run, cells.iter().map(|(_, series)| series));
    let planned: HashSet<&Series> = cells.iter().map(|(_, series)| series).collect();
    let mut coverage = Coverage::default();
    let mut measured = HashSet::new();
    let mut note_orphan = |cell: &CellResult| {
        let name = if cell.series.backend.is_empty() {
            cell.name.clone()
        } else {
            format!("{}::{}", cell.series.backend, cell.name)
        };
        let shape = cell.series.shape_label();
        coverage.without_cell.entry(name).or_default().insert(if shape.is_empty() {
            "not a cell".into()
        } else {
            shape
        });
    };
    timeline.replay(suite, None, |event| {
        let Event::Run(run) = event else { return Ok(()) };
        for cell in run.cells.into_iter().filter(CellResult::passed) {
            if planned.contains(&cell.series) {
                measured.insert(cell.series);
            } else {
                note_orphan(&cell);
            }
        }
        Ok(())
    })?;
    let declared = timeline.declared(suite);
    let resolver = declared.resolver();
    let could_be_ours =
        |backend: &str| backend.is_empty() || names.iter().any(|named| fold(&named.backend) == fold(backend));
    timeline.each_stored(|attempts| {
        let imported = attempts
            .iter()
            .filter(|run| run.origin == Origin::Imported && run.suite != suite)
            .flat_map(|run| &run.cells);
        imported
            .filter(|cell| could_be_ours(&cell.series.backend) && resolver.claim(cell).is_empty())
            .for_each(&mut note_orphan);
        Ok(())
    })?;
    coverage.without_history =
        cells.iter().filter(|(_, series)| !measured.contains(series)).map(|(id, _)| id.clone()).collect();
    Ok(coverage)
}
