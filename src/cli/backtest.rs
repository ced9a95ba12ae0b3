//! `backtest`.

use super::say;
use super::site_flags::{SiteFlags, print_warnings};
use crate::convert;
use crate::experiment::{Flagged, Tally, Trial};
use crate::series::{Rule, Threshold, metric};
use crate::util::text;
use crate::util::text::format::percent;
use anyhow::Result;

use std::io::Write;
use std::path::PathBuf;

/// Replay a history, and count the alerts that each rule would have raised
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  benchgrid backtest --site site --threshold mean_ttft_ms=40%
  benchgrid backtest history.csv --flagged")]
pub struct Args {
    /// A history CSV
    #[arg(value_name = "FILE", conflicts_with_all = ["site", "remote"])]
    #[arg(required_unless_present_any = ["site", "remote"])]
    file: Option<PathBuf>,
    /// Print a CSV row for each night on which a cell is suspect or regressed
    #[arg(long)]
    flagged: bool,
    /// Only this rule [default: both, or adaptive with --flagged]
    #[arg(long)]
    rule: Option<Rule>,
    /// Try a threshold on every model, as output_throughput=3% or mean_ttft_ms=off; repeatable
    #[arg(long = "threshold", value_name = "METRIC=CHANGE", value_parser = parse_threshold)]
    thresholds: Vec<(metric::Name, Threshold)>,
    #[command(flatten)]
    site: SiteFlags,
}

fn parse_threshold(text: &str) -> Result<(metric::Name, Threshold), String> {
    let (name, change) = text.split_once('=').ok_or("expected METRIC=CHANGE, such as mean_ttft_ms=20%")?;
    if !metric::is_standard(name) && name != metric::VALUE {
        return Err(format!(
            "unknown metric `{name}`; {}",
            text::suggest(name, metric::KNOWN.iter().map(|known| known.name))
        ));
    }
    let refusal = || format!("found `{change}`; expected a change with a percent sign, such as 5%, or `off`");
    Ok((name.into(), Threshold::parse(change).ok_or_else(refusal)?))
}

pub fn run(args: &Args) -> Result<()> {
    let rules = match args.rule {
        Some(rule) => vec![rule],
        None if args.flagged => vec![Rule::Adaptive],
        None => vec![Rule::Fixed, Rule::Adaptive],
    };
    let trials = rules.iter().map(|&rule| Trial { rule, thresholds: &args.thresholds, lists_flagged: args.flagged });
    let tallies: Vec<Tally> = match &args.file {
        Some(file) => {
            let history = convert::read_csv(file)?;
            trials.map(|trial| trial.of_csv(&history)).collect()
        }
        None => print_warnings(
            args.site.required()?.read_history(|timeline| trials.map(|trial| trial.of_site(&timeline)).collect())?,
        ),
    };
    if args.flagged { print_flagged(&tallies) } else { print_counts(&rules, &tallies) }
}

fn print_flagged(tallies: &[Tally]) -> Result<()> {
    let mut writer = csv::WriterBuilder::new().has_headers(false).from_writer(say::output());
    writer.write_record(Flagged::COLUMNS)?;
    for row in tallies.iter().flat_map(|tally| &tally.flagged) {
        writer.serialize(row)?;
    }
    Ok(writer.flush()?)
}

fn print_counts(rules: &[Rule], tallies: &[Tally]) -> Result<()> {
    let mut out = say::output();
    writeln!(out, "rule         runs  cell-nights  suspects regression alerts    runs with an alert")?;
    for (rule, Tally { runs, cell_nights, suspects, alerts, runs_with_alert, .. }) in rules.iter().zip(tallies) {
        let share = |part: usize, whole: usize| format!("{part} ({})", percent(part as f64 / whole.max(1) as f64));
        let alerts = share(*alerts, *cell_nights);
        let alerted_runs = share(*runs_with_alert, *runs);
        writeln!(out, "{:<10}{runs:>7}{cell_nights:>13}{suspects:>10}{alerts:>18}{alerted_runs:>22}", rule.name())?;
    }
    Ok(out.flush()?)
}
