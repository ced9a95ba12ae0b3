//! A `matrix`, as in GitHub's own: the product of its axes, less `exclude`.

use super::at::At;
use crate::series::axes::{BACKEND, HARDWARE};
use crate::spec::{CELL_PLACEHOLDERS, RUN_PLACEHOLDERS, Values};
use crate::util::text::flexible::Labels;
use crate::util::text::format::list;
use crate::util::{limits, text};
use anyhow::Result;
use indexmap::{IndexMap, IndexSet};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;
use serde::de::{Deserializer, MapAccess, Visitor};
use std::borrow::Cow;
use wildmatch::WildMatch;

/// Axes that are settings too.
pub const SIZES: [&str; 2] = ["tp", "gpus"];
pub const MODEL: &str = "model";
pub const VARIANT: &str = "variant";

/// Axes with their values, and the combinations to leave out.
#[derive(Debug, Default)]
pub struct Matrix {
    pub axes: IndexMap<String, Labels>,
    exclude: Vec<Condition>,
}

/// Names, each with the patterns of which one must fit its value.
#[derive(Debug, Deserialize)]
#[serde(from = "IndexMap<String, Labels>")]
pub struct Condition(IndexMap<String, Vec<WildMatch>>);

impl From<IndexMap<String, Labels>> for Condition {
    fn from(keys: IndexMap<String, Labels>) -> Self {
        let patterns = |values: Labels| values.0.iter().map(|value| WildMatch::new(value)).collect();
        Self(keys.into_iter().map(|(name, values)| (name, patterns(values))).collect())
    }
}

impl Condition {
    pub fn fits(&self, values: &Values) -> bool {
        self.0.iter().all(|(name, patterns)| {
            values.get(name).is_some_and(|value| patterns.iter().any(|pattern| pattern.matches(value)))
        })
    }

    pub fn names(&self) -> impl Iterator<Item = &String> {
        self.0.keys()
    }

    /// A slip would silently run what was to be left out, or run it with the wrong settings.
    pub fn check(&self, known: &IndexMap<String, IndexSet<String>>, at: &At) -> Result<()> {
        if self.0.is_empty() {
            return Err(at.error("is empty; expected an axis and its value, such as `hardware: h200`"));
        }
        for (name, patterns) in &self.0 {
            let Some(values) = known.get(name) else {
                return Err(at
                    .key(name)
                    .error(format!("unknown axis `{name}`; {}", text::suggest(name, known.keys()))));
            };
            if let Some(pattern) = patterns.iter().find(|pattern| !values.iter().any(|value| pattern.matches(value))) {
                return Err(at.key(name).error(format!("found `{pattern}`; expected one of {}", list(values, 12))));
            }
        }
        Ok(())
    }
}

impl<'de> Deserialize<'de> for Matrix {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
    }
}

impl<'de> Visitor<'de> for Matrix {
    type Value = Self;

    fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("axes with their values, such as `tp: [4, 8]`")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(name) = map.next_key::<String>()? {
            match name.as_str() {
                "exclude" => self.exclude = map.next_value()?,
                "include" => {
                    return Err(serde::de::Error::custom("has `include`; add a variant with its own `matrix`"));
                }
                _ => _ = self.axes.insert(name, map.next_value()?),
            }
        }
        Ok(self)
    }
}

impl JsonSchema for Condition {
    fn schema_name() -> Cow<'static, str> {
        "Condition".into()
    }
    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": "object", "additionalProperties": values_schema()})
    }
}

impl JsonSchema for Matrix {
    fn schema_name() -> Cow<'static, str> {
        "Matrix".into()
    }
    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "type": "object",
            "properties": {
                HARDWARE: values_schema(),
                BACKEND: values_schema(),
                "tp": values_schema(),
                "exclude": {"type": "array", "items": generator.subschema_for::<Condition>()},
            },
            "additionalProperties": values_schema(),
        })
    }
}

fn values_schema() -> Schema {
    json_schema!({"type": ["string", "number", "boolean", "array"], "items": {"type": ["string", "number", "boolean"]}})
}

