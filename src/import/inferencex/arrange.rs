//! Turns the rows into axes: those that differ only in size, hardware or backend become one variant.

use super::engines::ENGINES;
use crate::import::draft::{Draft, Model, Row, Settings, Variant, slug};
use crate::util::text::format::list;
use indexmap::{IndexMap, IndexSet};
use serde_json::{Map, Value, json};

/// Rows with the same settings, and the values that they have on each of `AXES`.
struct Group {
    suffix: String,
    settings: Settings,
    values: [Vec<Value>; 3],
}

const AXES: [&str; 3] = ["hardware", "backend", "tp"];

fn hardware_names(rows: &[Row]) -> IndexMap<&str, String> {
    let mut names: IndexMap<&str, String> = IndexMap::new();
    for runner in rows.iter().map(|row| row.runner.as_str()).collect::<IndexSet<_>>() {
        let short = slug(runner.rsplit(':').next().unwrap_or(runner));
        let is_taken =
            short != runner && rows.iter().any(|row| row.runner == short) || names.values().any(|name| *name == short);
        names.insert(runner, if is_taken { slug(runner) } else { short });
    }
    names
}

fn group(row: &Row, hardware: &str) -> Group {
    let mut settings = row.settings.clone();
    let mut workloads = Vec::new();
    for ((isl, osl), loads) in &row.loads {
        let mut loads = loads.clone();
        loads.sort_unstable();
        workloads.push(json!({"isl": isl, "osl": osl, "concurrency": loads}));
    }
    settings.set("workloads", workloads);
    let values = [vec![hardware.into()], vec![row.backend.as_str().into()], Vec::from_iter(row.tp.map(Value::from))];
    Group { suffix: row.suffix.clone(), settings, values }
}

fn merge_along(groups: Vec<Group>, axis: usize) -> Vec<Group> {
    let mut merged: Vec<Group> = Vec::new();
    for group in groups {
        let agrees = |other: &&mut Group| {
            other.suffix == group.suffix
                && other.settings == group.settings
                && (0..AXES.len()).all(|place| place == axis || other.values[place] == group.values[place])
                && other.values[axis].is_empty() == group.values[axis].is_empty()
        };
        match merged.iter_mut().find(agrees) {
            Some(other) => other.values[axis].extend(group.values[axis].clone()),
            None => merged.push(group),
        }
    }
    merged
}

fn variant(Group { suffix, mut settings, values }: Group) -> Variant {
    let mut matrix = Map::new();
    for (axis, mut values) in AXES.into_iter().zip(values).filter(|(_, values)| !values.is_empty()) {
        matrix.insert(axis.into(), if values.len() == 1 { values.remove(0) } else { values.into() });
    }
    settings.set("matrix", matrix);
    Variant::suffixed(suffix, settings)
}

fn commonest<'a>(rows: &[&'a Row]) -> &'a str {
    let mut counts: IndexMap<&str, usize> = IndexMap::new();
    for row in rows {
        *counts.entry(&row.image).or_default() += 1;
    }
    counts.into_iter().rev().max_by_key(|(_, count)| *count).map_or("", |(image, _)| image)
}

