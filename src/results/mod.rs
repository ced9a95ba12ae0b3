//! Reads what benchmark clients write into samples, and decides what became of each cell.

mod absences;
mod assess;
pub mod cause;
mod clients;
mod continuing;
mod counters;
mod discover;
mod found_sample;
mod gates;
mod grouping;
mod mean_lengths;
mod measurement;
mod model_name;
mod named_paths;
mod naming;
mod plan_check;
pub mod planned;
mod profiles;
mod reading;
mod record;
mod requests;
mod searched;
mod tokens;
mod traits;
pub mod unplanned;

pub use absences::{UNDOWNLOADED_FILE, UNSTARTED_FILE, Undownloaded, Unstarted};
pub use assess::of_record;
pub use continuing::{KnownSeries, continue_series};
pub use discover::{Found, Stray};
pub use found_sample::{Collected, Details, FoundSample};
pub use gates::files_under;
pub use profiles::write_profile_outcome;
#[cfg(any(test, fuzzing))]
pub use reading::read_bytes;
pub use record::{
    EARLIER_FOLDER, LOADS_FOLDER, Overload, PROFILES_FOLDER, Power, Queued, RECORD_FILE, Record, Started,
};
pub use searched::{Searched, TriedLoad};
pub use traits::{Role, Traits};
