//! Turns what a person asks for into the record of an acceptance or an exclusion.

mod accept;
mod cells;
mod exclude;

pub use accept::acceptance;
pub use exclude::{Withdrawal, exclusions};

/// The most of a person's reason that is kept.
const REASON_CHARS: usize = 2000;

/// A record, and the ids of the cells that it is about.
pub struct Decided<T> {
    pub record: T,
    pub cells: Vec<String>,
}
