//! The first step of planning: from variants to their cells.

use crate::series::axes::Axes;
use crate::series::selector::Selection;
use crate::spec::{CellSpec, placeholders};
use crate::suite::settings::workloads::Shape;
use crate::suite::{self, ParamSet, Suite, Variant};
use crate::util::limits;
use crate::util::text::format::list;
use anyhow::{Context, Result, anyhow, bail};
use indexmap::IndexMap;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

/// The cells of some variants.
#[derive(Default)]
pub struct Expanded {
    pub cells: Vec<CellSpec>,
    /// What the variants' own limits left out.
    pub dropped: Vec<String>,
}

/// The cells of the variants with these ids: on their own workloads, or on `param_lists`.
pub fn expand(suite: &Suite, ids: &BTreeSet<String>, param_lists: Option<&str>) -> Result<Expanded> {
    let sets = param_sets(suite, param_lists)?;
    let mut expanded = Expanded::default();
    let mut bytes = 0;
    for variant in suite.variants.iter().filter(|variant| ids.contains(&variant.named.id())) {
        let Some(sets) = &sets else {
            expanded.add(variant, &variant.shapes, |shape| variant.limits.refuses(shape));
            continue;
        };
        bytes += variant.bytes_per_cell().saturating_mul(sets.len());
        if expanded.cells.len() + sets.len() > limits::PLAN_CELLS || bytes > limits::EXPANDED_BYTES {
            let (cells, mib) = (limits::PLAN_CELLS, limits::EXPANDED_BYTES >> 20);
            bail!("param_lists passes the limit of {cells} cells or {mib} MiB in a plan");
        }
        let replaced = variant.shapes.iter().find(|own| own.workload.lengths().is_some());
        let settings = replaced.and_then(|own| own.settings.clone());
        let given: Vec<Shape> =
            sets.iter().map(|set| Shape { settings: settings.clone(), ..set.shape(variant.defaults) }).collect();
        if replaced.is_some() {
            expanded.add(variant, &given, |shape| variant.limits.refuses(shape));
        } else {
            expanded.add(variant, &given, |_| Some("it has no workload with lengths".into()));
        }
    }
    for cell in &mut expanded.cells {
        placeholders::fill_cell(cell).with_context(|| suite.file.clone())?;
    }
    Ok(expanded)
}

/// The selected cells, with each variant's together. A cell that is named by its id runs whatever `param_lists` says.
pub fn expand_selection(suite: &Suite, selection: &Selection, param_lists: Option<&str>) -> Result<Expanded> {
    let mut expanded = expand(suite, &selection.ids(), param_lists)?;
    expanded.cells.retain(|cell| selection.includes(&cell.series.variant_id(), &cell.id));
    let mut wanted: HashSet<&str> = selection.listed_cells().map(String::as_str).collect();
    if param_lists.is_some() && !wanted.is_empty() {
        wanted.extend(expanded.cells.iter().map(|cell| cell.id.as_str()));
        expanded.cells = by_id(suite, param_lists, |id| wanted.contains(id))?;
    }
    Ok(expanded)
}

pub fn every_variant(suite: &Suite) -> BTreeSet<String> {
    suite.variants.iter().map(|variant| variant.named.id()).collect()
}

/// The cells whose id `is_wanted`, on `param_lists` or on their own workloads, with each variant's together.
pub fn by_id(suite: &Suite, param_lists: Option<&str>, is_wanted: impl Fn(&str) -> bool) -> Result<Vec<CellSpec>> {
    let all = every_variant(suite);
    let mut cells = expand(suite, &all, param_lists)?.cells;
    if param_lists.is_some() {
        cells.extend(expand(suite, &all, None)?.cells);
    }
    let mut seen = HashSet::new();
    cells.retain(|cell| is_wanted(&cell.id) && seen.insert(cell.id.clone()));
    let places: HashMap<String, usize> = suite.variants.iter().map(|variant| variant.named.id()).zip(0..).collect();
    cells.sort_by_cached_key(|cell| places.get(&cell.series.variant_id()));
    Ok(cells)
}

impl Expanded {
    /// `refusal` says why a shape does not run, if it does not.
    fn add(&mut self, variant: &Variant, shapes: &[Shape], refusal: impl Fn(&Shape) -> Option<String>) {
        let mut refused: IndexMap<String, Vec<String>> = IndexMap::new();
        let axes = Arc::new(variant.named.axes.clone());
        for shape in shapes {
            match refusal(shape) {
                Some(why) => {
                    refused.entry(why).or_default().push(format!("{} {}", shape.workload.label(), shape.load.label()))
                }
                None => self.cells.push(cell(variant, axes.clone(), shape)),
            }
        }
        for (why, shapes) in refused {
            self.dropped.push(format!("{}: {} ({why})", variant.named.id(), list(shapes, 8)));
        }
    }
}

fn cell(variant: &Variant, axes: Arc<Axes>, shape: &Shape) -> CellSpec {
    let series = variant.named.series(shape.workload.clone(), shape.load);
    let mut settings = shape.settings.as_deref().unwrap_or(&variant.settings).clone();
    settings.client_args.extend(shape.client_args.iter().cloned());
    let id = series.cell_id(shape.id_has_load);
    CellSpec {
        id,
        name: variant.named.name.clone(),
        series,
        axes,
        workload: shape.spec.clone(),
        settings,
        image: None,
        image_key: None,
        first_sample: None,
        last_good_image: None,
    }
}

pub fn param_sets(suite: &Suite, param_lists: Option<&str>) -> Result<Option<Vec<ParamSet>>> {
    let sets = param_lists.map(|text| checked_sets(suite, text)).transpose();
    sets.with_context(|| format!("{}: input `param_lists`", suite.file))
}

fn checked_sets(suite: &Suite, text: &str) -> Result<Vec<ParamSet>> {
    let sets = suite::parse_param_lists(text).map_err(|error| anyhow!(error))?;
    if sets.is_empty() {
        bail!("`{text}` holds no set; expected isl,osl,concurrency,ratio");
    }
    if !suite.takes_param_lists() {
        bail!("the suite has no workload with lengths for it to replace");
    }
    if let Some(allowed) = suite.manual.allowed_concurrency.as_ref().map(|list| &list.0)
        && let Some(set) = sets.iter().find(|set| allowed.iter().all(|number| number.0 != set.concurrency))
    {
        bail!(
            "concurrency {} is not allowed; expected one of {}",
            set.concurrency,
            list(allowed.iter().map(|number| number.0.to_string()), 30)
        );
    }
    Ok(sets)
}
