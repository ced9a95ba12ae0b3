//! The files of a report's folder.

use super::model::Report;
use super::{atom, fit, json, markdown, table};
use crate::files;
use crate::history::{self, RUN_FILE};
use anyhow::{Context, Result};
use base64::prelude::{BASE64_STANDARD, Engine};
use std::path::Path;

pub const SUMMARY_FILE: &str = "summary.md";
const FULL_SUMMARY_FILE: &str = "summary-full.md";

/// Files for the tools that a team is moving from.
#[derive(Clone, Copy, Default)]
pub struct Extras {
    pub atom_report: bool,
    pub action_list: bool,
}

/// Returns the whole summary.
pub fn write(report: &Report, out: &Path, extras: Extras) -> Result<String> {
    files::create_dir(out)?;
    let (for_scripts, for_people) = rayon::join(
        || {
            files::write_with(&out.join("report.json"), |file| json::write(report, file))?;
            files::write_with(&out.join("results.csv"), |file| table::write_csv(report, file))
        },
        || {
            write_record(report, out)?;
            write_summary(report, out)
        },
    );
    for_scripts?;
    if let (Some(name), Some(logo)) = (&report.run.look.logo, &report.logo_base64) {
        files::write(&out.join(name), &BASE64_STANDARD.decode(logo).context("the plan's logo is damaged")?)?;
    }
    if extras.atom_report {
        files::write_json(&out.join("regression_report.json"), &atom::regression_report(report))?;
    }
    if extras.action_list {
        files::write_json(&out.join("benchmark-action.json"), &atom::action_list(report))?;
    }
    for_people
}

fn write_record(report: &Report, out: &Path) -> Result<()> {
    let cells = report.rows().filter(|row| !row.details.forbids_publishing).map(|row| (row.cell, row.verdict()));
    files::write_with(&out.join(RUN_FILE), |file| history::write_run(file, &report.run, cells))
}

fn write_summary(report: &Report, out: &Path) -> Result<String> {
    let summary = markdown::render(report);
    files::write(&out.join(SUMMARY_FILE), fit::fit(&summary, fit::SUMMARY_BYTES, FULL_SUMMARY_FILE).as_bytes())?;
    if summary.len() > fit::SUMMARY_BYTES {
        files::write(&out.join(FULL_SUMMARY_FILE), summary.as_bytes())?;
    } else {
        _ = std::fs::remove_file(out.join(FULL_SUMMARY_FILE));
    }
    Ok(summary)
}
