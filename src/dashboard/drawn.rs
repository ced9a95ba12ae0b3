//! One cell of one run, as the data files need it.

use super::latest::Latest;
use crate::series::{Metrics, Outcome};
use crate::verdict::{CellState, Judgement};

/// One cell of a run, with all that is needed to draw it.
pub struct Drawn<'a> {
    pub number: usize,
    pub cell: &'a Outcome,
    pub judgement: Option<&'a Judgement>,
    pub latest: &'a Latest,
    pub state: CellState,
    pub figures: Metrics,
}
