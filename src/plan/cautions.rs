//! What is legal in a suite, and most likely not what was meant.

use crate::series::{VariantNames, fold};
use crate::spec::{ARGUMENT_PLACEHOLDERS, CELL_PLACEHOLDERS, Plan, Process, ROLE_PLACEHOLDERS, braced_names};
use crate::suite::{Suite, Variant};
use crate::util::text::format::list;
use anyhow::{Result, bail};
use chrono::{DateTime, Utc};
use indexmap::IndexMap;
use std::collections::{HashMap, HashSet};

/// At a quarter of an hour each, one runner needs a day for these.
const MANY_JOBS: usize = 100;
/// A name of up to this many letters is one letter away from many others.
const SHORT_NAME: usize = 3;

pub fn of_suite(suite: &Suite) -> Vec<String> {
    // A slip in a family is in each of its models, and is told once.
    let mut slips: IndexMap<String, &str> = IndexMap::new();
    for variant in &suite.variants {
        for axis in &variant.idle_axes {
            let slip = format!("nothing holds `{{{axis}}}`, so the values of that axis all run the same thing");
            slips.entry(slip).or_insert(&variant.place);
        }
        for slip in near_misses(suite, variant).filter(|slip| !slip.is_sure) {
            slips.entry(slip.message).or_insert(&variant.place);
        }
    }
    let mut cautions: Vec<String> = slips.into_iter().map(|(slip, place)| format!("{place}: {slip}")).collect();
    let downloading: Vec<_> = suite.variants.iter().filter(|variant| downloads_each_time(variant)).collect();
    if !downloading.is_empty() {
        cautions.push(format!(
            "{}: each container downloads its model again ({}); add container.model_dirs, or mount a cache such as \
             huggingface:/root/.cache/huggingface",
            suite.file,
            list(downloading.iter().map(|variant| variant.named.id()), 3)
        ));
    }
    cautions
}

pub fn ended_known_issues(suite: &Suite, now: DateTime<Utc>) -> Option<String> {
    let ended = suite.policy.known_issues.iter().filter(|(_, issue)| !issue.holds_at(now));
    let ended: Vec<String> = ended.map(|(id, issue)| format!("{id} (on {})", issue.until)).collect();
    let advice = "remove `known_issue`, or give it a later date";
    (!ended.is_empty()).then(|| format!("{}: the known issue has ended for {}; {advice}", suite.file, list(ended, 10)))
}

/// Adding an axis changes ids. `earlier` are the variants of the history, or of the suite as it was.
pub fn orphaned_by_axes<'a>(suite: &Suite, earlier: impl Iterator<Item = &'a VariantNames>) -> Vec<String> {
    let mut by_model: HashMap<&String, Vec<&Variant>> = HashMap::new();
    for variant in &suite.variants {
        by_model.entry(&variant.named.model).or_default().push(variant);
    }
    let continued: HashSet<String> = suite.variants.iter().flat_map(|variant| variant.named.aliases()).collect();
    let mut cautions = Vec::new();
    for old in earlier.filter(|old| !continued.contains(&fold(&old.id()))) {
        let id = old.id();
        let mut siblings = by_model.get(&old.model).into_iter().flatten();
        if let Some(heir) = siblings.find(|variant| variant.named.has_more_axes_than(&id)) {
            cautions.push(format!(
                "{}: a new axis has turned `{id}` into ids such as `{}`, which start a new history; give `formerly: {id}` to an \
                 override that fits the combination which it was",
                heir.place,
                heir.named.id()
            ));
        }
    }
    cautions
}

/// Braces that look like a placeholder, and that nothing fills.
struct NearMiss {
    message: String,
    /// Within a sentence, or like a very short name, it may be a template of the program's own.
    is_sure: bool,
}

fn near_misses<'a>(suite: &'a Suite, variant: &'a Variant) -> impl Iterator<Item = NearMiss> {
    let of_workloads = variant.shapes.iter().flat_map(|shape| &shape.client_args);
    let texts = variant.settings.texts().chain(of_workloads);
    texts.flat_map(move |text| braced_names(text).filter_map(move |name| near_miss(suite, variant, name, text)))
}

/// A server that gets `{concurency}` for a number wastes its start, or measures something else.
pub fn refuse_near_misses(suite: &Suite) -> Result<()> {
    for variant in &suite.variants {
        if let Some(slip) = near_misses(suite, variant).find(|slip| slip.is_sure) {
            bail!("{}: {}", variant.place, slip.message);
        }
    }
    Ok(())
}

fn near_miss(suite: &Suite, variant: &Variant, name: &str, text: &str) -> Option<NearMiss> {
    let filled: Vec<&str> = ARGUMENT_PLACEHOLDERS
        .iter()
        .copied()
        .chain(suite.inputs.keys().chain(variant.named.axes.keys()).map(String::as_str))
        .collect();
    let is_an_instances = ROLE_PLACEHOLDERS.contains(&name) || ["host", "port", "url"].contains(&name);
    let is_a_roles = || variant.settings.recipe.servers.iter().flat_map(Process::texts).any(|own| own == text);
    if filled.contains(&name) || (is_an_instances && is_a_roles()) {
        return None;
    }
    let is_near = |known: &&&str| strsim::damerau_levenshtein(&name.to_lowercase(), known) <= 1 + known.len() / 6;
    let is_alone = !text.contains(' ');
    if let Some(known) = filled.iter().find(is_near) {
        let is_sure = is_alone && (known.len() > SHORT_NAME || known.eq_ignore_ascii_case(name));
        return Some(NearMiss { message: format!("nothing fills `{{{name}}}`; did you mean `{{{known}}}`?"), is_sure });
    }
    let message = format!("nothing fills `{{{name}}}` here; only a server's or client's `command` takes it");
    (is_alone && CELL_PLACEHOLDERS.contains(&name)).then_some(NearMiss { message, is_sure: true })
}

fn downloads_each_time(variant: &Variant) -> bool {
    let settings = &variant.settings;
    let container = &settings.recipe.container;
    if settings.image.is_none()
        || container.is_off()
        || !settings.recipe.has_server()
        || !container.model_dirs.is_empty()
    {
        return false;
    }
    if settings.path.starts_with(['/', '.', '~']) {
        return false;
    }
    !container.mounts_hub_cache(&settings.recipe.env)
}

/// GitHub cancels a job that has waited a day for a self-hosted runner. Jobs that `max_parallel` holds back do not wait.
pub fn long_queue(plan: &Plan) -> Option<String> {
    (plan.jobs.len() > MANY_JOBS && plan.max_parallel.is_none()).then(|| {
        format!(
            "{}: {} jobs are queued at once, and GitHub cancels one that waits 24 hours; set max_parallel to the number of runners",
            plan.suite_file,
            plan.jobs.len()
        )
    })
}
