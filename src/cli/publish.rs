//! `publish`.

use super::say;
use super::site_flags::{SiteFlags, print_warnings};
use crate::site::publish::{self, Publication};
use crate::util::clock;
use anyhow::{Result, bail};
use std::path::PathBuf;

/// Add a reported run to a site's history, and refresh its dashboard
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  benchgrid publish report --site site\n  benchgrid publish report --remote origin")]
pub struct Args {
    /// What `report --out` wrote
    #[arg(required = true, value_name = "REPORT_DIR")]
    reports: Vec<PathBuf>,
    /// Let a run that was made outside Actions go to a remote
    #[arg(long)]
    allow_local: bool,
    #[command(flatten)]
    site: SiteFlags,
}

pub fn run(args: &Args) -> Result<()> {
    let location = args.site.required()?;
    let mut publication = Publication::of(&args.reports, clock::now()?)?;
    for skipped in &publication.skipped {
        say::progress(&format!("skipped {skipped}"));
    }
    if args.site.remote.is_some()
        && !args.allow_local
        && let Some(run) = publication.runs().find(|run| run.info.local)
    {
        bail!("{} was made outside Actions; pass --allow-local to add it to a remote history", publish::name(run));
    }
    if publication.runs().next().is_none() {
        return Ok(());
    }
    for warning in &publication.warnings {
        say::warning(warning);
    }
    let message = format!("Add {}", publication.describe());
    let added = print_warnings(location.write(&message, |site| publication.add_to(site, args.site.options()))?);
    let what = publication.describe();
    say::progress(&if added > 0 {
        format!("added {what} to {location}")
    } else {
        format!("{location} already has {what}")
    });
    Ok(())
}
