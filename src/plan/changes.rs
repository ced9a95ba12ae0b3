//! Which cells have changed since a commit: in the suite, or in the files that their `paths` name.

use super::PastRuns;
use super::expand::{every_variant, expand};
use crate::series::fold;
use crate::spec::{CellSpec, Setup, braced_names};
use crate::suite::{self, Suite, Variant};
use crate::util::machine::{git, git_bytes, resolve_commit};
use crate::util::text::format::{list, short_commit};
use crate::util::text::patterns::Patterns;
use anyhow::{Context, Result, anyhow};
use indexmap::{IndexMap, IndexSet};
use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::Path;

/// The commit that a cell's changes are counted from.
#[derive(Clone, Debug)]
pub enum Since {
    Commit(String),
    /// Where the checkout leaves this branch. `otherwise` is for a clone that lacks it.
    MergeBase {
        branch: String,
        otherwise: Option<String>,
    },
    /// Each cell's own. `otherwise` is for a suite that has never been measured.
    LastMeasured {
        otherwise: Option<String>,
    },
}

/// What one commit had, and the files that have changed since.
struct Difference {
    /// By the variant's folded id and the shape's, what the commit had.
    setups: HashMap<[String; 2], Setup>,
    defaults: HashMap<String, String>,
    files: Vec<String>,
    touched: HashMap<Vec<String>, bool>,
}

impl Difference {
    fn since(suite: &Suite, commit: &str, notices: &mut Vec<String>) -> Result<Self> {
        let mut difference = Self {
            setups: HashMap::new(),
            defaults: HashMap::new(),
            files: changed_files(commit)?,
            touched: HashMap::new(),
        };
        let cells_of = |old: Suite| Ok((expand(&old, &every_variant(&old), None)?.cells, old.inputs));
        match suite::load_at(Path::new(&suite.file), commit).and_then(|old| old.map(cells_of).transpose()) {
            Ok(old) => {
                let (cells, inputs) = old.unwrap_or_default();
                difference.defaults = inputs.into_iter().map(|(name, input)| (name, input.default)).collect();
                for cell in cells {
                    difference
                        .setups
                        .insert([fold(&cell.series.variant_id()), cell.series.shape_id()], Setup::of(&cell));
                }
            }
            Err(error) => {
                let first_line = error.to_string().lines().next().unwrap_or_default().to_string();
                notices.push(format!(
                    "at {} the suite is not valid, so all of it is new: {first_line}",
                    short_commit(commit)
                ));
            }
        }
        Ok(difference)
    }

    fn concerns(&mut self, suite: &Suite, variant: &Variant, cell: &CellSpec) -> Result<bool> {
        let setup = Setup::of(cell);
        let mut names = std::iter::once(variant.named.id()).chain(variant.named.former.iter().cloned());
        let before = names.find_map(|name| self.setups.get(&[fold(&name), cell.series.shape_id()]));
        let has_new_default =
            |name: &str| suite.inputs.get(name).is_some_and(|input| self.defaults.get(name) != Some(&input.default));
        if before != Some(&setup) || setup.texts().flat_map(|text| braced_names(text)).any(has_new_default) {
            return Ok(true);
        }
        if !self.touched.contains_key(&variant.paths) {
            let patterns = Patterns::new(&variant.paths).map_err(|error| anyhow!(error))?;
            self.touched.insert(variant.paths.clone(), self.files.iter().any(|file| patterns.matches(file)));
        }
        Ok(self.touched[&variant.paths])
    }
}

/// From the repository's root, with what is not committed yet. A renamed file counts under both names.
fn changed_files(commit: &str) -> Result<Vec<String>> {
    let mut listing = git_bytes(&["diff", "--name-only", "--no-renames", "--no-relative", "-z", commit, "--"])
        .with_context(|| format!("cannot list the files changed since {}", short_commit(commit)))?;
    listing.extend(
        git_bytes(&["ls-files", "--others", "--exclude-standard", "--full-name", "-z", ":/"]).unwrap_or_default(),
    );
    Ok(String::from_utf8_lossy(&listing).split_terminator('\0').map(String::from).collect())
}

impl Since {
    /// What a cell is set against, best first.
    fn candidates(&self, cell: &CellSpec, past: Option<&PastRuns>) -> Vec<String> {
        match self {
            Self::Commit(name) => vec![name.clone()],
            Self::MergeBase { branch, otherwise } => {
                [format!("origin/{branch}")].into_iter().chain(otherwise.clone()).collect()
            }
            Self::LastMeasured { otherwise } => {
                let measured =
                    past.into_iter().flat_map(|past| past.last_measured(cell).into_iter().chain(&past.last_commit));
                measured.chain(otherwise).cloned().collect()
            }
        }
    }

