//! The record of one report of one run. Its versions differ in their cells.

use super::cell::{Shared, StoredCell, StoredSetup, Tables, public_labels};
use super::cell_v1::CellV1;
use super::{VERSION, is_default, package_lists, write_line};
use crate::series::metric::Name;
use crate::series::{
    Branding, CellResult, Image, ImageMode, LatencyTarget, Origin, Parts, Policy, Rule, Run, RunInfo, VariantNames,
};
use crate::series::{KnownIssue, Packages, Thresholds, Verdict, public};
use crate::util::versioned::{self, Format, Version};
use anyhow::{Result, bail};
use chrono::{DateTime, Utc};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;
use std::path::Path;
use std::sync::Arc;

/// The run's record in a report's folder.
pub const RUN_FILE: &str = "run.json";

/// Far above any measurement, and far enough below the largest number that no sum overflows.
const LARGEST_VALUE: f64 = 1e60;

/// A run, and each cell's verdict as it was reported.
pub struct StoredReport {
    pub run: Run,
    pub verdicts: Vec<Option<Verdict>>,
    /// The digests of the lists of packages that it names.
    pub package_lists: Vec<String>,
}

#[derive(Serialize, Deserialize)]
struct StoredRun<CellSpec> {
    version: Version<VERSION>,
    suite: String,
    id: String,
    attempt: u32,
    time: DateTime<Utc>,
    #[serde(default, skip_serializing_if = "is_default")]
    reported: Option<DateTime<Utc>>,
    commit: Option<String>,
    repository_url: Option<String>,
    url: Option<String>,
    local: bool,
    on_main: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    release: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    inputs: BTreeMap<String, String>,
    publish: bool,
    origin: Origin,
    imported_from: Option<String>,
    group: Option<String>,
    image_mode: ImageMode,
    image: Option<String>,
    versions: BTreeMap<String, String>,
    rule: Rule,
    thresholds: BTreeMap<String, Thresholds>,
    #[serde(default, skip_serializing_if = "is_default")]
    known_issues: BTreeMap<String, KnownIssue>,
    max_baseline_age_days: Option<u32>,
    specified_image_moves_baseline: bool,
    title: Option<String>,
    logo: Option<String>,
    hue_offset: i32,
    #[serde(default, skip_serializing_if = "is_default")]
    suite_file: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    dashboard_url: Option<String>,
    names: Vec<StoredName>,
    #[serde(default, skip_serializing_if = "is_default")]
    former_suites: Vec<String>,
    #[serde(default)]
    setups: Vec<StoredSetup>,
    /// A report's record holds its lists.
    #[serde(default, skip_serializing_if = "is_default")]
    packages: Vec<Packages>,
    /// A site's record holds their digests instead.
    #[serde(default, skip_serializing_if = "is_default")]
    package_lists: Vec<String>,
    /// Each list of names that some sample's `values` go by.
    #[serde(default)]
    metric_names: Vec<Vec<Name>>,
    cells: Vec<CellSpec>,
}

impl<CellSpec: DeserializeOwned> Format for StoredRun<CellSpec> {
    const WHAT: &str = "a run's record";
    const VERSION: u64 = VERSION;
}

#[derive(Serialize, Deserialize)]
struct StoredName {
    backend: String,
    model: String,
    variant: String,
    name: String,
    dashboard_name: Option<String>,
    former: Vec<String>,
    #[serde(default)]
    shapes: BTreeSet<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    axes: BTreeMap<String, String>,
    #[serde(default, skip_serializing_if = "is_default")]
    price: Option<f64>,
    #[serde(default, skip_serializing_if = "is_default")]
    latency_target: LatencyTarget,
    #[serde(default, skip_serializing_if = "is_default")]
    model_name: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    tags: Vec<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    groups: Vec<String>,
}

impl From<VariantNames> for StoredName {
    fn from(
        VariantNames {
            backend,
            model,
            variant,
            name,
            dashboard_name,
            former,
            shapes,
            axes,
            price,
            latency_target,
            model_name,
            tags,
            groups,
        }: VariantNames,
    ) -> Self {
        Self {
            backend,
            model,
            variant,
            name,
            dashboard_name,
            former,
            shapes,
            axes,
            price,
            latency_target,
            model_name,
            tags,
            groups,
        }
    }
}

impl From<StoredName> for VariantNames {
    fn from(
        StoredName {
            backend,
            model,
            variant,
            name,
            dashboard_name,
            former,
            shapes,
            axes,
            price,
            latency_target,
            model_name,
            tags,
            groups,
        }: StoredName,
    ) -> Self {
        Self {
            backend,
            model,
            variant,
            name,
            dashboard_name,
            former,
            shapes,
            axes,
            price,
            latency_target,
            model_name,
            tags,
            groups,
        }
    }
}

/// Writes the stored form of a run with these cells, each with its verdict as reported.
pub fn write_run<'a>(
    out: impl Write,
    run: &Run,
    cells: impl Iterator<Item = (&'a CellResult, Option<Verdict>)>,
) -> Result<()> {
    write_line(out, &stored(run, cells))
}

