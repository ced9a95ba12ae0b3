//! Reads the traces of PyTorch's profiler, and explains why one side's steps take longer than the other's.

mod attribution;
mod events;
mod explanation;
mod kernels;
mod matching;
mod ranks;
mod steps;
mod wording;

pub use explanation::{EXPLANATION_FILE, Explanation};
pub use ranks::explain;
#[cfg(any(test, fuzzing))]
pub use ranks::explain_bytes;
