//! The flags that every command which uses history shares.

use super::say;
use crate::github::runner;
use crate::plan::PastRuns;
use crate::series::RunInfo;
use crate::site::remote::Remote;
use crate::site::{Location, WithWarnings, WriteOptions};
use crate::util::machine::variable;
use crate::util::text::join_words;
use anyhow::{Context, Result};
use std::path::{Path, PathBuf};

const USUAL_BRANCH: &str = "gh-pages";
const USUAL_DIR: &str = "benchmark-dashboard";

/// Where the site is.
#[derive(clap::Args, Clone, Default)]
#[command(next_help_heading = "The site")]
pub struct SiteFlags {
    /// A site in a local folder
    #[arg(long, value_name = "DIR")]
    pub site: Option<PathBuf>,
    /// A site on a git branch: an address, a path or a remote's name
    #[arg(long, value_name = "URL", conflicts_with = "site")]
    pub remote: Option<String>,
    /// The remote's branch
    #[arg(long, value_name = "NAME", default_value = USUAL_BRANCH)]
    branch: String,
    /// The site's folder on that branch
    #[arg(long, value_name = "PATH", default_value = USUAL_DIR)]
    dir: String,
    /// Overwrite files that benchgrid did not write
    #[arg(long)]
    adopt: bool,
    /// Write the history and the data, but not the page
    #[arg(long)]
    data_only: bool,
}

impl SiteFlags {
    pub fn optional(&self) -> Result<Option<Location>> {
        let Some(url) = &self.remote else { return Ok(self.site.clone().map(Location::Folder)) };
        let login = runner::token().map(|token| (runner::server_url(), token));
        let mut remote = Remote::new(url, &self.branch, &self.dir, login)?;
        remote.with_nojekyll = !self.data_only;
        Ok(Some(Location::Branch(remote)))
    }

    pub fn required(&self) -> Result<Location> {
        self.optional()?.context("which site? Pass --site DIR or --remote URL")
    }

    /// For a command that must not start a site.
    pub fn existing(&self) -> Result<Location> {
        if let Some(folder) = &self.site {
            anyhow::ensure!(folder.is_dir(), "there is no site at {}", folder.display());
        }
        self.required()
    }

    /// A history that cannot be read must not cost the night, so planning goes on without it.
    pub fn past(&self, suite: &str, run: &RunInfo) -> Result<Option<PastRuns>> {
        let Some(location) = self.optional()? else { return Ok(None) };
        Ok(Some(location.read(|site| site.past(suite, run)).unwrap_or_else(|error| {
            say::warning(&format!("cannot read the history, so this plan knows nothing of earlier runs: {error:#}"));
            PastRuns::default()
        })))
    }

    /// These flags as a person would type them in a checkout. An address is not repeated, since it may hold a token.
    pub fn as_typed(&self) -> Option<String> {
        let mut words = match (&self.site, &self.remote) {
            (Some(folder), _) => return Some(join_words(["--site", &folder.to_string_lossy()])),
            (None, Some(remote)) if remote.contains(':') => vec!["--remote", "origin"],
            (None, remote) => vec!["--remote", remote.as_deref()?],
        };
        for (flag, value, usual) in [("--branch", &self.branch, USUAL_BRANCH), ("--dir", &self.dir, USUAL_DIR)] {
            if value != usual {
                words.extend([flag, value]);
            }
        }
        Some(join_words(words))
    }

    pub fn options(&self) -> WriteOptions {
        WriteOptions { adopt: self.adopt, data_only: self.data_only, rebuild: false }
    }

    /// The address of the site's page, as seen from a report's folder.
    pub fn page_url(&self, report: &Path) -> Option<String> {
        match &self.site {
            // A step summary could not follow a path.
            Some(_) if runner::is_in_actions() => None,
            Some(site) => {
                let way = pathdiff::diff_paths(std::path::absolute(site).ok()?, std::path::absolute(report).ok()?)?;
                Some(way.join(crate::dashboard::INDEX).display().to_string())
            }
            None => self.pages_url(),
        }
    }

    /// Where GitHub Pages serves the remote site, if this is a run on github.com and Pages is on.
    pub fn pages_url(&self) -> Option<String> {
        let repository = variable("GITHUB_REPOSITORY")
            .filter(|name| self.remote.as_ref().is_some_and(|url| url.contains(&format!("github.com/{name}"))))?;
        if runner::event(None)
            .ok()
            .flatten()
            .is_some_and(|event| event.at("repository.has_pages").flag() == Some(false))
        {
            return None;
        }
        let root = runner::pages_url(&repository)?;
        let dir = self.dir.trim_matches(['/', '.']);
        Some(if dir.is_empty() { root } else { format!("{root}{dir}/") })
    }
}

/// Prints a site's warnings, and returns the rest.
pub fn print_warnings<T>(told: WithWarnings<T>) -> T {
    for warning in &told.warnings {
        say::warning(warning);
    }
    told.value
}
