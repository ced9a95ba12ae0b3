//! A cell's server processes: where each goes, how it starts, and whether it is healthy.

mod deployment;
pub mod health;
mod layout;
pub mod port;
pub mod profile;
mod reserver;
mod running;

pub use deployment::Deployment;
pub use deployment::Placement;
pub use layout::Layout;
pub use reserver::Reserver;
pub use running::Servers;
