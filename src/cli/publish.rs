//! `publish`.

use super::say;
use super::site_flags::SiteFlags;
use crate::history::{self, NewFile, RUN_FILE};
use crate::text::format::count;
use crate::{files, limits};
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
    args.site.require()?;
    let (mut new_files, mut names, mut last) = (Vec::new(), Vec::new(), None);
    for folder in &args.reports {
        let (run, verdicts) = history::read_run(&folder.join(RUN_FILE))?;
        let name = format!("run {} of {}", run.info.id, run.suite);
        if !run.publish || !run.info.on_main || run.cells.is_empty() {
            let why = if !run.info.on_main {
                "it is not of the main branch"
            } else if run.publish {
                "it has no cells"
            } else {
                "publishing is off for it"
            };
            say::progress(&format!("skipped {name}: {why}"));
            continue;
        }
        if run.info.local && args.site.remote.is_some() && !args.allow_local {
            bail!("{name} was made outside Actions; pass --allow-local to add it to a remote history");
        }
        if let Some(logo) = &run.look.logo {
            match files::read(&folder.join(NewFile::logo_name(logo)), limits::LOGO_BYTES) {
                Ok(bytes) => new_files.push(NewFile::of_logo(logo, bytes)),
                Err(error) => say::warning(&format!("the logo is left out: {error:#}")),
            }
        }
        new_files.push(NewFile::of_run(&run, &verdicts)?);
        names.push(name);
        last = Some(run);
    }
    let what = match names.as_slice() {
        [] => return Ok(()),
        [only] => only.clone(),
        _ => count(names.len(), "run"),
    };
    let only = last.filter(|_| names.len() == 1);
    let added =
        args.site.write(&format!("Add {what}"), |site, options| site.add(&new_files, only.as_ref(), options))?;
    say::progress(&if added > 0 {
        format!("added {what} to {}", args.site.describe())
    } else {
        format!("{} already has {what}", args.site.describe())
    });
    Ok(())
}
