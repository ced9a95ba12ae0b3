//! `summary.md`: problems first, since the end may be cut.

use super::{Report, Row};
use crate::series::metric::{
    self, ACCURACY, ACCURACY_STDERR, OUTPUT_PER_DECODE_GPU, OUTPUT_THROUGHPUT, TOTAL_PER_GPU, TPOT, TTFT,
};
use crate::series::{ImageMode, Units, Verdict, Workload};
use crate::text::escape::{code_block, markdown, web_url};
use crate::text::format::{change, clip, count, figure, percent, short_commit};
use crate::verdict::{Comparison, Finding, Mark};
use indexmap::{IndexMap, IndexSet};

const MOST_LOGS: usize = 20;
const MOST_OWN_METRICS: usize = 12;

fn text(text: &str) -> String {
    markdown(&clip(text, 1000)).into_owned()
}

fn link(label: &str, url: Option<&str>) -> String {
    url.and_then(web_url).map_or(text(label), |url| format!("[{}]({url})", text(label)))
}

fn verdict_word(verdict: Verdict) -> String {
    match verdict {
        Verdict::New => "new (no baseline)".into(),
        _ if verdict.is_flagged() => format!("**{}**", verdict.name()),
        _ => verdict.name().into(),
    }
}

/// A table under its heading, or nothing if it has no rows. A column whose name starts with `>` is right-aligned.
fn table(heading: &str, columns: &[String], rows: impl Iterator<Item = Vec<String>>) -> String {
    let mut body = String::new();
    for row in rows {
        row.iter().for_each(|field| body.extend(["| ", field, " "]));
        body.push_str("|\n");
    }
    if body.is_empty() {
        return body;
    }
    let names: Vec<_> = columns.iter().map(|name| name.trim_start_matches('>')).collect();
    let rules: Vec<_> = columns.iter().map(|name| if name.starts_with('>') { "--:" } else { "---" }).collect();
    format!("\n### {heading}\n\n| {} |\n|{}|\n{body}", names.join(" | "), rules.join("|"))
}

fn section(heading: &str, lines: impl Iterator<Item = String>) -> String {
    Some(lines.collect::<String>())
        .filter(|body| !body.is_empty())
        .map(|body| format!("\n### {heading}\n\n{body}"))
        .unwrap_or_default()
}

pub fn render(report: &Report) -> String {
    let columns = |names: &[&str]| names.iter().map(|name| name.to_string()).collect::<Vec<_>>();
    let mut problems: Vec<Row> = report.rows().filter(|row| !row.cell.passed()).collect();
    problems.sort_by_key(|row| row.cell.status);
    let problem = |row: &Row| {
        vec![
            text(&row.cell.id),
            format!("**{}**", row.cell.status.name()),
            text(row.cell.reason.as_deref().unwrap_or_default()),
        ]
    };
    let log = |row: &Row| Some(format!("{}\n\n{}\n", text(&row.cell.id), code_block(row.details.log_tail.as_ref()?)));
    let change_columns =
        columns(&["Cell", "Verdict", "Metric", ">Baseline", ">Now", ">Change", ">Usual noise", "Baseline from"]);
    [
        heading(report),
        section("Findings", report.findings.iter().map(|found| finding(found, report.dashboard_url.as_deref()))),
        table("Cells that did not pass", &columns(&["Cell", "Status", "Reason"]), problems.iter().map(problem)),
        section("End of the logs", problems.iter().filter_map(log).take(MOST_LOGS)),
        table("Changes", &change_columns, changes(report).into_iter()),
        section(
            "Files that gave no cell",
            report.strays.iter().map(|stray| format!("- {}: {}\n", text(&stray.file), text(&stray.reason))),
        ),
        section("Notes", notes(report).into_iter()),
        results(report),
    ]
    .concat()
}

fn heading(report: &Report) -> String {
    let run = &report.run;
    let title =
        report.title.clone().or(run.look.title.clone()).unwrap_or_else(|| format!("Benchmark report: {}", run.suite));
    let given = if run.image.mode == ImageMode::Specified && !run.moves_baseline() {
        " (given; moves no baseline)"
    } else {
        ""
    };
    let facts = [
        Some(format!(
            "Run {}, {}",
            link(&run.info.id, run.info.url.as_deref()),
            run.info.time.format("%Y-%m-%d %H:%M UTC")
        )),
        run.group.as_ref().map(|group| format!("group {}", text(group))),
        run.info
            .commit
            .as_ref()
            .map(|commit| format!("commit {}", link(&short_commit(commit), run.info.commit_url().as_deref()))),
        run.image.reference.as_ref().map(|image| format!("image {}{given}", text(image))),
        (!run.info.on_main).then(|| "compared with main".into()),
        Some(format!("{} rule", run.policy.rule.name())),
    ];
    let versions = run.image.versions.iter().map(|(name, version)| text(&format!("{name} {version}")));
    let facts: Vec<_> = facts.into_iter().flatten().chain(versions).collect();
    let warnings: String =
        report.warnings.iter().map(|warning| format!("\n> **Warning:** {}\n", text(warning))).collect();
    format!("## {}\n\n**{}.**\n\n{}\n{warnings}", text(&title), report.headline(), facts.join(" · "))
}

