//! The templates of ATOM's SGLang catalog. Each becomes a family of its own name.

use super::draft::{Draft, Settings, slug};
use super::factor::mask_tp;
use super::families::describe;
use crate::util::text::json::Json;
use anyhow::Result;

/// One part of a model's `extra_args` or `env_vars`.
pub struct Part {
    template: Option<String>,
    pub text: String,
}

/// `value` is text, or a list in which a template's name stands for its text.
pub fn parts(draft: &mut Draft, value: &Json, templates: &Json, separator: &str) -> Vec<Part> {
    let items = if let Json::List(items) = value { items.as_slice() } else { std::slice::from_ref(value) };
    let mut parts = Vec::new();
    for item in items.iter().filter_map(Json::text) {
        let text = match templates.get(item) {
            Json::Null => None,
            Json::List(lines) => Some(lines.iter().filter_map(Json::text).collect::<Vec<_>>().join(separator)),
            template => Some(template.text().unwrap_or_default().to_string()),
        };
        if text.is_none() && !templates.entries().is_empty() && !item.starts_with('-') && !item.contains([' ', '=']) {
            let warning =
                format!("`{item}` looks like a template's name, but there is none by that name; it is kept as text");
            draft.warnings.push(warning);
        }
        parts.push(Part { template: text.is_some().then(|| slug(item)), text: text.unwrap_or(item.into()) });
    }
    parts
}

/// The family that has these settings, under this name or the first free one like it.
fn family(draft: &mut Draft, name: &str, settings: Settings) -> String {
    let mut own = name.to_string();
    let mut number = 1;
    while draft.families.get(&own).is_some_and(|other| *other != settings) {
        number += 1;
        own = format!("{name}-{number}");
    }
    draft.families.insert(own.clone(), settings);
    own
}

/// Gives `settings` the arguments that no family holds, and returns the families.
pub fn take_arguments(draft: &mut Draft, parts: &[Part], settings: &mut Settings) -> Result<Vec<String>> {
    // A family's arguments come before the model's own, so text that stands before a template needs a family too.
    let shared = parts.iter().rposition(|part| part.template.is_some()).map_or(0, |last| last + 1);
    let mut whole = Settings::default();
    parts.iter().try_for_each(|part| whole.add_args(&part.text))?;
    mask_tp(&mut whole);
    let mut families = Vec::new();
    for part in &parts[..shared] {
        let mut own = Settings::default();
        own.add_args(&part.text)?;
        if part.template.is_none() && whole.keys.contains_key("tp") {
            mask_tp(&mut own);
            settings.set("tp", own.keys.shift_remove("tp"));
        }
        let Some(first) = own.options.first() else { continue };
        let name = part.template.clone().unwrap_or_else(|| describe(&first[0], first.get(1)));
        families.push(family(draft, &name, own));
    }
    parts[shared..].iter().try_for_each(|part| settings.add_args(&part.text))?;
    Ok(families)
}

/// Takes out of `settings` the variables that their templates give, and returns those families.
pub fn take_variables(draft: &mut Draft, parts: &[Part], settings: &mut Settings) -> Result<Vec<String>> {
    let mut families = Vec::new();
    let mut inherited = Settings::default();
    for part in parts {
        let Some(name) = &part.template else { continue };
        let mut own = Settings::default();
        own.add_env(&part.text)?;
        inherited.add_env(&part.text)?;
        families.push(family(draft, name, own));
    }
    settings.env.retain(|name, value| inherited.env.get(name) != Some(value));
    Ok(families)
}
