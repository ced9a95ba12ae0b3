//! The files that tell a suite's present state: its summary, its list of cells, and its badge.

use super::badge;
use super::board::Board;
use super::data::{DataFile, FOLDER, data_file, rounded};
use super::latest::Latest;
use super::views::{self, CellKind, ModelState};
use crate::files;
use crate::history::NewFile;
use crate::series::metric::{self, Name};
use crate::series::{Series, Status, Units, Verdict, Workload, fold};
use crate::verdict::{Finding, FindingKind, Ledger, Mark};
use indexmap::IndexSet;
use std::collections::{BTreeMap, BTreeSet};

const DAY_MS: i64 = 86_400_000;

type Entry<'a> = (&'a Series, &'a Latest);

impl Board {
    pub fn files(&self, suite: &str, ledger: &Ledger) -> [DataFile; 3] {
        let folder = files::safe_name(suite);
        let findings = ledger.open_findings();
        let mut entries: Vec<Entry> = self.cells.iter().collect();
        entries.sort_by_key(|(series, _)| *series);
        let names: BTreeSet<&Name> = self.cells.values().flat_map(|latest| latest.metrics.keys()).collect();
        let mut names: Vec<&Name> = names.into_iter().collect();
        names.sort_by_key(|name| metric::rank(name));
        let mut units: Units = BTreeMap::new();
        for latest in self.cells.values() {
            units.extend(latest.units.clone());
        }
        units.remove(metric::VALUE);

        let of_variants = entries.chunk_by(|(a, _), (b, _)| a.variant_fields() == b.variant_fields());
        let look = self.look.clone().unwrap_or_default();
        let summary = views::Summary {
            name: suite,
            folder: &folder,
            title: look.title.as_deref(),
            logo: look.logo.as_deref().map(NewFile::logo_path),
            updated: self.updated,
            max_age_days: self.max_age_days,
            months: &self.months,
            metrics: names.iter().map(|name| describe_metric(name, &units)).collect(),
            findings: findings.iter().map(describe_finding).collect(),
            variants: of_variants.filter_map(|cells| self.variant(cells, &findings, ledger)).collect(),
        };
        let cells: Vec<views::Cell> =
            entries.iter().map(|(series, latest)| describe_cell(series, latest, &names)).collect();
        // A model that has not run for long does not keep the badge red.
        let current =
            summary.variants.iter().filter(|variant| self.updated - variant.ran <= self.max_age_days * DAY_MS);
        let states: Vec<ModelState> =
            current.map(|variant| variant.state).filter(|state| *state != ModelState::Retired).collect();
        [
            data_file(&format!("{folder}/cells"), &cells),
            data_file(&format!("{folder}/summary"), &summary),
            (format!("{FOLDER}/badges/{folder}.svg"), badge::render(suite, &states)),
        ]
    }

    fn variant<'a>(&'a self, cells: &[Entry<'a>], findings: &[Finding], ledger: &Ledger) -> Option<views::Variant<'a>> {
        let (series, newest) = *cells.iter().max_by_key(|(_, latest)| (latest.is_settled(), latest.time))?;
        let key = series.variant_key();
        let pairing = fold(self.dashboard_names.get(&series.variant_id()).unwrap_or(&newest.name));
        let is_current = |(series, latest): &Entry| {
            newest.time - latest.time <= self.max_age_days * DAY_MS
                && latest.is_settled() == newest.is_settled()
                && !ledger.is_retired(series)
        };
        let current: Vec<Entry> = cells.iter().copied().filter(is_current).collect();
        let kinds: IndexSet<CellKind> = current.iter().chain(cells).map(|(series, _)| kind(series)).collect();
        let of_main_kind = if current.is_empty() { cells } else { &current }
            .iter()
            .filter(|(series, _)| kinds.first() == Some(&kind(series)));
        Some(views::Variant {
            hue: self.hue(&pairing, &series.backend),
            state: state(&current, findings.iter().filter(|finding| finding.key == key)),
            name: &newest.name,
            backend: &series.backend,
            failing: current.iter().filter(|(_, latest)| latest.status != Status::Passed).count(),
            cells: current.len(),
            ran: newest.time,
            measured: cells.iter().filter_map(|(_, latest)| latest.measured).max(),
            headline: headline(of_main_kind),
            months: self.variant_months.get(&key),
            workloads: cells
                .iter()
                .map(|(series, _)| series.workload.label())
                .filter(|label| !label.is_empty())
                .collect(),
            concurrencies: cells.iter().filter_map(|(series, _)| Some(series.load.concurrency?.to_string())).collect(),
            hardware: cells.iter().filter_map(|(_, latest)| latest.hardware.as_deref()).collect(),
            key,
            pairing,
            kinds,
        })
    }

    /// From the name alone, so that a model keeps its colour. An imported backend has no suite to give its offset.
    fn hue(&self, name: &str, backend: &str) -> i64 {
        let number = |text: &str| i64::from_str_radix(&files::digest(text.as_bytes())[..6], 16).unwrap_or(0);
        let offset = self.look.as_ref().map_or(number(backend) % 60 - 30, |look| look.hue_offset.into());
        (number(name) + offset).rem_euclid(360)
    }
}

fn state<'a>(current: &[Entry], findings: impl Iterator<Item = &'a Finding>) -> ModelState {
    let worst_drop = findings.filter(|finding| finding.kind == FindingKind::Drop).map(|finding| finding.verdict).min();
    if current.is_empty() {
        return ModelState::Retired;
    }
    if worst_drop != Some(Verdict::Regressed) && current.iter().any(|(_, latest)| latest.status != Status::Passed) {
        return ModelState::Failing;
    }
    let verdicts = current.iter().filter_map(|(_, latest)| latest.verdict);
    ModelState::Judged(worst_drop.or(verdicts.filter(|verdict| !verdict.is_flagged()).min()).unwrap_or(Verdict::New))
}