    /// None if the checkout is no later than that commit, and so has nothing new.
    fn resolve(&self, candidates: &[String]) -> Result<Option<String>> {
        let last = candidates.last().context("nothing has been measured yet, so there is no commit to compare with")?;
        let commit = match candidates.iter().find_map(|name| resolve_commit(name).ok()) {
            Some(commit) => commit,
            None => resolve_commit(last)?,
        };
        Ok(match self {
            Self::Commit(_) => Some(commit),
            Self::MergeBase { .. } => Some(git(&["merge-base", "HEAD", &commit]).unwrap_or(commit)),
            Self::LastMeasured { .. } => {
                git(&["merge-base", "--is-ancestor", "HEAD", &commit]).is_none().then_some(commit)
            }
        })
    }
}

/// The cells that have changed, and since when, in words.
pub struct Changed {
    /// The ids of the cells, on the suite's own workloads.
    pub cells: HashSet<String>,
    pub variants: BTreeSet<String>,
    pub reason: String,
}

/// Among the variants with these ids.
pub fn find(
    suite: &Suite,
    ids: &BTreeSet<String>,
    since: &Since,
    past: Option<&PastRuns>,
    notices: &mut Vec<String>,
) -> Result<Changed> {
    let variants: HashMap<String, &Variant> =
        suite.variants.iter().map(|variant| (variant.named.id(), variant)).collect();
    let mut changed = Changed { cells: HashSet::new(), variants: BTreeSet::new(), reason: String::new() };
    let mut commits: HashMap<Vec<String>, Option<String>> = HashMap::new();
    let mut by_commit: indexmap::IndexMap<String, Vec<CellSpec>> = Default::default();
    for cell in expand(suite, ids, None)?.cells {
        let candidates = since.candidates(&cell, past);
        if !commits.contains_key(&candidates) {
            commits.insert(candidates.clone(), since.resolve(&candidates)?);
        }
        if let Some(commit) = &commits[&candidates] {
            by_commit.entry(commit.clone()).or_default().push(cell);
        }
    }
    for (commit, cells) in &by_commit {
        let mut difference = Difference::since(suite, commit, notices)?;
        for cell in cells {
            if difference.concerns(suite, variants[&cell.series.variant_id()], cell)? {
                changed.cells.insert(cell.id.clone());
                changed.variants.insert(cell.series.variant_id());
            }
        }
    }
    let names: IndexSet<String> = by_commit.keys().map(|commit| short_commit(commit)).collect();
    changed.reason = if names.is_empty() {
        "all has been measured on this commit or a later one".into()
    } else {
        format!("what changed since {}", list(names, 4))
    };
    Ok(changed)
}

/// A warning for each pattern under `paths` that matches no tracked file, and so could never select its model.
pub fn idle_paths(suite: &Suite) -> Vec<String> {
    let mut places: IndexMap<&String, &String> = IndexMap::new();
    for variant in &suite.variants {
        for pattern in &variant.paths {
            places.entry(pattern).or_insert(&variant.place);
        }
    }
    let of_pull_requests = suite.pull_request.iter().flat_map(|rules| &rules.paths);
    for pattern in of_pull_requests.chain(suite.push.iter().flat_map(|rules| &rules.paths)).flat_map(|paths| &paths.0) {
        places.entry(pattern).or_insert(&suite.file);
    }
    places.retain(|pattern, _| !pattern.starts_with('!'));
    if places.is_empty() {
        return Vec::new();
    }
    let Some(listing) = git_bytes(&["ls-files", "--full-name", "-z", ":/"]).filter(|listing| !listing.is_empty())
    else {
        return Vec::new();
    };
    let listing = String::from_utf8_lossy(&listing);
    let matches_a_file = |pattern: &String| {
        Patterns::new(std::slice::from_ref(pattern))
            .is_ok_and(|patterns| listing.split_terminator('\0').any(|file| patterns.matches(file)))
    };
    let mut warnings = Vec::new();
    for (pattern, place) in places.into_iter().filter(|(pattern, _)| !matches_a_file(pattern)) {
        let from_root = pattern.trim_start_matches("./").trim_matches('/').to_string();
        let meant = [format!("{from_root}/**"), from_root].into_iter().rfind(matches_a_file);
        let advice = meant
            .map_or("; patterns start at the repository's root".into(), |meant| format!("; did you mean `{meant}`?"));
        warnings.push(format!("{place}: `{pattern}` under `paths` matches no tracked file{advice}"));
    }
    warnings
}
