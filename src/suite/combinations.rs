//! Multiplies each model by its variants and its axes, and merges the levels of each combination.

use super::at::At;
use super::axes::{self, MODEL, Placed, SIZES, VARIANT};
use super::loaded::Variant;
use super::origins::Level;
use super::raw::{Family, Model, RawVariant, SuiteFile};
use super::settings::level::MergedSettings;
use super::{names, variants};
use crate::series::axes::{BACKEND, HARDWARE, SERVERS};
use crate::spec::Values;
use crate::util::{limits, text};
use anyhow::Result;
use indexmap::{IndexMap, IndexSet};

/// The suite's families by name, each with where it was written.
pub type Families<'a> = IndexMap<&'a String, (&'a Family, At<'a>)>;

/// All that stands above and below the models.
pub struct Levels<'a> {
    pub raw: &'a SuiteFile,
    /// With those of the included files.
    pub models: &'a [(&'a Model, At<'a>)],
    pub at: At<'a>,
    pub backend: &'a str,
    pub base: MergedSettings<'a>,
    pub families: Families<'a>,
}

/// One of a model's variants, as it was written. A model that lists none has one that says nothing.
struct Written<'a> {
    model: &'a Model,
    model_at: At<'a>,
    variant: Option<&'a RawVariant>,
    at: At<'a>,
    matrices: Vec<Placed<'a>>,
}

/// The values of each axis anywhere in the suite.
pub fn axis_values(raw: &SuiteFile, models: &[(&Model, At)]) -> IndexMap<String, IndexSet<String>> {
    let mut known = defined_values(raw);
    known.retain(|_, values| !values.is_empty());
    let of_variants =
        models.iter().flat_map(|(model, _)| model.variants.iter().flatten()).map(|variant| &variant.matrix);
    let of_models = models.iter().map(|(model, _)| &model.matrix);
    for matrix in [&raw.matrix].into_iter().chain(of_models).chain(of_variants).flatten() {
        for (name, values) in &matrix.axes {
            known.entry(name.clone()).or_default().extend(values.0.iter().cloned());
        }
    }
    known
}

fn defined_values(raw: &SuiteFile) -> IndexMap<String, IndexSet<String>> {
    IndexMap::from([
        (HARDWARE.into(), raw.hardware.keys().cloned().collect()),
        (BACKEND.into(), raw.backends.keys().cloned().collect()),
    ])
}

impl<'a> Levels<'a> {
    pub fn variants(&self) -> Result<Vec<Variant>> {
        let written = self.written()?;
        self.check()?;
        let mut room = limits::COMBINATIONS;
        let mut combinations = Vec::new();
        for written in &written {
            combinations.push(axes::combinations(&written.matrices.iter().collect::<Vec<_>>(), &mut room)?);
        }
        let mut built = Vec::new();
        let mut cells = 0;
        let mut bytes = 0;
        let mut left = combinations.iter().map(Vec::len).sum::<usize>();
        for (written, combinations) in written.iter().zip(combinations) {
            let first = built.len();
            for axes in combinations {
                let variant = self.variant(written, axes)?;
                cells += variant.shapes.len();
                bytes += variant.approximate_bytes();
                let counted = [
                    (cells, limits::PLAN_CELLS, "cells"),
                    (built.len() + left, limits::VARIANTS, "variants"),
                    (bytes >> 20, limits::EXPANDED_BYTES >> 20, "MiB of settings"),
                ];
                if let Some((_, limit, what)) = counted.iter().find(|(count, limit, _)| count > limit) {
                    return Err(written.at.error(format!("the suite passes the limit of {limit} {what}")));
                }
                built.push(variant);
                left -= 1;
            }
            names::assign_former_names(written.model, written.variant, &mut built[first..], &written.at)?;
        }
        Ok(built)
    }

