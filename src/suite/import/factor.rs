//! Moves what is shared upward: from variants to their model, and from models to the suite and to families.
//! Arguments keep their order, so only a common beginning can move.

use super::draft::{Model, Settings};
use crate::suite::variants::is_tensor_flag;
use indexmap::IndexMap;
use serde_json::{Value, json};

/// Keys that a lower level replaces whole, so that the commonest value can be a default.
const REPLACED: [&str; 4] = ["server", "client", "runner", "workloads"];
/// A family must save about this many characters to be worth its name.
const WORTH_A_FAMILY: usize = 60;

pub type Families = IndexMap<String, Settings>;

/// Returns the suite's own settings and its families.
pub fn factor(models: &mut [Model]) -> (Settings, Families) {
    let mut all: Vec<&mut Settings> =
        models.iter_mut().flat_map(|model| &mut model.variants).map(|variant| &mut variant.settings).collect();
    let mut suite = Settings::default();
    REPLACED.iter().for_each(|key| suite.set(key, hoist_default(&mut all, key)));
    suite.set("limits", hoist_max_concurrency(&mut all).map(|most| json!({"max_concurrency": most})));
    all.into_iter().for_each(mask_tp);
    for model in models.iter_mut() {
        let mut variants: Vec<_> = model.variants.iter_mut().map(|variant| &mut variant.settings).collect();
        let path = hoist_default(&mut variants, "path");
        model.settings = hoist(&mut variants, |_| true);
        model.settings.set("path", path);
    }
    if models.len() > 1 {
        let shared =
            hoist(&mut models.iter_mut().map(|model| &mut model.settings).collect::<Vec<_>>(), |key| key != "path");
        (suite.options, suite.env) = (shared.options, shared.env);
        suite.keys.extend(
            shared
                .keys
                .into_iter()
                .map(|(key, value)| (key.clone(), overlay(suite.keys.get(&key), value)))
                .collect::<Vec<_>>(),
        );
    }
    let families = form_families(models);
    models.iter_mut().for_each(unmask_tp);
    (suite, families)
}

fn overlay(under: Option<&Value>, over: Value) -> Value {
    match (under, over) {
        (Some(Value::Object(under)), Value::Object(over)) => under.clone().into_iter().chain(over).collect(),
        (_, over) => over,
    }
}

fn commonest(values: Vec<Option<&Value>>) -> Option<Value> {
    let mut counts: IndexMap<&Value, usize> = IndexMap::new();
    values.into_iter().try_for_each(|value| value.map(|value| *counts.entry(value).or_default() += 1))?;
    counts.into_iter().rev().max_by_key(|(_, count)| *count).map(|(value, _)| value.clone())
}

fn hoist_default(all: &mut [&mut Settings], key: &str) -> Option<Value> {
    let usual = commonest(all.iter().map(|settings| settings.keys.get(key)).collect())?;
    all.iter_mut().for_each(|settings| settings.keys.retain(|own, value| own != key || *value != usual));
    Some(usual)
}

fn hoist_max_concurrency(all: &mut [&mut Settings]) -> Option<Value> {
    let usual = commonest(all.iter().map(|settings| settings.keys.get("limits")?.get("max_concurrency")).collect())?;
    for settings in all {
        let mut limits =
            settings.keys.shift_remove("limits").and_then(|limits| limits.as_object().cloned()).unwrap_or_default();
        limits.retain(|key, value| key != "max_concurrency" || *value != usual);
        settings.set("limits", limits);
    }
    Some(usual)
}

/// Lets models that differ only in their tensor-parallel size share their arguments.
fn mask_tp(settings: &mut Settings) {
    let mut sized = settings.options.iter_mut().filter(|option| is_tensor_flag(&option[0]));
    if let (Some([_, size]), None) = (sized.next().map(Vec::as_mut_slice), sized.next())
        && let Some(tp) = size.parse::<u32>().ok().filter(|tp| *tp > 0 && tp.to_string() == *size)
    {
        *size = "{tp}".into();
        settings.keys.insert("tp".into(), tp.into());
    }
}

/// Where the placeholder stayed beside its value, the plain number reads better.
fn unmask_tp(model: &mut Model) {
    for settings in
        std::iter::once(&mut model.settings).chain(model.variants.iter_mut().map(|variant| &mut variant.settings))
    {
        if let Some(word) = settings.options.iter_mut().flatten().find(|word| *word == "{tp}")
            && let Some(tp) = settings.keys.shift_remove("tp")
        {
            *word = tp.to_string();
        }
    }
}

