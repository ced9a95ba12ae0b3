//! An output replaces only an earlier output of its kind, which is known by how the file starts.

use anyhow::{Result, bail};
use std::io::Read;
use std::path::Path;

const START_BYTES: u64 = 4096;

/// A kind of file that benchgrid writes wherever it is told to.
#[derive(Clone, Copy, PartialEq)]
pub enum Output {
    Plan,
    Report,
    RunRecord,
    Experiment,
    Explanation,
    Summary,
    Page,
    Table,
    AtomReport,
    ActionList,
}

/// The start of a file that has something to lose. A device, such as /dev/stdout, has not.
fn start_of(path: &Path) -> Option<String> {
    path.metadata().ok().filter(|file| file.is_file() && file.len() > 0)?;
    let mut bytes = Vec::new();
    _ = std::fs::File::open(path).and_then(|file| file.take(START_BYTES).read_to_end(&mut bytes));
    Some(String::from_utf8_lossy(&bytes).into_owned())
}

/// Whether the text starts like JSON with these keys.
fn has_first_keys(start: &str, keys: &[&str]) -> bool {
    let found = start.split("\":").filter_map(|before| before.rsplit('"').next());
    found.take(keys.len()).eq(keys.iter().copied())
}

impl Output {
    fn starts_so(self, start: &str) -> bool {
        match self {
            Self::Plan => has_first_keys(start, &["version", "suite", "suite_file"]) && !Self::Report.starts_so(start),
            Self::Report => has_first_keys(start, &["version", "suite", "suite_file", "param_lists"]),
            Self::RunRecord => has_first_keys(start, &["version", "suite", "id", "attempt"]),
            Self::Experiment => has_first_keys(start, &["version", "suite", "run", "id"]),
            Self::Explanation => has_first_keys(start, &["version", "change", "causes"]),
            Self::Summary => start.starts_with("## "),
            Self::Page => start.contains("<!-- Written by benchgrid"),
            Self::Table => start.starts_with("id,status,verdict,"),
            Self::AtomReport => has_first_keys(start, &["timestamp", "regression_count"]),
            Self::ActionList => start.starts_with('['),
        }
    }

    /// Whether its start alone shows that benchgrid wrote it.
    fn is_unmistakable(self) -> bool {
        matches!(self, Self::Plan | Self::Report | Self::RunRecord | Self::Experiment | Self::Explanation | Self::Table)
    }

    /// Fails if writing this output at `path` would replace something else.
    pub fn check(self, path: &Path) -> Result<()> {
        match start_of(path) {
            Some(start) if !self.starts_so(&start) => refuse(path),
            _ => Ok(()),
        }
    }
}

fn refuse(path: &Path) -> Result<()> {
    bail!("{} is not what benchgrid wrote there, and would be replaced; move it, or name another place", path.display())
}

/// Like [`Output::check`], for the files of one folder. A file that anyone might start alike counts as benchgrid's
/// only beside one that surely is.
pub fn check_folder(folder: &Path, outputs: &[(&str, Output)]) -> Result<()> {
    let is_surely_ours = |(name, output): &(&str, Output)| {
        output.is_unmistakable() && start_of(&folder.join(name)).is_some_and(|start| output.starts_so(&start))
    };
    let was_written_to = outputs.iter().any(is_surely_ours);
    for (name, output) in outputs {
        let path = folder.join(name);
        if !was_written_to && start_of(&path).is_some() {
            return refuse(&path);
        }
        output.check(&path)?;
    }
    Ok(())
}
