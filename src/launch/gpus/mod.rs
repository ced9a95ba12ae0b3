//! The machine's GPUs, as their maker's tool tells of them.

mod amd_smi;
mod claim;
mod gpu;
mod inventory;
mod nvidia;
mod power;
mod rocm_smi;

pub use claim::{Claim, claim, wait_until_empty};
pub use gpu::Inventory;
pub use power::Meter;