/// The fewest narrower conditions that give each row its image, where `inherited` is not it.
fn image_overrides(
    rows: &[&Row],
    hardware: &IndexMap<&str, String>,
    condition: &Map<String, Value>,
    inherited: &str,
) -> Vec<Value> {
    let Some(key) = ["hardware", "model", "variant", "tp"].into_iter().find(|key| !condition.contains_key(*key)) else {
        return Vec::new();
    };
    let mut by_value: IndexMap<Value, Vec<&Row>> = IndexMap::new();
    for row in rows {
        let value = match key {
            "hardware" => json!(hardware[row.runner.as_str()]),
            "model" => json!(row.model),
            "variant" => json!(row.suffix),
            _ => json!(row.tp),
        };
        by_value.entry(value).or_default().push(row);
    }
    let (mut by_image, mut narrower): (IndexMap<&str, Vec<Value>>, Vec<Value>) = Default::default();
    let within = |value: Value| condition.clone().into_iter().chain([(key.to_string(), value)]).collect::<Map<_, _>>();
    for (value, rows) in by_value {
        let image = commonest(&rows);
        if image != inherited {
            by_image.entry(image).or_default().push(value.clone());
        }
        narrower.extend(image_overrides(&rows, hardware, &within(value), image));
    }
    let wider = by_image.into_iter().map(|(image, mut values)| {
        json!({"where": within(if values.len() == 1 { values.remove(0) } else { values.into() }), "image": image})
    });
    wider.chain(narrower).collect()
}

/// The `backends` section. What else each needs is added to `overrides`.
fn backends(
    draft: &mut Draft,
    rows: &[Row],
    hardware: &IndexMap<&str, String>,
    overrides: &mut Vec<Value>,
) -> Map<String, Value> {
    let mut backends = Map::new();
    let mut unknown = Vec::new();
    for name in rows.iter().map(|row| &row.backend).collect::<IndexSet<_>>() {
        let own: Vec<&Row> = rows.iter().filter(|row| row.backend == *name).collect();
        let mut keys = Settings::default();
        match ENGINES.iter().find(|engine| engine.name == name) {
            Some(engine) => {
                keys.set("server", engine.name);
                keys.set("client", engine.name);
                for (word, args) in [("-dpa", engine.dp_attention), ("-mtp", engine.mtp)] {
                    if own.iter().any(|row| row.suffix.contains(word)) {
                        overrides
                            .push(json!({"where": {"backend": name, "variant": format!("*{word}*")}, "args": args}));
                    }
                }
            }
            None => match super::roles::ready_made(name) {
                Some(engine) => keys.set("client", engine),
                None => unknown.push(name),
            },
        }
        if own.iter().any(|row| row.tp.is_none()) {
            keys.set("slurm", json!({"gpus_per_node": super::roles::GPUS_PER_NODE}));
        }
        keys.set("image", commonest(&own));
        overrides.extend(image_overrides(
            &own,
            hardware,
            &Map::from_iter([("backend".into(), json!(name))]),
            commonest(&own),
        ));
        backends.insert(name.clone(), keys.keys.into());
    }
    if !unknown.is_empty() {
        draft.notes.push(format!(
            "there is no ready-made server for {}; give each a `client`, and a `server` or its roles' commands",
            list(unknown, 20)
        ));
    }
    backends
}

pub fn finish(draft: &mut Draft) {
    let rows = std::mem::take(&mut draft.rows);
    if rows.is_empty() {
        return;
    }
    let hardware = hardware_names(&rows);
    let mut overrides = Vec::new();
    let mut by_model: IndexMap<&String, Vec<Group>> = IndexMap::new();
    for row in &rows {
        by_model.entry(&row.model).or_default().push(group(row, &hardware[row.runner.as_str()]));
    }
    for (id, groups) in by_model {
        let variants = [2, 0, 1].into_iter().fold(groups, merge_along).into_iter().map(variant).collect();
        draft.models.push(Model { id: id.clone(), name: id.clone(), variants, ..Default::default() });
    }
    let runners = hardware.iter().map(|(runner, name)| (name.clone(), json!({"runner": runner})));
    draft.axes.insert("hardware".into(), runners.collect::<Map<_, _>>().into());
    let backends = backends(draft, &rows, &hardware, &mut overrides);
    draft.axes.insert("backends".into(), backends.into());
    if !overrides.is_empty() {
        draft.axes.insert("overrides".into(), overrides.into());
    }
    draft.notes.push(
        "InferenceX keeps each model's server flags in launch scripts, not in the catalog; the suite has only those for \
         parallelism and speculative decoding"
            .into(),
    );
}
