//! Which reports are published, and as which files.

use super::{Site, WriteOptions};
use crate::history::{self, NewFile, RUN_FILE, StoredReport};
use crate::series::Run;
use crate::util::text::format::count;
use crate::util::{clock, files, limits};
use anyhow::Result;
use chrono::{DateTime, Utc};
use std::path::PathBuf;

/// The reports that `publish` was given, as the files that they add.
#[derive(Default)]
pub struct Publication {
    reports: Vec<StoredReport>,
    logos: Vec<NewFile>,
    /// For each run that is left out, its name and why.
    pub skipped: Vec<String>,
    pub warnings: Vec<String>,
}

pub fn name(run: &Run) -> String {
    format!("run {} of {}", run.info.id, run.suite)
}

fn why_not(run: &Run) -> Option<&'static str> {
    if !run.info.on_main && run.info.release.is_none() {
        Some("it is not of the main branch")
    } else if !run.publish {
        Some("publishing is off for it")
    } else if run.cells.is_empty() {
        Some("it has no cells")
    } else {
        None
    }
}

impl Publication {
    /// `folders` are what `report` wrote.
    pub fn of(folders: &[PathBuf], now: DateTime<Utc>) -> Result<Self> {
        let mut publication = Self::default();
        for folder in folders {
            let StoredReport { run, verdicts, package_lists } = history::read_run(&folder.join(RUN_FILE))?;
            if let Some(why) = why_not(&run) {
                publication.skipped.push(format!("{}: {why}", name(&run)));
                continue;
            }
            if clock::is_future(run.info.time.timestamp(), now) {
                publication.warnings.push(format!(
                    "{} is dated {}, which is in the future; if a clock was wrong, withdraw it with `benchgrid exclude`",
                    name(&run),
                    run.info.time.format("%Y-%m-%d")
                ));
            }
            if let Some(logo) = &run.look.logo {
                match files::read(&folder.join(NewFile::logo_name(logo)), limits::LOGO_BYTES) {
                    Ok(bytes) => publication.logos.push(NewFile::of_logo(logo, bytes)),
                    Err(error) => publication.warnings.push(format!("the logo is left out: {error:#}")),
                }
            }
            publication.reports.push(StoredReport { run, verdicts, package_lists });
        }
        Ok(publication)
    }

    pub fn runs(&self) -> impl Iterator<Item = &Run> {
        self.reports.iter().map(|report| &report.run)
    }

    fn only_run(&self) -> Option<&Run> {
        if let [only] = self.reports.as_slice() { Some(&only.run) } else { None }
    }

    pub fn describe(&self) -> String {
        self.only_run().map_or_else(|| count(self.reports.len(), "run"), name)
    }

    /// Returns how many records were new.
    pub fn add_to(&mut self, site: &mut Site, options: WriteOptions) -> Result<usize> {
        let mut files = self.logos.clone();
        for StoredReport { run, verdicts, .. } in &mut self.reports {
            if let Some(id) = site.store().stored_own_id(run) {
                run.info.id = id;
            }
            files.extend(NewFile::of_run(run, verdicts)?);
        }
        site.add(&files, options)
    }
}