/// The same, less its lists of packages, which it returns.
pub fn write_run_for_site<'a>(
    out: impl Write,
    run: &Run,
    cells: impl Iterator<Item = (&'a CellResult, Option<Verdict>)>,
) -> Result<Vec<Packages>> {
    let mut stored = stored(run, cells);
    let lists = std::mem::take(&mut stored.packages);
    stored.package_lists = lists.iter().map(package_lists::digest).collect();
    write_line(out, &stored)?;
    Ok(lists)
}

fn stored<'a>(run: &Run, cells: impl Iterator<Item = (&'a CellResult, Option<Verdict>)>) -> StoredRun<StoredCell<'a>> {
    let mut shared = Shared { is_local: run.info.local, ..Default::default() };
    let cells = cells.map(|(cell, verdict)| StoredCell::new(cell, verdict, &mut shared)).collect();
    let info = run.info.clone();
    let image = run.image.clone();
    let policy = run.policy.clone();
    let look = run.look.clone();
    StoredRun {
        version: Version,
        suite: run.suite.clone(),
        id: info.id,
        attempt: info.attempt,
        time: info.time,
        reported: run.reported,
        commit: info.commit,
        repository_url: info.repository_url,
        url: info.url,
        local: info.local,
        on_main: info.on_main,
        release: info.release,
        inputs: public_labels(info.inputs),
        publish: run.publish,
        origin: run.origin,
        imported_from: run.imported_from.clone(),
        group: run.group.clone(),
        image_mode: image.mode,
        image: image.reference.as_deref().map(public::image),
        versions: public_labels(image.versions),
        rule: policy.rule,
        thresholds: policy.thresholds,
        known_issues: policy.known_issues,
        max_baseline_age_days: policy.max_baseline_age_days,
        specified_image_moves_baseline: policy.specified_image_moves_baseline,
        title: look.title,
        logo: look.logo,
        hue_offset: look.hue_offset,
        suite_file: look.suite_file,
        dashboard_url: look.url,
        names: run.names.iter().cloned().map(StoredName::from).collect(),
        former_suites: run.former_suites.clone(),
        setups: shared.setups.into_iter().map(StoredSetup::from).collect(),
        packages: shared.packages.into_iter().cloned().collect(),
        package_lists: Vec::new(),
        metric_names: shared.metric_names.into_iter().map(|names| names.into_iter().cloned().collect()).collect(),
        cells,
    }
}

impl<CellSpec> StoredRun<CellSpec> {
    fn into_report(
        self,
        path: &Path,
        read_cell: impl Fn(CellSpec, &Tables) -> (Option<Verdict>, CellResult),
    ) -> StoredReport {
        let setups: Vec<Arc<Parts>> = self.setups.into_iter().map(|setup| Arc::new(setup.into())).collect();
        let named = self.package_lists.iter().map(|digest| package_lists::read(path, digest));
        let packages = self.packages.into_iter().map(Some).chain(named).collect();
        let tables = Tables { setups, packages, metric_names: self.metric_names };
        let (verdicts, cells) = self.cells.into_iter().map(|cell| read_cell(cell, &tables)).unzip();
        let Self { id, attempt, time, commit, repository_url, url, local, on_main, release, inputs, .. } = self;
        let Self { rule, thresholds, known_issues, max_baseline_age_days, specified_image_moves_baseline, .. } = self;
        let run = Run {
            suite: self.suite,
            info: RunInfo { id, attempt, time, commit, repository_url, url, local, on_main, release, inputs },
            origin: self.origin,
            imported_from: self.imported_from,
            group: self.group,
            publish: self.publish,
            image: Image { mode: self.image_mode, reference: self.image, versions: self.versions },
            policy: Policy { rule, thresholds, known_issues, max_baseline_age_days, specified_image_moves_baseline },
            look: Branding {
                title: self.title,
                logo: self.logo,
                hue_offset: self.hue_offset,
                suite_file: self.suite_file,
                url: self.dashboard_url,
            },
            names: self.names.into_iter().map(VariantNames::from).collect(),
            former_suites: self.former_suites,
            inherited_from: None,
            former_variants: BTreeMap::new(),
            reported: self.reported,
            cells,
        };
        StoredReport { run, verdicts, package_lists: self.package_lists }
    }
}

pub fn read_run(path: &Path) -> Result<StoredReport> {
    parse_run(path, &super::read_text(path)?)
}

pub fn parse_run(path: &Path, text: &str) -> Result<StoredReport> {
    // benchgrid writes the version first, which spares a pass over the file.
    let is_version_1 = match text.strip_prefix(r#"{"version":"#) {
        Some(rest) => rest.trim_start().starts_with("1,"),
        None => versioned::version_of(text) == Some(1),
    };
    let report = if is_version_1 {
        let stored: StoredRun<CellV1> = versioned::parse(path, text)?;
        let attempt = stored.attempt;
        stored.into_report(path, |cell, _| (cell.verdict, cell.into_outcome(attempt)))
    } else {
        let stored: StoredRun<StoredCell> = versioned::parse(path, text)?;
        stored.into_report(path, |cell, tables| (cell.verdict, cell.into_outcome(tables)))
    };
    for cell in &report.run.cells {
        let samples = cell.samples.measurements().iter().chain(cell.samples.reruns());
        if let Some(value) = samples.flat_map(|sample| sample.metrics.values()).find(|v| v.abs() > LARGEST_VALUE) {
            bail!("{}: {} holds the value {value:e}; expected a measurement", path.display(), cell.id);
        }
    }
    Ok(report)
}
