//! `explain`.

use super::say;
use crate::github::runner;
use crate::report::SUMMARY_FILE;
use crate::trace::{self, EXPLANATION_FILE};
use crate::util::files;
use crate::util::outputs::{self, Output};
use crate::util::text::markdown;
use anyhow::Result;
use std::path::PathBuf;

/// Say from two profiler traces why a step takes longer
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  benchgrid explain monday/traces tuesday/traces --out why

Each side is a trace of PyTorch's profiler (.json or .json.gz), or a folder with one for each rank.")]
pub struct Args {
    /// The trace to compare with, usually the faster
    base: PathBuf,
    /// The trace that is explained
    head: PathBuf,
    /// Gets summary.md and explanation.json
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
}

pub fn run(args: &Args) -> Result<()> {
    outputs::check_folder(&args.out, &[(EXPLANATION_FILE, Output::Explanation), (SUMMARY_FILE, Output::Summary)])?;
    let explanation = trace::explain(&args.base, &args.head)?;
    let sentences = explanation.sentences();
    let summary = format!("## Explanation\n\n{}\n{}", markdown::text(&sentences), explanation.tables());
    files::write_json(&args.out.join(EXPLANATION_FILE), &explanation)?;
    files::write(&args.out.join(SUMMARY_FILE), summary.as_bytes())?;
    runner::add_summary(&summary, SUMMARY_FILE)?;
    say::show(&format!("{sentences}\n"))?;
    say::progress(&format!("see {}", args.out.join(SUMMARY_FILE).display()));
    Ok(())
}
