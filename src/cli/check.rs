//! `check`.

use super::say;
use super::site_flags::SiteFlags;
use crate::history::{self, Timeline};
use crate::plan::{self, lint};
use crate::report::FailOn;
use crate::suite::{self, Suite};
use crate::text::format::{count, list};
use anyhow::{Result, anyhow, bail};
use clap::ValueEnum;
use std::collections::HashMap;
use std::path::{Path, PathBuf};

/// Validate suites, and show what each trigger would run
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  benchgrid check benchmark/*.yaml
  benchgrid check benchmark/native.yaml --site site   also list cells with no history, and history with no cell")]
pub struct Args {
    #[arg(required = true, value_name = "SUITE")]
    suites: Vec<PathBuf>,
    #[command(flatten)]
    site: SiteFlags,
}

/// Loads a suite, and checks the one setting whose values only the command line knows.
pub fn load(path: &Path) -> Result<Suite> {
    let suite = suite::load(path)?;
    let gates = suite.pull_request.iter().flat_map(|rules| &rules.fail_on).flat_map(|gates| &gates.0);
    for gate in gates.flat_map(|gates| gates.split(',')) {
        let known =
            FailOn::value_variants().iter().filter_map(|gate| Some(gate.to_possible_value()?.get_name().to_string()));
        FailOn::from_str(gate, false).map_err(|_| {
            anyhow!(
                "{}: pull_request.fail_on: unknown value `{gate}`; {}",
                suite.file,
                crate::text::suggest(gate, known)
            )
        })?;
    }
    Ok(suite)
}

pub fn run(args: &Args) -> Result<()> {
    let mut files_by_name = HashMap::new();
    let mut broken = 0;
    for path in &args.suites {
        let errors = load(path).and_then(|suite| {
            if let Some(other) = files_by_name.insert(suite.name.clone(), path).filter(|other| *other != path) {
                bail!(
                    "{}: {} is also called `{}`, so they would share a history; set `name`",
                    suite.file,
                    other.display(),
                    suite.name
                );
            }
            check(&suite, &args.site)
        });
        let errors = errors.unwrap_or_else(|error| vec![format!("{error:#}")]);
        errors.iter().for_each(|error| say::error(error));
        broken += usize::from(!errors.is_empty());
    }
    anyhow::ensure!(broken == 0, "{} of {} did not pass", broken, count(args.suites.len(), "suite"));
    Ok(())
}

fn check(suite: &Suite, site: &SiteFlags) -> Result<Vec<String>> {
    let review = lint::review(suite)?;
    let width = review.triggers.iter().map(|(name, _)| name.len()).max().unwrap_or(0);
    let contents = if suite.variants.is_empty() {
        count(suite.jobs.len(), "plain job")
    } else {
        count(suite.variants.len(), "variant")
    };
    let rows: String = review.triggers.iter().map(|(name, runs)| format!("  {name:width$}  {runs}\n")).collect();
    say::show(&format!("{}: suite {}, {contents}\n{rows}", suite.file, suite.name))?;
    review.warnings.iter().for_each(|warning| say::warning(warning));
    if site.is_given() {
        say::show(&site.read_history(|timeline| coverage(suite, timeline))?)?;
    }
    Ok(review.errors)
}

fn coverage(suite: &Suite, timeline: Timeline) -> Result<String> {
    let plan = plan::whole_plan(suite)?;
    let cells: Vec<_> = plan.cells.iter().map(|cell| (cell.id.clone(), cell.series())).collect();
    let coverage = history::coverage(timeline, &suite.name, &plan.names, &cells)?;
    let mut lines = vec![format!(
        "  {} of {} have history",
        cells.len() - coverage.without_history.len(),
        count(cells.len(), "cell")
    )];
    lines.extend(coverage.without_history.iter().map(|id| format!("  no history: {id}")));
    lines.extend(
        coverage.without_cell.iter().map(|(name, shapes)| format!("  matches no cell: {name} ({})", list(shapes, 4))),
    );
    lines.extend(
        (!coverage.without_cell.is_empty())
            .then(|| "  To continue a series, list its name under the model's `formerly`.".into()),
    );
    Ok(lines.join("\n") + "\n")
}
