//! `generate`.

use super::ending::Ending;
use super::say;
use crate::util::{files, limits, text};
use crate::workflow::{self, Workflow};
use anyhow::{Context, Result, bail};
use std::path::PathBuf;

/// Write the GitHub workflows of suites, and remove those that they no longer give
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  benchgrid generate benchmark/*.yaml\n  benchgrid generate benchmark/*.yaml --check"
)]
pub struct Args {
    #[arg(required = true, value_name = "SUITE")]
    suites: Vec<PathBuf>,
    /// Write nothing; show a diff and exit 1 if the workflows are out of date
    #[arg(long)]
    check: bool,
    /// Like --check for these suites' own workflows, but only warn
    #[arg(long, conflicts_with = "check")]
    warn: bool,
    #[arg(long, value_name = "DIR", default_value = ".github/workflows")]
    out: PathBuf,
    /// Overwrite workflows that benchgrid did not write
    #[arg(long)]
    adopt: bool,
}

pub fn run(args: &Args) -> Result<Ending> {
    // A night must not be lost to another suite's file.
    let rendered =
        if args.warn { workflow::render_own(&args.suites)? } else { workflow::render_all(&args.suites, &args.out)? };
    for file in &rendered.local_only {
        say::progress(&format!("{file} is local only, and has no workflow"));
    }
    for file in rendered.without_install.iter().filter(|_| !args.check && !args.warn) {
        say::warning(&format!(
            "{file}: workflow.install is not set, so the planning job needs benchgrid on its runner's PATH"
        ));
    }
    for problem in &rendered.problems {
        (if args.check { say::error } else { say::warning })(problem);
    }
    let mut stale = Vec::new();
    for Workflow { file, text } in rendered.workflows {
        let path = args.out.join(file);
        let old = path
            .exists()
            .then(|| files::read_text(&path, limits::CONFIG_BYTES))
            .transpose()?
            .unwrap_or_default()
            .replace("\r\n", "\n");
        if old != text {
            stale.push((path, old, text));
        }
    }
    if args.check || args.warn {
        let command = text::join_words(
            ["benchgrid".into(), "generate".into()]
                .into_iter()
                .chain(args.suites.iter().map(|path| path.display().to_string())),
        );
        for (path, old, new) in &stale {
            let name = path.display().to_string();
            say::show(&similar::TextDiff::from_lines(old, new).unified_diff().header(&name, &name).to_string())?;
            (if args.warn { say::warning } else { say::error })(&format!(
                "{name} is out of date; run `{command}` and commit the result"
            ));
        }
        for path in &rendered.left_over {
            say::error(&format!("{} still runs, but no suite gives it; run `{command}` to remove it", path.display()));
        }
        let is_current = stale.is_empty() && rendered.problems.is_empty() && rendered.left_over.is_empty();
        return Ok(Ending::unless(args.check && !is_current));
    }
    if let Some((path, ..)) =
        stale.iter().find(|(_, old, _)| !args.adopt && !old.is_empty() && !old.contains(workflow::HEADER))
    {
        bail!(
            "{} was not written by benchgrid; give the suite another `name`, or pass --adopt to overwrite it",
            path.display()
        );
    }
    for (path, _, text) in &stale {
        files::write(path, text.as_bytes())?;
        say::progress(&format!("wrote {}", path.display()));
    }
    for path in &rendered.left_over {
        std::fs::remove_file(path).with_context(|| format!("cannot remove {}", path.display()))?;
        say::progress(&format!("removed {}, which no suite gives any more", path.display()));
    }
    if stale.is_empty() && rendered.left_over.is_empty() {
        say::progress("the workflows are up to date");
    }
    Ok(Ending::Done)
}
