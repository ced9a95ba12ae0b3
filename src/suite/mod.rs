//! The suite file: as typed (`raw`), validated (`model`), its lints, and importers from other catalogs.

mod at;
mod axes;
mod checks;
mod combinations;
pub mod inputs;
mod jobs;
mod load;
mod loaded;
mod names;
mod origins;
mod raw;
pub mod rotation;
mod scalars;
mod schedule;
mod schedule_keys;
mod sections;
pub mod settings;
mod variants;
pub mod workflow;
pub mod workflow_secrets;
mod written;
pub mod yaml;

pub use load::{load, load_at, parse};
pub use loaded::{Job, Suite, Variant, terms};
pub use origins::Origins;
pub use schedule::{Group, Schedule};
pub use sections::{Confirm, NothingTicked, Publishing, PullRequests, Pushes};
pub use settings::workloads::{ParamSet, parse_param_lists};
pub use written::secret_input;

/// The JSON Schema of a suite file, for editors.
pub fn schema() -> String {
    let generator = schemars::generate::SchemaSettings::draft07().into_generator();
    format!("{:#}\n", generator.into_root_schema_for::<raw::SuiteFile>().as_value())
}

/// Reads `5%` or `off`, as a suite does.
pub fn parse_threshold(text: &str) -> Result<crate::series::Threshold, String> {
    <scalars::Percent as crate::util::text::flexible::Flexible>::from_text(text).map(|percent| percent.0)
}
