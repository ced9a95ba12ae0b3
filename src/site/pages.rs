//! Writes the dashboard's pages: files that lines are added to until they are full.

use super::manifest::Fingerprint;
use crate::dashboard::Line;
use crate::history::storage::Folder;
use anyhow::Result;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// Where each chain of pages ended at a checkpoint. A replay from there cuts off what was added since.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Ends {
    by_chain: BTreeMap<String, End>,
    /// Of all pages together.
    pub bytes: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct End {
    path: String,
    content: Fingerprint,
}

struct Open {
    path: String,
    bytes: Vec<u8>,
}

/// A page is not as its checkpoint left it.
#[derive(Debug)]
pub struct Unsound;

impl std::fmt::Display for Unsound {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("a page of the dashboard is damaged")
    }
}

impl std::error::Error for Unsound {}

/// The data files that a replay is adding lines to.
pub struct Pages<'a> {
    folder: &'a Folder,
    ends: Ends,
    open: BTreeMap<String, Open>,
}

impl<'a> Pages<'a> {
    pub fn new(folder: &'a Folder, ends: Ends) -> Self {
        Self { folder, ends, open: BTreeMap::new() }
    }

    fn reopen(&mut self, mut chains: Vec<&String>) -> Result<()> {
        chains.retain(|chain| !self.open.contains_key(*chain));
        self.folder.bring(chains.iter().map(|chain| self.ends.by_chain[*chain].path.as_str()))?;
        for chain in chains {
            let End { path, content } = self.ends.by_chain[chain].clone();
            let mut bytes = std::fs::read(self.folder.root.join(&path)).unwrap_or_default();
            bytes.truncate(content.bytes as usize);
            anyhow::ensure!(Fingerprint::of(&bytes) == content, Unsound);
            self.open.insert(chain.clone(), Open { path, bytes });
        }
        Ok(())
    }

    /// Opens the pages that had grown by the `later` checkpoint, so that none keeps a line that the replay does not give.
    pub fn rewind_from(&mut self, later: &Ends) -> Result<()> {
        let has_grown =
            |chain: &&String| self.ends.by_chain.get(*chain).is_some_and(|end| *end != later.by_chain[*chain]);
        self.reopen(later.by_chain.keys().filter(has_grown).collect())
    }

    pub fn add(&mut self, lines: Vec<Line>) -> Result<()> {
        let goes_on = |line: &&Line| self.ends.by_chain.get(&line.chain).is_some_and(|end| end.path == line.path);
        self.reopen(lines.iter().filter(goes_on).map(|line| &line.chain).collect())?;
        for Line { chain, path, text } in lines {
            let page = self.open.entry(chain).or_insert_with(|| Open { path: path.clone(), bytes: Vec::new() });
            if page.path != path {
                let full = std::mem::replace(page, Open { path, bytes: Vec::new() });
                self.folder.write(&full.path, &full.bytes, false)?;
            }
            page.bytes.extend_from_slice(text.as_bytes());
            self.ends.bytes += text.len() as u64;
        }
        Ok(())
    }

    pub fn ends(&self) -> Ends {
        let mut ends = self.ends.clone();
        for (chain, Open { path, bytes }) in &self.open {
            ends.by_chain.insert(chain.clone(), End { path: path.clone(), content: Fingerprint::of(bytes) });
        }
        ends
    }

    /// Returns the size of all pages.
    pub fn finish(self) -> Result<u64> {
        for page in self.open.values() {
            self.folder.write(&page.path, &page.bytes, false)?;
        }
        Ok(self.ends.bytes)
    }
}
