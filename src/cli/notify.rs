//! `notify`.

use super::say;
use crate::report::chat;
use crate::report::saved::SavedReport;
use crate::spec::ChatFormat;
use crate::util::machine::variable;
use crate::util::text::format::count;
use crate::util::webhook;
use anyhow::{Context, Result};
use std::path::PathBuf;

const ADDRESS: &str = "BENCHGRID_WEBHOOK";

/// Post a run's news to a chat, at the address in BENCHGRID_WEBHOOK
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  benchgrid notify report --format slack\n  benchgrid notify report --format teams --dry-run"
)]
pub struct Args {
    /// What `report --out` wrote
    #[arg(value_name = "REPORT_DIR")]
    report: PathBuf,
    #[arg(long, ignore_case = true)]
    format: ChatFormat,
    /// Print the message, and post nothing
    #[arg(long)]
    dry_run: bool,
}

pub fn run(args: &Args) -> Result<()> {
    let mut report = SavedReport::read(&args.report)?;
    let news = report.take_news();
    let address = variable(ADDRESS);
    if news.is_empty() {
        say::progress("there is no news, so nothing is posted");
        if address.is_none() && !args.dry_run {
            say::warning(&format!("{ADDRESS} is empty, so news could not be posted"));
        }
        return Ok(());
    }
    let payload = chat::payload(args.format, &report, &news);
    if args.dry_run {
        return say::show(&(payload + "\n"));
    }
    let address = address.with_context(|| format!("{ADDRESS} is empty; expected the chat's webhook address"))?;
    webhook::post(&address, &payload)
        .with_context(|| format!("the news was not posted to the address in {ADDRESS}"))?;
    say::progress(&format!("posted {} of news", count(news.len(), "piece")));
    Ok(())
}
