//! `summary.md`: problems first, since the end may be cut.

use super::finished::{Report, Row};
use super::results_table::{self, baseline, known_mark, verdict_word};
use crate::dashboard::commands::{self, Action};
use crate::dashboard::links;
use crate::series::metric::{self, OUTPUT_THROUGHPUT, TOTAL_THROUGHPUT};
use crate::series::{Explained, ImageMode, Origin, Purpose, StepPart, Verdict};
use crate::util::text::escape::code_block;
use crate::util::text::format::{bar, change, count, field, figure, list, percent, short_commit};
use crate::util::text::markdown::{Column, item, link, section, table, text};
use crate::verdict::{Comparison, Finding, FindingKind, Interval, KnownIssueStatus, Note, RunRef};
use indexmap::{IndexMap, IndexSet};
use std::collections::HashSet;

const MOST_LOGS: usize = 20;

pub fn render(report: &Report) -> String {
    let render = |found: &Finding| finding(found, report.dashboard_url.as_deref(), &hints(found, report));
    let of_run = &report.verdicts.findings;
    let findings = of_run.iter().map(render);
    let told: HashSet<_> = of_run.iter().map(|found| (&found.key, found.kind)).collect();
    let open = report.findings.iter().flat_map(|findings| &findings.open);
    let also_open = open.filter(|found| !found.is_dormant && !told.contains(&(&found.key, found.kind))).map(render);
    let strays = report.strays.iter().map(|stray| format!("- {}: {}\n", item(&stray.file), text(&stray.reason)));
    let sections = [
        heading(report),
        section("What comes from main", by_note(report, |row| Vec::from_iter(row.excuse().map(Note::to_string)))),
        section("Findings", findings),
        problems(report),
        section("Also open in this suite", also_open),
        section("Known issues", report.verdicts.known_issues.iter().map(known_issue)),
        changes(report),
        section("Files that gave no cell", strays),
        section("Notes", by_note(report, other_notes)),
        super::ranking_text::render(report),
        super::capacity::render(report),
        results_table::render(report),
    ];
    sections.concat()
}

fn heading(report: &Report) -> String {
    let run = &report.run;
    let title =
        report.title.clone().or(run.look.title.clone()).unwrap_or_else(|| format!("Benchmark report: {}", run.suite));
    let planned = run.info.time.format("%Y-%m-%d %H:%M UTC");
    let mut facts = vec![format!("Run {}, {planned}", link(&run.info.id, run.info.url.as_deref()))];
    if let Some(group) = &run.group {
        facts.push(format!("group {}", text(group)));
    }
    if let Some(commit) = &run.info.commit {
        facts.push(format!("commit {}", link(&short_commit(commit), run.info.commit_url().as_deref())));
    }
    let mut images: IndexSet<&str> = run.image.reference.as_deref().into_iter().collect();
    if images.is_empty() && run.origin == Origin::Planned {
        images.extend(run.images().into_values());
    }
    if !images.is_empty() {
        let is_aside = run.image.mode == ImageMode::Specified && !run.moves_baseline();
        facts.push(format!(
            "image {}{}",
            text(&list(images, 4)),
            if is_aside { " (given; moves no baseline)" } else { "" }
        ));
    }
    let machines: IndexSet<String> = run.cells.iter().filter_map(|cell| cell.result().machine.describe_gpu()).collect();
    if !machines.is_empty() {
        facts.push(format!("on {}", text(&list(machines, 4))));
    }
    for (name, value) in &run.info.inputs {
        facts.push(format!("{} (moves no baseline)", text(&format!("{name} {value}"))));
    }
    if let Some(release) = &run.info.release {
        facts.push(format!("release {} (moves no baseline)", text(release)));
    }
    if !run.info.on_main {
        facts.push("compared with main".into());
    }
    facts.push(format!("{} rule", run.policy.rule.name()));
    facts.extend(run.image.versions.iter().map(|(name, version)| text(&format!("{name} {version}"))));

    let mut heading = format!("## {}\n\n**{}.**\n\n{}\n", text(&title), report.headline(), facts.join(" · "));
    for warning in &report.warnings {
        heading += &format!("\n> **Warning:** {}\n", text(warning));
    }
    heading
}

