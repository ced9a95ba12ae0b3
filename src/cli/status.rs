//! `status`.

use super::ending::Ending;
use super::say;
use super::site_flags::SiteFlags;
use super::trigger_flags::parse_time;
use crate::report::status::Status;
use crate::series::FailOn;
use crate::util::clock;
use anyhow::Result;
use chrono::{DateTime, Utc};

/// Show how the main branch is doing, worst first
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  benchgrid status --remote origin
  benchgrid status --remote origin --suite sglang --fail-on regressed,failed")]
pub struct Args {
    /// Only this suite [default: all]
    #[arg(long, value_name = "NAME")]
    suite: Option<String>,
    /// Print every finding as JSON, with all of its commands
    #[arg(long)]
    json: bool,
    /// List every finding, also past one screen and those of retired cells
    #[arg(long, conflicts_with = "json")]
    all: bool,
    /// Exit 1 if any cell now stands so
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    fail_on: Vec<FailOn>,
    /// The present time, for what is overdue or stale [default: the clock]
    #[arg(long, value_name = "RFC3339", value_parser = parse_time)]
    now: Option<DateTime<Utc>>,
    #[command(flatten)]
    site: SiteFlags,
}

pub fn run(args: &Args) -> Result<Ending> {
    let location = args.site.existing()?;
    let presents = location.read(|site| {
        anyhow::ensure!(!site.is_empty(), "{location} holds no history");
        let presents = match &args.suite {
            Some(suite) => vec![site.present(suite)?],
            None => site.presents(|_| true)?.into_iter().filter(|present| present.is_shown).collect(),
        };
        site.warnings.iter().for_each(|warning| say::warning(warning));
        Ok(presents)
    })?;
    let status = Status::new(&presents, args.site.as_typed().unwrap_or_default(), args.now.unwrap_or(clock::now()?));
    if args.json {
        say::data(&status.json()?)?;
    } else {
        say::show(&status.screen(args.all))?;
    }
    let tripped = status.tripped(&args.fail_on);
    for gate in &tripped {
        say::progress(gate);
    }
    Ok(Ending::unless(!tripped.is_empty()))
}
