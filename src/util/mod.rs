//! What any program needs: files, text, commands, HTTP, limits and secrets. It knows nothing of benchmarks.

pub mod clock;
pub mod files;
pub mod http;
pub mod limits;
pub mod machine;
pub mod outputs;
pub mod secrets;
pub mod text;
pub mod versioned;
pub mod webhook;
