//! `init` and `import`: the two ways to get a first suite.

use super::say;
use crate::import::starter;
use crate::util::{files, limits};
use anyhow::{Result, bail};
use std::path::{Path, PathBuf};

const SCHEMA_FILE: &str = "suite.schema.json";

/// Write a small, commented suite that works as it is
#[derive(clap::Args)]
#[command(after_help = "Example:\n  benchgrid init benchmark/nightly.yaml --engine sglang")]
pub struct Init {
    /// Where to write it
    #[arg(default_value = "benchmark/suite.yaml")]
    path: PathBuf,
    /// What serves the models
    #[arg(long, value_enum, ignore_case = true, default_value = "vllm")]
    engine: starter::Engine,
    /// The engine is installed on the runners, so no image is pulled or built
    #[arg(long)]
    no_container: bool,
}

/// Convert ATOM's, InferenceX's, vLLM's, SGLang's or vllm-omni's catalogs to a suite
#[derive(clap::Args)]
#[command(after_help = "Example:\n  benchgrid import models.json nightly_params.json --out benchmark/native.yaml")]
pub struct Import {
    #[arg(required = true, value_name = "FILE")]
    catalogs: Vec<PathBuf>,
    #[arg(long, value_name = "SUITE")]
    out: PathBuf,
    /// Replace the suite if it exists
    #[arg(long)]
    force: bool,
}

fn is_taken(path: &Path) -> bool {
    path.metadata().is_ok_and(|file| file.len() > 0)
}

pub fn init(args: &Init) -> Result<()> {
    let path = &args.path;
    let path = if path.is_dir() { path.join("suite.yaml") } else { path.clone() };
    if is_taken(&path) {
        bail!("{} already exists; name another file", path.display());
    }

    files::write(&path, starter::suite(args.engine, !args.no_container)?.as_bytes())?;
    if !is_taken(&path.with_file_name(SCHEMA_FILE)) {
        files::write(&path.with_file_name(SCHEMA_FILE), starter::schema().as_bytes())?;
    }
    say::progress(&format!(
        "wrote {0}, and {SCHEMA_FILE} beside it for your editor\nnext: benchgrid check {0}",
        path.display()
    ));
    Ok(())
}

pub fn import(args: &Import) -> Result<()> {
    let read = |path: &PathBuf| Ok((path.display().to_string(), files::read_text(path, limits::CONFIG_BYTES)?));
    let imported = crate::import::import(&args.catalogs.iter().map(read).collect::<Result<Vec<_>>>()?, &args.out)?;
    let out = args.out.canonicalize().ok();
    if let Some(catalog) = args.catalogs.iter().find(|catalog| out.is_some() && catalog.canonicalize().ok() == out) {
        bail!("--out is {}, one of the catalogs; name another file", catalog.display());
    }
    if is_taken(&args.out) && !args.force && !std::fs::read(&args.out).is_ok_and(|old| old == imported.text.as_bytes())
    {
        bail!("{} already exists; pass --force to replace it", args.out.display());
    }
    files::write(&args.out, imported.text.as_bytes())?;
    imported.warnings.iter().for_each(|warning| say::warning(warning));
    say::progress(&format!("wrote {0}\nnext: benchgrid check {0}", args.out.display()));
    Ok(())
}
