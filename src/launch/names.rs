//! Renames a client's files whose names would make GitHub refuse the job's whole upload.

use crate::util::files;
use std::path::{Path, PathBuf};

/// Returns where `tracked`, a file under `folder`, is afterwards.
pub fn make_uploadable(folder: &Path, mut tracked: PathBuf) -> PathBuf {
    let entries: Vec<_> =
        walkdir::WalkDir::new(folder).min_depth(1).contents_first(true).into_iter().flatten().collect();
    for entry in entries {
        let mut name = files::uploadable(&entry.file_name().to_string_lossy());
        if *entry.file_name() == *name {
            continue;
        }
        while entry.path().with_file_name(&name).symlink_metadata().is_ok() {
            name.insert(0, '_');
        }
        let renamed = entry.path().with_file_name(name);
        if std::fs::rename(entry.path(), &renamed).is_ok()
            && let Ok(rest) = tracked.strip_prefix(entry.path())
        {
            tracked = renamed.iter().chain(rest).collect();
        }
    }
    tracked
}
