//! `exclude`.

use super::say;
use super::site_flags::{SiteFlags, print_warnings};
use crate::history::NewFile;
use crate::history::decide::{self, Withdrawal};
use crate::util::text::format::{count, list};
use crate::util::{clock, secrets};
use anyhow::Result;

/// Withdraw a bad run's results from baselines and findings, or bring them back
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  benchgrid exclude 123456 --suite sglang --reason 'The client counted tokens twice' --remote origin
  benchgrid exclude 123456 --suite sglang --cells 'qwen*' --undo --reason 'These were right' --remote origin")]
pub struct Args {
    run_id: String,
    /// The suite's name
    #[arg(long, value_name = "NAME")]
    suite: String,
    /// Why; it is kept in the history and shown on the dashboard
    #[arg(long, value_name = "TEXT")]
    reason: String,
    /// The cells to withdraw, named as for accept [default: the whole run]
    #[arg(long, value_name = "SELECTOR")]
    cells: Option<String>,
    /// Let withdrawn results count again
    #[arg(long)]
    undo: bool,
    #[command(flatten)]
    site: SiteFlags,
}

pub fn run(args: &Args) -> Result<()> {
    anyhow::ensure!(!args.reason.trim().is_empty(), "--reason is empty; say why");
    let location = args.site.existing()?;
    let now = clock::now()?;
    let asked = Withdrawal {
        suite: &args.suite,
        run_id: &args.run_id,
        cells: args.cells.as_deref(),
        reason: &secrets::hide(&args.reason),
        is_undo: args.undo,
    };
    let (verb, done) = if args.undo { ("Restore", "restored") } else { ("Withdraw", "withdrew") };
    let cells = print_warnings(location.write(&format!("{verb} run {} of {}", args.run_id, args.suite), |site| {
        let decided = decide::exclusion(&site.timeline_of_run(&args.suite, &args.run_id)?, &asked, now)?;
        let file = decided.as_ref().map(|decided| NewFile::of_exclusion(&decided.record)).transpose()?;
        site.add(file.as_slice(), args.site.options())?;
        Ok(decided.map(|decided| decided.cells))
    })?);
    match cells {
        Some(cells) => say::progress(&format!(
            "{done} {}: {}\nrecorded in {location}",
            count(cells.len(), "cell"),
            list(&cells, 10)
        )),
        None if args.undo => say::progress(&format!("nothing to undo: those results are not withdrawn in {location}")),
        None => say::progress(&format!("already withdrawn in {location}")),
    }
    Ok(())
}
