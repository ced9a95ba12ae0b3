//! Experiments on one machine: two arms in turns, and the search for where a change began.

mod arm;
mod arm_sampler;
mod backtest;
pub mod bisect;
mod bisect_output;
mod commits;
pub mod compare;
mod comparison;
mod comparison_output;
pub mod confirm;
pub mod diff;
pub mod jobs;
pub mod of_pairs;
mod output;
mod page;
pub mod planning;
pub mod profiles;
pub mod reproduce;
mod search;

pub use arm::{Arm, Replacement};
pub use arm_sampler::{ArmLauncher, ArmSampler, Which};
pub use backtest::Flagged;
pub use backtest::Tally;
pub use backtest::Trial;
pub use bisect_output::write_bisection;
pub use commits::between;
pub use comparison::{ComparedCell, Comparison};
pub use comparison_output::write_comparison;
pub use output::{ExperimentSummary, Heading, PAGE_FILE, check_folder};
