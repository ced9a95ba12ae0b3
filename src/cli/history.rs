//! `history import`, `export` and `rebuild`.

use super::say;
use super::site_flags::SiteFlags;
use crate::history::{self, export};
use crate::site::WriteOptions;
use crate::text::format::count;
use anyhow::{Result, bail};
use std::path::PathBuf;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Add a github-action-benchmark data.js, or a history CSV, to a site
    #[command(after_help = "Example:\n  benchgrid history import data.js --site site --default-backend ATOM")]
    Import {
        /// It may be gzipped
        file: PathBuf,
        /// Store the runs under this name [default: imported, or the CSV's own]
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
        /// Only the runs stored under this suite
        #[arg(long, value_name = "NAME")]
        suite: Option<String>,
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

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Format {
    Csv,
    DataJs,
}

pub fn run(command: &Command) -> Result<()> {
    match command {
        Command::Import { file, suite, default_backend, site } => {
            site.require()?;
            let import = history::import_file(file, suite.as_deref(), default_backend.as_deref())?;
            let added = site.write(&format!("Import {}", count(import.runs, "run")), |site, options| {
                site.add(&import.files, None, options)
            })?;
            let kept = import.points - import.dropped.values().sum::<usize>();
            say::progress(&format!(
                "{}: kept {kept} of {}, in {}",
                file.display(),
                count(import.points, "point"),
                count(import.runs, "run")
            ));
            import.dropped.iter().for_each(|(why, number)| say::progress(&format!("  {number} {why}")));
            import.notes.iter().for_each(|note| say::progress(&format!("  {note}")));
            say::progress(&format!(
                "added {} to {}; {} were there already",
                count(added, "record"),
                site.describe(),
                import.files.len() - added
            ));
            Ok(())
        }
        Command::Export { format, suite, site } => site.read_history(|timeline| {
            if let Some(suite) = suite.as_ref().filter(|suite| !timeline.suites().any(|known| known == *suite)) {
                bail!("the site has no suite `{suite}`; {}", crate::text::suggest(suite, timeline.suites()));
            }
            match format {
                Format::Csv => export::to_csv(&timeline, suite.as_deref(), say::output()),
                Format::DataJs => export::to_data_js(&timeline, suite.as_deref(), say::output()),
            }
        }),
        Command::Rebuild { site } => {
            site.require_existing()?;
            site.write("Rebuild the dashboard", |site, options| {
                site.add(&[], None, WriteOptions { rebuild: true, ..options })
            })?;
            say::progress(&format!("rebuilt {}", site.describe()));
            Ok(())
        }
    }
}
