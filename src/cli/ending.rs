//! How a command ends.

/// How a command that did its work ended.
#[derive(Clone, Copy, PartialEq)]
pub enum Ending {
    Done,
    GateTripped,
}

impl Ending {
    pub fn unless(has_tripped: bool) -> Self {
        if has_tripped { Self::GateTripped } else { Self::Done }
    }
}