fn describe(mark: &RunRef) -> String {
    let commit = mark.commit.as_deref().map_or(format!("run {}", mark.run), short_commit);
    let image = field(mark.image.as_ref().map(|image| format!(" on {image}")));
    text(&format!("{commit} ({}){image}", mark.time.format("%-d %b")))
}

/// The commands that tell more of a finding, each as a line.
fn hints(finding: &Finding, report: &Report) -> Vec<String> {
    // Only what is published can be run again from the site.
    let is_of_earlier_run = finding.cells.first().is_some_and(|worst| worst.run != report.run.info.id);
    let is_stored = report.site_flags.is_some() && (report.run.publish || is_of_earlier_run);
    let mut hints = Vec::new();
    for command in commands::for_finding(finding, &report.run.suite, report.suite_file.as_deref()) {
        let purpose = match command.action {
            Action::Bisect if finding.verdict == Verdict::Regressed => "to find where it began",
            Action::Reproduce if is_stored => "to run it again as it ran then",
            _ => continue,
        };
        let line = command.line(report.site_flags.as_deref().unwrap_or_default());
        if !line.contains(|c: char| c == '`' || c.is_control()) {
            hints.push(format!("{purpose}: `{line}`"));
        }
    }
    hints
}

/// The sentences, and under them a pair of bars for each kind of work.
fn explanation(explained: &Explained) -> String {
    let longest = explained.parts.iter().map(|part| part.base_ms.max(part.head_ms)).fold(0.0, f64::max);
    let mut lines = vec![format!("why: {}", text(&explained.text))];
    for StepPart { kind, base_ms, head_ms } in &explained.parts {
        lines.push(format!("{}: {} to {} ms", text(kind), bar(*base_ms, longest), bar(*head_ms, longest)));
    }
    lines.join("\n    - ")
}

/// One finding, as a list item.
pub fn finding(finding: &Finding, dashboard_url: Option<&str>, hints: &[String]) -> String {
    let onset = &finding.onset;
    let mut lines = vec![format!("- **{}** {}: {}", finding.label(), text(&finding.name), text(&finding.summary))];
    if finding.kind == FindingKind::Overdue {
        lines.push(format!("last run: {}", describe(&onset.first_bad)));
    } else if let Some(machine) = &finding.machine {
        lines.push(format!("first slow: {}", describe(&onset.first_bad)));
        lines.push(format!("look at {}, or accept its new speed; no commit is blamed", text(&machine.to_string())));
    } else if onset.is_unmeasured {
        lines.push("nothing was measured, so no commit is blamed".into());
    } else {
        lines.extend(onset.last_good.as_ref().map(|mark| format!("last good: {}", describe(mark))));
        lines.push(format!("first bad: {}", describe(&onset.first_bad)));
        lines.extend(onset.describe_changes().map(|changes| format!("between them: {}", text(&changes))));
    }
    lines.extend(onset.explained.as_deref().map(explanation));
    lines.extend_from_slice(hints);
    let mut links = Vec::new();
    if let Some(url) = links::compare_url(finding) {
        links.push(link("compare", Some(&url)));
    }
    if let Some(url) = dashboard_url {
        let url = url.replace(|c: char| c.is_control() || "<>\\".contains(c), "");
        links.push(format!("[chart](<{url}{}>)", links::chart_fragment(finding)));
    }
    if !links.is_empty() {
        lines.push(links.join(" · "));
    }
    lines.join("\n  - ") + "\n"
}

/// One known issue and what it keeps quiet, as a list item.
pub fn known_issue(known: &KnownIssueStatus) -> String {
    let reason = link(&known.issue.reason, known.issue.link.as_deref());
    let mut lines = vec![format!("- **{}**: {reason} ({})", text(&known.name), known.describe_stage())];
    lines.extend(known.findings.iter().map(|found| format!("{}: {}", found.label(), text(&found.summary))));
    lines.join("\n  - ") + "\n"
}