/// A matrix, and where it was written.
pub struct Placed<'a> {
    pub matrix: &'a Matrix,
    pub at: At<'a>,
}

impl Placed<'_> {
    /// `defined` has the values that the suite gives settings to, by axis.
    pub fn check(&self, defined: &IndexMap<String, IndexSet<String>>) -> Result<()> {
        if self.matrix.exclude.len() > limits::CONDITIONS {
            return Err(self.at.key("exclude").error(format!("passes the limit of {} entries", limits::CONDITIONS)));
        }
        for (name, Labels(values)) in &self.matrix.axes {
            let at = self.at.key(name);
            if name.is_empty() || !name.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_') {
                return Err(at.error(format!("found the axis `{name}`; expected lower-case letters and `_`")));
            }
            let is_size = SIZES.contains(&name.as_str());
            if !is_size && [CELL_PLACEHOLDERS, RUN_PLACEHOLDERS, &[VARIANT, "base"]].concat().contains(&name.as_str()) {
                return Err(
                    at.error(format!("`{name}` is one of benchgrid's own names; vary it in `workloads` or `variants`"))
                );
            }
            if values.is_empty() {
                return Err(at.error("is empty, so it can never yield a cell; expected at least one value"));
            }
            let mut seen = IndexSet::new();
            for value in values {
                if !seen.insert(value) {
                    return Err(at.error(format!("`{value}` is listed twice; keep one")));
                }
                if is_size && !value.parse::<u32>().is_ok_and(|size| size > 0 && size.to_string() == *value) {
                    return Err(at.error(format!("found `{value}`; expected a whole number above 0, such as 4")));
                }
                if let Some(known) = defined.get(name).filter(|known| !known.contains(value)) {
                    let section = if name == BACKEND { "backends" } else { HARDWARE };
                    return Err(
                        at.error(format!("`{value}` is not under `{section}`; {}", text::suggest(value, known)))
                    );
                }
            }
        }
        Ok(())
    }
}

/// The combinations of some matrices, of which a later one replaces an axis. `room` is how many the suite may still have.
pub fn combinations(matrices: &[&Placed], room: &mut usize) -> Result<Vec<Values>> {
    let mut all = vec![Values::new()];
    let Some(last) = matrices.last() else { return Ok(all) };
    let mut axes: IndexMap<&String, &Labels> = matrices.iter().flat_map(|placed| &placed.matrix.axes).collect();
    axes.sort_by_cached_key(|name, _| (*name != HARDWARE, *name != BACKEND, *name));
    let product = axes.values().fold(1_usize, |product, values| product.saturating_mul(values.0.len()));
    if product > *room || axes.len() > limits::AXES {
        let most = limits::COMBINATIONS;
        let sizes = axes.values().map(|values| values.0.len().to_string());
        let sizes = text::format::clip(&sizes.collect::<Vec<_>>().join(" × "), 80);
        return Err(last.at.error(format!(
            "its product, {sizes}, passes the limit of {} axes, or of {most} combinations in a suite",
            limits::AXES
        )));
    }
    *room -= product;
    for (name, Labels(values)) in axes {
        let mut longer = Vec::with_capacity(all.len() * values.len());
        for combination in &all {
            for value in values {
                let mut combination = combination.clone();
                combination.insert(name.clone(), value.clone());
                longer.push(combination);
            }
        }
        all = longer;
    }
    let excluded: Vec<&Condition> = matrices.iter().flat_map(|placed| &placed.matrix.exclude).collect();
    all.retain(|combination| !excluded.iter().any(|condition| condition.fits(combination)));
    if all.is_empty() {
        return Err(last.at.error("`exclude` leaves no combination, so it can never yield a cell"));
    }
    Ok(all)
}

/// Checks each `exclude` against the values that the suite's axes have anywhere.
pub fn check_excludes(placed: &Placed, known: &IndexMap<String, IndexSet<String>>) -> Result<()> {
    for (index, condition) in placed.matrix.exclude.iter().enumerate() {
        condition.check(known, &placed.at.item("exclude", index))?;
    }
    Ok(())
}
