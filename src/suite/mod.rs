//! The suite file: as typed (`raw`), validated (`model`), its lints, and importers from other catalogs.

pub mod arguments;
mod at;
mod axes;
mod checks;
mod command;
mod image;
mod jobs;
mod layer;
mod model;
mod models;
mod names;
mod origins;
pub mod parallelism;
mod peers;
mod presets;
mod raw;
mod resolve;
mod resolved;
mod role_keys;
mod roles;
mod runs_on;
mod scalars;
mod schedule;
pub mod settings;
mod slurm;
mod variants;
pub mod workflow;
pub mod workflow_secrets;
mod workloads;
mod written;
pub mod yaml;

pub use command::{
    ARGUMENT_PLACEHOLDERS, CELL_PLACEHOLDERS, ROLE_PLACEHOLDERS, Template, Values, braced_names, fill_known,
};
pub use image::ImageSource;
pub use model::{Job, Suite, Variant, terms};
pub use origins::Origins;
pub use peers::{Address, Peers};
pub use resolve::{load, load_at, parse};
pub use resolved::{Gates, Recipe, Server, Settings};
pub use role_keys::Phase;
pub use roles::Role;
pub use runs_on::RunsOn;
pub use scalars::{Env, Labels};
pub use schedule::{Group, Schedule};
pub use slurm::{ClientPlace, Slurm};
pub use workloads::{Evaluation, ParamSet, Random, Shape, parse_param_lists};
pub use written::secret_input;

/// The JSON Schema of a suite file, for editors.
pub fn schema() -> String {
    let generator = schemars::generate::SchemaSettings::draft07().into_generator();
    format!("{:#}\n", generator.into_root_schema_for::<raw::SuiteFile>().as_value())
}

/// Reads `5%` or `off`, as a suite does.
pub fn parse_threshold(text: &str) -> Result<crate::series::Threshold, String> {
    <scalars::Percent as scalars::Flexible>::from_text(text).map(|percent| percent.0)
}
