//! A list of packages is long and seldom changes, so a site holds each once, in a file that its records name.

use super::VERSION;
use crate::series::Packages;
use crate::util::files;
use crate::util::versioned::{self, Format, Version};
use anyhow::Result;
use serde::{Deserialize, Serialize};
use std::path::Path;

const PREFIX: &str = "packages-";

#[derive(Serialize, Deserialize)]
struct StoredList {
    version: Version<VERSION>,
    packages: Packages,
}

impl Format for StoredList {
    const WHAT: &str = "a list of packages";
    const VERSION: u64 = VERSION;
}

pub fn digest(packages: &Packages) -> String {
    files::digest(packages.text().as_bytes())
}

/// The digest comes from a record, so it is not trusted to stay in its folder.
pub fn file_name(digest: &str) -> String {
    format!("{PREFIX}{}.json", digest.replace(|c: char| !c.is_ascii_hexdigit(), ""))
}

pub fn is_file_name(name: &str) -> bool {
    name.strip_prefix(PREFIX).is_some_and(|digest| file_name(digest.trim_end_matches(".json")) == name)
}

pub fn file(packages: &Packages) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    super::write_line(&mut bytes, &StoredList { version: Version, packages: packages.clone() })?;
    Ok(bytes)
}

/// A list that is lost costs its samples their versions, and nothing else. The next run that has it brings it back.
pub(super) fn read(record: &Path, digest: &str) -> Option<Packages> {
    let history = record.ancestors().nth(3)?;
    versioned::read::<StoredList>(&history.join(file_name(digest))).ok().map(|list| list.packages)
}
