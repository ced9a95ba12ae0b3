//! Builds a variant from its merged levels.

use super::at::At;
use super::axes::SIZES;
use super::loaded::Variant;
use super::raw::Model;
use super::scalars::Count;
use super::settings::level::MergedSettings;
use super::settings::roles;
use super::settings::workloads::{self, Shape, ShapeDefaults};
use crate::series::axes::{BACKEND, HARDWARE, SERVERS};
use crate::series::{VariantNames, Workload};
use crate::spec::{ImageSource, Settings, Values, braced_names, fill_known};
use anyhow::Result;
use std::cell::RefCell;
use std::collections::HashSet;
use std::mem::take;
use std::sync::Arc;

pub fn build(mut named: VariantNames, model: &Model, mut merged: MergedSettings, at: &At) -> Result<Variant> {
    at.key("suffix").id(&named.id())?;
    named.price = merged.price;
    named.latency_target = merged.gates.latency_target.clone();
    let filler = Filler { axes: named.axes.clone(), axis_names: merged.placeholders.axes, used: RefCell::default() };
    let defaults = ShapeDefaults {
        prompts: merged.prompts.unwrap_or(Count::Times(10)),
        warmups: merged.warmups.unwrap_or(Count::Times(2)),
        ratio: merged.ratio.unwrap_or(0.8),
    };
    let Some((raw_workloads, workloads_at)) = &merged.workloads else {
        return Err(
            at.error(format!("`{}` has no `workloads`; give them to the suite, its family or itself", named.id()))
        );
    };
    let mut shapes = workloads::expand(raw_workloads, workloads_at, defaults, |workload, at| {
        merged.with_workload(workload, at)?.map(|own| settings(model, own, &filler, at)).transpose()
    })?;
    filler.fill(shapes.iter_mut().flat_map(|shape| &mut shape.client_args), at)?;
    filler.fill(shapes.iter_mut().flat_map(|shape| &mut shape.spec.dataset), at)?;
    for dataset in shapes.iter().flat_map(|shape| &shape.spec.dataset) {
        at.filled("dataset", dataset)?;
    }
    if let Some(name) = merged.limits.unknown_name(&shapes) {
        return Err(at
            .key("limits")
            .error(format!("found `{name}`; expected lengths such as 1024x8192, or a workload's name")));
    }
    for search in shapes.iter_mut().filter_map(|shape| shape.spec.search.as_mut()) {
        merged.limits.narrow(search);
    }
    let searches = |shape: &Shape| shape.load.is_searched && merged.limits.refuses(shape).is_none();
    if shapes.iter().any(searches) && merged.gates.latency_target.is_empty() {
        let example = "latency_target: { p99_ttft_ms: 2000, tokens_per_user: 50 }";
        return Err(at.error(format!("`{}` searches for its load, and has no target; add `{example}`", named.id())));
    }
    let is_external = |shape: &Shape| matches!(shape.workload, Workload::External { .. });
    if !shapes.iter().any(is_external) {
        merged.check_threshold_names()?;
    }
    if merged.gates.accuracy.is_some() && shapes.iter().all(|shape| shape.spec.evaluation.is_none()) {
        return Err(at.key("gates").error("has an accuracy gate but no workload with a `task`"));
    }
    if merged.path.is_none() && !shapes.iter().all(is_external) {
        return Err(at.error(format!("`{}` has no `path`; expected the model's hub id or folder", named.id())));
    }
    for shape in shapes.iter().filter(|shape| merged.limits.refuses(shape).is_none()) {
        let id = named.series(shape.workload.clone(), shape.load).shape_id();
        named.shapes.insert(id);
    }
    named.tags = take(&mut merged.tags);
    named.model_name = model.name.clone().filter(|name| *name != named.name);
    let paths = take(&mut merged.paths);
    let levels = take(&mut merged.levels);
    let limits = take(&mut merged.limits);
    let thresholds = take(&mut merged.thresholds);
    let known_issue = take(&mut merged.known_issue);
    let issue_route = take(&mut merged.issue_route);
    let settings = settings(model, merged, &filler, at)?;
    Ok(Variant {
        model_name: model.name.clone().unwrap_or(model.id.clone()),
        place: at.place(),
        idle_axes: filler.idle_axes(),
        named,
        paths,
        levels,
        shapes,
        defaults,
        limits,
        thresholds,
        known_issue,
        issue_route,
        settings,
    })
}

/// The shape of a variant's `servers`, if it has any that tell.
pub fn shape_of(merged: &MergedSettings, axes: &Values, at: &At) -> Result<Option<String>> {
    if merged.roles.is_empty() {
        return Ok(None);
    }
    let filler = Filler { axes: axes.clone(), axis_names: merged.placeholders.axes, used: RefCell::default() };
    let mut merged = merged.clone();
    filler.fill(merged.texts_mut(), at)?;
    let (servers, _) = merged.resolve_roles(at)?;
    Ok(Some(roles::shape(&servers)).filter(|shape| !shape.is_empty()))
}

/// Puts one combination's values in the place of the axes' placeholders.
struct Filler<'a> {
    axes: Values,
    /// Of the whole suite.
    axis_names: &'a [String],
    used: RefCell<HashSet<String>>,
}

impl Filler<'_> {
    fn fill<'t>(&self, texts: impl Iterator<Item = &'t mut String>, at: &At) -> Result<()> {
        for text in texts.filter(|text| !self.axis_names.is_empty() && text.contains('{')) {
            for name in braced_names(text).filter(|name| self.axis_names.iter().any(|axis| axis == name)) {
                if !self.axes.contains_key(name) {
                    return Err(at.error(format!("its settings hold `{{{name}}}`, but its `matrix` has no `{name}`")));
                }
                self.used.borrow_mut().insert(name.into());
            }
            *text = fill_known(text, |name| self.axes.get(name).filter(|_| !SIZES.contains(&name)).cloned());
        }
        Ok(())
    }

    fn image(&self, merged: &mut MergedSettings) -> Result<Option<Arc<ImageSource>>> {
        // The suite's own `image` may hold only the rules that all of its images share.
        let is_named = |(image, at): &(ImageSource, At)| at.path != "image" || *image != ImageSource::default();
        let Some((image, at)) = merged.image.take().filter(is_named) else { return Ok(None) };
        if !self.axis_names.is_empty() {
            self.fill([&mut serde_json::to_string(&image)?].into_iter(), &at)?;
        }
        Ok(Some(Arc::new(image.complete(&self.axes, &at)?)))
    }

    fn idle_axes(&self) -> Vec<String> {
        let is_setting = |name: &str| SIZES.contains(&name) || [HARDWARE, BACKEND, SERVERS].contains(&name);
        self.axes.keys().filter(|name| !is_setting(name) && !self.used.borrow().contains(*name)).cloned().collect()
    }
}

fn settings(model: &Model, mut merged: MergedSettings, filler: &Filler, at: &At) -> Result<Settings> {
    filler.fill(merged.texts_mut(), at)?;
    let image = filler.image(&mut merged)?;
    merged.resolve(&model.id, image, at)
}