/// The highest value of the most important metric.
fn headline<'a, 'b>(cells: impl Iterator<Item = &'b Entry<'a>>) -> Option<views::Headline<'a>>
where
    'a: 'b,
{
    let headlines = cells.filter_map(|&(series, latest)| {
        let (metric, value) = latest.headline()?;
        let (cell, shape) = (series.key(), series.shape_label());
        Some(views::Headline { cell, shape, metric, value, unit: latest.unit(), sparkline: &latest.sparkline })
    });
    headlines.max_by(|a, b| metric::rank(b.metric).cmp(&metric::rank(a.metric)).then(a.value.total_cmp(&b.value)))
}

fn kind(series: &Series) -> CellKind {
    match series.workload {
        Workload::Synthetic { .. } | Workload::Dataset { .. } => CellKind::Serving,
        Workload::Evaluation { .. } => CellKind::Evaluation,
        Workload::External { .. } => CellKind::External,
    }
}

fn describe_metric<'a>(name: &'a str, units: &Units) -> views::Metric<'a> {
    let unit = metric::unit_of(name, units);
    views::Metric { name, label: metric::label(name), unit: unit.unit, better: unit.better }
}

fn describe_cell<'a>(series: &Series, latest: &'a Latest, metrics: &[&Name]) -> views::Cell<'a> {
    let mut figures: Vec<Option<f64>> = metrics.iter().map(|name| latest.metrics.get(name).copied()).collect();
    while figures.pop_if(|last| last.is_none()).is_some() {}
    views::Cell {
        key: series.key(),
        variant: series.variant_key(),
        id: &latest.id,
        kind: kind(series),
        workload: series.workload.label(),
        ratio: series.workload.ratio(),
        concurrency: series.load.concurrency,
        rate: series.load.rate,
        gpus: latest.gpus,
        hardware: latest.hardware.as_deref(),
        measured: latest.measured,
        reason: latest.reason.as_deref(),
        gate: latest.gate,
        unit: latest.unit(),
        state: latest.verdict.map_or(latest.status.name(), Verdict::name),
        figures,
    }
}

fn describe_mark(mark: &Mark) -> views::Mark<'_> {
    views::Mark { run: &mark.run, time: mark.time.timestamp_millis(), commit: mark.commit.as_deref() }
}

fn describe_finding(finding: &Finding) -> views::Finding<'_> {
    views::Finding {
        variant: &finding.key,
        kind: finding.kind,
        verdict: finding.verdict,
        label: finding.label(),
        summary: &finding.summary,
        change: rounded(finding.change),
        link: finding.fragment(),
        compare_url: finding.compare_url(),
        last_good: finding.onset.last_good.as_deref().map(describe_mark),
        first_bad: describe_mark(&finding.onset.first_bad),
        changes: finding.onset.changes.iter().map(ToString::to_string).collect(),
    }
}
