//! The one language for naming cells. `models`, `--filter`, `--cells`, `accept` and a suite's own keys all use it.
//!
//! A selector is a list of terms, separated by commas, and is read from left to right. A term adds cells, or takes them
//! away if it starts with `!`. `a+b` names the cells that both `a` and `b` name.

use super::VariantNames;
use crate::util::text::{self, format::clip};
use indexmap::IndexSet;
use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet};
use wildmatch::WildMatch;

const ALL: &str = "all";

/// A variant or a plain job, with all the names that select it.
#[derive(Default)]
pub struct Selectable<'a> {
    pub id: String,
    /// The id less its axes, and the id of its model.
    pub wider_ids: Vec<String>,
    pub display_names: Vec<&'a str>,
    /// The groups that hold it, each with those of its cells that the group has.
    pub groups: Vec<(&'a str, Cells)>,
    /// Its tags, families and axes.
    pub tags: &'a [String],
}

/// A cell that can be named by its own id.
pub struct CellName {
    pub variant_id: String,
    pub id: String,
    /// No pattern matches it, since other workloads have taken its place in this run.
    pub needs_exact_id: bool,
}

/// Some cells of one variant, by their ids. `param_lists` can give it further ones, so "all" is not a list.
#[derive(Clone, Debug, PartialEq)]
pub enum Cells {
    Only(BTreeSet<String>),
    AllBut(BTreeSet<String>),
}

/// What a selector names: some cells of each of some variants, and some plain jobs.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Selection(BTreeMap<String, Cells>);

/// Why a selector names nothing.
#[derive(Debug, PartialEq)]
pub enum SelectorError {
    /// `advice` suggests known names.
    Unknown {
        term: String,
        advice: String,
    },
    NothingInCommon(String),
    NothingToTakeFrom(String),
}

impl std::fmt::Display for SelectorError {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Unknown { term, advice } => {
                write!(f, "`{term}` matches no model, tag or group, and no cell; {advice}")
            }
            Self::NothingInCommon(term) => write!(f, "nothing is all of `{term}`"),
            Self::NothingToTakeFrom(term) => write!(f, "`{term}` has nothing to take cells from; write `all,{term}`"),
        }
    }
}

impl std::error::Error for SelectorError {}

impl<'a> Selectable<'a> {
    pub fn of(named: &'a VariantNames) -> Self {
        Self {
            id: named.id(),
            wider_ids: vec![named.stem(), named.model.clone()],
            display_names: [&named.name].into_iter().chain(&named.model_name).map(String::as_str).collect(),
            groups: named.groups.iter().map(|group| (group.as_str(), Cells::ALL)).collect(),
            tags: &named.tags,
        }
    }
}

impl Cells {
    pub const ALL: Self = Self::AllBut(BTreeSet::new());

    fn the_rest(self) -> Self {
        match self {
            Self::Only(ids) => Self::AllBut(ids),
            Self::AllBut(ids) => Self::Only(ids),
        }
    }

    /// The cells that are in both.
    fn and(self, other: Self) -> Self {
        match (self, other) {
            (Self::Only(one), Self::Only(other)) => Self::Only(&one & &other),
            (Self::AllBut(one), Self::AllBut(other)) => Self::AllBut(&one | &other),
            (Self::Only(ids), Self::AllBut(others)) | (Self::AllBut(others), Self::Only(ids)) => {
                Self::Only(&ids - &others)
            }
        }
    }
}

