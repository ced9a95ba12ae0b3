//! `accept`.

use super::say;
use super::site_flags::{SiteFlags, print_warnings};
use crate::history::{NewFile, decide};
use crate::util::text::format::{count, list};
use crate::util::{clock, secrets};
use anyhow::Result;

/// End a finding; for a drop, take the present level as normal
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  benchgrid accept 'deepseek-r1-fp8-*' --suite sglang --reason 'Safer KV cache format' \
        --remote origin"
)]
pub struct Args {
    /// Findings' ids, or ids, display names, families, tags, groups, patterns or all, separated by commas; !NAME takes away
    selector: String,
    /// The suite's name
    #[arg(long, value_name = "NAME")]
    suite: String,
    /// Why; it is kept in the history and shown on the dashboard
    #[arg(long, value_name = "TEXT")]
    reason: String,
    #[command(flatten)]
    site: SiteFlags,
}

pub fn run(args: &Args) -> Result<()> {
    anyhow::ensure!(!args.reason.trim().is_empty(), "--reason is empty; say why the new level is acceptable");
    let location = args.site.existing()?;
    let now = clock::now()?;
    let cells = print_warnings(location.write(&format!("Accept a new level in {}", args.suite), |site| {
        let decided = decide::acceptance(
            &site.timeline_of_latest(&args.suite, now)?,
            &args.suite,
            &args.selector,
            &secrets::hide(&args.reason),
            now,
        )?;
        let file = decided.as_ref().map(|decided| NewFile::of_acceptance(&decided.record)).transpose()?;
        site.add(file.as_slice(), args.site.options())?;
        Ok(decided.map(|decided| decided.cells))
    })?);
    match cells {
        Some(cells) => say::progress(&format!(
            "accepted {}: {}\nrecorded in {location}",
            count(cells.len(), "cell"),
            list(&cells, 10)
        )),
        None => say::progress(&format!("already recorded in {location}")),
    }
    Ok(())
}
