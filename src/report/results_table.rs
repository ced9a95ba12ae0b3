//! The summary's table of all results, whose columns follow from what was measured.

use super::finished::{Report, Row};
use super::totals::Totals;
use crate::series::metric::{
    self, ACCURACY, ACCURACY_STDERR, OUTPUT_PER_DECODE_GPU, OUTPUT_PER_GPU, TPOT, TTFT, VALUE,
};
use crate::series::{Units, Verdict, Workload};
use crate::util::text::format::{change, count, field, figure, percent};
use crate::util::text::markdown::{Column, table, text};
use indexmap::{IndexMap, IndexSet};

const MOST_OWN_METRICS: usize = 12;

pub fn verdict_word(verdict: Verdict) -> String {
    match verdict {
        Verdict::New => "new (no baseline)".into(),
        _ if verdict.is_flagged() => format!("**{}**", verdict.name()),
        _ => verdict.name().into(),
    }
}

pub fn known_mark(row: &Row) -> &'static str {
    if row.is_quiet { " (known issue)" } else { "" }
}

pub fn baseline(row: &Row) -> String {
    let Some(baseline) = row.judgement.and_then(|judgement| judgement.baseline.as_ref()) else { return String::new() };
    let results = count(baseline.results as usize, "result");
    let age = count(baseline.age_days.max(0) as usize, "day");
    format!("{results}, {age} old{}", if baseline.is_stale { ", **stale**" } else { "" })
}

pub fn render(report: &Report) -> String {
    let cells = &report.run.cells;
    let has_backends = cells.windows(2).any(|pair| pair[0].series.backend != pair[1].series.backend);
    let totals = Totals::of(report);
    let mut columns: Vec<Column<Row>> = vec![
        Column::left("Model", |row: &Row| {
            let backend = if has_backends { row.cell.series.backend.as_str() } else { "" };
            text([backend, " ", &row.cell.name].concat().trim())
        })
        .with_total(totals.as_ref().map(|_| "**Total**".into())),
        Column::left("Workload", |row: &Row| text(&row.cell.series.shape_label())),
        Column::left("Result", |row: &Row| match row.verdict() {
            Some(verdict) => verdict_word(verdict) + known_mark(row),
            None => format!("**{}**{}", row.cell.status().name(), known_mark(row)),
        })
        .with_total(totals.as_ref().map(Totals::passed)),
        Column::right("Requests", |row: &Row| match (row.cell.result().completed, row.cell.result().requested) {
            (Some(completed), Some(requested)) => format!("{completed} of {requested}"),
            (completed, _) => field(completed),
        })
        .with_total(totals.as_ref().map(Totals::requests)),
        Column::right("GPUs", |row: &Row| field(row.cell.result().conditions.gpus)),
    ];
    for label in report.rows().flat_map(|row| row.details.shown.keys()).collect::<IndexSet<_>>() {
        columns.push(
            Column::right(label, |row: &Row| field(row.details.shown.get(label.as_str()).map(|value| text(value))))
                .with_total(totals.as_ref().and_then(|totals| totals.shown(label))),
        );
    }
    if cells.iter().any(|cell| cell.accuracy_gate.is_some()) {
        columns.push(Column::right("threshold", |row: &Row| field(row.cell.accuracy_gate)));
    }
    for (name, units) in shown_metrics(report) {
        columns.push(metric_column(name, units).with_total(totals.as_ref().and_then(|totals| totals.metric(name))));
    }
    if cells.iter().any(|cell| cell.samples.measurements().len() > 1) {
        columns.push(Column::right("Samples", |row: &Row| row.cell.samples.measurements().len().to_string()));
        columns.push(Column::right("Spread", |row: &Row| field(spread(row))));
    }
    columns.push(Column::right("Change", |row: &Row| match row.judgement.and_then(|judgement| judgement.lead()) {
        Some(lead) => {
            let rerun = field(lead.rerun.map(|value| format!("; {} in a rerun", figure(value))));
            format!("{} {}{rerun}", text(metric::label(&lead.metric)), change(lead.change))
        }
        None => String::new(),
    }));
    columns.push(Column::left("Baseline", baseline));
    table("All results", &columns, report.rows())
}

