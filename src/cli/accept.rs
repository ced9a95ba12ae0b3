//! `accept`.

use super::say;
use super::site_flags::SiteFlags;
use crate::history::{NewFile, Timeline};
use crate::series::{Acceptance, Event, Series};
use crate::text::format::{clip, count, list};
use crate::text::{self};
use crate::verdict::Ledger;
use anyhow::{Result, bail};
use chrono::{SubsecRound, Utc};
use indexmap::{IndexMap, IndexSet};
use wildmatch::WildMatch;

/// Take a regressed level as the new normal
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  benchgrid accept 'deepseek-r1-fp8-*' --suite sglang --reason 'Safer KV cache format' \
        --remote origin"
)]
pub struct Args {
    /// Model ids, cell ids, display names or patterns, separated by commas, or all
    selector: String,
    /// The suite's name
    #[arg(long, value_name = "NAME")]
    suite: String,
    /// Why; it is kept in the history and shown on the dashboard
    #[arg(long, value_name = "TEXT")]
    reason: String,
    #[command(flatten)]
    site: SiteFlags,
}

/// `None` if this very acceptance is already the last word, as when a command is repeated.
fn decide(args: &Args, timeline: &Timeline) -> Result<Option<Acceptance>> {
    if !timeline.suites().any(|suite| *suite == args.suite) {
        bail!("the site has no suite `{}`; {}", args.suite, text::suggest(&args.suite, timeline.suites()));
    }
    let reason = clip(args.reason.trim(), 2000);
    let (mut ledger, mut after, mut is_repeat) = (Ledger::default(), None, false);
    timeline.replay(&args.suite, None, |event| {
        ledger.take_in(&event);
        match event {
            Event::Run(run) => (after, is_repeat) = (Some(run.info.order()), false),
            Event::Acceptance(earlier) => is_repeat |= earlier.selector == args.selector && earlier.reason == reason,
        }
        Ok(())
    })?;
    if is_repeat {
        return Ok(None);
    }
    let mut chosen: IndexMap<&Series, &str> = IndexMap::new();
    for term in text::narrow(&args.selector).split(',').map(str::trim).filter(|term| !term.is_empty()) {
        let pattern = WildMatch::new_case_insensitive(if term.eq_ignore_ascii_case("all") { "*" } else { term });
        let is_named = |(series, id, name): &(&Series, &str, &str)| {
            [*id, name, &series.model, &series.variant_id()].iter().any(|name| pattern.matches(name))
        };
        let matching: Vec<_> = ledger.regressed().filter(is_named).map(|(series, id, _)| (series, id)).collect();
        if matching.is_empty() {
            let regressed: IndexSet<_> = ledger.regressed().map(|(series, ..)| series.variant_id()).collect();
            bail!("`{term}` matches no regressed cell of {}; {}", args.suite, text::suggest(term, regressed));
        }
        chosen.extend(matching);
    }
    let Some(after) = after.filter(|_| !chosen.is_empty()) else {
        bail!("the selector is empty; expected ids, patterns or all")
    };
    say::progress(&format!("accepting {}: {}", count(chosen.len(), "cell"), list(chosen.values(), 10)));
    let series = chosen.into_keys().cloned().collect();
    Ok(Some(Acceptance {
        suite: args.suite.clone(),
        after,
        time: Utc::now().trunc_subsecs(0),
        selector: args.selector.clone(),
        reason,
        series,
    }))
}

pub fn run(args: &Args) -> Result<()> {
    anyhow::ensure!(!args.reason.trim().is_empty(), "--reason is empty; say why the new level is acceptable");
    args.site.require_existing()?;
    let added = args.site.write(&format!("Accept a new level in {}", args.suite), |site, options| {
        let files = decide(args, &site.timeline()?)?.as_ref().map(NewFile::of_acceptance).transpose()?;
        site.add(files.as_slice(), None, options)
    })?;
    say::progress(&format!("{} in {}", if added > 0 { "recorded" } else { "already recorded" }, args.site.describe()));
    Ok(())
}
