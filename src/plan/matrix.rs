//! The plan as a GitHub matrix.

use super::build::Decision;
use crate::series::axes::Axes;
use crate::spec::{CellSpec, Env, Evaluation, ImageBuild, Job, Plan, RunsOn, placeholders};
use crate::suite::Suite;
use crate::util::text;
use anyhow::{Result, bail};
use indexmap::{IndexMap, IndexSet};
use serde::Serialize;
use serde_json::{Map, Value, json};
use std::borrow::Cow;
use std::collections::HashMap;

/// GitHub's limit for one matrix.
pub const MAX_JOBS: usize = 256;
/// GitHub allows a job 1 MB of outputs, counted in UTF-16.
pub const MAX_OUTPUT_CHARS: usize = 500_000;
/// GitHub's limit comes later than ours, so that `run` can still save what it has.
const TEARDOWN_MINUTES: u32 = 10;

/// What the matrix holds, and how it is divided.
#[derive(Clone, Copy, Default)]
pub struct Options {
    pub shard: bool,
    pub slim: bool,
    pub with_env: bool,
    /// The plain jobs that `needs` orders get matrices of their own.
    pub ordered: bool,
}

#[derive(Serialize)]
struct Row<'a> {
    id: &'a str,
    name: String,
    runner: &'a RunsOn,
    timeout_minutes: u32,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    needs: &'a [String],
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    has_main_commands: bool,
    #[serde(flatten)]
    server: Option<ServerFields<'a>>,
    #[serde(flatten)]
    workload: Option<WorkloadFields<'a>>,
    /// For a job whose cells share a server.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    cells: Vec<SharedCell<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    env: Option<&'a Env>,
}

#[derive(Serialize)]
struct SharedCell<'a> {
    id: &'a str,
    #[serde(flatten)]
    workload: WorkloadFields<'a>,
}

#[derive(Serialize)]
struct ServerFields<'a> {
    model: &'a str,
    variant: &'a str,
    model_path: &'a str,
    #[serde(skip_serializing_if = "Axes::is_empty")]
    axes: &'a Axes,
    /// Only where the step output cannot tell, since the run has several.
    #[serde(skip_serializing_if = "Option::is_none")]
    image: Option<&'a str>,
    server_args: String,
    tp: u32,
    gpus: Option<u32>,
}

#[derive(Serialize)]
struct WorkloadFields<'a> {
    isl: Option<u32>,
    osl: Option<u32>,
    concurrency: Option<u32>,
    ratio: Option<f64>,
    prompts: Option<u32>,
    warmups: Option<u32>,
    client_args: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    repeats: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    rate: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    search: Option<[u32; 2]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    workload: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    dataset: Option<&'a str>,
    #[serde(flatten)]
    evaluation: Option<&'a Evaluation>,
}

fn workload_fields(cell: &CellSpec) -> WorkloadFields<'_> {
    let shape = &cell.workload;
    let load = cell.series.load;
    WorkloadFields {
        isl: shape.random.map(|random| random.isl),
        osl: shape.random.map(|random| random.osl),
        concurrency: load.concurrency,
        ratio: shape.random.map(|random| random.ratio),
        prompts: shape.prompts,
        warmups: shape.warmups,
        client_args: text::join_words(&cell.settings.client_args),
        repeats: Some(cell.settings.repeats).filter(|repeats| *repeats > 1),
        rate: load.rate.map(|rate| rate.0),
        search: shape.search.map(|search| [search.least, search.most]),
        workload: cell.series.workload.name(),
        dataset: shape.dataset.as_deref(),
        evaluation: shape.evaluation.as_ref(),
    }
}

fn row<'a>(plan: &Plan, job: &'a Job, cells: &[&'a CellSpec], options: Options) -> Row<'a> {
    let shown = if options.slim { &[] } else { cells };
    let shared = |cell: &&'a CellSpec| SharedCell { id: &cell.id, workload: workload_fields(cell) };
    let slurm = cells.first().and_then(|cell| cell.settings.recipe.slurm.as_ref());
    let minutes = job.timeout_minutes + slurm.map_or(0.0, |slurm| slurm.queue_minutes);
    Row {
        id: &job.id,
        name: if options.slim { job.short_name() } else { job.name.clone() },
        runner: &job.runner,
        timeout_minutes: minutes.ceil() as u32 + TEARDOWN_MINUTES,
        needs: &job.needs,
        has_main_commands: job.has_main_commands,
        server: shown.first().map(|cell| ServerFields {
            model: &cell.series.model,
            variant: &cell.series.variant,
            model_path: &cell.settings.path,
            axes: &cell.axes,
            image: cell.image.as_deref().filter(|_| plan.image.reference.is_none()),
            server_args: text::join_words(&cell.settings.server_args),
            tp: cell.settings.tp,
            gpus: cell.settings.gpus,
        }),
        workload: if let [only] = shown { Some(workload_fields(only)) } else { None },
        cells: if shown.len() > 1 { shown.iter().map(shared).collect() } else { Vec::new() },
        env: options.with_env.then(|| cells.first().map_or(&job.env, |cell| &cell.settings.recipe.env)),
    }
}

/// The fewest shards that fit, of nearly equal size.
fn shards<T>(rows: &[T]) -> impl Iterator<Item = &[T]> {
    rows.chunks(rows.len().div_ceil(rows.len().div_ceil(MAX_JOBS).max(1)).max(1))
}

#[derive(Serialize)]
struct Matrix<'a> {
    include: &'a [Row<'a>],
}

