//! The stored records. These types are a promise to users, so they are kept apart from the internal ones, and they list
//! every field that may be published.

mod cell;
mod cell_v1;
mod decisions;
pub mod package_lists;
mod packing;
mod run;
mod series;

pub use decisions::{acceptance_file, exclusion_file, parse_acceptance, parse_exclusion};
pub use packing::{PACKED, pack, read_text, unpack};
pub use run::{RUN_FILE, StoredReport, parse_run, read_run, write_run, write_run_for_site};

/// The version of the records, and of a site that holds them.
pub const VERSION: u64 = 4;

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

fn write_line(mut out: impl std::io::Write, value: &impl serde::Serialize) -> anyhow::Result<()> {
    serde_json::to_writer(&mut out, value)?;
    Ok(out.write_all(b"\n")?)
}
