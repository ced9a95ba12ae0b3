//! What the placeholders of a sample's commands stand for.

use super::servers::Layout;
use crate::results::PROFILES_FOLDER;
use crate::series::{Purpose, Threshold};
use crate::spec::{Address, CellSpec, Process, ROLE_PLACEHOLDERS, Values, parallelism};
use crate::util::files;
use indexmap::IndexMap;
use std::path::{Path, PathBuf};

pub const CLIENT_LOG: &str = "client.log";
pub const OUTPUT_FOLDER: &str = "output";

/// One sample that is to be taken.
#[derive(Clone)]
pub struct SampleRequest<'a> {
    pub cell: &'a CellSpec,
    /// Counts from 1.
    pub repeat: u32,
    pub folder: PathBuf,
    /// What a person is told that it is.
    pub label: String,
    pub purpose: Purpose,
    /// In place of the run's commit.
    pub commit: Option<String>,
    /// Where its commands run, if not here.
    pub workdir: Option<PathBuf>,
    /// In an experiment, a digest of the uncommitted changes that it runs with.
    pub edits: Option<String>,
    /// Its image was built on this machine, and is in no registry.
    pub is_built: bool,
    /// It is taken for its traces, and never measured.
    pub is_profile: bool,
    /// What the server calls the model, once it has said so.
    pub served_model: Option<String>,
}

impl<'a> SampleRequest<'a> {
    pub fn new(cell: &'a CellSpec, repeat: u32, folder: PathBuf) -> Self {
        let purpose = if cell.first_sample.is_some() { Purpose::Confirm } else { Purpose::Measure };
        Self {
            cell,
            repeat,
            folder,
            label: cell.id.clone(),
            purpose,
            commit: None,
            workdir: None,
            edits: None,
            is_built: false,
            is_profile: false,
            served_model: None,
        }
    }

    /// The same cell with the profiler on. `name` tells it from the other profiles under `out`.
    pub fn into_profile(self, out: &Path, name: &str) -> Self {
        Self {
            folder: out.join(PROFILES_FOLDER).join(name),
            label: format!("{}, profile", self.label),
            is_profile: true,
            ..self
        }
    }
}

pub fn result_file(cell: &CellSpec) -> String {
    format!("{}.json", cell.id)
}

/// Differs between the samples that can meet on one server, and between nothing else.
fn seed(request: &SampleRequest) -> u32 {
    let digest = files::digest(format!("{} {}", request.cell.series.shape_id(), request.repeat).as_bytes());
    u32::from_str_radix(&digest[..7], 16).unwrap_or(0)
}

/// All but those that depend on the machine's files and on the run.
pub fn of_request(request: &SampleRequest, server: &Address) -> Values {
    let cell = &*request.cell.with_a_load();
    let mut values = server.values();
    let mut set = |name: &str, value: &dyn ToString| values.insert(name.into(), value.to_string());
    let output = Path::new(&request.folder).join(OUTPUT_FOLDER);
    set("model", &cell.settings.path);
    set("model_path", &cell.settings.path);
    set("served_model", &cell.settings.path);
    // Some clients refuse a flag that is given twice.
    if parallelism::value_of(&cell.settings.client_args, &["tokenizer"]).is_none() {
        set("model_tokenizer", cell.settings.recipe.tokenizer.as_ref().unwrap_or(&cell.settings.path));
    }
    set("tp", &cell.settings.tp);
    set("cell_id", &cell.id);
    set("result_file", &output.join(result_file(cell)).display());
    set("output_dir", &output.display());
    set("seed", &seed(request));
    let is_seed = |word: &String| matches!(word.split('=').next(), Some("--seed" | "--random-seed"));
    if !cell.settings.client_args.iter().any(is_seed) {
        set("free_seed", &seed(request));
        if cell.settings.recipe.shares_servers || cell.settings.recipe.given_server.is_some() {
            set("shared_seed", &seed(request));
        }
    }
    if let Some(random) = cell.workload.random {
        let scaled = |length: u32, factor: f64| (f64::from(length) * factor).round();
        let middle = (1.0 + random.ratio) / 2.0;
        let deviation = (1.0 - random.ratio) / 12f64.sqrt();
        set("dataset_name", &"random");
        set("isl", &random.isl);
        set("osl", &random.osl);
        set("ratio", &random.ratio);
        set("min_isl", &scaled(random.isl, random.ratio).max(1.0));
        set("min_osl", &scaled(random.osl, random.ratio).max(1.0));
        set("mean_isl", &scaled(random.isl, middle));
        set("mean_osl", &scaled(random.osl, middle));
        set("isl_stddev", &scaled(random.isl, deviation));
        set("osl_stddev", &scaled(random.osl, deviation));
        if cell.gates().token_lengths != Some(Threshold::Off) {
            set("holds_length", &true);
        }
        // vLLM refuses a spread of 1.
        let spread = ((1.0 - random.ratio) / (1.0 + random.ratio)).min(0.99);
        set("spread", &((spread * 1e4).round() / 1e4));
    }
    if let Some(evaluation) = &cell.workload.evaluation {
        set("concurrency", &1);
        set("task", &evaluation.task);
        set("retries", &evaluation.retries);
    }
    let number = |number: Option<u32>| number.map(|number| number.to_string());
    let mut prompts = cell.workload.prompts;
    let mut warmups = cell.workload.warmups;
    // A trace grows by the token, and two rounds of requests show it all.
    if request.is_profile {
        let most = cell.series.load.concurrency.unwrap_or(1).saturating_mul(2);
        prompts = prompts.map(|prompts| prompts.min(most));
        warmups = warmups.map(|_| 0);
    }
    let optional = [
        ("gpus", number(cell.settings.gpus)),
        ("workload", cell.series.workload.name().map(str::to_string)),
        ("concurrency", number(cell.series.load.concurrency)),
        ("rate", cell.series.load.rate.map(|rate| rate.to_string())),
        ("prompts", number(prompts)),
        ("warmups", number(warmups)),
        ("nonzero_warmups", number(warmups.filter(|warmups| *warmups > 0))),
        ("dataset", cell.workload.dataset.clone()),
        ("dataset_name", cell.workload.dataset_name.clone()),
        ("fewshot", number(cell.workload.evaluation.as_ref().and_then(|evaluation| evaluation.fewshot))),
    ];
    for (name, value) in optional {
        if let Some(value) = value {
            set(name, &value);
        }
    }
    values
}

/// Why commands cannot be filled for some of these cells. Each cause is told once.
pub fn unrunnable(cells: &[CellSpec]) -> Vec<String> {
    let mut problems = IndexMap::new();
    for cell in cells {
        let mut values = of_request(&SampleRequest::new(cell, 1, PathBuf::new()), &Address::default());
        let local_dataset = cell.workload.dataset_env.as_ref().map(|_| "dataset");
        values.extend(
            local_dataset
                .into_iter()
                .chain(["commit"])
                .chain(ROLE_PLACEHOLDERS)
                .chain(cell.image.as_ref().map(|_| "image"))
                .map(|name| (name.into(), String::new())),
        );
        for Process { name, command, .. } in cell.settings.recipe.processes() {
            if let Err(error) = command.render(&values, &[]) {
                problems.entry(error.clone()).or_insert(format!("the {name} of {} cannot run: {error}", cell.id));
            }
        }
        if let Err(error) = Layout::of(&cell.settings.recipe) {
            problems.entry(error.clone()).or_insert(format!("{} cannot run: {error}", cell.id));
        }
    }
    problems.into_values().collect()
}
