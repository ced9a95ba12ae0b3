//! `diff`.

use super::ending::Ending;
use super::say;
use super::site_flags::SiteFlags;
use crate::experiment::{self, ComparedCell, Comparison, PAGE_FILE, diff};
use crate::github::runner;
use crate::series::Verdict;
use crate::util::text::format::{count, list};
use anyhow::Result;
use std::path::PathBuf;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum FailOn {
    /// A cell is worse or has begun to fail, or none could be compared
    Regressed,
    /// A cell is worse by more than the fixed threshold, and within its noise
    Undecided,
    /// A cell did not pass in head
    Failed,
    /// A cell of base is not in head
    Missing,
}

/// Set two stored runs side by side, on one page that can be forwarded
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  benchgrid diff v1.2 v1.3 --suite sglang --remote origin --out diff --fail-on regressed
  benchgrid diff 2026-03-09 latest --suite sglang --site site --out diff

A run is named by its id, its date in UTC, its image, its commit, its release, or as latest.")]
pub struct Args {
    /// The run to compare with, usually the earlier
    base: String,
    /// The run that is judged
    head: String,
    /// The suite's name
    #[arg(long, value_name = "NAME")]
    suite: String,
    /// Gets report.html, summary.md and comparison.json
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Exit 1 if any cell is one of these
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    fail_on: Vec<FailOn>,
    #[command(flatten)]
    site: SiteFlags,
}

/// What a gate caught, in words.
fn catch(comparison: &Comparison, gate: FailOn) -> Option<String> {
    let loud = || comparison.cells.iter().filter(|cell| cell.known_issue.is_none());
    let ids_of =
        |is_caught: fn(&ComparedCell) -> bool| loud().filter(|cell| is_caught(cell)).map(|cell| &cell.id).collect();
    let (word, ids): (&str, Vec<&String>) = match gate {
        FailOn::Regressed if comparison.cells.iter().all(|cell| cell.metrics.is_empty() && !cell.has_regressed()) => {
            return Some("--fail-on regressed: no cell could be compared".into());
        }
        FailOn::Regressed => ("regressed", ids_of(ComparedCell::has_regressed)),
        FailOn::Undecided => ("undecided", ids_of(|cell| cell.verdict == Some(Verdict::Undecided))),
        FailOn::Failed => ("failed", ids_of(|cell| cell.verdict.is_none())),
        FailOn::Missing => ("missing", comparison.base.own_cells.iter().map(|cell| &cell.id).collect()),
    };
    (!ids.is_empty()).then(|| format!("--fail-on {word}: {} ({})", count(ids.len(), "cell"), list(&ids, 3)))
}

pub fn run(args: &Args) -> Result<Ending> {
    let location = args.site.existing()?;
    experiment::check_folder(&args.out)?;
    let comparison = location.read(|site| {
        let site_flags = args.site.as_typed().unwrap_or_default();
        let comparison = diff::of_stored(site, &args.suite, [&args.base, &args.head], site_flags)?;
        site.warnings.iter().for_each(|warning| say::warning(warning));
        Ok(comparison)
    })?;
    let written = experiment::write_comparison(&args.out, &comparison)?;
    runner::add_summary(&written.summary, "the page")?;
    say::show(&format!(
        "base: {}\nhead: {}\n{}\n",
        comparison.base.description, comparison.head.description, written.sentence
    ))?;
    say::progress(&format!("see {}", args.out.join(PAGE_FILE).display()));
    let tripped: Vec<String> = args.fail_on.iter().filter_map(|gate| catch(&comparison, *gate)).collect();
    for gate in &tripped {
        say::progress(gate);
    }
    Ok(Ending::unless(!tripped.is_empty()))
}
