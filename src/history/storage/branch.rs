//! One commit of a branch, of which a folder's files are fetched as they are needed, and the next commit after it.

use super::git::Git;
use super::objects::{self, Item, NO_TREES_FILTER, SUBMODULE_MODE, TREE_MODE, Tree, WITH_FOLDERS};
use crate::util::files;
use anyhow::{Context, Result, bail};
use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::io::Write;
use std::path::Path;
use std::rc::Rc;

const NEXT: &str = "refs/benchgrid/next";

/// A site's folder at the tip of a remote branch, and the changes to push.
pub struct Branch {
    git: Rc<Git>,
    /// None if the branch does not exist yet.
    pub tip: Option<String>,
    /// The site's folder, ending in `/`, or nothing.
    prefix: String,
    /// By folder, from the top of the branch. One that does not exist is empty.
    trees: RefCell<HashMap<String, Tree>>,
    brought: RefCell<HashSet<String>>,
    /// Whether each path was written, or else removed.
    changes: RefCell<BTreeMap<String, bool>>,
}

fn split(path: &str) -> (&str, &str) {
    path.rsplit_once('/').unwrap_or(("", path))
}

fn quoted(path: &str) -> String {
    format!("\"{}\"", path.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n"))
}

impl Branch {
    /// `dir` has no `.` among its parts, and no `/` at either end.
    pub fn at(git: Rc<Git>, tip: Option<String>, dir: &str) -> Self {
        let prefix = if dir.is_empty() { String::new() } else { format!("{dir}/") };
        Self { git, tip, prefix, trees: RefCell::default(), brought: RefCell::default(), changes: RefCell::default() }
    }

    fn full(&self, path: &str) -> String {
        format!("{}{path}", self.prefix)
    }

    fn item(&self, full_path: &str) -> Option<Item> {
        let (folder, name) = split(full_path);
        self.trees.borrow().get(folder)?.get(name).cloned()
    }

    fn top(&self) -> Result<Option<String>> {
        let Some(tip) = &self.tip else { return Ok(None) };
        let commit = self.git.run(&["cat-file", "commit", tip])?;
        Ok(commit.lines().next().and_then(|line| line.strip_prefix("tree ")).map(String::from))
    }

    /// Reads these folders and those above them, a level at a time.
    fn open<'a>(&self, folders: impl IntoIterator<Item = &'a str>, filter: &str) -> Result<()> {
        let mut levels: BTreeMap<usize, BTreeSet<&str>> = BTreeMap::new();
        for mut folder in folders {
            while !self.trees.borrow().contains_key(folder) {
                levels.entry(folder.split_terminator('/').count()).or_default().insert(folder);
                if folder.is_empty() {
                    break;
                }
                folder = split(folder).0;
            }
        }
        for level in levels.into_values() {
            let mut names = Vec::new();
            let mut ids = Vec::new();
            for folder in level {
                let id = match self.item(folder) {
                    _ if folder.is_empty() => self.top()?,
                    Some(item) if item.mode == TREE_MODE => Some(item.id),
                    Some(item) => {
                        let kind = if item.mode == SUBMODULE_MODE { "submodule" } else { "file" };
                        bail!(
                            "`{folder}` is a {kind} on the branch, so nothing can be stored in it; choose another --dir"
                        );
                    }
                    None => None,
                };
                self.trees.borrow_mut().insert(folder.into(), Tree::new());
                if let Some(id) = id {
                    names.push(folder);
                    ids.push(id);
                }
            }
            self.git.read_objects(&ids.iter().map(String::as_str).collect::<Vec<_>>(), filter, |place, bytes| {
                let tree =
                    objects::parse_tree(&bytes, ids[place].len() / 2).context("a folder of the branch is damaged")?;
                self.trees.borrow_mut().insert(names[place].into(), tree);
                Ok(())
            })?;
        }
        Ok(())
    }

    pub(super) fn has(&self, path: &str) -> Result<bool> {
        let path = self.full(path);
        self.open([split(&path).0], NO_TREES_FILTER)?;
        Ok(self.item(&path).is_some())
    }

    pub(super) fn list(&self, folder: &str) -> Result<Vec<String>> {
        let mut level = vec![self.full(folder)];
        let mut paths = Vec::new();
        self.open([split(&level[0]).0], NO_TREES_FILTER)?;
        while !level.is_empty() {
            self.open(level.iter().map(String::as_str), WITH_FOLDERS)?;
            for folder in std::mem::take(&mut level) {
                for (name, item) in &self.trees.borrow()[&folder] {
                    let path = format!("{folder}/{name}");
                    if item.mode == TREE_MODE {
                        level.push(path)
                    } else {
                        paths.push(path[self.prefix.len()..].to_string())
                    }
                }
            }
        }
        paths.retain(|path| !self.changes.borrow().contains_key(path));
        Ok(paths)
    }

    pub(super) fn bring(&self, mut paths: Vec<&str>, root: &Path) -> Result<()> {
        paths.retain(|path| {
            !self.changes.borrow().contains_key(*path) && self.brought.borrow_mut().insert(path.to_string())
        });
        let full: Vec<String> = paths.iter().map(|path| self.full(path)).collect();
        self.open(full.iter().map(|path| split(path).0), NO_TREES_FILTER)?;
        let is_file = |item: &Item| item.mode != TREE_MODE && item.mode != SUBMODULE_MODE;
        let found =
            paths.into_iter().zip(&full).filter_map(|(path, full)| Some((path, self.item(full).filter(is_file)?.id)));
        let (paths, ids): (Vec<&str>, Vec<String>) = found.unzip();
        let ids: Vec<&str> = ids.iter().map(String::as_str).collect();
        self.git.read_objects(&ids, NO_TREES_FILTER, |place, bytes| files::write(&root.join(paths[place]), &bytes))
    }

    pub(super) fn note(&self, path: &str, is_written: bool) {
        self.changes.borrow_mut().insert(path.into(), is_written);
    }

    /// Commits what was changed under `root`, and these empty files at the top. None if that changes nothing.
    pub fn commit(&self, root: &Path, empty_files: &[&str], message: &str) -> Result<Option<String>> {
        let changes = self.changes.borrow();
        let full: Vec<String> = changes.keys().map(|path| self.full(path)).collect();
        self.open(full.iter().map(|path| split(path).0).chain([""]), NO_TREES_FILTER)?;
        let [author, committer] = ["GIT_AUTHOR_IDENT", "GIT_COMMITTER_IDENT"].map(|role| self.git.run(&["var", role]));
        let author = author?;
        let committer = committer?;
        let data = |out: &mut dyn Write, bytes: &[u8]| {
            writeln!(out, "data {}", bytes.len())?;
            out.write_all(bytes).and_then(|()| writeln!(out))
        };
        self.git.run_on(&["fast-import", "--quiet", "--force", "--depth=0"], |out| {
            writeln!(out, "reset {NEXT}\ncommit {NEXT}\nauthor {author}\ncommitter {committer}")?;
            data(out, format!("{message}\n").as_bytes())?;
            if let Some(tip) = &self.tip {
                writeln!(out, "from {tip}")?;
            }
            for ((path, is_written), full) in changes.iter().zip(&full) {
                if *is_written {
                    writeln!(out, "M 100644 inline {}", quoted(full))?;
                    data(out, &std::fs::read(root.join(path))?)?;
                } else {
                    writeln!(out, "D {}", quoted(full))?;
                }
            }
            for name in empty_files {
                writeln!(out, "M 100644 inline {}", quoted(name))?;
                data(out, b"")?;
            }
            Ok(())
        })?;
        let is_same = Some(self.git.run(&["rev-parse", &format!("{NEXT}^{{tree}}")])?) == self.top()?;
        Ok((!is_same).then(|| NEXT.into()))
    }
}
