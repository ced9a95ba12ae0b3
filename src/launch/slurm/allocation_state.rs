//! The one allocation that a job holds at a time.

use super::{Allocation, AllocationRequest};
use crate::launch::processes::{Failure, Supervisor};
use crate::series::FaultKind;
use std::path::Path;
use std::rc::Rc;

/// Whether a job holds an allocation, or has been refused one.
#[derive(Default)]
pub enum AllocationState {
    #[default]
    None,
    Held(Rc<Allocation>),
    /// The next cell would wait just as long, for the same answer.
    Refused(Box<AllocationRequest>, Failure),
}

impl AllocationState {
    pub fn held(&self) -> Option<&Allocation> {
        if let Self::Held(allocation) = self { Some(allocation) } else { None }
    }

    /// Keeps what it has if that will do. A lost allocation is not replaced: its time limit was all that was asked for.
    pub fn ensure(
        &mut self,
        request: &AllocationRequest,
        stretch: u32,
        folder: &Path,
        supervisor: &Supervisor,
    ) -> Result<Rc<Allocation>, Failure> {
        match self {
            Self::Refused(refused, failure) if **refused == *request => return Err(failure.clone()),
            Self::Held(allocation) if allocation.request.covers(request) => {
                return match allocation.loss() {
                    Some(loss) => Err(Failure::not_run(FaultKind::SlurmLost.told(loss.cause))),
                    None => Ok(allocation.clone()),
                };
            }
            _ => *self = Self::None,
        }
        let taken = Allocation::take(request, stretch, folder, supervisor).map(Rc::new);
        *self = match &taken {
            Ok(allocation) => Self::Held(allocation.clone()),
            Err(failure) => Self::Refused(Box::new(request.clone()), failure.clone()),
        };
        taken
    }
}
