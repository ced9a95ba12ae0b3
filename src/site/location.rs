//! Where a site is: in a folder, or on a git branch.

use super::Site;
use super::remote::Remote;
use crate::history::Timeline;
use crate::history::storage::Folder;
use anyhow::{Result, bail};
use std::path::PathBuf;
use std::rc::Rc;

/// Where a site is.
pub enum Location {
    Folder(PathBuf),
    Branch(Remote),
}

/// What a command got from a site, and what the site had to warn of.
pub struct WithWarnings<T> {
    pub value: T,
    pub warnings: Vec<String>,
}

impl std::fmt::Display for Location {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Folder(path) => path.display().fmt(f),
            Self::Branch(remote) => remote.fmt(f),
        }
    }
}

impl Location {
    pub fn read<T>(&self, read: impl FnOnce(&mut Site) -> Result<T>) -> Result<T> {
        let folder = match self {
            Self::Folder(path) => Rc::new(Folder::local(path)),
            Self::Branch(remote) => remote.open()?,
        };
        read(&mut Site::open_for_reading(folder)?)
    }

    /// Reads a site that must have some history.
    pub fn read_history<T>(&self, read: impl FnOnce(Timeline) -> Result<T>) -> Result<WithWarnings<T>> {
        self.read(|site| {
            if site.is_empty() {
                bail!("{self} holds no history");
            }
            Ok(WithWarnings { value: read(site.timeline()?)?, warnings: site.warnings.clone() })
        })
    }

    /// `change` may be called again, on a newer copy of a branch. `message` is that of the commit.
    pub fn write<T>(&self, message: &str, mut change: impl FnMut(&mut Site) -> Result<T>) -> Result<WithWarnings<T>> {
        let mut apply = |folder: Rc<Folder>| {
            let mut site = Site::open_for_writing(folder)?;
            Ok(WithWarnings { value: change(&mut site)?, warnings: site.warnings })
        };
        match self {
            Self::Folder(path) => apply(Rc::new(Folder::local(path))),
            Self::Branch(remote) => remote.change(message, apply),
        }
    }
}