fn intersection(a: &Settings, b: &Settings) -> Settings {
    Settings {
        options: a
            .options
            .iter()
            .zip(&b.options)
            .take_while(|(a, b)| a == b)
            .map(|(option, _)| option.clone())
            .collect(),
        env: a
            .env
            .iter()
            .filter(|(name, value)| b.env.get(*name) == Some(value))
            .map(|(name, value)| (name.clone(), value.clone()))
            .collect(),
        keys: a
            .keys
            .iter()
            .filter(|(key, value)| b.keys.get(*key) == Some(value))
            .map(|(key, value)| (key.clone(), value.clone()))
            .collect(),
    }
}

fn contains(whole: &Settings, part: &Settings) -> bool {
    whole.options.starts_with(&part.options)
        && part.env.iter().all(|(name, value)| whole.env.get(name) == Some(value))
        && part.keys.iter().all(|(key, value)| whole.keys.get(key) == Some(value))
}

fn subtract(whole: &mut Settings, part: &Settings) {
    whole.options.drain(..part.options.len());
    whole.env.retain(|name, _| !part.env.contains_key(name));
    whole.keys.retain(|key, _| !part.keys.contains_key(key));
}

/// Takes what all of these have in common out of them.
fn hoist(all: &mut [&mut Settings], may_move: impl Fn(&str) -> bool) -> Settings {
    let mut shared =
        all.iter().map(|settings| (**settings).clone()).reduce(|a, b| intersection(&a, &b)).unwrap_or_default();
    shared.keys.retain(|key, _| may_move(key));
    all.iter_mut().for_each(|settings| subtract(settings, &shared));
    shared
}

fn size(settings: &Settings) -> usize {
    let options: usize = settings.options.iter().flatten().map(|word| word.len() + 1).sum();
    let keys: usize = settings.keys.values().map(|value| value.to_string().len()).sum();
    options + keys + settings.env.iter().map(|(name, value)| name.len() + value.len() + 4).sum::<usize>()
}

/// Repeatedly makes a family of whatever two models share that saves the most text.
fn form_families(models: &mut [Model]) -> Families {
    const MOST_CANDIDATES: usize = 100;
    let mut families = Families::new();
    loop {
        let sample = &models[..models.len().min(MOST_CANDIDATES)];
        let pairs = sample
            .iter()
            .enumerate()
            .flat_map(|(index, a)| sample[..index].iter().map(move |b| intersection(&a.settings, &b.settings)));
        let candidates = pairs.map(|mut shared| {
            shared.keys.retain(|key, _| ["limits", "workloads", "client", "client_args"].contains(&key.as_str()));
            shared
        });
        // Each member pays for naming the family.
        let saving = |shared: &Settings| {
            (models.iter().filter(|model| contains(&model.settings, shared)).count() - 1)
                * size(shared).saturating_sub(30)
        };
        let Some(best) = candidates
            .filter(|shared| size(shared) > 30)
            .max_by_key(saving)
            .filter(|best| saving(best) >= WORTH_A_FAMILY)
        else {
            return families;
        };
        let name = family_name(models, &best, &families);
        for model in models.iter_mut() {
            if !contains(&model.settings, &best) {
                continue;
            }
            subtract(&mut model.settings, &best);
            model.families.push(name.clone());
        }
        families.insert(name, best);
    }
}

/// What the members' ids start with, and unless no other id starts so, the family's weightiest setting.
fn family_name(models: &[Model], settings: &Settings, taken: &Families) -> String {
    let (members, others): (Vec<&Model>, Vec<_>) = models.iter().partition(|model| contains(&model.settings, settings));
    let words = |model: &&Model| model.id.to_lowercase().split('-').map(str::to_string).collect::<Vec<_>>();
    let common = members
        .iter()
        .map(words)
        .reduce(|a, b| a.into_iter().zip(b).take_while(|(a, b)| a == b).map(|(a, _)| a).collect());
    let stem = common.filter(|words| !words.is_empty()).map(|words| words.join("-"));
    let options = settings
        .options
        .iter()
        .filter(|option| !is_tensor_flag(&option[0]))
        .map(|option| option[0].trim_start_matches('-'));
    let subject = options.map(|flag| flag.split(['-', '_']).take(2).collect::<Vec<_>>().join("-")).next();
    let subject = subject
        .filter(|_| settings.options.len() >= settings.env.len())
        .or(settings.keys.keys().next().cloned())
        .unwrap_or("env".into());
    let long = super::draft::slug(&format!("{}-{subject}", stem.as_deref().unwrap_or("shared")));
    let is_exact = |stem: &String| others.iter().all(|model| !model.id.to_lowercase().starts_with(stem));
    let is_free =
        |name: &String| !taken.contains_key(name) && models.iter().all(|model| !model.id.eq_ignore_ascii_case(name));
    let numbered = (2..).map(|number| format!("{long}-{number}"));
    stem.into_iter().filter(is_exact).chain([long.clone()]).chain(numbered).find(is_free).unwrap_or_default()
}