    fn written(&self) -> Result<Vec<Written<'a>>> {
        let mut all = Vec::new();
        for (model, model_at) in self.models.iter().cloned() {
            model_at.key("id").id(&model.id)?;
            self.base.check(model.layer(), &model_at)?;
            let listed: Vec<_> = model.variants.as_ref().map_or(vec![None], |listed| listed.iter().map(Some).collect());
            if listed.is_empty() {
                return Err(model_at
                    .key("variants")
                    .error("is empty, so the model can never yield a cell; remove the key"));
            }
            for (index, variant) in listed.into_iter().enumerate() {
                let at = if variant.is_some() { model_at.item("variants", index) } else { model_at.clone() };
                if let Some(variant) = variant {
                    self.base.check(variant.layer(), &at)?;
                }
                let own = variant.and_then(|variant| variant.matrix.as_ref());
                let mut matrices = Vec::new();
                for (matrix, at) in
                    [(self.raw.matrix.as_ref(), &self.at), (model.matrix.as_ref(), &model_at), (own, &at)]
                {
                    matrices.extend(matrix.map(|matrix| Placed { matrix, at: at.key("matrix") }));
                }
                all.push(Written { model, model_at: model_at.clone(), variant, at, matrices });
            }
        }
        let defined = defined_values(self.raw);
        let known = axis_values(self.raw, self.models);
        let mut checked = IndexSet::new();
        for placed in all.iter().flat_map(|written| &written.matrices) {
            if checked.insert(&placed.at.path) {
                placed.check(&defined)?;
                axes::check_excludes(placed, &known)?;
            }
        }
        Ok(all)
    }

    fn check(&self) -> Result<()> {
        for (section, table) in [(HARDWARE, &self.raw.hardware), ("backends", &self.raw.backends)] {
            for (name, settings) in table {
                let at = self.at.key(section).key(name);
                at.id(name)?;
                self.base.check(settings.layer(), &at)?;
            }
        }
        if self.raw.overrides.len() > limits::CONDITIONS {
            return Err(self.at.key("overrides").error(format!("passes the limit of {} entries", limits::CONDITIONS)));
        }
        let mut known = axis_values(self.raw, self.models);
        known.insert(MODEL.into(), self.models.iter().map(|(model, _)| model.id.clone()).collect());
        let variants = self.models.iter().flat_map(|(model, _)| model.variants.iter().flatten());
        known.insert(VARIANT.into(), variants.map(|variant| variant.suffix.clone()).chain([String::new()]).collect());
        for (index, settings) in self.raw.overrides.iter().enumerate() {
            let at = self.at.item("overrides", index);
            settings.condition.check(&known, &at.key("where"))?;
            self.base.check(settings.layer(), &at)?;
        }
        Ok(())
    }

    fn variant(&self, written: &Written<'a>, mut axes: Values) -> Result<Variant> {
        let Written { model, model_at, variant, at, matrices } = written;
        let mut merged = self.base.clone();
        for (axis, section, table) in
            [(HARDWARE, HARDWARE, &self.raw.hardware), (BACKEND, "backends", &self.raw.backends)]
        {
            if let Some((name, settings)) = axes.get(axis).and_then(|name| table.get_key_value(name)) {
                merged = merged.with(settings.layer(), &self.at.key(section).key(name))?;
                merged.tags.push(name.clone());
            }
        }
        for name in model.family.iter().flat_map(|names| &names.0).collect::<IndexSet<_>>() {
            let Some((family, family_at)) = self.families.get(name) else {
                let advice = text::suggest(name, self.families.keys());
                return Err(model_at.key("family").error(format!("unknown family `{name}`; {advice}")));
            };
            merged = merged.with(family.layer(), family_at)?;
            merged.tags.push(name.clone());
        }
        merged = merged.with(model.layer(), model_at)?;
        if let Some(variant) = variant {
            merged = merged.with(variant.layer(), at)?;
        }
        merged.levels.extend(matrices.iter().map(|placed| Level::new(&placed.at, Vec::new())));
        let [tp, gpus] = SIZES.map(|name| axes.get(name).and_then(|size| size.parse().ok()));
        merged.tp = tp.or(merged.tp);
        merged.gpus = gpus.or(merged.gpus);
        merged.tags.extend(axes.iter().map(|(name, value)| format!("{name}={value}")));

        let mut facts = axes.clone();
        facts.insert(MODEL.into(), model.id.clone());
        facts.insert(VARIANT.into(), variant.map(|variant| variant.suffix.clone()).unwrap_or_default());
        let mut former = Vec::new();
        let mut effective_axes = IndexSet::new();
        for (index, settings) in self.raw.overrides.iter().enumerate().filter(|(_, own)| own.condition.fits(&facts)) {
            merged = merged.with(settings.layer(), &self.at.item("overrides", index))?;
            former.extend(settings.formerly.iter().flat_map(|names| names.0.clone()));
            effective_axes.extend(settings.condition.names().cloned());
        }
        if let Some(shape) = variants::shape_of(&merged, &axes, at)? {
            axes.insert(SERVERS.into(), shape);
        }
        let mut named = names::name(self.backend, model, *variant, axes);
        named.former.extend(former);
        let mut variant = variants::build(named, model, merged, at)?;
        variant.idle_axes.retain(|axis| !effective_axes.contains(axis));
        Ok(variant)
    }
}