/// A matrix of one row for each of the plan's jobs that is named, by its id.
fn render_apart(plan: &Plan, ids: &IndexSet<&String>, options: Options) -> Result<String> {
    let rows: Vec<Row> =
        plan.jobs.iter().filter(|job| ids.contains(&job.id)).map(|job| row(plan, job, &[], options)).collect();
    let by_id: IndexMap<_, _> = rows.chunks(1).map(|include| (include[0].id, Matrix { include })).collect();
    Ok(serde_json::to_string(&by_id)?)
}

/// One line of JSON: `{"include":[...]}`, or a list of those. It leaves out the jobs that are `apart`.
pub fn render(plan: &Plan, apart: &IndexSet<&String>, options: Options) -> Result<String> {
    // Most cells have no placeholder left, and are not copied.
    let mut by_id: HashMap<&str, Cow<CellSpec>> = HashMap::new();
    for cell in plan.cells.iter().filter(|_| !options.slim || options.with_env) {
        let mut completed = Cow::Borrowed(cell);
        if cell.settings.texts().any(|text| text.contains('{')) {
            completed.to_mut().settings = placeholders::completed(cell, &plan.run)?;
        }
        by_id.insert(&cell.id, completed);
    }
    let cells_of =
        |job: &Job| job.cells.iter().filter_map(|id| by_id.get(id.as_str()).map(Cow::as_ref)).collect::<Vec<_>>();
    let rows: Vec<Row> = plan
        .jobs
        .iter()
        .filter(|job| !apart.contains(&job.id))
        .map(|job| row(plan, job, &cells_of(job), options))
        .collect();
    if options.shard {
        return Ok(serde_json::to_string(&shards(&rows).map(|include| Matrix { include }).collect::<Vec<_>>())?);
    }
    if rows.len() > MAX_JOBS {
        bail!(
            "{} jobs do not fit GitHub's limit of {MAX_JOBS} in one matrix; pass --shard, or select less",
            rows.len()
        );
    }
    Ok(serde_json::to_string(&Matrix { include: &rows })?)
}

/// The fields of a job's full row, as text. With several jobs, those that all have alike.
pub fn fields(plan: &Plan, jobs: &[&Job]) -> Result<Vec<(String, String)>> {
    let by_id = plan.cells_by_id();
    let mut shared: Option<Map<String, Value>> = None;
    for job in jobs {
        let mut cells = Vec::new();
        for cell in job.cells.iter().filter_map(|id| by_id.get(id.as_str())) {
            cells.push(CellSpec { settings: placeholders::completed(cell, &plan.run)?, ..(*cell).clone() });
        }
        let row = row(plan, job, &cells.iter().collect::<Vec<_>>(), Options::default());
        let mut own: Map<String, Value> = serde_json::from_value(json!(row))?;
        own.insert("image".into(), json!(cells.first().map_or(&plan.image.reference, |cell| &cell.image)));
        // It may be too long for a variable.
        own.shift_remove("cells");
        shared.get_or_insert(own.clone()).retain(|name, value| !value.is_null() && own.get(name) == Some(value));
    }
    let as_text = |value: Value| value.as_str().map_or(value.to_string(), str::to_string);
    Ok(shared.into_iter().flatten().map(|(name, value)| (name, as_text(value))).collect())
}

/// As JSON, a row for each image that the plan builds.
fn builds(plan: &Plan, suite: &Suite) -> Result<String> {
    let row = |built: &ImageBuild| json!({"image": built.image, "runner": built.build.runner.clone().unwrap_or(suite.workflow.runner())});
    Ok(serde_json::to_string(&plan.builds.iter().map(row).collect::<Vec<_>>())?)
}

/// As JSON. Empty unless all of the plan's cells go to one kind of runner.
fn only_runner(plan: &Plan) -> Result<String> {
    let mut runners = plan.cells.iter().map(|cell| &cell.settings.runner);
    match runners.next() {
        Some(first) if runners.all(|other| other == first) => Ok(serde_json::to_string(first)?),
        _ => Ok(String::new()),
    }
}

pub fn step_outputs(suite: &Suite, decision: &Decision, options: Options) -> Result<Vec<(&'static str, String)>> {
    let plan = &decision.plan;
    let mut outputs = vec![
        ("has_jobs", (!plan.jobs.is_empty()).to_string()),
        ("job_count", plan.jobs.len().to_string()),
        ("max_parallel", plan.max_parallel.unwrap_or(MAX_JOBS as u32).to_string()),
        ("group", plan.group.clone().unwrap_or_default()),
        ("image_mode", plan.image.mode.name().into()),
        ("image", plan.image.reference.clone().unwrap_or_default()),
        ("publish", plan.publish.to_string()),
        ("fail_on", decision.fail_on.clone()),
        ("runner", only_runner(plan)?),
    ];
    if suite.has_several_images() {
        outputs.push(("builds", builds(plan, suite)?));
    }
    if options.ordered {
        outputs.push(("ordered", render_apart(plan, &suite.ordered_jobs(), options)?));
    }
    Ok(outputs)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shards_hold_each_row_once() {
        let mut random = fastrand::Rng::with_seed(6);
        for count in (0..600).chain((0..100).map(|_| random.usize(..50_000))) {
            let rows: Vec<usize> = (0..count).collect();
            let shards: Vec<_> = shards(&rows).collect();
            assert_eq!(shards.concat(), rows);
            assert_eq!(shards.len(), count.div_ceil(MAX_JOBS));
            assert!(shards.iter().all(|shard| (1..=MAX_JOBS).contains(&shard.len())));
        }
    }
}
