//! The suite file as typed. The doc comments here become the editor's help, through the JSON Schema.

use super::axes::{Condition, Matrix};
use super::image::ImageKeys;
use super::role_keys::RoleKeys;
use super::scalars::{Count, Day, Number, Percent, Positive, Several, Share, Words};
use super::sections::{Confirm, Manual, OwnInput, Publishing, PullRequests, Pushes};
use super::slurm::SlurmKeys;
use super::workflow::{Steps, Workflow};
use crate::spec::{Container, FileGate, RunsOn, Template};
use crate::util::text::flexible::{Flexible, Labels, flexible, maybe_whole, nullable, scalar_map, whole};
use indexmap::IndexMap;
use schemars::{JsonSchema, json_schema};
use serde::Deserialize;
use serde::de::{MapAccess, value::MapAccessDeserializer};

/// Declares a struct with the keys that every level shares, and [`Layer`] to read them alike.
/// `#[serde(flatten)]` would do the same, but it loses line numbers and lets unknown keys through.
macro_rules! layers {
    ($shared:tt $($(#[$meta:meta])* struct $name:ident $own:tt)*) => {
        layers!(@view $shared);
        $(layers!(@level $shared $(#[$meta])* $name $own);)*
    };
    (@view { $($(#[$meta:meta])* $key:ident: $kind:ty,)* }) => {
        #[derive(Clone, Copy)]
        pub struct Layer<'a> { $(pub $key: &'a $kind,)* }
    };
    (@level { $($(#[$meta:meta])* $key:ident: $kind:ty,)* } $(#[$struct_meta:meta])* $name:ident { $($own:tt)* }) => {
        $(#[$struct_meta])*
        #[derive(Debug, Deserialize, JsonSchema)]
        #[serde(deny_unknown_fields)]
        pub struct $name { $($own)* $($(#[$meta])* pub $key: $kind,)* }

        impl $name {
            pub fn layer(&self) -> Layer<'_> {
                Layer { $($key: &self.$key,)* }
            }
        }
    };
}

layers! {
    {
        /// Server arguments, appended to inherited ones. Null clears those.
        #[serde(default, deserialize_with = "nullable")]
        #[schemars(with = "Option<Words>")]
        args: Option<Option<Words>>,
        /// Client arguments, appended to inherited ones. Null clears those.
        #[serde(default, deserialize_with = "nullable")]
        #[schemars(with = "Option<Words>")]
        client_args: Option<Option<Words>>,
        /// Environment variables, merged by name. Null clears one, or all.
        #[serde(default, deserialize_with = "nullable")]
        #[schemars(schema_with = "scalar_map")]
        env: Option<Option<IndexMap<String, Option<String>>>>,
        /// The model's hub id or folder.
        path: Option<String>,
        /// Tensor-parallel size. It fills `{tp}` in the arguments, or else adds the server's flag.
        tp: Option<Positive>,
        /// GPUs in use. By default it is derived from the arguments; 0 means none.
        #[serde(default, deserialize_with = "maybe_whole")]
        gpus: Option<u32>,
        /// Of those, the GPUs that decode, in disaggregated serving.
        decode_gpus: Option<Positive>,
        /// The runner's label, a list of labels, or `group` and `labels`.
        runner: Option<RunsOn>,
        /// Time limit of one job.
        timeout_minutes: Option<Number>,
        /// Names by which `models` selects, added to inherited ones.
        tags: Option<Labels>,
        /// What to measure. Replaces inherited workloads.
        workloads: Option<Vec<RawWorkload>>,
        /// Narrows the workloads and `param_lists`. Merged by key; null clears.
        #[serde(default, deserialize_with = "nullable")]
        #[schemars(with = "Option<Limits>")]
        limits: Option<Option<Limits>>,
        /// Requests per cell: a count, or a multiple of the concurrency. Default 10x.
        prompts: Option<Count>,
        /// Warm-up requests, likewise. Default 2x.
        warmups: Option<Count>,
        /// Random lengths lie between this share of the nominal length and all of it. Default 0.8.
        ratio: Option<Number>,
        /// Samples of each cell, whose medians are reported. Default 1.
        repeats: Option<Positive>,
        /// A ready-made server's name, or settings. Merged by key.
        server: Option<RawServer>,
        /// In place of `server`: several, by role. Merged by role and key; null removes one, or all.
        #[serde(default, deserialize_with = "nullable")]
        #[schemars(with = "Option<IndexMap<String, Option<RawRole>>>")]
        servers: Option<Option<IndexMap<String, Option<RawRole>>>>,
        /// Run the servers on nodes that Slurm allocates. Merged by key; null runs them on the runner.
        #[serde(default, deserialize_with = "nullable")]
        #[schemars(with = "Option<SlurmKeys>")]
        slurm: Option<Option<SlurmKeys>>,
        /// A ready-made client's name, or settings. Merged by key.
        client: Option<RawClient>,
        /// What a result must meet to pass. Merged by key; null clears.
        #[serde(default, deserialize_with = "nullable")]
        #[schemars(with = "Option<RawGates>")]
        gates: Option<Option<RawGates>>,
        /// The smallest change that matters, by metric: `5%`, or `off`.
        thresholds: Option<IndexMap<String, Percent>>,
        /// More numbers of the result to keep, by the name that they get.
        metrics: Option<IndexMap<String, crate::spec::OwnMetric>>,
        /// The highest latency that is acceptable, by metric. The report gives the highest load that meets all.
        latency_target: Option<IndexMap<String, Number>>,
        /// The image that the main branch pulls, or settings. Merged by key.
        image: Option<RawImage>,
        /// How the image is run. Its lists are added to inherited ones.
        container: Option<Container>,
        /// Of one GPU for an hour.
        price: Option<Number>,
        /// The files whose change selects a model, in GitHub's patterns. Added to inherited ones.
        paths: Option<Labels>,
    }

    /// A benchgrid suite.
    struct SuiteFile {
        /// The format's version: 1.
        #[serde(deserialize_with = "whole")]
        pub version: u32,
        /// Names the history and the workflow. Default: the file's name.
        pub name: Option<String>,
        /// Files with shared `families`, `container` and `workflow.steps`, relative to this one.
        pub include: Option<Labels>,
        /// The label of what is measured, such as the engine. Default: the suite's name.
        pub backend: Option<String>,
        /// The branch whose runs make the history. Default main.
        pub main_branch: Option<String>,
        /// The most jobs that run at once.
        pub max_parallel: Option<Positive>,
        /// Never run on GitHub: `generate` writes no workflow.
        #[serde(default)]
        pub local_only: bool,
        /// Settings for each value of the axis `hardware`.
        #[serde(default)]
        pub hardware: IndexMap<String, AxisValue>,
        /// Settings for each value of the axis `backend`.
        #[serde(default)]
        pub backends: IndexMap<String, AxisValue>,
        /// Settings for some combinations of the axes. They are applied last, in order.
        #[serde(default)]
        pub overrides: Vec<Override>,
        /// Axes for all models. A model's own take the place of those of the same name.
        pub matrix: Option<Matrix>,
        /// Settings that models share.
        #[serde(default)]
        pub families: IndexMap<String, Family>,
        #[serde(default)]
        pub models: Vec<Model>,
        /// Plain jobs: commands with no workload.
        #[serde(default)]
        pub jobs: Vec<RawJob>,
        /// Inputs of the suite's own, for the form and for a calling workflow.
        #[serde(default)]
        pub inputs: IndexMap<String, OwnInput>,
        pub manual: Option<Manual>,
        pub schedule: Option<RawSchedule>,
        pub pull_request: Option<PullRequests>,
        pub push: Option<Pushes>,
        pub publish: Option<Publishing>,
        pub dashboard: Option<RawDashboard>,
        pub workflow: Option<Workflow>,
        /// The most suspect cells that are run again the same night. Default 3.
        #[serde(default, deserialize_with = "maybe_whole")]
        pub rerun_budget: Option<u32>,
        /// How a suspect is run again: `rerun` (the default), or `paired`, in turns with the last good image.
        #[serde(default)]
        pub confirm: Confirm,
        /// The most new regressions that get a profile the same night. Default 0.
        #[serde(default, deserialize_with = "maybe_whole")]
        pub profile_budget: Option<u32>,
        /// An older baseline is called stale, and fails `--fail-on acceptance`. Default 14.
        #[serde(default, deserialize_with = "maybe_whole")]
        pub max_baseline_age_days: Option<u32>,
    }

    /// Settings that several models share.
    struct Family {}

    /// The settings of one kind of hardware, or of one backend.
    struct AxisValue {}

    struct Override {
        /// Axes, `model` or `variant`, each with a value, a pattern or a list. All must fit.
        #[serde(rename = "where")]
        pub condition: Condition,
        /// Earlier ids, whose history the one combination that fits continues.
        pub formerly: Option<Labels>,
    }

    struct Model {
        /// Names the checkbox and starts each cell id.
        pub id: String,
        /// The display name. Default: the id.
        pub name: Option<String>,
        /// Its name in github-action-benchmark's files, where that is not the display name.
        pub dashboard_name: Option<String>,
        /// The families to inherit from, in order.
        pub family: Option<Labels>,
        /// Earlier ids and display names, whose history this model continues.
        pub formerly: Option<Labels>,
        /// Ways to serve the model. `{}` is the plain one.
        pub variants: Option<Vec<RawVariant>>,
        /// Axes that multiply the variants.
        pub matrix: Option<Matrix>,
    }

    struct RawVariant {
        /// Appended to the model's id, such as `-mtp3`.
        #[serde(default)]
        pub suffix: String,
        /// Appended to the display name. Default: the suffix in capitals.
        pub label: Option<String>,
        /// Its whole name in github-action-benchmark's files.
        pub dashboard_name: Option<String>,
        /// Earlier suffixes (starting with `-`), ids and display names.
        pub formerly: Option<Labels>,
        /// Axes that take the place of the model's of the same name.
        pub matrix: Option<Matrix>,
    }
}

/// A file that suites include.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SharedFile {
    #[serde(deserialize_with = "whole")]
    pub version: u32,
    pub include: Option<Labels>,
    #[serde(default)]
    pub families: IndexMap<String, Family>,
    pub container: Option<Container>,
    #[serde(default)]
    pub workflow: SharedWorkflow,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SharedWorkflow {
    pub steps: Steps,
}

/// Synthetic (`isl`, `osl`), a dataset (`dataset`), an evaluation (`task`), or external (only a `name`).
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RawWorkload {
    /// Takes the place of the lengths in the cell id.
    pub name: Option<String>,
    /// Input length in tokens.
    pub isl: Option<Positive>,
    /// Output length in tokens.
    pub osl: Option<Positive>,
    pub ratio: Option<Number>,
    pub concurrency: Option<Several<Positive>>,
    /// Requests per second. Default: unlimited.
    pub rate: Option<Several<Number>>,
    pub prompts: Option<Count>,
    pub warmups: Option<Count>,
    /// A path, `org/repo` or `org/repo@revision`.
    pub dataset: Option<String>,
    /// The client's name for the kind of dataset.
    pub dataset_name: Option<String>,
    /// An environment variable that, when set, names a local copy of the dataset.
    pub dataset_env: Option<String>,
    /// The lm-eval task.
    pub task: Option<String>,
    #[serde(default, deserialize_with = "maybe_whole")]
    pub fewshot: Option<u32>,
    /// The metric that is the score, such as exact_match.
    pub metric: Option<String>,
    /// The filter of that metric, such as flexible-extract.
    pub filter: Option<String>,
    #[serde(default, deserialize_with = "maybe_whole")]
    pub retries: Option<u32>,
    /// Client arguments for this workload alone.
    pub client_args: Option<Words>,
    /// Its own client. Another command does not get the model's `client_args`.
    pub client: Option<RawClient>,
    /// Server arguments, appended to the model's.
    pub args: Option<Words>,
    /// Time limit of its job.
    pub timeout_minutes: Option<Number>,
    /// Merged into the model's. Null clears those.
    #[serde(default, deserialize_with = "nullable")]
    #[schemars(with = "Option<RawGates>")]
    pub gates: Option<Option<RawGates>>,
}

/// Workloads are named as `1024x8192`, or by their name.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Limits {
    pub min_concurrency: Option<Positive>,
    pub max_concurrency: Option<Positive>,
    /// Only these concurrencies.
    pub concurrency: Option<Several<Positive>>,
    /// Only these concurrencies, for the workloads named.
    pub concurrency_by_workload: Option<IndexMap<String, Several<Positive>>>,
    /// Only these workloads.
    pub only: Option<Labels>,
    /// Not these workloads.
    pub skip: Option<Labels>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ServerKeys {
    /// vllm, vllm-omni, sglang or atom.
    pub preset: Option<String>,
    pub command: Option<Template>,
    /// Default: a free one.
    #[serde(default, deserialize_with = "maybe_whole")]
    pub port: Option<std::num::NonZeroU16>,
    /// The path that answers 200 once the server is ready. Default /health.
    pub health: Option<String>,
    /// How long the server may take to get ready. Default 60.
    pub ready_minutes: Option<Number>,
    /// One server, and so one job, for all cells of a variant. Default: only with `servers`.
    pub shared: Option<bool>,
    /// Whether the server needs its GPUs to itself, and sees no others. Default true.
    pub exclusive: Option<bool>,
    /// Arguments that switch its profiler on, with `{trace_dir}` for the folder of its traces.
    pub profile_args: Option<Words>,
    /// The flag that `tp` adds. Default --tensor-parallel-size.
    pub tp_flag: Option<String>,
    /// Arguments for a server that spans Slurm's nodes.
    pub spanning_args: Option<Words>,
    /// More of them, for all its nodes but the first.
    pub follower_args: Option<Words>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ClientKeys {
    /// vllm, vllm-omni, atom, sglang, sglang-1, aiperf or lm-eval.
    pub preset: Option<String>,
    pub command: Option<Template>,
    /// A pattern for the result within `{output_dir}`, if the client does not write `{result_file}`.
    pub result: Option<String>,
    /// The role of `servers` that it talks to. Default: the one that no other names.
    pub target: Option<String>,
    /// Time limit of the client in one cell. Default: what is left of the job's.
    pub timeout_minutes: Option<Number>,
}

/// Declares a type that is written as its keys, or as the text of one of them.
macro_rules! text_or_keys {
    ($name:ident, $keys:ident, $key:ident, $expected:expr) => {
        #[derive(Clone, Debug)]
        pub struct $name(pub $keys);

        impl Flexible for $name {
            const EXPECTED: &'static str = $expected;

            fn from_text(text: &str) -> Result<Self, String> {
                Ok(Self($keys { $key: Some(text.to_string()), ..Default::default() }))
            }
            fn from_map<'de, A: MapAccess<'de>>(map: A) -> Result<Self, A::Error> {
                $keys::deserialize(MapAccessDeserializer::new(map)).map(Self)
            }
        }
        flexible!($name, |generator| json_schema!({"anyOf": [{"type": "string"}, generator.subschema_for::<$keys>()]}));
    };
}
const PRESET_OR_KEYS: &str = "the name of a ready-made command, or keys such as `command`";
text_or_keys!(RawServer, ServerKeys, preset, PRESET_OR_KEYS);
text_or_keys!(RawRole, RoleKeys, preset, PRESET_OR_KEYS);
text_or_keys!(RawClient, ClientKeys, preset, PRESET_OR_KEYS);
text_or_keys!(RawImage, ImageKeys, latest, "an image's name, or keys such as `latest`");

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct RawGates {
    /// The lowest score, from 0 to 1, that passes.
    pub accuracy: Option<Number>,
    /// The share of requests that may fail, such as `1%`. Default none.
    pub failed_requests: Option<Share>,
    /// How far the mean input and output lengths may be from the planned ones: `10%` by default, or `off`.
    pub token_lengths: Option<Percent>,
    /// The lowest value that passes, by metric or by path in the result.
    pub min: IndexMap<String, Number>,
    /// The highest value that passes, likewise.
    pub max: IndexMap<String, Number>,
    /// Paths in the result and the value that each must have. Null asks only that it is there.
    #[schemars(schema_with = "scalar_map")]
    pub fields: IndexMap<String, Option<String>>,
    /// Files that the client must have written.
    pub files: Option<Vec<FileGate>>,
    /// Columns of the report and their paths in the result. They never fail a cell.
    pub show: IndexMap<String, String>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RawJob {
    pub id: String,
    pub name: Option<String>,
    /// The checkbox's name, or false for none. Default: the id.
    #[schemars(with = "Option<serde_json::Value>")]
    pub checkbox: Option<String>,
    /// Plain jobs above this one that must succeed first, if they are in the run.
    pub needs: Option<Labels>,
    /// Run in order, until one fails.
    pub commands: Vec<Template>,
    /// Run after those, on the main branch only.
    #[serde(default)]
    pub on_main: Vec<Template>,
    #[serde(default)]
    #[schemars(schema_with = "scalar_map")]
    pub env: IndexMap<String, String>,
    pub runner: Option<RunsOn>,
    pub timeout_minutes: Option<Number>,
    pub tags: Option<Labels>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RawSchedule {
    /// The time of day, as "23:00".
    pub at: String,
    /// An IANA name. Default UTC.
    pub timezone: Option<String>,
    /// Without groups: the days. Default: all.
    pub days: Option<Several<Day>>,
    /// Without groups: what runs. Default: all.
    pub models: Option<Labels>,
    /// In place of groups: each night takes what has waited longest, up to this many GPU-hours.
    pub budget_gpu_hours: Option<Number>,
    /// A rotation: each day belongs to at most one group.
    #[serde(default)]
    pub groups: IndexMap<String, RawGroup>,
    /// The generated workflow runs on schedule only in this repository, as owner/name.
    pub repository: Option<String>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RawGroup {
    pub days: Several<Day>,
    /// Ids, patterns, tags or families, or `all`.
    pub models: Labels,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct RawDashboard {
    pub title: Option<String>,
    /// A PNG, JPEG, WebP or SVG file, relative to the suite.
    pub logo: Option<String>,
    /// Degrees by which this backend shifts each model's colour.
    #[serde(deserialize_with = "whole")]
    pub hue_offset: i32,
}
