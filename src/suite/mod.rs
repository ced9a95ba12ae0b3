//! The suite file: as typed (`raw`), validated (`model`), its lints, and importers from other catalogs.

mod at;
mod axes;
mod checks;
mod combinations;
mod image;
pub mod inputs;
mod jobs;
mod layer;
mod load;
mod loaded;
mod names;
mod origins;
mod presets;
mod raw;
mod role_keys;
mod roles;
pub mod rotation;
mod scalars;
mod schedule;
mod schedule_keys;
mod sections;
mod slurm;
mod variants;
pub mod workflow;
pub mod workflow_secrets;
mod workloads;
mod written;
pub mod yaml;

pub use load::{load, load_at, parse};
pub use loaded::{Job, Suite, Variant, terms};
pub use origins::Origins;
pub use schedule::{Group, Schedule};
pub use workloads::{ParamSet, parse_param_lists};
pub use written::secret_input;

pub use sections::Confirm;
pub use sections::NothingTicked;
pub use sections::Publishing;
pub use sections::PullRequests;
pub use sections::Pushes;

/// The JSON Schema of a suite file, for editors.
pub fn schema() -> String {
    let generator = schemars::generate::SchemaSettings::draft07().into_generator();
    format!("{:#}\n", generator.into_root_schema_for::<raw::SuiteFile>().as_value())
}

/// Reads `5%` or `off`, as a suite does.
pub fn parse_threshold(text: &str) -> Result<crate::series::Threshold, String> {
    <scalars::Percent as crate::util::text::flexible::Flexible>::from_text(text).map(|percent| percent.0)
}
