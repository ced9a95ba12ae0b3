//! `backtest`.

use super::say;
use super::site_flags::SiteFlags;
use crate::history::{self, csv::field};
use crate::series::{Event, Rule, Run, Threshold, Verdict, metric};
use crate::text::escape::spreadsheet;
use crate::text::{self, format::percent};
use crate::verdict::Ledger;
use anyhow::Result;
use rayon::prelude::*;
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
    Ok((name.into(), crate::suite::parse_threshold(change)?))
}

/// What one rule made of one suite.
#[derive(Default)]
struct Tally {
    runs: usize,
    cell_nights: usize,
    warnings: usize,
    alerts: usize,
    runs_with_alert: usize,
    flagged_rows: Vec<[String; 11]>,
}

struct Replay<'a> {
    args: &'a Args,
    rule: Rule,
    ledger: Ledger,
    tally: Tally,
}

impl Replay<'_> {
    fn take_in(&mut self, event: &mut Event) {
        let Event::Run(run) = event else { return self.ledger.take_in(event) };
        run.policy.rule = self.rule;
        for cell in run.cells.iter().filter(|_| !self.args.thresholds.is_empty()) {
            run.policy
                .thresholds
                .entry(cell.series.variant_id())
                .or_default()
                .extend(self.args.thresholds.iter().cloned());
        }
        self.judge(run);
    }

    fn judge(&mut self, run: &Run) {
        let (judgements, tally) = (self.ledger.judge(run), &mut self.tally);
        let alerts_before = tally.alerts;
        for (cell, judgement) in
            run.cells.iter().zip(&judgements).filter_map(|(cell, judgement)| Some((cell, judgement.as_ref()?)))
        {
            tally.cell_nights += 1;
            tally.warnings += usize::from(judgement.alert && judgement.verdict == Verdict::Suspect);
            tally.alerts += usize::from(judgement.alert && judgement.verdict == Verdict::Regressed);
            if let Some(lead) = judgement.lead().filter(|_| self.args.flagged && judgement.verdict.is_flagged()) {
                let (isl, osl) = cell.series.workload.lengths().unzip();
                let [suite, id, name, cell_id, metric] =
                    [&run.suite, &run.info.id, &cell.name, &cell.id, lead.metric.as_str()]
                        .map(|text| spreadsheet(text).into_owned());
                let [isl, osl, concurrency] = [isl, osl, cell.series.load.concurrency].map(field);
                let (verdict, alert, change) =
                    (judgement.verdict.name().into(), judgement.alert.to_string(), format!("{:.4}", lead.change));
                tally.flagged_rows.push([
                    suite,
                    id,
                    isl,
                    osl,
                    concurrency,
                    verdict,
                    alert,
                    name,
                    cell_id,
                    metric,
                    change,
                ]);
            }
        }
        tally.runs += 1;
        tally.runs_with_alert += usize::from(tally.alerts > alerts_before);
    }
}

/// Each suite's tally under one rule.
fn replay_all(args: &Args, rules: &[Rule]) -> Result<Vec<Vec<Tally>>> {
    let start = || {
        rules
            .iter()
            .map(|rule| Replay { args, rule: *rule, ledger: Ledger::default(), tally: Tally::default() })
            .collect::<Vec<_>>()
    };
    let feed =
        |replays: &mut [Replay], mut event: Event| replays.iter_mut().for_each(|replay| replay.take_in(&mut event));
    let finish = |replays: Vec<Replay>| replays.into_iter().map(|replay| replay.tally).collect::<Vec<_>>();
    if let Some(file) = &args.file {
        let history = history::read_csv(file)?;
        return Ok(history
            .suites()
            .collect::<Vec<_>>()
            .par_iter()
            .map(|suite| {
                let mut replays = start();
                history.runs(suite).for_each(|(run, _)| feed(&mut replays, Event::Run(run.into())));
                finish(replays)
            })
            .collect());
    }
    args.site.read_history(|timeline| {
        let replay_suite = |suite: &String| {
            let mut replays = start();
            timeline.replay(suite, None, |event| {
                feed(&mut replays, event);
                Ok(())
            })?;
            Ok(finish(replays))
        };
        timeline.suites().map(replay_suite).collect()
    })
}

pub fn run(args: &Args) -> Result<()> {
    let rules = args
        .rule
        .or(args.flagged.then_some(Rule::Adaptive))
        .map_or(vec![Rule::Fixed, Rule::Adaptive], |rule| vec![rule]);
    let suites = replay_all(args, &rules)?;
    let mut out = say::output();
    if args.flagged {
        let mut writer = csv::Writer::from_writer(out);
        writer.write_record([
            "suite",
            "run",
            "isl",
            "osl",
            "concurrency",
            "verdict",
            "alert",
            "model",
            "cell_id",
            "metric",
            "change",
        ])?;
        suites.iter().flatten().flat_map(|tally| &tally.flagged_rows).try_for_each(|row| writer.write_record(row))?;
        return Ok(writer.flush()?);
    }
    writeln!(
        out,
        "{:<10}{:>7}{:>13}{:>10}{:>18}{:>22}",
        "rule", "runs", "cell-nights", "suspects", "regression alerts", "runs with an alert"
    )?;
    for (index, rule) in rules.iter().enumerate() {
        let total = |of: fn(&Tally) -> usize| suites.iter().map(|tallies| of(&tallies[index])).sum::<usize>();
        let (runs, nights) = (total(|tally| tally.runs), total(|tally| tally.cell_nights));
        let share = |part: usize, whole: usize| format!("{part} ({})", percent(part as f64 / whole.max(1) as f64));
        let (alerts, alerted_runs) =
            (share(total(|tally| tally.alerts), nights), share(total(|tally| tally.runs_with_alert), runs));
        writeln!(
            out,
            "{:<10}{runs:>7}{nights:>13}{:>10}{alerts:>18}{alerted_runs:>22}",
            rule.name(),
            total(|tally| tally.warnings)
        )?;
    }
    Ok(out.flush()?)
}
