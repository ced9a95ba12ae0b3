//! A remote's git objects, each fetched when it is first needed.

use super::git::Git;
use anyhow::{Context, Result, bail};
use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Seek};

pub const TREE_MODE: &str = "40000";
pub const SUBMODULE_MODE: &str = "160000";
/// Only the objects that are named.
pub const NO_TREES_FILTER: &str = "--filter=tree:0";
/// With all the folders below them.
pub const WITH_FOLDERS: &str = "--filter=blob:none";
/// Servers limit how many objects one request may name.
const AT_ONCE: usize = 2000;

/// A file or a folder in a git tree.
#[derive(Clone)]
pub struct Item {
    pub mode: String,
    pub id: String,
}

/// The entries of a git tree, by name.
pub type Tree = BTreeMap<String, Item>;

/// Each entry is a mode, a space, a name, a zero and the raw id.
pub fn parse_tree(mut bytes: &[u8], id_bytes: usize) -> Option<Tree> {
    let mut tree = Tree::new();
    while !bytes.is_empty() {
        let (head, rest) = bytes.split_at(memchr::memchr(0, bytes)?);
        let id = hex::encode(rest.get(1..=id_bytes)?);
        let head = String::from_utf8_lossy(head);
        let (mode, name) = head.split_once(' ')?;
        // Such a name would lead out of the scratch copy.
        if !matches!(name, "" | "." | "..") && !name.contains('/') {
            tree.insert(name.into(), Item { mode: mode.into(), id });
        }
        bytes = &rest[id_bytes + 1..];
    }
    Some(tree)
}

impl Git {
    /// A server that knows no filters sends everything the first time, and is not asked again.
    pub fn fetch(&self, wanted: &[&str], more: &[&str]) -> Result<()> {
        let settings = self.path().join("config");
        let before = std::fs::read(&settings)?;
        let arguments = [&["fetch", "--quiet", "--no-tags", "--recurse-submodules=no", "--stdin"], more, &["origin"]];
        self.with_retries(|| {
            let fetched = self.run_on(&arguments.concat(), |out| Ok(writeln!(out, "{}", wanted.join("\n"))?));
            // Git has noted where missing objects come from, and would fetch them by itself, one at a time.
            std::fs::write(&settings, &before)?;
            fetched.map(drop)
        })
    }

    /// Calls `visit` with each object's place among `ids`, and its content.
    pub fn read_objects(
        &self,
        ids: &[&str],
        filter: &str,
        mut visit: impl FnMut(usize, Vec<u8>) -> Result<()>,
    ) -> Result<()> {
        for batch in Vec::from_iter(0..ids.len()).chunks(AT_ONCE) {
            let missing = self.read_present(ids, batch, &mut visit)?;
            if missing.is_empty() {
                continue;
            }
            self.fetch(&missing.iter().map(|place| ids[*place]).collect::<Vec<_>>(), &[filter])?;
            if let Some(place) = self.read_present(ids, &missing, &mut visit)?.first() {
                bail!("the remote did not send the object {}", ids[*place]);
            }
        }
        Ok(())
    }

    /// Returns the places of those that are not here.
    fn read_present(
        &self,
        ids: &[&str],
        places: &[usize],
        visit: &mut impl FnMut(usize, Vec<u8>) -> Result<()>,
    ) -> Result<Vec<usize>> {
        let asked: String = places.iter().map(|place| format!("{}\n", ids[*place])).collect();
        let mut answers =
            self.run_on(&["cat-file", "--batch", "--buffer"], |out| Ok(out.write_all(asked.as_bytes())?))?;
        answers.rewind()?;
        let mut answers = BufReader::new(answers);
        let mut missing = Vec::new();
        for place in places {
            let mut head = String::new();
            answers.read_line(&mut head)?;
            let size = head.split_whitespace().next_back().context("git gave too few objects")?;
            let Ok(size) = size.parse::<u64>() else {
                missing.push(*place);
                continue;
            };
            anyhow::ensure!(
                size <= crate::util::limits::DATA_BYTES,
                "a file is {}",
                crate::util::limits::too_large(crate::util::limits::DATA_BYTES)
            );
            let mut content = vec![0; size as usize + 1];
            answers.read_exact(&mut content)?;
            content.pop();
            visit(*place, content)?;
        }
        Ok(missing)
    }
}
