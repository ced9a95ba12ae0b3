//! Which files of a site are benchgrid's to write.

use crate::dashboard::{self, INDEX, PAGE_MARKER};
use crate::history;
use crate::history::storage::Folder;
use crate::util::files;
use crate::util::versioned::{self, Format, NewerFormat, Version};
use anyhow::{Result, bail};
use std::fs;

/// Marks a folder as a site, and holds the version of its layout.
const MARKER: &str = "benchgrid.json";

#[derive(Default, serde::Serialize, serde::Deserialize)]
struct Marker {
    version: Version<{ history::VERSION }>,
}

impl Format for Marker {
    const WHAT: &str = "a site's marker";
    const VERSION: u64 = history::VERSION;
}

/// A marker that is merely damaged is written again, like any derived file.
pub fn check_version(folder: &Folder) -> Result<()> {
    folder.bring([MARKER, INDEX])?;
    let root = &folder.root;
    match versioned::read::<Marker>(&root.join(MARKER)) {
        Err(error) if error.is::<NewerFormat>() => Err(error),
        _ => Ok(()),
    }
}

pub fn check_may_write(folder: &Folder, options: WriteOptions, has_records: bool) -> Result<()> {
    if options.adopt {
        return Ok(());
    }
    let root = &folder.root;
    let has_marker = versioned::read::<Marker>(&root.join(MARKER)).is_ok();
    let is_site = has_marker || has_records;
    for name in [MARKER, dashboard::FOLDER] {
        if !is_site && folder.has(name)? {
            bail!(
                "{} was not written by benchgrid; use another folder, or pass --adopt to overwrite it",
                folder.shown(name)
            );
        }
    }
    let Ok(page) = fs::read(root.join(INDEX)) else { return Ok(()) };
    let page = String::from_utf8_lossy(&page);
    // In a site that has had our page, what is no longer markup at all is that page, damaged.
    let is_damaged = is_site && !page.contains("</") && folder.has(&format!("{}/page", dashboard::FOLDER))?;
    if !options.data_only && !page.contains(PAGE_MARKER) && !is_damaged {
        bail!(
            "{} was not written by benchgrid; pass --adopt to overwrite it, or --data-only to keep it",
            folder.shown(INDEX)
        );
    }
    Ok(())
}

/// Whether the page is that of version 1, which cannot read today's data.
fn has_first_page(folder: &Folder) -> bool {
    let page = fs::read_to_string(folder.root.join(INDEX)).unwrap_or_default();
    page.contains(PAGE_MARKER) && !page.contains("view/page/address.js")
}

/// Marks the folder as a site, clears what a killed writer left, and writes the page.
pub fn claim(folder: &Folder, options: WriteOptions) -> Result<()> {
    let leftovers = fs::read_dir(&folder.root)?
        .flatten()
        .filter(|entry| entry.file_name().to_string_lossy().starts_with(files::TEMP_PREFIX));
    leftovers.map(|entry| entry.path()).try_for_each(fs::remove_file)?;
    folder.write(MARKER, format!("{}\n", serde_json::to_string(&Marker::default())?).as_bytes(), false)?;
    if options.data_only && !has_first_page(folder) {
        return Ok(());
    }
    dashboard::page_files().try_for_each(|(path, text)| folder.write(path, text.as_bytes(), false))
}

/// What a change to a site may overwrite, and what it must write again.
#[derive(Clone, Copy, Debug, Default)]
pub struct WriteOptions {
    /// Overwrite files that benchgrid did not write.
    pub adopt: bool,
    /// Leave the page alone.
    pub data_only: bool,
    /// Derive everything again, even if it seems sound.
    pub rebuild: bool,
}
