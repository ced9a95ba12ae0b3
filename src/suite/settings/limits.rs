//! `limits`: which workloads and loads a model leaves out.

use super::workloads::Shape;
use crate::series::Workload;
use crate::spec::LoadSearch;
use crate::suite::at::At;
use crate::suite::scalars::{Positive, Several, replace};
use crate::util::text;
use crate::util::text::flexible::Labels;
use anyhow::Result;
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

/// Workloads are named as `1024x8192`, or by their name.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Limits {
    pub min_concurrency: Option<Positive>,
    pub max_concurrency: Option<Positive>,
    /// Only these concurrencies.
    pub concurrency: Option<Several<Positive>>,
    /// Only these concurrencies, for the workloads named.
    pub concurrency_by_workload: Option<IndexMap<String, Several<Positive>>>,
    /// Only these workloads.
    pub only: Option<Labels>,
    /// Not these workloads.
    pub skip: Option<Labels>,
}

fn parse_pair(name: &str) -> Option<(u32, u32)> {
    let (isl, osl) = name.split_once(['x', 'X', '/', '×'])?;
    Some((isl.trim().parse().ok()?, osl.trim().parse().ok()?))
}

fn names(workload: &Workload, name: &str) -> bool {
    workload.lengths().map_or(workload.name() == Some(name), |lengths| parse_pair(name) == Some(lengths))
}

impl Limits {
    pub fn merge(&mut self, keys: &Self, at: &At) -> Result<()> {
        let Self { min_concurrency, max_concurrency, concurrency, concurrency_by_workload, only, skip } = keys.clone();
        if let (Some(Positive(min)), Some(Positive(max))) = (min_concurrency, max_concurrency)
            && min > max
        {
            return Err(at.error(format!("min_concurrency {min} is above max_concurrency {max}")));
        }
        replace(&mut self.min_concurrency, min_concurrency);
        replace(&mut self.max_concurrency, max_concurrency);
        replace(&mut self.concurrency, concurrency);
        replace(&mut self.concurrency_by_workload, concurrency_by_workload);
        replace(&mut self.only, only);
        replace(&mut self.skip, skip);
        Ok(())
    }

    /// A name in the limits that is neither a pair of lengths nor one of these workloads.
    pub fn unknown_name(&self, shapes: &[Shape]) -> Option<&String> {
        let listed = self.only.iter().chain(&self.skip).flat_map(|labels| &labels.0);
        let mut all = listed.chain(self.concurrency_by_workload.iter().flat_map(|map| map.keys()));
        all.find(|name| parse_pair(name).is_none() && !shapes.iter().any(|shape| names(&shape.workload, name)))
    }

    /// Keeps a search within the lowest and the highest concurrency.
    pub fn narrow(&self, search: &mut LoadSearch) {
        search.least = self.min_concurrency.map_or(search.least, |min| search.least.max(min.0));
        search.most = self.max_concurrency.map_or(search.most, |max| search.most.min(max.0));
    }

    /// Why this shape does not run, if it does not.
    pub fn refuses(&self, shape: &Shape) -> Option<String> {
        let lists = |labels: &Labels| labels.0.iter().any(|name| names(&shape.workload, name));
        if self.skip.as_ref().is_some_and(lists) || self.only.as_ref().is_some_and(|only| !lists(only)) {
            return Some("the workload is left out by its limits".into());
        }
        let by_workload =
            self.concurrency_by_workload.iter().flatten().filter(|(name, _)| names(&shape.workload, name));
        let mut allowed = self.concurrency.iter().chain(by_workload.map(|(_, list)| list));
        let only_at = |Several(list): &Several<Positive>| {
            format!("it runs only at concurrency {}", text::format::list(list.iter().map(|c| c.0.to_string()), 12))
        };
        if let Some(search) = shape.spec.search {
            let outside = (search.least > search.most).then(|| "the search's range is outside its limits".into());
            return outside.or(allowed.next().map(only_at));
        }
        let concurrency = shape.load.concurrency?;
        if let Some(Positive(min)) = self.min_concurrency.filter(|min| concurrency < min.0) {
            return Some(format!("its min_concurrency is {min}"));
        }
        if let Some(Positive(max)) = self.max_concurrency.filter(|max| concurrency > max.0) {
            return Some(format!("its max_concurrency is {max}"));
        }
        allowed.find(|list| !list.0.contains(&Positive(concurrency))).map(only_at)
    }
}
