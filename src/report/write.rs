//! The files of a report's folder.

use super::finished::Report;
use super::{atom, fit, json, markdown, table};
use crate::history::{self, RUN_FILE};
use crate::util::files;
use crate::util::outputs::{self, Output};
use anyhow::{Context, Result};
use base64::prelude::{BASE64_STANDARD, Engine};
use std::path::Path;

pub const SUMMARY_FILE: &str = "summary.md";
const FULL_SUMMARY_FILE: &str = "summary-full.md";
const REPORT_FILE: &str = "report.json";
const TABLE_FILE: &str = "results.csv";
const ATOM_FILE: &str = "regression_report.json";
const ACTION_FILE: &str = "benchmark-action.json";

/// Files for the tools that a team is moving from.
#[derive(Clone, Copy, Default)]
pub struct Extras {
    pub atom_report: bool,
    pub action_list: bool,
}

/// Fails if a report in `out` would replace a file that is not an earlier report's.
pub fn check_folder(out: &Path, extras: Extras) -> Result<()> {
    let mut files = vec![
        (REPORT_FILE, Output::Report),
        (RUN_FILE, Output::RunRecord),
        (TABLE_FILE, Output::Table),
        (SUMMARY_FILE, Output::Summary),
        (FULL_SUMMARY_FILE, Output::Summary),
    ];
    files.extend(extras.atom_report.then_some((ATOM_FILE, Output::AtomReport)));
    files.extend(extras.action_list.then_some((ACTION_FILE, Output::ActionList)));
    outputs::check_folder(out, &files)
}

/// Returns the whole summary.
pub fn write(report: &Report, out: &Path, extras: Extras) -> Result<String> {
    check_folder(out, extras)?;
    files::create_dir(out)?;
    let (for_scripts, for_people) = rayon::join(
        || {
            files::write_with(&out.join(REPORT_FILE), |file| json::write(report, file))?;
            files::write_with(&out.join(TABLE_FILE), |file| table::write_csv(report, file))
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
        files::write_json(&out.join(ATOM_FILE), &atom::regression_report(report))?;
    }
    if extras.action_list {
        files::write_json(&out.join(ACTION_FILE), &atom::action_list(report))?;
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
