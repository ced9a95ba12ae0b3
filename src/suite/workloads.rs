//! Turns workloads and `param_lists` into the shapes of cells, and applies a model's limits to them.

use super::at::At;
use super::raw::{Limits, RawWorkload};
use super::scalars::{Count, Positive, Several};
use crate::series::{Load, Real, Workload};
use crate::spec::{Evaluation, Random, Settings, Shape};
use crate::util::text::flexible::Labels;
use crate::util::{limits, text};
use anyhow::Result;
use indexmap::IndexSet;
use std::sync::Arc;

#[derive(Clone, Copy, Debug)]
pub struct ShapeDefaults {
    pub prompts: Count,
    pub warmups: Count,
    pub ratio: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ParamSet {
    pub isl: u32,
    pub osl: u32,
    pub concurrency: u32,
    pub ratio: Real,
}

impl ParamSet {
    pub fn shape(self, defaults: ShapeDefaults) -> Shape {
        let workload = Workload::Synthetic { isl: self.isl, osl: self.osl, ratio: Some(self.ratio) };
        let load = Load { concurrency: Some(self.concurrency), rate: None };
        Shape::new(
            workload,
            load,
            Some(Random { isl: self.isl, osl: self.osl, ratio: self.ratio.0 }),
            &RawWorkload::default(),
            defaults,
        )
    }
}

impl Shape {
    fn new(workload: Workload, load: Load, random: Option<Random>, raw: &RawWorkload, defaults: ShapeDefaults) -> Self {
        let sends_prompts = matches!(workload, Workload::Synthetic { .. } | Workload::Dataset { .. });
        let count =
            |own: Option<Count>, default| own.or(sends_prompts.then_some(default)).map(|c| c.at(load.concurrency));
        let evaluation = raw.task.clone().map(|task| Evaluation {
            task,
            fewshot: raw.fewshot,
            metric: raw.metric.clone(),
            filter: raw.filter.clone(),
            retries: raw.retries.unwrap_or(3),
        });
        Self {
            prompts: count(raw.prompts, defaults.prompts),
            warmups: count(raw.warmups, defaults.warmups),
            dataset: raw.dataset.clone(),
            dataset_name: raw.dataset_name.clone(),
            dataset_env: raw.dataset_env.clone(),
            client_args: raw.client_args.as_ref().map(|words| words.to_vec()).unwrap_or_default(),
            settings: None,
            id_has_load: false,
            listed_at: 0,
            workload,
            load,
            random,
            evaluation,
        }
    }
}

pub fn parse_param_lists(input: &str) -> Result<Vec<ParamSet>, String> {
    let mut sets = IndexSet::new();
    let input = text::narrow(input);
    for (index, set) in input.split([';', '\n']).map(str::trim).filter(|set| !set.is_empty()).enumerate() {
        let problem = |what: String| format!("set {} (`{}`): {what}", index + 1, text::format::clip(set, 80));
        let fields: Vec<&str> = set.split(',').map(str::trim).collect();
        let [isl, osl, concurrency, ratio] = fields[..] else {
            let hint = if fields.len() == 5 { "; a ratio takes a decimal point, not a comma" } else { "" };
            let found = text::format::count(fields.len(), "field");
            return Err(problem(format!(
                "has {found}; expected isl,osl,concurrency,ratio, with `;` between sets{hint}"
            )));
        };
        let whole = |name: &str, field: &str| {
            let number = field.parse().ok().filter(|number| *number > 0);
            number.ok_or_else(|| problem(format!("{name} is `{field}`; expected a whole number above 0")))
        };
        let share = ratio.parse().ok().filter(|ratio| (0.0..=1.0).contains(ratio));
        sets.insert(ParamSet {
            isl: whole("isl", isl)?,
            osl: whole("osl", osl)?,
            concurrency: whole("concurrency", concurrency)?,
            ratio: Real(share.ok_or_else(|| problem(format!("ratio is `{ratio}`; expected a number from 0 to 1")))?),
        });
    }
    Ok(sets.into_iter().collect())
}

pub fn expand(
    workloads: &[RawWorkload],
    at: &At,
    defaults: ShapeDefaults,
    own_settings: impl Fn(&RawWorkload, &At) -> Result<Option<Settings>>,
) -> Result<Vec<Shape>> {
    let mut shapes: Vec<Shape> = Vec::new();
    let mut seen = IndexSet::new();
    for (index, raw) in workloads.iter().enumerate() {
        let at = at.item("workloads", index);
        let random = match (raw.isl, raw.osl) {
            (Some(Positive(isl)), Some(Positive(osl))) => {
                Some(Random { isl, osl, ratio: at.key("ratio").share(raw.ratio)?.unwrap_or(defaults.ratio) })
            }
            (None, None) => None,
            _ => return Err(at.error("has only one of `isl` and `osl`; expected both")),
        };
        let workload = classify(raw, random, &at)?;
        let settings = own_settings(raw, &at)?.map(Arc::new);
        for load in loads(raw, &workload, defaults, &at)? {
            if !seen.insert((workload.clone(), load)) {
                return Err(at.error(format!("{} {} is listed twice; keep one", workload.label(), load.label())));
            }
            shapes.push(Shape {
                settings: settings.clone(),
                listed_at: index,
                ..Shape::new(workload.clone(), load, random, raw, defaults)
            });
        }
        if shapes.len() > limits::PLAN_CELLS {
            return Err(at.error(format!("the workloads pass the limit of {} cells", limits::PLAN_CELLS)));
        }
    }
    let mut loads_by_workload = std::collections::HashMap::new();
    for (workload, _) in &seen {
        *loads_by_workload.entry(workload).or_insert(0) += 1;
    }
    for shape in &mut shapes {
        shape.id_has_load = loads_by_workload.get(&shape.workload) > Some(&1);
    }
    Ok(shapes)
}

fn classify(raw: &RawWorkload, random: Option<Random>, at: &At) -> Result<Workload> {
    let has_dataset = raw.dataset.is_some() || raw.dataset_name.is_some();
    let is_scored = raw.fewshot.is_some() || raw.metric.is_some() || raw.filter.is_some() || raw.retries.is_some();
    if raw.task.is_some() && (has_dataset || random.is_some()) {
        return Err(at.error("has a `task` and also lengths or a dataset; expected one kind of workload"));
    }
    if raw.task.is_none() && is_scored {
        return Err(at.error("has `fewshot`, `metric`, `filter` or `retries` but no `task`"));
    }
    if let Some(dataset) =
        raw.dataset.as_ref().filter(|d| d.trim().is_empty() || d.ends_with('@') || d.starts_with('@'))
    {
        return Err(at
            .key("dataset")
            .error(format!("found `{dataset}`; expected a path, org/repo or org/repo@revision")));
    }
    raw.dataset_env.iter().try_for_each(|name| at.key("dataset_env").variable(name))?;
    let Some(name) = raw.name.clone().or(raw.task.clone()) else {
        let Random { isl, osl, ratio } =
            random.filter(|_| !has_dataset).ok_or_else(|| at.error("needs `isl` and `osl`, a `task`, or a `name`"))?;
        return Ok(Workload::Synthetic { isl, osl, ratio: Some(Real(ratio)) });
    };
    at.key("name").id(&name)?;
    Ok(match raw.task {
        Some(_) => Workload::Evaluation { name },
        None if has_dataset || random.is_some() => Workload::Dataset { name },
        None => Workload::External { name },
    })
}

fn loads(raw: &RawWorkload, workload: &Workload, defaults: ShapeDefaults, at: &At) -> Result<Vec<Load>> {
    let concurrencies: Vec<_> =
        raw.concurrency.as_ref().map_or(vec![None], |list| list.0.iter().map(|c| Some(c.0)).collect());
    let rates: Vec<_> =
        raw.rate.as_ref().map_or(vec![None], |list| list.0.iter().map(|rate| Some(Real(rate.0))).collect());
    if let Some(rate) = rates.iter().flatten().find(|rate| !(1e-6..=1e9).contains(&rate.0)) {
        return Err(at.key("rate").error(format!("found {rate}; expected requests per second above 0")));
    }
    let prompts = raw.prompts.unwrap_or(defaults.prompts);
    let sends_prompts = matches!(workload, Workload::Synthetic { .. } | Workload::Dataset { .. });
    if sends_prompts && raw.concurrency.is_none() && matches!(prompts, Count::Times(_)) {
        return Err(at.error("needs a `concurrency`, or else a fixed number of `prompts`"));
    }
    if sends_prompts && prompts.at(None) == 0 {
        return Err(at.error("`prompts` is 0; expected at least 1"));
    }
    if concurrencies.len().saturating_mul(rates.len()) > limits::PLAN_CELLS {
        return Err(at.error(format!("passes the limit of {} cells", limits::PLAN_CELLS)));
    }
    Ok(concurrencies
        .iter()
        .flat_map(|&concurrency| rates.iter().map(move |&rate| Load { concurrency, rate }))
        .collect())
}

fn parse_pair(name: &str) -> Option<(u32, u32)> {
    let (isl, osl) = name.split_once(['x', 'X', '/', '×'])?;
    Some((isl.trim().parse().ok()?, osl.trim().parse().ok()?))
}

fn names(workload: &Workload, name: &str) -> bool {
    workload.lengths().map_or(workload.name() == Some(name), |lengths| parse_pair(name) == Some(lengths))
}

pub fn check_limits(limits: &Limits, at: &At) -> Result<()> {
    match limits.min_concurrency.zip(limits.max_concurrency) {
        Some((Positive(min), Positive(max))) if min > max => {
            Err(at.error(format!("min_concurrency {min} is above max_concurrency {max}")))
        }
        _ => Ok(()),
    }
}

impl Limits {
    /// A name in the limits that is neither a pair of lengths nor one of these workloads.
    pub fn unknown_name(&self, shapes: &[Shape]) -> Option<&String> {
        let listed = self.only.iter().chain(&self.skip).flat_map(|labels| &labels.0);
        let mut all = listed.chain(self.concurrency_by_workload.iter().flat_map(|map| map.keys()));
        all.find(|name| parse_pair(name).is_none() && !shapes.iter().any(|shape| names(&shape.workload, name)))
    }

    /// Why this shape does not run, if it does not.
    pub fn refuses(&self, shape: &Shape) -> Option<String> {
        let lists = |labels: &Labels| labels.0.iter().any(|name| names(&shape.workload, name));
        if self.skip.as_ref().is_some_and(lists) || self.only.as_ref().is_some_and(|only| !lists(only)) {
            return Some("the workload is left out by its limits".into());
        }
        let concurrency = shape.load.concurrency?;
        if let Some(Positive(min)) = self.min_concurrency.filter(|min| concurrency < min.0) {
            return Some(format!("its min_concurrency is {min}"));
        }
        if let Some(Positive(max)) = self.max_concurrency.filter(|max| concurrency > max.0) {
            return Some(format!("its max_concurrency is {max}"));
        }
        let by_workload =
            self.concurrency_by_workload.iter().flatten().filter(|(name, _)| names(&shape.workload, name));
        let mut allowed = self.concurrency.iter().chain(by_workload.map(|(_, list)| list));
        let Several(list) = allowed.find(|list| !list.0.contains(&Positive(concurrency)))?;
        Some(format!("it runs only at concurrency {}", text::format::list(list.iter().map(|c| c.0.to_string()), 12)))
    }
}
