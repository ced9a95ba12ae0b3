//! `exclude`.

use super::say;
use super::site_flags::{SiteFlags, print_warnings};
use crate::history::NewFile;
use crate::history::decide::{self, Decided, Withdrawal};
use crate::util::text::format::{count, list};
use crate::util::{clock, secrets};
use anyhow::Result;
use chrono::NaiveDate;

/// Withdraw bad results from baselines and findings, or bring them back
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  benchgrid exclude 123456 --suite sglang --reason 'The client counted tokens twice' --remote origin
  benchgrid exclude --runner node2 --since 2026-03-09 --until 2026-03-12 --suite sglang --reason 'A failed fan' --remote origin
  benchgrid exclude 123456 --suite sglang --cells 'qwen*' --undo --reason 'These were right' --remote origin")]
pub struct Args {
    /// The run [default: all runs that fit the other flags]
    #[arg(required_unless_present_any = ["runner", "since", "until"])]
    run_id: Option<String>,
    /// The suite's name
    #[arg(long, value_name = "NAME")]
    suite: String,
    /// Why; it is kept in the history and shown on the dashboard
    #[arg(long, value_name = "TEXT")]
    reason: String,
    /// The cells to withdraw, named as for accept [default: the whole run]
    #[arg(long, value_name = "SELECTOR")]
    cells: Option<String>,
    /// Only the results that this runner measured
    #[arg(long, value_name = "NAME")]
    runner: Option<String>,
    /// Only runs from this day on, as 2026-03-09, in UTC
    #[arg(long, value_name = "DATE", value_parser = clock::parse_day)]
    since: Option<NaiveDate>,
    /// Only runs up to and on this day
    #[arg(long, value_name = "DATE", value_parser = clock::parse_day)]
    until: Option<NaiveDate>,
    /// Let withdrawn results count again
    #[arg(long)]
    undo: bool,
    #[command(flatten)]
    site: SiteFlags,
}

pub fn run(args: &Args) -> Result<()> {
    anyhow::ensure!(!args.reason.trim().is_empty(), "--reason is empty; say why");
    if let Some((since, until)) = args.since.zip(args.until) {
        anyhow::ensure!(since <= until, "--since {since} is after --until {until}");
    }
    let location = args.site.existing()?;
    let now = clock::now()?;
    let asked = Withdrawal {
        suite: &args.suite,
        run_id: args.run_id.as_deref(),
        since: args.since,
        until: args.until,
        runner: args.runner.as_deref().map(str::trim),
        cells: args.cells.as_deref(),
        reason: &secrets::hide(&args.reason),
        is_undo: args.undo,
    };
    let (verb, done) = if args.undo { ("Restore", "restored") } else { ("Withdraw", "withdrew") };
    let what = args.run_id.as_ref().map_or("results".into(), |id| format!("run {id}"));
    let Decided { record: records, cells } =
        print_warnings(location.write(&format!("{verb} {what} of {}", args.suite), |site| {
            let timeline = match &args.run_id {
                Some(id) => site.timeline_of_run(&args.suite, id)?,
                None => site.timeline_since(&args.suite, args.since)?,
            };
            let decided = decide::exclusions(&timeline, &asked, now)?;
            let files = decided.record.iter().map(NewFile::of_exclusion).collect::<Result<Vec<_>>>()?;
            site.add(&files, args.site.options())?;
            Ok(decided)
        })?);
    if !records.is_empty() {
        let runs = if args.run_id.is_some() { String::new() } else { format!(" in {}", count(records.len(), "run")) };
        say::progress(&format!(
            "{done} {}{runs}: {}\nrecorded in {location}",
            count(cells.len(), "cell"),
            list(&cells, 10)
        ));
    } else if args.undo {
        say::progress(&format!("nothing to undo: those results are not withdrawn in {location}"));
    } else {
        say::progress(&format!("already withdrawn in {location}"));
    }
    Ok(())
}
