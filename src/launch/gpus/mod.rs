//! The machine's GPUs, as their maker's tool tells of them.

mod amd;
mod claim;
mod gpu;
mod inventory;
mod nvidia;
mod power;

pub use claim::{Claim, claim, wait_until_empty};
pub use gpu::Inventory;
pub use power::Meter;