impl Selection {
    /// These variants or plain jobs, whole.
    pub fn of(ids: impl IntoIterator<Item = String>) -> Self {
        Self(ids.into_iter().map(|id| (id, Cells::ALL)).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The variants of which it holds any cell, and the plain jobs.
    pub fn ids(&self) -> BTreeSet<String> {
        self.0.keys().cloned().collect()
    }

    pub fn cells_of(&self, id: &str) -> Option<&Cells> {
        self.0.get(id)
    }

    pub fn includes(&self, variant_id: &str, cell_id: &str) -> bool {
        match self.0.get(variant_id) {
            Some(Cells::Only(ids)) => ids.contains(cell_id),
            Some(Cells::AllBut(ids)) => !ids.contains(cell_id),
            None => false,
        }
    }

    /// The cells that it names one by one.
    pub fn listed_cells(&self) -> impl Iterator<Item = &String> {
        self.0.values().filter_map(|cells| if let Cells::Only(ids) = cells { Some(ids) } else { None }).flatten()
    }

    fn put(&mut self, id: String, cells: Cells) {
        if cells != Cells::ALL.the_rest() {
            self.0.insert(id, cells);
        }
    }

    pub fn add(&mut self, other: Self) {
        for (id, added) in other.0 {
            let left_out = self.0.remove(&id).map_or(Cells::ALL, Cells::the_rest);
            self.put(id, left_out.and(added.the_rest()).the_rest());
        }
    }

    pub fn remove(&mut self, other: Self) {
        for (id, removed) in other.0 {
            if let Some(cells) = self.0.remove(&id) {
                self.put(id, cells.and(removed.the_rest()));
            }
        }
    }

    fn common_with(self, mut other: Self) -> Self {
        let mut common = Self::default();
        for (id, cells) in self.0 {
            if let Some(others) = other.0.remove(&id) {
                common.put(id, cells.and(others));
            }
        }
        common
    }
}

/// The terms of a selector.
pub fn terms(selector: &str) -> Vec<String> {
    text::narrow(selector)
        .split([',', ';', '\n'])
        .map(str::trim)
        .filter(|term| !term.is_empty())
        .map(String::from)
        .collect()
}

type ListCells<'a> = Box<dyn FnOnce() -> Vec<CellName> + 'a>;

/// All that a selector can name.
pub struct Catalog<'a> {
    items: Vec<Selectable<'a>>,
    /// Most selectors name no single cell, so these are listed only when one does.
    cells: LazyCell<Vec<CellName>, ListCells<'a>>,
}

impl<'a> Catalog<'a> {
    pub fn new(items: Vec<Selectable<'a>>, list_cells: impl FnOnce() -> Vec<CellName> + 'a) -> Self {
        Self { items, cells: LazyCell::new(Box::new(list_cells)) }
    }

    /// Applies a selector to what has been chosen so far, such as by checkboxes.
    pub fn select(&self, selector: &str, mut chosen: Selection) -> Result<Selection, SelectorError> {
        let mut has_started = !chosen.is_empty();
        for term in terms(selector) {
            match term.strip_prefix('!') {
                Some(_) if !has_started => return Err(SelectorError::NothingToTakeFrom(clip(&term, 200))),
                Some(name) => chosen.remove(self.term(name.trim())?),
                None => chosen.add(self.term(&term)?),
            }
            has_started = true;
        }
        Ok(chosen)
    }

    /// What one term names, less any `!`. A display name may itself hold a `+`.
    pub fn term(&self, term: &str) -> Result<Selection, SelectorError> {
        let whole = self.name(term);
        let Some((first, others)) = term.split_once('+').filter(|_| whole.is_err()) else { return whole };
        let mut common = self.name(first.trim())?;
        for part in others.split('+') {
            common = common.common_with(self.name(part.trim())?);
        }
        if common.is_empty() { Err(SelectorError::NothingInCommon(clip(term, 200))) } else { Ok(common) }
    }

    /// The first kind of name that matches decides, so that a name never runs more than it says.
    fn name(&self, name: &str) -> Result<Selection, SelectorError> {
        let pattern = WildMatch::new_case_insensitive(if name.eq_ignore_ascii_case(ALL) { "*" } else { name });
        let kinds: [&dyn Fn() -> Selection; 5] = [
            &|| self.matching(|item| pattern.matches(&item.id) || item.wider_ids.iter().any(|id| pattern.matches(id))),
            &|| self.group(name),
            &|| self.tagged(name),
            &|| self.matching(|item| item.display_names.iter().any(|name| pattern.matches(name))),
            &|| self.cells_matching(name, &pattern),
        ];
        if let Some(found) = kinds.into_iter().map(|kind| kind()).find(|found| !found.is_empty()) {
            return Ok(found);
        }
        let mut known: IndexSet<&str> = IndexSet::new();
        for item in &self.items {
            known.extend(item.wider_ids.iter().chain([&item.id]).chain(item.tags).map(String::as_str));
            known.extend(item.groups.iter().map(|(group, _)| *group));
        }
        Err(SelectorError::Unknown { term: clip(name, 200), advice: text::suggest(name, known) })
    }

