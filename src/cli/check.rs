//! `check`.

use super::say;
use super::site_flags::{SiteFlags, print_warnings};
use crate::history::{self, Timeline};
use crate::launch;
use crate::plan::Planner;
use crate::plan::explain::Row;
use crate::spec::Plan;

use crate::util::text::format::{count, list};
use anyhow::{Result, bail};

use std::collections::HashMap;
use std::path::PathBuf;

/// Validate suites, and show what each trigger would run
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  benchgrid check benchmark/*.yaml
  benchgrid check benchmark/fleet.yaml --explain r1-h200-vllm-tp8-1024-1024-64-0.8
  benchgrid check benchmark/native.yaml --site site   also list cells with no history, and history with no cell")]
pub struct Args {
    #[arg(required = true, value_name = "SUITE")]
    suites: Vec<PathBuf>,
    /// Show each setting of this cell, and the line that it came from
    #[arg(long, value_name = "CELL")]
    explain: Option<String>,
    #[command(flatten)]
    site: SiteFlags,
}

pub fn run(args: &Args) -> Result<()> {
    if let Some(id) = &args.explain {
        return explain(&args.suites, id);
    }
    let mut files_by_name = HashMap::new();
    let mut broken = 0;
    for path in &args.suites {
        let errors = Planner::load(path).and_then(|planner| {
            if let Some(other) = files_by_name.insert(planner.name().to_string(), path).filter(|other| *other != path) {
                bail!(
                    "{}: {} is also called `{}`, so they would share a history; set `name`",
                    planner.file(),
                    other.display(),
                    planner.name()
                );
            }
            check(&planner, &args.site)
        });
        let errors = errors.unwrap_or_else(|error| vec![format!("{error:#}")]);
        for error in &errors {
            say::error(error);
        }
        if !errors.is_empty() {
            broken += 1;
        }
    }
    anyhow::ensure!(broken == 0, "{} of {} did not pass", broken, count(args.suites.len(), "suite"));
    Ok(())
}

fn explain(paths: &[PathBuf], id: &str) -> Result<()> {
    let [path] = paths else { bail!("--explain takes one suite, and {} were given", paths.len()) };
    let rows = Planner::load(path)?.explain(id)?;
    let place = |row: &Row| if row.places.is_empty() { "(default or derived)".into() } else { row.places.join(", ") };
    let width = rows.iter().map(|row| row.setting.len()).max().unwrap_or(0);
    let mut text = String::new();
    for row in &rows {
        text += &format!("{:width$}  {:32}  # {}\n", row.setting, row.value, place(row));
    }
    say::show(&text)
}

fn check(planner: &Planner, site: &SiteFlags) -> Result<Vec<String>> {
    planner.require_no_secret()?;
    let mut review = planner.review()?;
    let whole = planner.whole_plan()?;
    for problem in launch::unrunnable(&whole.cells) {
        review.errors.push(format!("{}: {problem}; give that workload its own `client`, or the value", planner.file()));
    }
    if site.optional()?.is_none() {
        review.warnings.extend(planner.orphaned_by_axes(None));
    }
    let width = review.triggers.iter().map(|(name, _)| name.len()).max().unwrap_or(0);

    let rows: String = review.triggers.iter().map(|(name, runs)| format!("  {name:width$}  {runs}\n")).collect();
    say::show(&format!("{}: suite {}, {}\n{rows}", planner.file(), planner.name(), review.contents))?;
    for warning in &review.warnings {
        say::warning(warning);
    }
    if let Some(site) = site.optional()? {
        say::show(&print_warnings(site.read_history(|timeline| coverage(planner, &whole, timeline))?))?;
    }
    Ok(review.errors)
}

fn coverage(planner: &Planner, plan: &Plan, timeline: Timeline) -> Result<String> {
    let declared = timeline.declared(&plan.suite);
    say::at_most_ten(say::warning, &planner.orphaned_by_axes(Some(declared.departed(&plan.names))), "the list below");
    let cells: Vec<_> = plan.cells.iter().map(|cell| (cell.id.clone(), cell.series.clone())).collect();
    let coverage = history::coverage(timeline, plan.empty_run(), &cells)?;
    let mut lines = vec![format!(
        "  {} of {} have history",
        cells.len() - coverage.without_history.len(),
        count(cells.len(), "cell")
    )];
    lines.extend(coverage.without_history.iter().map(|id| format!("  no history: {id}")));
    lines.extend(
        coverage.without_cell.iter().map(|(name, shapes)| format!("  matches no cell: {name} ({})", list(shapes, 4))),
    );
    if !coverage.without_cell.is_empty() {
        lines.push("  To continue a series, list its name under the model's `formerly`.".into());
    }
    Ok(lines.join("\n") + "\n")
}
