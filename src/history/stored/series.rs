//! A series, as every kind of record names it.

use super::is_default;
use crate::series::{Load, Real, Series, Workload};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum WorkloadKind {
    Synthetic,
    Dataset,
    Evaluation,
    External,
}

/// A series as a history record names it.
#[derive(Serialize, Deserialize)]
pub struct StoredSeries {
    backend: String,
    model: String,
    #[serde(default, skip_serializing_if = "is_default")]
    variant: String,
    kind: WorkloadKind,
    #[serde(default, skip_serializing_if = "is_default")]
    workload: String,
    #[serde(default, skip_serializing_if = "is_default")]
    lengths: Option<(u32, u32)>,
    #[serde(default, skip_serializing_if = "is_default")]
    ratio: Option<f64>,
    #[serde(default, skip_serializing_if = "is_default")]
    concurrency: Option<u32>,
    #[serde(default, skip_serializing_if = "is_default")]
    rate: Option<f64>,
    #[serde(default, skip_serializing_if = "is_default")]
    is_searched: bool,
}

impl From<&Series> for StoredSeries {
    fn from(series: &Series) -> Self {
        Self {
            backend: series.backend.clone(),
            model: series.model.clone(),
            variant: series.variant.clone(),
            kind: match series.workload {
                Workload::Synthetic { .. } => WorkloadKind::Synthetic,
                Workload::Dataset { .. } => WorkloadKind::Dataset,
                Workload::Evaluation { .. } => WorkloadKind::Evaluation,
                Workload::External { .. } => WorkloadKind::External,
            },
            workload: series.workload.name().unwrap_or_default().into(),
            lengths: series.workload.lengths(),
            ratio: series.workload.ratio().map(|ratio| ratio.0),
            concurrency: series.load.concurrency,
            rate: series.load.rate.map(|rate| rate.0),
            is_searched: series.load.is_searched,
        }
    }
}

impl From<StoredSeries> for Series {
    fn from(stored: StoredSeries) -> Self {
        let name = stored.workload;
        let (isl, osl) = stored.lengths.unwrap_or_default();
        let workload = match stored.kind {
            WorkloadKind::Synthetic => Workload::Synthetic { isl, osl, ratio: stored.ratio.map(Real) },
            WorkloadKind::Dataset => Workload::Dataset { name },
            WorkloadKind::Evaluation => Workload::Evaluation { name },
            WorkloadKind::External => Workload::External { name },
        };
        let load =
            Load { concurrency: stored.concurrency, rate: stored.rate.map(Real), is_searched: stored.is_searched };
        Self { backend: stored.backend, model: stored.model, variant: stored.variant, workload, load }
    }
}
