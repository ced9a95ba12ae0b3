//! Child processes: starting them, watching them, and ending all that they leave behind.

pub mod family;
pub mod lease;
pub mod locks;
pub mod logs;
mod process;
mod supervisor;

pub use lease::run_guard;
pub use logs::tail;
pub use process::ChildProcess;
pub use process::POLL;
pub use supervisor::Failure;
pub use supervisor::Progress;
pub use supervisor::Supervisor;
pub use supervisor::Watch;
pub use supervisor::minutes;
pub use supervisor::seconds_since;
