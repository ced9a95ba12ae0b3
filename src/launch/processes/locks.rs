//! File locks that the jobs of one machine share. The system lets go of one however its holder dies.

use anyhow::{Context, Result};
use std::fs::{self, File, Permissions, TryLockError};
use std::io::ErrorKind;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

/// Not under TMPDIR, which each runner of a machine may set for itself.
pub fn folder() -> Result<PathBuf> {
    let given = std::env::var_os("BENCHGRID_LOCKS").filter(|path| !path.is_empty());
    let folder = given.map_or(PathBuf::from("/tmp/benchgrid"), PathBuf::from);
    if !folder.is_dir() {
        crate::util::files::create_dir(&folder)
            .context("set BENCHGRID_LOCKS to a folder that this machine's jobs share")?;
        _ = fs::set_permissions(&folder, Permissions::from_mode(0o1777));
    }
    Ok(folder)
}

/// The lock of this name, which lasts as long as the file is kept. None if another job holds it.
pub fn try_take(name: &str) -> Result<Option<File>> {
    try_take_file(&folder()?.join(format!("{name}.lock")))
}

/// The same for a lock that lies elsewhere.
pub fn try_take_file(path: &Path) -> Result<Option<File>> {
    let take = || {
        let file = match File::create_new(path) {
            Ok(file) => file.set_permissions(Permissions::from_mode(0o666)).map(|()| file)?,
            // NFS locks only a file that is open for writing, and another user's may not be.
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                File::options().write(true).open(path).or_else(|_| File::open(path))?
            }
            Err(error) => return Err(error),
        };
        match file.try_lock() {
            Ok(()) => Ok(Some(file)),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error),
        }
    };
    take().with_context(|| format!("cannot lock {}", path.display()))
}
