//! The flags that every command which uses history shares.

use super::say;
use crate::github::runner::{self, variable};
use crate::site::remote::Remote;
use crate::site::{Site, WriteOptions};
use anyhow::{Result, bail};
use std::path::{Path, PathBuf};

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
    #[arg(long, value_name = "NAME", default_value = "gh-pages")]
    branch: String,
    /// The site's folder on that branch
    #[arg(long, value_name = "PATH", default_value = "benchmark-dashboard")]
    dir: String,
    /// Overwrite files that benchgrid did not write
    #[arg(long)]
    adopt: bool,
    /// Write the history and the data, but not the page
    #[arg(long)]
    data_only: bool,
}

impl SiteFlags {
    pub fn is_given(&self) -> bool {
        self.site.is_some() || self.remote.is_some()
    }

    pub fn require(&self) -> Result<()> {
        anyhow::ensure!(self.is_given(), "which site? Pass --site DIR or --remote URL");
        Ok(())
    }

    /// For a command that must not start a site.
    pub fn require_existing(&self) -> Result<()> {
        anyhow::ensure!(self.site.as_ref().is_none_or(|site| site.is_dir()), "there is no site at {}", self.describe());
        self.require()
    }

    fn remote(&self) -> Result<Option<Remote>> {
        self.require()?;
        let login = runner::token().map(|token| (runner::server_url(), token));
        self.remote.as_ref().map(|url| Remote::new(url, &self.branch, &self.dir, login)).transpose()
    }

    fn folder(&self) -> &Path {
        self.site.as_deref().unwrap_or(Path::new("."))
    }

    pub fn describe(&self) -> String {
        self.remote().ok().flatten().map_or(self.folder().display().to_string(), |remote| remote.to_string())
    }

    /// Where GitHub Pages serves the remote site, if this is a run on github.com.
    pub fn pages_url(&self) -> Option<String> {
        let repository = variable("GITHUB_REPOSITORY")
            .filter(|name| self.remote.as_ref().is_some_and(|url| url.contains(&format!("github.com/{name}"))))?;
        let (owner, name) = repository.split_once('/')?;
        let host = format!("{}.github.io", owner.to_lowercase());
        let parts = [
            host.as_str(),
            if name.eq_ignore_ascii_case(&host) { "" } else { name },
            self.dir.trim_matches(['/', '.']),
        ];
        Some(format!("https://{}/", parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("/")))
    }

    /// The site's warnings are left for the caller to tell.
    pub fn read<T>(&self, read: impl FnOnce(&mut Site) -> Result<T>) -> Result<T> {
        let checkout = self.remote()?.map(|remote| remote.fetch()).transpose()?;
        read(&mut Site::open_for_reading(checkout.as_ref().map_or(self.folder(), |checkout| &checkout.site))?)
    }

    /// Reads a site that must have some history.
    pub fn read_history<T>(&self, read: impl FnOnce(crate::history::Timeline) -> Result<T>) -> Result<T> {
        self.read(|site| {
            if site.is_empty() {
                bail!("{} holds no history", self.describe());
            }
            let timeline = site.timeline()?;
            site.warnings.iter().for_each(|warning| say::warning(warning));
            read(timeline)
        })
    }

    /// `change` may be called again, on a newer copy of a remote site.
    pub fn write<T>(&self, message: &str, mut change: impl FnMut(&mut Site, WriteOptions) -> Result<T>) -> Result<T> {
        let options = WriteOptions { adopt: self.adopt, data_only: self.data_only, rebuild: false };
        let mut apply = |folder: &Path| {
            let mut site = Site::open_for_writing(folder)?;
            Ok((change(&mut site, options)?, site.warnings))
        };
        let (outcome, warnings) = match self.remote()? {
            Some(remote) => remote.change(message, !self.data_only, apply)?,
            None => apply(self.folder())?,
        };
        warnings.iter().for_each(|warning| say::warning(warning));
        Ok(outcome)
    }
}