/// One finding, as a list item.
pub fn finding(finding: &Finding, dashboard_url: Option<&str>) -> String {
    let describe = |mark: &Mark| {
        let commit = mark.commit.as_deref().map_or(format!("run {}", mark.run), short_commit);
        let image = mark.image.as_ref().map(|image| format!(" on {image}")).unwrap_or_default();
        text(&format!("{commit} ({}){image}", mark.time.format("%-d %b")))
    };
    let mut lines =
        vec![format!("- {} {}: {}", verdict_word(finding.verdict), text(&finding.name), text(&finding.summary))];
    lines.extend(finding.onset.last_good.as_ref().map(|mark| format!("last good: {}", describe(mark))));
    lines.push(format!("first bad: {}", describe(&finding.onset.first_bad)));
    let chart = dashboard_url.map(|url| {
        format!("[chart](<{}{}>)", url.replace(|c: char| c.is_control() || "<>\\".contains(c), ""), finding.fragment())
    });
    let links: Vec<_> =
        finding.compare_url.as_deref().map(|url| link("compare", Some(url))).into_iter().chain(chart).collect();
    lines.extend((!links.is_empty()).then(|| links.join(" · ")));
    lines.join("\n  - ") + "\n"
}

fn changes(report: &Report) -> Vec<Vec<String>> {
    let mut changed: Vec<(Row, &Comparison)> = Vec::new();
    for (row, judgement) in report.rows().filter_map(|row| Some((row, row.judgement?))) {
        let moved = judgement.comparisons.iter().filter(|comparison| comparison.verdict != Verdict::Ok);
        // Total throughput only repeats output throughput.
        let has_output = moved.clone().any(|comparison| comparison.metric == OUTPUT_THROUGHPUT);
        changed.extend(
            moved.filter(|c| !has_output || c.metric != metric::TOTAL_THROUGHPUT).map(|comparison| (row, comparison)),
        );
    }
    changed.sort_by_key(|(_, comparison)| comparison.verdict);
    let line = |(row, comparison): (Row, &Comparison)| {
        let unit = metric::unit_of(&comparison.metric, &row.cell.units).unit;
        let amount = |value| text(format!("{} {unit}", figure(value)).trim_end());
        vec![
            text(&row.cell.id),
            verdict_word(comparison.verdict),
            text(metric::label(&comparison.metric)),
            amount(comparison.baseline),
            amount(comparison.value),
            format!("{}, {}", change(comparison.change), if comparison.is_worse { "worse" } else { "better" }),
            comparison.noise.map(percent).unwrap_or_default(),
            baseline(&row),
        ]
    };
    changed.into_iter().map(line).collect()
}

fn baseline(row: &Row) -> String {
    let Some(baseline) = row.judgement.and_then(|judgement| judgement.baseline.as_ref()) else { return String::new() };
    let stale = if baseline.is_stale { ", **stale**" } else { "" };
    format!(
        "{}, {} old{stale}",
        count(baseline.results as usize, "result"),
        count(baseline.age_days.max(0) as usize, "day")
    )
}

/// Each note once, with the cells that it is about.
fn notes(report: &Report) -> Vec<String> {
    let mut cells_by_note: IndexMap<&str, Vec<&str>> = IndexMap::new();
    for row in report.rows() {
        let short = row.judgement.filter(|judgement| judgement.has_short_history);
        let short = short.map(|_| "fewer than 5 earlier results, so the fixed thresholds apply");
        let rerun = (!row.cell.reruns.is_empty()).then_some("measured again by a rerun, which the verdict includes");
        row.notes()
            .map(String::as_str)
            .chain(short)
            .chain(rerun)
            .for_each(|note| cells_by_note.entry(note).or_default().push(&row.cell.id));
    }
    let line = |(note, ids): (&str, Vec<&str>)| {
        let cells = if ids.len() > 3 { count(ids.len(), "cell") } else { ids.join(", ") };
        format!("- {}: {}\n", text(&cells), text(note))
    };
    cells_by_note.into_iter().map(line).collect()
}

