//! What to run: cells, their processes, and the plan that holds them. Nothing here knows how a suite is written.

pub mod arguments;
mod cell;
mod chat_format;
mod command;
mod container;
mod estimate;
pub mod events;
mod gates;
mod image;
mod issue_routes;
pub mod parallelism;
pub mod peers;
pub mod placeholders;
mod plan;
pub mod plan_file;
mod plan_file_v1;
mod process;
mod runs_on;
mod settings;
mod setup;
mod slurm;
mod workload;

pub use cell::CellSpec;
pub use chat_format::ChatFormat;
pub use command::{
    ARGUMENT_PLACEHOLDERS, CELL_PLACEHOLDERS, JOB_PLACEHOLDERS, ROLE_PLACEHOLDERS, RUN_PLACEHOLDERS, Template, Values,
    braced_names, fill_known,
};
pub use container::Container;
pub use estimate::Estimate;
pub use gates::{FileGate, Gates, OwnMetric, WavFormat};
pub use image::{Build, BuildStep, ImageBuild, ImageSource};
pub use issue_routes::{IssueRoute, IssueRoutes};
pub use peers::{Address, Peers};
pub use plan::{Job, Plan, RerunKind};
pub use process::{ClientDefault, Env, GivenServer, Phase, Process, nodes_for};
pub use runs_on::RunsOn;
pub use settings::{Recipe, Settings};
pub use setup::Entries;
pub use setup::Setup;
pub use slurm::{ClientPlace, Slurm};
pub use workload::{Evaluation, LoadSearch, Random, WorkloadSpec};