/// Of the main metric, as `700 to 1010 (31%)`.
fn spread(row: &Row) -> Option<String> {
    let (name, middle) = metric::headline(row.cell.metrics())?;
    let (least, greatest) = row.cell.samples.range(name)?.into_inner();
    let width = if middle > 0.0 { (greatest - least) / middle } else { 0.0 };
    Some(format!("{} to {} ({})", figure(least), figure(greatest), percent(width)))
}

fn metric_column<'a>(name: &'a str, units: &Units) -> Column<'a, Row<'a>> {
    // Each series that is no LLM cell has its own unit, so that stands beside the value.
    let unit = if name == VALUE { String::new() } else { metric::unit_of(name, units).unit };
    let heading = if unit.is_empty() || metric::label(name).ends_with(&format!("_{unit}")) {
        metric::label(name).into()
    } else {
        format!("{} ({unit})", metric::label(name))
    };
    Column::right(&heading, move |row: &Row| {
        let Some(value) = row.cell.metrics().get(name) else { return String::new() };
        match row.cell.result().units.get(name) {
            Some(own) if own.unit != unit => text(&format!("{} {}", figure(*value), own.unit)),
            _ => figure(*value),
        }
    })
}

/// Those of the usual metrics that some cell has, and the results' own.
fn shown_metrics(report: &Report) -> IndexMap<&str, &Units> {
    static NO_UNITS: Units = Units::new();
    let cells = &report.run.cells;
    let measured = report.measured();
    let has_median_only = |mean: &str, median: &str| {
        cells.iter().any(|cell| !cell.metrics().contains_key(mean) && cell.metrics().contains_key(median))
    };
    let stands_alone = |name: &str| {
        cells.iter().any(|cell| {
            metric::main_nature(name, cell.metrics(), &NO_UNITS).is_some() && cell.metrics().contains_key(name)
        })
    };
    let is_dataset = cells.iter().any(|cell| matches!(cell.series.workload, Workload::Dataset { .. }));
    let usual = [
        (ACCURACY, true),
        (ACCURACY_STDERR, true),
        (metric::MAX_CONCURRENCY, true),
        ("duration_s", is_dataset),
        ("total_output_tokens", is_dataset),
        (TTFT, true),
        ("median_ttft_ms", has_median_only(TTFT, "median_ttft_ms")),
        (TPOT, true),
        ("median_tpot_ms", has_median_only(TPOT, "median_tpot_ms")),
        (metric::OUTPUT_THROUGHPUT, true),
        (metric::TOTAL_THROUGHPUT, true),
        (metric::TOTAL_PER_GPU, true),
        (OUTPUT_PER_GPU, measured.contains(OUTPUT_PER_DECODE_GPU)),
        (OUTPUT_PER_DECODE_GPU, true),
        (metric::INPUT_PER_PREFILL_GPU, true),
        ("mean_audio_rtf", true),
        ("image_throughput", true),
        ("video_throughput", true),
        ("mean_video_rtf", true),
        (metric::INPUT_THROUGHPUT, stands_alone(metric::INPUT_THROUGHPUT)),
        (metric::E2EL, stands_alone(metric::E2EL)),
        (metric::GOODPUT, true),
        (metric::COST, true),
        (metric::ENERGY, true),
        (metric::POWER, true),
    ];
    let mut shown = IndexMap::new();
    for (name, is_wanted) in usual {
        if is_wanted && measured.contains(name) {
            shown.insert(name, &NO_UNITS);
        }
    }
    let most = shown.len() + MOST_OWN_METRICS;
    for units in cells.iter().map(|cell| &cell.result().units) {
        shown.extend(units.keys().filter(|name| !name.starts_with('_')).map(|name| (name.as_str(), units)));
    }
    shown.truncate(most);
    shown
}
