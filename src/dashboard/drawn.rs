//! One cell of one run, as the data files need it.

use super::latest::Latest;
use super::state::State;
use crate::series::{Metrics, Outcome};
use crate::verdict::Judgement;

/// One cell of a run, with all that is needed to draw it.
pub struct Drawn<'a> {
    pub number: usize,
    pub cell: &'a Outcome,
    pub judgement: Option<&'a Judgement>,
    pub latest: &'a Latest,
    pub state: State,
    pub figures: Metrics,
}
