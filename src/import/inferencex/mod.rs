//! InferenceX's master catalogs: an entry for each model, kind of runner and framework, with a search space of shapes.

mod arrange;
mod engines;
mod roles;

pub use arrange::finish;

use super::draft::{Draft, Row, Settings, each, required, slug};
use crate::util::text;
use crate::util::text::format::list;
use crate::util::text::json::Json;
use anyhow::{Context, Result, bail};
use indexmap::IndexMap;
use roles::positive;

const ENTRY_KEYS: [&str; 9] =
    ["image", "model", "model-prefix", "runner", "precision", "framework", "multinode", "disagg", "scenarios"];
const SHAPE_KEYS: [&str; 10] =
    ["tp", "pp", "ep", "dp-attn", "dcp-size", "pcp-size", "spec-decoding", "conc-start", "conc-end", "conc-list"];
const FIXED_LENGTHS: &str = "fixed-seq-len";

pub fn is_entry(entry: &Json) -> bool {
    entry.has("framework") && (entry.has("scenarios") || entry.has("seq-len-configs"))
}

fn concurrencies(shape: &Json) -> Result<Vec<u32>> {
    if shape.has("conc-list") {
        let numbers: Option<Vec<u32>> = shape.get("conc-list").items().iter().map(Json::positive).collect();
        return numbers.filter(|all| !all.is_empty()).context("`conc-list` must hold whole numbers above 0");
    }
    let mut next = positive(shape, "conc-start")?;
    let end = positive(shape, "conc-end")?;
    let mut all = Vec::new();
    if next > end {
        bail!("`conc-start` is {next}, above `conc-end`, {end}");
    }
    while next < end {
        all.push(next);
        next = next.saturating_mul(2);
    }
    all.push(end);
    Ok(all)
}

/// What an entry's key says beyond its fields, such as `8k1k`.
fn own_words(key: &str, entry: &Json) -> Vec<String> {
    let fields =
        ["model-prefix", "precision", "runner", "framework"].map(|field| entry.get(field).describe().to_lowercase());
    let is_said =
        |word: &&str| *word == "mtp" || fields.iter().any(|field| field.split(['-', ':']).any(|part| part == *word));
    key.to_lowercase().split('-').filter(|word| !is_said(word)).map(slug).collect()
}

fn row(key: &str, entry: &Json, shape: &Json) -> Result<Row> {
    let mut backend = slug(&text::narrow(&required(entry, &["framework"])?).to_lowercase());
    let mut settings = Settings::default();
    settings.set("path", required(entry, &["model"])?);
    let mut words = own_words(key, entry);
    let mut tp = None;
    if roles::PHASES.iter().any(|phase| shape.has(phase)) {
        // The backend of the plain name has one `server`.
        if engines::ENGINES.iter().any(|engine| engine.name == backend) {
            backend += "-multinode";
        }
        words.extend(roles::read(&backend, shape, &mut settings)?);
    } else {
        tp = Some(positive(shape, "tp")?);
        words.extend(engines::parallelism(&backend, shape, &mut settings));
        words.extend((shape.get("dp-attn").flag() == Some(true)).then(|| "dpa".into()));
    }
    words.extend(shape.get("spec-decoding").text().filter(|method| *method != "none").map(slug));
    let name = format!("{}-{}", required(entry, &["model-prefix"])?, required(entry, &["precision"])?);
    Ok(Row {
        model: name.split('.').map(slug).collect::<Vec<_>>().join("."),
        suffix: words.iter().map(|word| format!("-{word}")).collect(),
        runner: required(entry, &["runner"])?,
        // Enroot puts `#` after the registry.
        image: required(entry, &["image"])?.replace('#', "/"),
        loads: IndexMap::new(),
        backend,
        tp,
        settings,
    })
}

/// A shape that is listed again, for other lengths or loads, adds them to its first row.
fn add(rows: &mut Vec<Row>, mut row: Row, lengths: (u32, u32), loads: Vec<u32>) {
    let stem = row.suffix.clone();
    for number in 2.. {
        let key = |own: &Row| {
            (&own.suffix, &own.runner, &own.backend, own.tp) == (&row.suffix, &row.runner, &row.backend, row.tp)
        };
        // An image is given to a suffix, so other sizes may share one only if they share the image.
        let clashes =
            |first: &Row| first.image != row.image || roles::sizes(&first.settings) == roles::sizes(&row.settings);
        let is_same = |first: &&mut Row| first.model == row.model && key(first) && clashes(first);
        let Some(first) = rows.iter_mut().find(is_same) else { break };
        let known = first.loads.get(&lengths).cloned().unwrap_or_default();
        if first.settings == row.settings && first.image == row.image && loads.iter().all(|load| !known.contains(load))
        {
            first.loads.entry(lengths).or_default().extend(loads);
            return;
        }
        row.suffix = format!("{stem}-v{number}");
    }
    row.loads.insert(lengths, loads);
    rows.push(row);
}

fn read_entry(draft: &mut Draft, key: &str, entry: &Json, scenarios: &[Json]) -> Result<()> {
    draft.note_unknown_keys(entry, &[&ENTRY_KEYS[..], &["seq-len-configs"]].concat());
    each(scenarios, |scenario| {
        draft.note_unknown_keys(scenario, &["isl", "osl", "search-space"]);
        let lengths = (positive(scenario, "isl")?, positive(scenario, "osl")?);
        each(scenario.get("search-space").items(), |shape| {
            draft.note_unknown_keys(shape, &[&SHAPE_KEYS[..], &roles::PHASES].concat());
            if draft.rows.len() >= crate::util::limits::VARIANTS {
                bail!("the catalog passes the limit of {} shapes", crate::util::limits::VARIANTS);
            }
            let mut loads = concurrencies(shape)?;
            loads.sort_unstable();
            loads.dedup();
            add(&mut draft.rows, row(key, entry, shape)?, lengths, loads);
            Ok(())
        })
    })
}

pub fn read(draft: &mut Draft, catalog: &Json) -> Result<()> {
    let mut left_out: IndexMap<String, Vec<&str>> = IndexMap::new();
    for (key, entry) in catalog.entries() {
        if !entry.has("scenarios") && !is_entry(entry) {
            left_out.entry("what is no entry".into()).or_default().push(key);
            continue;
        }
        for (kind, _) in entry.get("scenarios").entries().iter().filter(|(kind, _)| kind != FIXED_LENGTHS) {
            left_out.entry(format!("the {kind} scenarios")).or_default().push(key);
        }
        let scenarios = entry.first(&["scenarios.fixed-seq-len", "seq-len-configs"]).items();
        if !scenarios.is_empty() {
            read_entry(draft, key, entry, scenarios).with_context(|| format!("`{key}`"))?;
        }
    }
    for (what, keys) in left_out {
        draft.notes.push(format!("not carried over: {what}, in {}", list(keys, 100)));
    }
    Ok(())
}
