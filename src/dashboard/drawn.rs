//! One cell of one run, as the data files need it.

use super::latest::Latest;
use crate::series::{CellResult, Metrics};
use crate::verdict::{CellState, Judgement};

/// One cell of a run, with all that is needed to draw it.
pub struct DrawnCell<'a> {
    pub number: usize,
    pub cell: &'a CellResult,
    pub judgement: Option<&'a Judgement>,
    pub latest: &'a Latest,
    pub state: CellState,
    pub figures: Metrics,
}
