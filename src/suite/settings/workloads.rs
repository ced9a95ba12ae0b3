//! `workloads` and `param_lists`, and the shapes of cells that they give.

use super::client::RawClient;
use super::concurrency::Concurrency;
use super::gates::RawGates;
use crate::series::{Load, Real, Workload};
use crate::spec::{Evaluation, LoadSearch, Random, Settings, WorkloadSpec};
use crate::suite::at::At;
use crate::suite::scalars::{Count, Number, Positive, Several, Words};
use crate::util::text::flexible::{maybe_whole, nullable};
use crate::util::{limits, text};
use anyhow::Result;
use indexmap::IndexSet;
use schemars::JsonSchema;
use serde::Deserialize;
use std::sync::Arc;

/// Synthetic (`isl`, `osl`), a dataset (`dataset`), an evaluation (`task`), or external (only a `name`).
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RawWorkload {
    /// Takes the place of the lengths in the cell id.
    pub name: Option<String>,
    /// Input length in tokens.
    pub isl: Option<Positive>,
    /// Output length in tokens.
    pub osl: Option<Positive>,
    pub ratio: Option<Number>,
    pub concurrency: Option<Concurrency>,
    /// Requests per second. Default: unlimited.
    pub rate: Option<Several<Number>>,
    pub prompts: Option<Count>,
    pub warmups: Option<Count>,
    /// A path, `org/repo` or `org/repo@revision`.
    pub dataset: Option<String>,
    /// The client's name for the kind of dataset.
    pub dataset_name: Option<String>,
    /// An environment variable that, when set, names a local copy of the dataset.
    pub dataset_env: Option<String>,
    /// The lm-eval task.
    pub task: Option<String>,
    #[serde(default, deserialize_with = "maybe_whole")]
    pub fewshot: Option<u32>,
    /// The metric that is the score, such as exact_match.
    pub metric: Option<String>,
    /// The filter of that metric, such as flexible-extract.
    pub filter: Option<String>,
    #[serde(default, deserialize_with = "maybe_whole")]
    pub retries: Option<u32>,
    /// Client arguments for this workload alone.
    pub client_args: Option<Words>,
    /// Its own client. Another command does not get the model's `client_args`.
    pub client: Option<RawClient>,
    /// Server arguments, appended to the model's.
    pub args: Option<Words>,
    /// Time limit of its job.
    pub timeout_minutes: Option<Number>,
    /// Merged into the model's. Null clears those.
    #[serde(default, deserialize_with = "nullable")]
    #[schemars(with = "Option<RawGates>")]
    pub gates: Option<Option<RawGates>>,
}

/// One workload at one load, as a variant lists it. With the variant it makes a cell.
#[derive(Clone, Debug)]
pub struct Shape {
    pub workload: Workload,
    pub load: Load,
    pub spec: WorkloadSpec,
    /// Whether the id needs the load, because the named workload has several.
    pub id_has_load: bool,
    /// The place of its workload among the variant's.
    pub listed_at: usize,
    pub client_args: Vec<String>,
    /// In place of the variant's, where the workload has settings of its own.
    pub settings: Option<Arc<Settings>>,
}

/// What a workload takes from its variant, unless it has its own.
#[derive(Clone, Copy, Debug)]
pub struct ShapeDefaults {
    pub prompts: Count,
    pub warmups: Count,
    pub ratio: f64,
}

/// One set of `param_lists`.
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
        let load = Load::fixed(Some(self.concurrency), None);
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
        let prompts = raw.prompts.or(sends_prompts.then_some(defaults.prompts));
        let warmups = raw.warmups.or(sends_prompts.then_some(defaults.warmups));
        let search = raw.concurrency.as_ref().and_then(Concurrency::range).map(|range| LoadSearch {
            least: *range.start(),
            most: *range.end(),
            prompts_per_user: prompts.and_then(Count::factor),
            warmups_per_user: warmups.and_then(Count::factor),
            last_answer: None,
        });
        let is_known = |count: &Count| search.is_none() || count.factor().is_none();
        let evaluation = raw.task.clone().map(|task| Evaluation {
            task,
            fewshot: raw.fewshot,
            metric: raw.metric.clone(),
            filter: raw.filter.clone(),
            retries: raw.retries.unwrap_or(3),
        });
        let spec = WorkloadSpec {
            random,
            evaluation,
            prompts: prompts.filter(is_known).map(|count| count.at(load.concurrency)),
            warmups: warmups.filter(is_known).map(|count| count.at(load.concurrency)),
            search,
            dataset: raw.dataset.clone(),
            dataset_name: raw.dataset_name.clone(),
            dataset_env: raw.dataset_env.clone(),
        };
        Self {
            spec,
            client_args: raw.client_args.as_ref().map(|words| words.to_vec()).unwrap_or_default(),
            settings: None,
            id_has_load: false,
            listed_at: 0,
            workload,
            load,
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
    let concurrencies = match &raw.concurrency {
        None => vec![None],
        Some(Concurrency::Listed(list)) => list.iter().map(|c| Some(c.0)).collect(),
        Some(Concurrency::Search(_)) if raw.rate.is_some() || raw.task.is_some() => {
            return Err(at.error("has a search and also a `rate` or a `task`; a search varies only the concurrency"));
        }
        Some(Concurrency::Search(_)) => return Ok(vec![Load::SEARCHED]),
    };
    if concurrencies.len().saturating_mul(rates.len()) > limits::PLAN_CELLS {
        return Err(at.error(format!("passes the limit of {} cells", limits::PLAN_CELLS)));
    }
    Ok(concurrencies
        .iter()
        .flat_map(|&concurrency| rates.iter().map(move |&rate| Load::fixed(concurrency, rate)))
        .collect())
}
