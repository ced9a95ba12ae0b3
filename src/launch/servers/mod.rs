//! A cell's server processes: where each goes, how it starts, and whether it is healthy.

pub mod activity;
mod counters;
mod deployment;
mod given;
pub mod health;
mod layout;
mod log_watch;
pub mod port;
pub mod profile;
mod requests;
mod reserver;
mod running;
pub mod served;
mod stall;

pub use counters::Counters;
pub use deployment::Deployment;
pub use deployment::Placement;
pub use given::GivenWatch;
pub use layout::Layout;
pub use reserver::Reserver;
pub use running::Servers;
