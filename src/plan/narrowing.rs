//! The middle step of planning: keeps what the axes' inputs, `--tag` and `--filter` match.

use crate::spec::Cell;
use crate::suite::inputs::Inputs;
use crate::suite::{self, Suite};
use crate::util::text;
use crate::util::text::format::list;
use anyhow::{Result, bail};
use indexmap::IndexSet;
use std::collections::HashMap;

#[derive(Clone, Debug, Default)]
pub struct Narrowing {
    pub tags: Vec<String>,
    /// Parts of an id or a name.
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

    pub fn apply(&self, suite: &Suite, cells: &mut Vec<Cell>, jobs: &mut Vec<&suite::Job>) -> Result<()> {
        let tagged: HashMap<&str, _> = self.tags.iter().map(|tag| (tag.as_str(), suite.tagged(tag))).collect();
        narrow("--tag", &self.tags, cells, jobs, |tag, item| tagged[tag].contains(&item.owner))?;
        narrow("--filter", &self.filters, cells, jobs, |part, item| {
            [item.id, &item.name].iter().any(|name| name.to_lowercase().contains(&part.to_lowercase()))
        })
    }
}

pub fn by_axes(inputs: &Inputs, cells: &mut Vec<Cell>, jobs: &mut Vec<&suite::Job>) -> Result<()> {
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

fn of_cell(cell: &Cell) -> Item<'_> {
    Item { id: &cell.id, owner: cell.series.variant_id(), name: cell.title() }
}

fn of_job(job: &suite::Job) -> Item<'_> {
    Item { id: &job.id, owner: job.id.clone(), name: job.name.clone() }
}

/// Keeps what any term matches. Each term must match something.
fn narrow(
    flag: &str,
    terms: &[String],
    cells: &mut Vec<Cell>,
    jobs: &mut Vec<&suite::Job>,
    matches: impl Fn(&str, &Item) -> bool,
) -> Result<()> {
    if terms.is_empty() {
        return Ok(());
    }
    let items: Vec<Item> = cells.iter().map(of_cell).chain(jobs.iter().map(|job| of_job(job))).collect();
    for term in terms {
        if term.trim().is_empty() {
            bail!("{flag} is empty; to run everything, pass --input models=all");
        }
        if !items.iter().any(|item| matches(term, item)) {
            let selected = list(items.iter().map(|item| item.id), 5);
            bail!("{flag} {} matches nothing; the selection holds {selected}", text::join_words([term]));
        }
    }
    cells.retain(|cell| terms.iter().any(|term| matches(term, &of_cell(cell))));
    jobs.retain(|job| terms.iter().any(|term| matches(term, &of_job(job))));
    Ok(())
}
