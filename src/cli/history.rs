//! `history import`, `export`, `redact` and `rebuild`.

use super::say;
use super::site_flags::{SiteFlags, print_warnings};
use crate::convert::export::{self, Rows};
use crate::convert::{self};
use crate::site::WriteOptions;
use crate::util::text::format::count;
use anyhow::Result;
use std::path::{Path, PathBuf};

/// Bring history in, take it out, redact it, or rebuild a site from it
#[derive(clap::Subcommand)]
pub enum Command {
    /// Add a github-action-benchmark data.js, or a history CSV, to a site
    #[command(after_help = "Example:\n  benchgrid history import data.js --site site --default-backend ATOM")]
    Import {
        /// It may be gzipped
        file: PathBuf,
        /// Store the runs under this name; a file's several suites become NAME-SUITE [default: imported, or the CSV's own]
        #[arg(long, value_name = "NAME")]
        suite: Option<String>,
        /// The backend of series that name none [default: they match any]
        #[arg(long, value_name = "NAME")]
        default_backend: Option<String>,
        #[command(flatten)]
        site: SiteFlags,
    },
    /// Print a site's history
    #[command(after_help = "Example:\n  benchgrid history export --site site --format data-js > data.js")]
    Export {
        #[arg(long, default_value = "csv")]
        format: Format,
        /// In the CSV, list the cells that did not pass too
        #[arg(long)]
        all_cells: bool,
        /// Only the runs stored under this suite
        #[arg(long, value_name = "NAME")]
        suite: Option<String>,
        #[command(flatten)]
        site: SiteFlags,
    },
    /// Take a private text out of the records and the dashboard
    #[command(after_help = "Example:\n  benchgrid history redact /home/ann/unannounced --remote origin")]
    Redact {
        /// Exactly as it stands there
        text: String,
        #[command(flatten)]
        site: SiteFlags,
    },
    /// Check every record, and derive the dashboard again
    #[command(after_help = "Example:\n  benchgrid history rebuild --site site")]
    Rebuild {
        #[command(flatten)]
        site: SiteFlags,
    },
}

/// The forms in which history is exported.
#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Format {
    Csv,
    DataJs,
}

pub fn run(command: &Command) -> Result<()> {
    match command {
        Command::Import { file, suite, default_backend, site } => {
            import(file, suite.as_deref(), default_backend.as_deref(), site)
        }
        Command::Export { format, all_cells, suite, site } => {
            let rows = if *all_cells { Rows::All } else { Rows::Passed };
            let told = site.required()?.read_history(|timeline| {
                if let Some(suite) = suite {
                    timeline.require_suite(suite)?;
                }
                match format {
                    Format::Csv => export::to_csv(&timeline, suite.as_deref(), rows, say::output()),
                    Format::DataJs => export::to_data_js(&timeline, suite.as_deref(), say::output()),
                }
            });
            told.map(print_warnings)
        }
        Command::Redact { text, site } => redact(text, site),
        Command::Rebuild { site } => {
            let location = site.existing()?;
            let options = WriteOptions { rebuild: true, ..site.options() };
            print_warnings(location.write("Rebuild the dashboard", |site| site.add(&[], options))?);
            say::progress(&format!("rebuilt {location}"));
            Ok(())
        }
    }
}

fn redact(text: &str, flags: &SiteFlags) -> Result<()> {
    let location = flags.existing()?;
    let records = print_warnings(location.write("Redact a private text", |site| site.redact(text, flags.options()))?);
    if records == 0 {
        say::progress(&format!("no record of {location} holds that text"));
        return Ok(());
    }
    say::progress(&format!("took the text out of {} of {location}", count(records, "record")));
    say::warning("git's history and every earlier copy of the site still hold it; if it is a secret, revoke it");
    Ok(())
}

fn import(file: &Path, suite: Option<&str>, default_backend: Option<&str>, flags: &SiteFlags) -> Result<()> {
    let location = flags.required()?;
    let import = convert::import_file(file, suite, default_backend)?;
    let runs = count(import.runs, "run");
    let added =
        print_warnings(location.write(&format!("Import {runs}"), |site| site.add(&import.files, flags.options()))?);
    let kept = import.points - import.dropped.values().sum::<usize>();
    say::progress(&format!("{}: kept {kept} of {}, in {runs}", file.display(), count(import.points, "point")));
    for (why, number) in &import.dropped {
        say::progress(&format!("  {number} {why}"));
    }
    for note in &import.notes {
        say::progress(&format!("  {note}"));
    }
    let present = import.files.len() - added;
    say::progress(&format!("added {} to {location}; {present} were there already", count(added, "record")));
    Ok(())
}
