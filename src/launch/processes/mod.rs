//! Child processes: starting them, watching them, and ending all that they leave behind.

mod failure;
pub mod family;
pub mod first_error;
pub mod lease;
pub mod locks;
pub mod log_reader;
pub mod logs;
mod process;
mod supervisor;

pub use failure::Failure;
pub use lease::run_guard;
pub use process::ChildProcess;
pub use process::POLL;
pub use supervisor::Progress;
pub use supervisor::Supervisor;
pub use supervisor::Watch;
pub use supervisor::minutes;
pub use supervisor::seconds_since;
