//! The middle step of planning: keeps what the axes' inputs, `--tag` and `--filter` match.

use super::expand::param_sets;
use crate::series::selector::{Selection, terms};
use crate::spec::CellSpec;
use crate::suite::inputs::Inputs;
use crate::suite::{self, Suite};
use crate::util::text;
use crate::util::text::format::list;
use anyhow::{Result, bail};
use indexmap::IndexSet;

/// The `--tag` and `--filter` flags of a command.
#[derive(Clone, Debug, Default)]
pub struct Narrowing {
    pub tags: Vec<String>,
    /// Selectors. A term also matches each cell whose id or name holds it.
    pub filters: Vec<String>,
}

/// A cell or a plain job, as a term sees it.
struct Item<'a> {
    id: &'a str,
    /// The id of its variant, or of the plain job itself.
    owner: String,
    name: String,
}

impl Narrowing {
    pub fn is_empty(&self) -> bool {
        self.tags.is_empty() && self.filters.is_empty()
    }

    pub fn apply(
        &self,
        suite: &Suite,
        param_lists: Option<&str>,
        cells: &mut Vec<CellSpec>,
        jobs: &mut Vec<&suite::Job>,
    ) -> Result<()> {
        if self.is_empty() {
            return Ok(());
        }
        let sets = param_sets(suite, param_lists)?;
        let catalog = suite.catalog(sets.as_deref());
        narrow("--tag", &self.tags, cells, jobs, |tag| (catalog.tagged(tag), None))?;
        narrow("--filter", &self.filters, cells, jobs, |term| {
            (catalog.term(term).unwrap_or_default(), Some(term.to_lowercase()))
        })
    }
}

pub fn by_axes(inputs: &Inputs, cells: &mut Vec<CellSpec>, jobs: &mut Vec<&suite::Job>) -> Result<()> {
    for (axis, wanted) in &inputs.axes {
        let present: IndexSet<&String> = cells.iter().filter_map(|cell| cell.axes.get(*axis)).collect();
        let is_absent = |value: &&String| !present.iter().any(|own| own.eq_ignore_ascii_case(value));
        if let Some(value) = wanted.iter().find(is_absent).filter(|_| !cells.is_empty()) {
            bail!("input `{axis}` is `{value}`, which no selected cell has; they have {}", list(present, 10));
        }
        cells.retain(|cell| {
            cell.axes.get(*axis).is_some_and(|own| wanted.iter().any(|value| own.eq_ignore_ascii_case(value)))
        });
        jobs.clear();
    }
    Ok(())
}

fn of_cell(cell: &CellSpec) -> Item<'_> {
    Item { id: &cell.id, owner: cell.series.variant_id(), name: cell.title() }
}

fn of_job(job: &suite::Job) -> Item<'_> {
    Item { id: &job.id, owner: job.id.clone(), name: job.name.clone() }
}

/// Keeps what the selectors name, or all but that if the first term takes away. Each term must match something.
/// `meaning` gives what a term selects, and any text that an id or a name may hold instead.
fn narrow(
    flag: &str,
    selectors: &[String],
    cells: &mut Vec<CellSpec>,
    jobs: &mut Vec<&suite::Job>,
    meaning: impl Fn(&str) -> (Selection, Option<String>),
) -> Result<()> {
    if selectors.iter().any(|selector| terms(selector).is_empty()) {
        bail!("{flag} is empty; to run everything, pass --input models=all");
    }
    let terms = terms(&selectors.join(","));
    let Some(first) = terms.first() else { return Ok(()) };
    let items: Vec<Item> = cells.iter().map(of_cell).chain(jobs.iter().map(|job| of_job(job))).collect();
    let mut is_kept = vec![first.starts_with('!'); items.len()];
    for term in &terms {
        let (selection, part) = meaning(term.trim_start_matches('!').trim());
        let mut has_match = false;
        for (item, is_kept) in items.iter().zip(&mut is_kept) {
            let holds = |part: &String| [item.id, &item.name].iter().any(|name| name.to_lowercase().contains(part));
            if selection.includes(&item.owner, item.id) || part.as_ref().is_some_and(holds) {
                *is_kept = !term.starts_with('!');
                has_match = true;
            }
        }
        if !has_match {
            let selected = list(items.iter().map(|item| item.id), 5);
            bail!("{flag} {} matches nothing; the selection holds {selected}", text::join_words([term]));
        }
    }
    let mut is_kept = is_kept.into_iter();
    cells.retain(|_| is_kept.next() == Some(true));
    jobs.retain(|_| is_kept.next() == Some(true));
    Ok(())
}
