//! Scores the verdicts on a real history: by leaving out one family of models at a time, and as a whole chain with
//! reruns and runners. `docs/reference/verdicts.md` has the method and the figures.
//!
//!     HISTORY=history.csv cargo bench --bench verdicts

mod chain;
mod history;
mod left_out;
mod noise;
mod share;

use anyhow::Result;
use std::path::Path;

fn main() -> Result<()> {
    // `cargo test --all-targets` runs this too, on a debug build, and passes no --bench.
    if !std::env::args().any(|argument| argument == "--bench") {
        return Ok(());
    }
    let Some(path) = std::env::var_os("HISTORY") else {
        println!("The verdicts were not scored. Set HISTORY to a CSV as `benchgrid history export` writes it.");
        return Ok(());
    };
    let models = history::read(Path::new(&path))?;
    left_out::print(&models);
    chain::print(&models)
}
