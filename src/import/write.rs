//! Writes the draft as a suite file.

use super::draft::{Draft, Model, Settings, Variant};
use super::factor;
use crate::util::text::{self, yaml};
use serde_json::{Map, Value};

const NOT_IN_CATALOGS: &str = "
# Catalogs do not hold the following; your workflows do. Fill in what you need.
#
# schedule:
#   at: \"23:00\"
#   timezone: UTC
#   groups:
#     weekdays: { days: [mon, tue, wed, thu, fri], models: all }
#
# pull_request: { models: pr }
#
# image:
#   latest: org/image:latest
#   build: { dockerfile: Dockerfile }
#
# container:
#   devices: [/dev/kfd, /dev/dri]
#   secrets: [HF_TOKEN]
";

fn keys(mut head: Settings, settings: &Settings) -> Map<String, Value> {
    let order = ["path", "matrix", "tp", "gpus", "tags", "runner", "server", "client"];
    order.iter().for_each(|key| head.set(key, settings.keys.get(*key).cloned()));
    head.set("args", text::join_words(settings.options.iter().flatten()).replace(" '{tp}'", " {tp}"));
    head.set(
        "env",
        settings.env.iter().map(|(name, value)| (name.clone(), Value::from(value.as_str()))).collect::<Map<_, _>>(),
    );
    head.keys.extend(settings.keys.clone());
    head.keys
}

fn variant_keys(variant: &Variant) -> Value {
    let mut head = Settings::default();
    head.set("suffix", variant.suffix.as_str());
    if variant.label != variant.suffix.replace('-', " ").trim().to_uppercase() {
        head.keys.insert("label".into(), variant.label.as_str().into());
    }
    head.set("dashboard_name", variant.dashboard_name.as_deref());
    keys(head, &variant.settings).into()
}

fn model(model: &Model) -> String {
    let plain = model.variants.first().filter(|only| model.variants.len() == 1 && only.suffix.is_empty());
    let name = plain.map_or(model.name.clone(), |only| format!("{} {}", model.name, only.label).trim().into());
    let mut head = Settings::default();
    head.set("id", model.id.as_str());
    head.set("name", Some(name).filter(|name| *name != model.id));
    head.set("dashboard_name", plain.and_then(|only| only.dashboard_name.as_deref()));
    head.set(
        "family",
        if let [only] = model.families.as_slice() { only.as_str().into() } else { Value::from(model.families.clone()) },
    );
    let mut all = keys(head, &model.settings);
    if plain.is_none() {
        all.insert("variants".into(), model.variants.iter().map(variant_keys).collect());
    }
    model.comments.iter().map(|comment| yaml::comment(comment, 2)).collect::<String>() + &yaml::item(&all.into(), 2)
}

pub fn suite(draft: &mut Draft, sources: &str) -> String {
    let (mut settings, families) = factor::factor(&mut draft.models, std::mem::take(&mut draft.families));
    if let Some(first) = draft.client_args {
        let shared = settings.keys.get("client_args").and_then(Value::as_str).unwrap_or_default();
        settings.set("client_args", format!("{first} {shared}").trim());
    }
    if draft.backends.len() > 1 {
        draft.warnings.push(format!(
            "the catalogs are for several backends ({}), and a suite has one; import them apart",
            text::format::list(&draft.backends, 5)
        ));
    }
    let lacking = if draft.axes.is_empty() { "images" } else { "the containers' devices" };
    draft.warnings.push(format!(
        "schedules, pull-request rules and {lacking} are not in a catalog; the end of the suite has a commented place for them"
    ));
    let mut out = yaml::comment(&format!("Imported from {sources}."), 0);
    if !draft.left_out.is_empty() {
        let message = format!(
            "these catalog keys have no place in a suite and were not carried over: {}",
            text::format::list(&draft.left_out, 40)
        );
        out += &yaml::comment(&format!("Check: {message}."), 0);
        draft.warnings.push(message);
    }
    for note in &draft.notes {
        out += &yaml::comment(&format!("Check: {note}."), 0);
    }
    draft.warnings.append(&mut draft.notes);
    let mut head = Settings::default();
    head.set("version", 1);
    head.set("backend", draft.backends.first().copied());
    head.set("local_only", draft.is_local.then_some(true));
    out += &yaml::entries(&keys(head, &settings), 0);
    for (section, value) in &draft.axes {
        out += &match value.as_object() {
            Some(table) => format!("\n{section}:\n{}", yaml::entries(table, 2)),
            None => format!("\n{}", yaml::entries(&Map::from_iter([(section.clone(), value.clone())]), 0)),
        };
    }
    if !families.is_empty() {
        let families =
            families.iter().map(|(name, settings)| (name.clone(), keys(Settings::default(), settings).into()));
        out += &format!("\nfamilies:\n{}", yaml::entries(&families.collect(), 2));
    }
    format!("{out}\nmodels:\n{}{NOT_IN_CATALOGS}", draft.models.iter().map(model).collect::<String>())
}
