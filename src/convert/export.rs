//! Writes the history out, for spreadsheets and for dashboards that read `data.js`.

use super::{csv_columns, data_js};
use crate::history::Timeline;
use crate::series::{Better, Run, Unit, points};
use anyhow::Result;
use indexmap::IndexMap;
use serde_json::json;
use std::io::Write;

fn each_run(timeline: &Timeline, suite: Option<&str>, mut visit: impl FnMut(Vec<Run>) -> Result<()>) -> Result<()> {
    timeline.each_stored(|attempts| {
        if attempts.iter().all(|run| suite.is_none_or(|suite| suite == run.suite)) { visit(attempts) } else { Ok(()) }
    })
}

/// Which cells an export lists.
#[derive(Clone, Copy, PartialEq)]
pub enum Rows {
    Passed,
    /// With their status, and the figures that they have.
    All,
}

pub fn to_csv(timeline: &Timeline, suite: Option<&str>, rows: Rows, out: impl Write) -> Result<()> {
    let mut writer = csv::Writer::from_writer(out);
    writer.write_record(csv_columns::header())?;
    each_run(timeline, suite, |attempts| {
        let Some(run) = Run::merge(attempts) else { return Ok(()) };
        for cell in run.cells.iter().filter(|cell| rows == Rows::All || cell.passed()) {
            writer.write_record(csv_columns::row(&run, cell))?;
        }
        Ok(())
    })?;
    Ok(writer.flush()?)
}

/// The action parses this strictly, and starts an empty history on any error, so there is no semicolon.
pub fn to_data_js(timeline: &Timeline, suite: Option<&str>, mut out: impl Write) -> Result<()> {
    let mut suites: IndexMap<String, Vec<String>> = IndexMap::new();
    let mut last_update = 0;
    let mut repository_url = None;
    each_run(timeline, suite, |attempts| {
        for run in attempts {
            let benches = points::from_cells(&run, &run.cells);
            if benches.is_empty() {
                continue;
            }
            let is_smaller =
                benches.iter().all(|point| Unit::infer(&point.name, &point.unit, None).better == Some(Better::Lower));
            // The stock page reads these keys, but people's names are not stored.
            let nobody = json!({"name": "", "username": ""});
            let commit = json!({
                "author": nobody, "committer": nobody, "id": run.info.commit.as_deref().unwrap_or_default(),
                "message": "",
                "timestamp": run.info.time, "url": run.info.commit_url().unwrap_or_default(),
            });
            last_update = run.info.time.timestamp_millis();
            let tool = if is_smaller { "customSmallerIsBetter" } else { "customBiggerIsBetter" };
            let entry = json!({"commit": commit, "date": last_update, "tool": tool, "benches": benches});
            suites
                .entry(run.imported_from.unwrap_or(data_js::DEFAULT_SUITE.into()))
                .or_default()
                .push(entry.to_string());
            repository_url = run.info.repository_url.or(repository_url.take());
        }
        Ok(())
    })?;
    let repository_url = json!(repository_url.unwrap_or_default());
    write!(
        out,
        "{} {{\n  \"lastUpdate\": {last_update},\n  \"repoUrl\": {repository_url},\n  \"entries\": {{",
        data_js::PREFIX
    )?;
    for (index, (name, entries)) in suites.iter().enumerate() {
        write!(
            out,
            "{}\n    {}: [\n      {}\n    ]",
            if index > 0 { "," } else { "" },
            json!(name),
            entries.join(",\n      ")
        )?;
    }
    write!(out, "\n  }}\n}}")?;
    Ok(out.flush()?)
}
