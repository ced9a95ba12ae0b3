//! The middle step of a local run's planning: keeps what `--tag` and `--filter` match.

use super::Cell;
use crate::suite::{self, Suite};
use crate::text::{self, format::list};
use anyhow::{Result, bail};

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
        narrow("--tag", &self.tags, cells, jobs, |tag, item| suite.tagged(tag).contains(&item.owner))?;
        narrow("--filter", &self.filters, cells, jobs, |part, item| {
            [item.id, &item.name].iter().any(|name| name.to_lowercase().contains(&part.to_lowercase()))
        })
    }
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
