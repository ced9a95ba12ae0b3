//! `gates`, `metrics` and `latency_target`: what is read from a result, and what it must meet.

use crate::series::{TOKENS_PER_USER, metric};
use crate::spec::{FileGate, Gates, OwnMetric};
use crate::suite::at::At;
use crate::suite::scalars::{Number, Percent, Share, replace};
use crate::util::text::flexible::scalar_map;
use crate::util::{limits, text};
use anyhow::Result;
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

/// `gates` as they are typed.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct RawGates {
    /// The lowest score, from 0 to 1, that passes.
    pub accuracy: Option<Number>,
    /// The share of requests that may fail, such as `1%`. Default none.
    pub failed_requests: Option<Share>,
    /// How far the mean input and output lengths may be from the planned ones: `10%` by default, or `off`.
    pub token_lengths: Option<Percent>,
    /// The lowest value that passes, by metric or by path in the result.
    pub min: IndexMap<String, Number>,
    /// The highest value that passes, likewise.
    pub max: IndexMap<String, Number>,
    /// Paths in the result and the value that each must have. Null asks only that it is there.
    #[schemars(schema_with = "scalar_map")]
    pub fields: IndexMap<String, Option<String>>,
    /// Files that the client must have written.
    pub files: Option<Vec<FileGate>>,
    /// Columns of the report and their paths in the result. They never fail a cell.
    pub show: IndexMap<String, String>,
}

/// Takes in one level's `gates`. Null clears the inherited ones.
pub fn merge_gates(gates: &mut Gates, keys: &Option<Option<RawGates>>, at: &At) -> Result<()> {
    let Some(keys) = keys else { return Ok(()) };
    let Some(RawGates { accuracy, failed_requests, token_lengths, min, max, fields, files, show }) = keys.clone()
    else {
        let Gates { metrics, latency_target, .. } = std::mem::take(gates);
        *gates = Gates { metrics, latency_target, ..Default::default() };
        return Ok(());
    };
    replace(&mut gates.accuracy, at.key("accuracy").share(accuracy)?);
    replace(&mut gates.failed_requests, failed_requests.map(|share| share.0));
    replace(&mut gates.token_lengths, token_lengths.map(|percent| percent.0));
    gates.min.extend(min.into_iter().map(|(name, bound)| (name, bound.0)));
    gates.max.extend(max.into_iter().map(|(name, bound)| (name, bound.0)));
    gates.fields.extend(fields);
    gates.show.extend(show);
    if let Some(files) = files {
        gates.files = files;
    }
    Ok(())
}

pub fn merge_metrics(gates: &mut Gates, metrics: &Option<IndexMap<String, OwnMetric>>, at: &At) -> Result<()> {
    for (name, own) in metrics.iter().flatten() {
        let at = at.key(name);
        at.id(name)?;
        let is_derived = metric::known(name).is_some() && !metric::is_reported_by_clients(name);
        if is_derived || name == metric::VALUE {
            return Err(at.error(format!("`{name}` is a metric that benchgrid works out; choose another name")));
        }
        if metric::is_standard(name) && (own.log.is_some() || !own.unit.is_empty() || own.better.is_some()) {
            let message =
                format!("`{name}` is a metric of benchgrid's own, with its unit and direction; give it only a `path`");
            return Err(at.error(message));
        }
        if let Some(pattern) = &own.log {
            let groups = at.key("log").pattern(pattern)?.captures_len() - 1;
            if groups != 1 {
                let message = format!("found `{pattern}`, with {groups} groups; expected one, around the number");
                return Err(at.key("log").error(message));
            }
            if own.path.is_some() {
                return Err(at.error("has both `path` and `log`; keep one"));
            }
        }
        gates.metrics.insert(name.clone(), own.clone());
    }
    if gates.metrics.len() > limits::METRICS {
        return Err(at.error(format!("passes the limit of {} metrics", limits::METRICS)));
    }
    Ok(())
}

pub fn merge_latency_target(gates: &mut Gates, target: &Option<IndexMap<String, Number>>, at: &At) -> Result<()> {
    for (name, Number(bound)) in target.iter().flatten() {
        let at = at.key(name);
        let is_latency = metric::is_standard(name) && name.ends_with("_ms");
        if !is_latency && name != TOKENS_PER_USER {
            let known = metric::KNOWN.iter().map(|known| known.name).filter(|name| name.ends_with("_ms"));
            return Err(
                at.error(format!("unknown latency `{name}`; {}", text::suggest(name, known.chain([TOKENS_PER_USER]))))
            );
        }
        if *bound <= 0.0 {
            let unit = if is_latency { "milliseconds" } else { "tokens a second" };
            return Err(at.error(format!("found {bound}; expected {unit}, above 0")));
        }
        gates.latency_target.0.insert(name.clone(), *bound);
    }
    Ok(())
}