/// The metrics that get a column: those of the usual ones that some cell has, and the results' own.
fn metric_columns<'a>(report: &'a Report) -> Vec<(&'a str, String)> {
    let cells = &report.run.cells;
    let measured = report.measured();
    let has = |name: &str| measured.contains(name);
    let has_median_only = |mean: &str, median: &str| {
        cells.iter().any(|cell| !cell.metrics.contains_key(mean) && cell.metrics.contains_key(median))
    };
    let is_dataset = cells.iter().any(|cell| matches!(cell.series.workload, Workload::Dataset { .. }));
    let usual = [
        (ACCURACY, true),
        (ACCURACY_STDERR, true),
        ("duration_s", is_dataset),
        ("total_output_tokens", is_dataset),
        (TTFT, true),
        ("median_ttft_ms", has_median_only(TTFT, "median_ttft_ms")),
        (TPOT, true),
        ("median_tpot_ms", has_median_only(TPOT, "median_tpot_ms")),
        (OUTPUT_THROUGHPUT, true),
        (metric::TOTAL_THROUGHPUT, true),
        (TOTAL_PER_GPU, true),
        (metric::OUTPUT_PER_GPU, has(OUTPUT_PER_DECODE_GPU)),
        (OUTPUT_PER_DECODE_GPU, true),
        ("mean_audio_rtf", true),
    ];
    let no_units = Units::new();
    let own: IndexMap<&str, &Units> =
        cells.iter().flat_map(|cell| cell.units.keys().map(|name| (name.as_str(), &cell.units))).collect();
    let shown =
        usual.into_iter().filter(|(name, is_wanted)| *is_wanted && has(name)).map(|(name, _)| (name, &no_units));
    let column = |(name, units): (&'a str, &Units)| {
        let unit = if name == metric::VALUE { String::new() } else { metric::unit_of(name, units).unit };
        (
            name,
            format!(
                ">{}",
                text(&if unit.is_empty() {
                    metric::label(name).into()
                } else {
                    format!("{} ({unit})", metric::label(name))
                })
            ),
        )
    };
    shown.chain(own.into_iter().filter(|(name, _)| !name.starts_with('_')).take(MOST_OWN_METRICS)).map(column).collect()
}

fn results(report: &Report) -> String {
    let metrics = metric_columns(report);
    let shown: IndexSet<&String> = report.rows().flat_map(|row| row.details.shown.keys()).collect();
    let has_gate = report.run.cells.iter().any(|cell| cell.accuracy_gate.is_some());
    let has_backends = report.run.cells.windows(2).any(|pair| pair[0].series.backend != pair[1].series.backend);
    let mut columns: Vec<String> = ["Model", "Workload", "Result", ">Requests", ">GPUs"].map(String::from).into();
    columns.extend(shown.iter().map(|label| format!(">{}", text(label))).chain(has_gate.then(|| ">threshold".into())));
    columns.extend(metrics.iter().map(|(_, heading)| heading.clone()).chain([">Change".into(), "Baseline".into()]));
    let line = |row: Row| {
        let cell = row.cell;
        let requests = match (cell.completed, cell.requested) {
            (Some(completed), Some(requested)) => format!("{completed} of {requested}"),
            (completed, _) => completed.map(|completed| completed.to_string()).unwrap_or_default(),
        };
        let name =
            if has_backends { text(format!("{} {}", cell.series.backend, cell.name).trim()) } else { text(&cell.name) };
        let result = row.verdict().map_or_else(|| format!("**{}**", cell.status.name()), verdict_word);
        let mut fields = vec![
            name,
            text(&cell.series.shape_label()),
            result,
            requests,
            crate::history::csv::field(cell.conditions.gpus),
        ];
        fields.extend(
            shown.iter().map(|label| row.details.shown.get(*label).map(|value| text(value)).unwrap_or_default()),
        );
        fields.extend(has_gate.then(|| crate::history::csv::field(cell.accuracy_gate)));
        let amount = |name: &str, value: f64| match cell.units.get(name).filter(|_| name == metric::VALUE) {
            Some(unit) => text(&format!("{} {}", figure(value), unit.unit)),
            None => figure(value),
        };
        fields.extend(
            metrics
                .iter()
                .map(|(name, _)| cell.metrics.get(name).map(|value| amount(name, *value)).unwrap_or_default()),
        );
        let lead = row.judgement.and_then(|judgement| judgement.lead());
        fields.extend([
            lead.map(|lead| format!("{} {}", text(metric::label(&lead.metric)), change(lead.change)))
                .unwrap_or_default(),
            baseline(&row),
        ]);
        fields
    };
    table("All results", &columns, report.rows().map(line))
}
