//! Makes families of what models share, and names each after its members or its settings.

use super::draft::{Model, Settings, contains, intersection, slug, subtract};
use crate::spec::parallelism::is_tensor_flag;
use indexmap::IndexMap;
use serde_json::Value;
use std::collections::HashSet;

/// A family must save about this many characters to be worth its name.
const WORTH_A_FAMILY: usize = 60;

/// The settings that models share, by the family's name.
pub type Families = IndexMap<String, Settings>;

fn size(settings: &Settings) -> usize {
    let options: usize = settings.options.iter().flatten().map(|word| word.len() + 1).sum();
    let keys: usize = settings.keys.values().map(|value| value.to_string().len()).sum();
    options + keys + settings.env.iter().map(|(name, value)| name.len() + value.len() + 4).sum::<usize>()
}

/// Adds to the catalog's own `families`. It repeatedly makes a family of whatever two models share that saves the most text.
pub fn form_families(models: &mut [Model], mut families: Families) -> Families {
    const MOST_CANDIDATES: usize = 100;
    const MOST_COUNTED: usize = 200;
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
            (models.iter().take(MOST_COUNTED).filter(|model| contains(&model.settings, shared)).count() - 1)
                * size(shared).saturating_sub(30)
        };
        let mut seen = HashSet::new();
        let Some(best) = candidates
            .rev()
            .filter(|shared| size(shared) > 30 && seen.insert(format!("{shared:?}")))
            .collect::<Vec<_>>()
            .into_iter()
            .rev()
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

/// The first few words of a flag or a variable, and its value if that is a short word.
pub fn describe(name: &str, value: Option<&String>) -> String {
    let words = name.split(['-', '_']).filter(|word| !["", "enable", "use"].contains(&word.to_lowercase().as_str()));
    let is_telling =
        |value: &&String| value.len() <= 8 && *value != "1" && value.chars().all(|c| c.is_ascii_alphanumeric());
    slug(
        &words.take(4).chain(value.filter(is_telling).map(String::as_str)).collect::<Vec<_>>().join("-").to_lowercase(),
    )
}

fn describe_key(key: &str, value: &Value) -> String {
    let first = &value[0];
    let loads =
        first["concurrency"].as_array().and_then(|loads| Some(format!("-c{}-{}", loads.first()?, loads.last()?)));
    let name = match (key, first["name"].as_str().or(first["task"].as_str())) {
        ("workloads", Some(name)) => name.to_string(),
        ("workloads", None) => format!("{}x{}{}", first["isl"], first["osl"], loads.unwrap_or_default()),
        ("limits", _) if value["max_concurrency"].is_number() => format!("up-to-c{}", value["max_concurrency"]),
        ("limits", _) if value["only"][0].is_string() => format!("only-{}", value["only"][0]),
        ("limits", _) if value["skip"][0].is_string() => format!("no-{}", value["skip"][0]),
        ("client_args", _) => describe(value.as_str().and_then(|words| words.split(' ').next()).unwrap_or(key), None),
        _ => key.to_string(),
    };
    slug(&name)
}

/// What the members' ids start with, and unless no other id starts so, one of the family's settings.
fn family_name(models: &[Model], settings: &Settings, taken: &Families) -> String {
    let (members, others): (Vec<&Model>, Vec<_>) = models.iter().partition(|model| contains(&model.settings, settings));
    let words = |model: &&Model| model.id.to_lowercase().split('-').map(str::to_string).collect::<Vec<_>>();
    let common = members
        .iter()
        .map(words)
        .reduce(|a, b| a.into_iter().zip(b).take_while(|(a, b)| a == b).map(|(a, _)| a).collect());
    let stem = common.filter(|words| !words.is_empty()).map(|words| words.join("-"));

    let options = settings.options.iter().filter(|option| !is_tensor_flag(&option[0]));
    let mut subjects: Vec<String> = options.map(|option| describe(&option[0], option.get(1))).collect();
    let variables = settings.env.iter().map(|(name, value)| describe(name, Some(value)));
    let place = if settings.env.len() > subjects.len() { 0 } else { subjects.len() };
    subjects.splice(place..place, variables);
    let key_bytes: usize = settings.keys.values().map(|value| value.to_string().len()).sum();
    let place = if 2 * key_bytes > size(settings) { 0 } else { subjects.len() };
    subjects.splice(place..place, settings.keys.iter().map(|(key, value)| describe_key(key, value)));
    subjects.push("parallelism".into());
    let mut names = Vec::from_iter(
        stem.clone().filter(|stem| others.iter().all(|model| !model.id.to_lowercase().starts_with(stem))),
    );
    names.extend(
        subjects
            .iter()
            .take(subjects.len().max(2) - 1)
            .map(|subject| slug(&format!("{} {subject}", stem.as_deref().unwrap_or_default()))),
    );
    let like_first =
        slug(&format!("{}-like-{}", subjects[0], members.first().map_or("", |model| &model.id)).to_lowercase());
    let numbered = (2..).map(|number| format!("{like_first}-{number}"));
    let is_free =
        |name: &String| !taken.contains_key(name) && models.iter().all(|model| !model.id.eq_ignore_ascii_case(name));
    names.into_iter().chain([like_first.clone()]).chain(numbered).find(is_free).unwrap_or_default()
}
