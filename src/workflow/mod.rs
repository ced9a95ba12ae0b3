//! GitHub workflows from a suite. Writing them and checking them for drift share one render.

mod context;
mod form;
pub mod owners;
mod passthrough;
mod render;
mod repository;
mod triggers;

pub use render::{HEADER, Workflow};
pub use repository::{check_owners, render_all};
