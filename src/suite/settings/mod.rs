//! The settings that any level of a suite can have. Each file holds one setting's keys, defaults, merge and checks,
//! and `level` puts them together.

mod client;
mod concurrency;
pub mod defaults;
mod gates;
mod image;
mod issue;
mod known_issue;
pub mod level;
mod limits;
mod presets;
mod role_keys;
pub mod roles;
mod server;
mod slurm;
pub mod workloads;

pub use client::RawClient;
pub use gates::RawGates;
pub use image::RawImage;
pub use issue::IssueKeys;
pub use known_issue::KnownIssueKeys;
pub use limits::Limits;
pub use role_keys::RawRole;
pub use server::RawServer;
pub use slurm::SlurmKeys;
