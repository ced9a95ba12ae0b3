//! GitHub workflows from a suite. Writing them and checking them for drift share one render.

mod context;
mod form;
mod owners;
mod passthrough;
mod render;
mod repository;
mod shared;
mod triggers;

pub use render::{HEADER, Workflow};
pub use repository::{render_all, render_own};
