//! The suite file: as typed (`raw`), validated (`model`), its lints, and importers from other catalogs.

mod at;
mod axes;
mod checks;
pub mod choices;
mod combinations;
mod files;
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
pub use loaded::{Job, Suite, Variant};
pub use origins::Origins;
pub use raw::SuiteFile;
pub use schedule::{Group, Schedule};
pub use sections::{Confirm, NothingTicked, Notify, Publishing, PullRequests, Pushes};
pub use settings::workloads::{ParamSet, parse_param_lists};
pub use written::secret_input;
