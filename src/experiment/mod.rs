//! Experiments on one machine: two arms in turns, and the search for where a change began.

mod arm;
mod arm_sampler;
mod backtest;
pub mod bisect;
mod commits;
pub mod compare;
pub mod confirm;
pub mod jobs;
mod output;
pub mod planning;
mod search;

pub use arm::{Arm, Replacement};
pub use arm_sampler::{ArmLauncher, ArmSampler};
pub use backtest::Flagged;
pub use backtest::Tally;
pub use backtest::Trial;
pub use commits::between;
pub use output::{ExperimentSummary, Heading, check_folder, write_bisection, write_comparison};