fn problems(report: &Report) -> String {
    let mut rows: Vec<Row> = report.rows().filter(|row| !row.cell.passed()).collect();
    rows.sort_by_key(|row| (row.is_quiet, row.cell.status()));
    let mut by_log: indexmap::IndexMap<String, Vec<&Row>> = Default::default();
    for row in &rows {
        if let Some(key) = row.details.log_key() {
            by_log.entry(key).or_default().push(row);
        }
    }
    let log = |rows: &Vec<&Row>| {
        let cells = list(rows.iter().map(|row| text(&row.cell.id)), 3);
        Some(format!("{cells}\n\n{}\n", code_block(rows.first()?.details.log_tail.as_ref()?)))
    };
    let logs = section("From the logs", by_log.values().filter_map(log).take(MOST_LOGS));
    let columns = [
        Column::left("Cell", |row: &Row| text(&row.cell.id)),
        Column::left("Status", |row: &Row| format!("**{}**{}", row.cell.status().name(), known_mark(row))),
        Column::left("Reason", |row: &Row| field(row.cell.result().reason_text().as_deref().map(text))),
    ];
    table("Cells that did not pass", &columns, rows) + &logs
}

/// One metric of one cell that is not simply ok.
struct Moved<'a> {
    row: Row<'a>,
    comparison: &'a Comparison,
}

impl Moved<'_> {
    fn amount(&self, value: f64) -> String {
        let unit = metric::unit_of(&self.comparison.metric, &self.row.cell.result().units).unit;
        text(format!("{} {unit}", figure(value)).trim_end())
    }
}

fn changes(report: &Report) -> String {
    let mut rows = Vec::new();
    for row in report.rows() {
        let comparisons = row.judgement.map_or(&[][..], |judgement| &judgement.comparisons);
        let moved = comparisons.iter().filter(|comparison| comparison.verdict != Verdict::Ok);
        // Total throughput only repeats output throughput.
        let has_output = moved.clone().any(|comparison| comparison.metric == OUTPUT_THROUGHPUT);
        let worth_a_row = moved.filter(|comparison| !has_output || comparison.metric != TOTAL_THROUGHPUT);
        rows.extend(worth_a_row.map(|comparison| Moved { row, comparison }));
    }
    rows.sort_by_key(|moved| moved.comparison.verdict);
    let mut columns = vec![
        Column::left("Cell", |moved: &Moved| text(&moved.row.cell.id)),
        Column::left("Verdict", |moved: &Moved| verdict_word(moved.comparison.verdict)),
        Column::left("Metric", |moved: &Moved| text(metric::label(&moved.comparison.metric))),
        Column::right("Baseline", |moved: &Moved| moved.amount(moved.comparison.baseline)),
        Column::right("Now", |moved: &Moved| moved.amount(moved.comparison.value)),
        Column::right("Change", |Moved { comparison, .. }: &Moved| {
            format!("{}, {}", change(comparison.change), if comparison.is_worse { "worse" } else { "better" })
        }),
    ];
    if rows.iter().any(|moved| moved.comparison.rerun.is_some()) {
        columns.push(Column::right("Rerun", |moved: &Moved| {
            field(moved.comparison.rerun.map(|value| moved.amount(value)))
        }));
    }
    if rows.iter().any(|moved| moved.comparison.interval.is_some()) {
        columns.push(Column::right("95% interval", |moved: &Moved| {
            field(moved.comparison.interval.map(Interval::bounds))
        }));
    }
    columns.push(Column::right("Usual noise", |moved: &Moved| field(moved.comparison.noise.map(percent))));
    columns.push(Column::left("Baseline from", |moved: &Moved| baseline(&moved.row)));
    table("Changes", &columns, rows)
}

fn other_notes(row: &Row) -> Vec<String> {
    let mut notes = row.notes();
    if let Some(excuse) = row.excuse() {
        notes.retain(|note| *note != excuse.to_string());
    }
    if row.judgement.is_some_and(|judgement| judgement.has_short_history) {
        notes.push("fewer than 5 earlier results, so the fixed thresholds apply".into());
    }
    if row.cell.samples.of_purpose(Purpose::Confirm).any(|rerun| rerun.passed()) {
        notes.push("measured again by a rerun, which the verdict includes".into());
    }
    notes
}

/// Each note once, with the cells that it is about.
fn by_note(report: &Report, notes_of: fn(&Row) -> Vec<String>) -> impl Iterator<Item = String> {
    let mut cells_by_note: IndexMap<String, Vec<&str>> = IndexMap::new();
    for row in report.rows() {
        for note in notes_of(&row) {
            cells_by_note.entry(note).or_default().push(&row.cell.id);
        }
    }
    cells_by_note.into_iter().map(|(note, ids)| {
        let cells = if ids.len() > 3 { count(ids.len(), "cell") } else { ids.join(", ") };
        format!("- {}: {}\n", item(&cells), text(&note))
    })
}