    fn matching(&self, is_named: impl Fn(&Selectable) -> bool) -> Selection {
        Selection::of(self.items.iter().filter(|item| is_named(item)).map(|item| item.id.clone()))
    }

    pub fn tagged(&self, tag: &str) -> Selection {
        self.matching(|item| item.tags.iter().any(|own| own.eq_ignore_ascii_case(tag)))
    }

    fn group(&self, name: &str) -> Selection {
        let mut members = Selection::default();
        for item in &self.items {
            for (_, cells) in item.groups.iter().filter(|(group, _)| group.eq_ignore_ascii_case(name)) {
                members.put(item.id.clone(), cells.clone());
            }
        }
        members
    }

    fn cells_matching(&self, name: &str, pattern: &WildMatch) -> Selection {
        let mut by_variant: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
        for cell in self.cells.iter() {
            let is_named =
                if cell.needs_exact_id { cell.id.eq_ignore_ascii_case(name) } else { pattern.matches(&cell.id) };
            if is_named {
                by_variant.entry(cell.variant_id.clone()).or_default().insert(cell.id.clone());
            }
        }
        Selection(by_variant.into_iter().map(|(id, cells)| (id, Cells::Only(cells))).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The variants `a`, `a-mtp` and `b`, each with the cells `-4` and `-8`.
    fn selected(selector: &str) -> Result<String, SelectorError> {
        let big = ["big".to_string(), "b".into()];
        let item = |id: &str, model: &str, name| Selectable {
            id: id.into(),
            wider_ids: vec![model.into()],
            display_names: vec![name],
            ..Default::default()
        };
        let items = vec![
            Selectable { groups: vec![("mon", Cells::Only(["a-4".to_string()].into()))], ..item("a", "a", "Alpha") },
            Selectable { tags: &big, ..item("a-mtp", "a", "Alpha+MTP") },
            Selectable { tags: &big[..1], ..item("b", "b", "Big") },
        ];
        let cells = || {
            let cell = |variant: &str, load| CellName {
                variant_id: variant.into(),
                id: format!("{variant}-{load}"),
                needs_exact_id: false,
            };
            ["a", "a-mtp", "b"].into_iter().flat_map(|variant| [cell(variant, 4), cell(variant, 8)]).collect::<Vec<_>>()
        };
        let selection = Catalog::new(items, cells).select(selector, Selection::default())?;
        let chosen = cells().into_iter().filter(|cell| selection.includes(&cell.variant_id, &cell.id));
        Ok(chosen.map(|cell| cell.id).collect::<Vec<_>>().join(" "))
    }

    #[test]
    fn each_kind_of_name_selects_its_cells() {
        for (selector, cells) in [
            ("a", "a-4 a-8 a-mtp-4 a-mtp-8"),
            ("b", "b-4 b-8"),
            ("BIG", "a-mtp-4 a-mtp-8 b-4 b-8"),
            ("alpha", "a-4 a-8"),
            ("Alpha+MTP", "a-mtp-4 a-mtp-8"),
            ("mon", "a-4"),
            ("*-8", "a-8 a-mtp-8 b-8"),
            ("big+*-4", "a-mtp-4 b-4"),
            ("all, !a", "b-4 b-8"),
            ("all,!*-8,b-8", "a-4 a-mtp-4 b-4 b-8"),
            ("b-4,b-8,!b-4", "b-8"),
            ("b,!b", ""),
        ] {
            assert_eq!(selected(selector).unwrap(), cells, "{selector}");
        }
    }

    #[test]
    fn a_slip_never_selects_anything() {
        assert_eq!(selected("!a"), Err(SelectorError::NothingToTakeFrom("!a".into())));
        assert_eq!(selected("alpha+big"), Err(SelectorError::NothingInCommon("alpha+big".into())));
        assert!(matches!(selected("all,!bgi"), Err(SelectorError::Unknown { .. })));
    }
}
