//! Experiments on one machine: two arms in turns, and the search for where a change began.

mod arm;
mod backtest;
pub mod bisect;
mod commits;
pub mod compare;
pub mod confirm;
pub mod jobs;
mod lab;
mod output;
pub mod planning;
mod search;

pub use arm::{Arm, Replacement};
pub use backtest::Flagged;
pub use backtest::Tally;
pub use backtest::Trial;
pub use commits::between;
pub use lab::{Lab, Setting};
pub use output::{Heading, Told, check_folder, write_bisection, write_comparison};
