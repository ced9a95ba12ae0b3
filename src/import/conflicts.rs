//! Resolves what a catalog may hold and a suite may not. Each case leaves a warning and a comment.

use super::draft::{Draft, Model, Variant, slug};
use crate::series::fold;
use std::collections::{HashMap, HashSet};

fn tell(warnings: &mut Vec<String>, comments: &mut Vec<String>, message: String) {
    comments.push(format!("Check: {message}."));
    warnings.push(message);
}

/// The next number to try for each stem.
type Numbers = HashMap<String, u32>;

fn unused(stem: &str, numbers: &mut Numbers, is_taken: impl Fn(&str) -> bool) -> String {
    let number = numbers.entry(stem.into()).or_insert(2);
    while is_taken(&format!("{stem}-{number}")) {
        *number += 1;
    }
    format!("{stem}-{number}")
}

pub fn resolve(draft: &mut Draft) {
    distinct_ids(draft);
    distinct_names(draft);
}

fn distinct_ids(draft: &mut Draft) {
    let wanted: HashSet<String> = draft.models.iter().map(|model| fold(&model.id)).collect();
    let (mut kept, mut places): (Vec<Model>, HashMap<String, usize>) = Default::default();
    let mut numbers = Numbers::new();
    for mut model in std::mem::take(&mut draft.models) {
        let is_valid = model.id.starts_with(|c: char| c.is_ascii_alphanumeric())
            && model.id.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c));
        if !is_valid {
            let message = format!("the prefix `{}` cannot name a file, and became `{}`", model.id, slug(&model.id));
            tell(&mut draft.warnings, &mut model.comments, message);
            model.id = slug(&model.id);
        }
        if let Some(first) = places.get(&fold(&model.id)).map(|place| &mut kept[*place]) {
            if first.variants == model.variants && first.families == model.families {
                tell(
                    &mut draft.warnings,
                    &mut first.comments,
                    format!("the prefix `{}` is listed twice with the same settings, and is kept once", model.id),
                );
                continue;
            }
            let id = unused(&model.id, &mut numbers, |id| wanted.contains(&fold(id)) || places.contains_key(&fold(id)));
            tell(
                &mut draft.warnings,
                &mut model.comments,
                format!("the prefix `{}` is listed twice with other settings, and the second became `{id}`", model.id),
            );
            model.id = id;
        }
        places.insert(fold(&model.id), kept.len());
        kept.push(model);
    }
    let mut ids: HashSet<String> = HashSet::new();
    for Model { id, variants, comments, .. } in &mut kept {
        numbers.clear();
        for Variant { suffix, .. } in variants.iter_mut().filter(|variant| !variant.has_axes()) {
            if ids.contains(&fold(&format!("{id}{suffix}"))) {
                let other = unused(suffix, &mut numbers, |suffix| ids.contains(&fold(&format!("{id}{suffix}"))));
                tell(
                    &mut draft.warnings,
                    comments,
                    format!("the id `{id}{suffix}` is used twice, and the second became `{id}{other}`"),
                );
                *suffix = other;
            }
            ids.insert(fold(&format!("{id}{suffix}")));
        }
    }
    draft.models = kept;
}

/// Ids are served first, then display names, then dashboard names, so that the weaker claim gives way.
fn distinct_names(draft: &mut Draft) {
    let ids = draft
        .models
        .iter()
        .flat_map(|model| model.variants.iter().map(|variant| format!("{}{}", model.id, variant.suffix)));
    let mut owners: HashMap<String, String> = ids.map(|id| (fold(&id), id)).collect();
    let mut rival = |name: &str, id: &str| {
        Some(owners.entry(fold(name)).or_insert_with(|| id.to_string()).clone()).filter(|owner| owner != id)
    };
    for is_display in [true, false] {
        for Model { id, name, variants, comments, .. } in &mut draft.models {
            for variant in variants.iter_mut().filter(|variant| !variant.has_axes()) {
                let id = format!("{id}{}", variant.suffix);
                let display = format!("{name} {}", variant.label).trim().to_string();
                if is_display && let Some(owner) = rival(&display, &id) {
                    variant.label = format!("{} ({id})", variant.label).trim().into();
                    tell(
                        &mut draft.warnings,
                        comments,
                        format!(
                            "`{id}` and `{owner}` are both called `{display}`, so the name of `{id}` gained its id"
                        ),
                    );
                }
                let Some(published) =
                    variant.dashboard_name.take_if(|_| !is_display).filter(|published| *published != display)
                else {
                    continue;
                };
                match rival(&published, &id) {
                    Some(owner) => {
                        let message = format!(
                            "`{id}` and `{owner}` share the dashboard name `{published}`; `{owner}` keeps that \
                             history, and `{id}` starts its own"
                        );
                        tell(&mut draft.warnings, comments, message);
                    }
                    None => variant.dashboard_name = Some(published),
                }
            }
        }
    }
}
