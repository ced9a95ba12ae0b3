//! The identity of a series within a suite.

use serde::{Deserialize, Serialize};
use serde_json::json;
use std::cmp::Ordering;
use std::fmt;

/// The number of hexadecimal digits in a key.
pub const KEY_LENGTH: usize = 10;

/// A number that can be part of a key. It prints in its shortest form.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Real(pub f64);

impl Real {
    fn bits(self) -> u64 {
        (self.0 + 0.0).to_bits()
    }
}

impl PartialEq for Real {
    fn eq(&self, other: &Self) -> bool {
        self.bits() == other.bits()
    }
}

impl Eq for Real {}

impl Ord for Real {
    fn cmp(&self, other: &Self) -> Ordering {
        self.bits().cmp(&other.bits())
    }
}

impl PartialOrd for Real {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl std::hash::Hash for Real {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.bits().hash(state);
    }
}

impl fmt::Display for Real {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        (self.0 + 0.0).fmt(f)
    }
}

/// What a client sends: random prompts, a dataset, an evaluation, or something external.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Workload {
    /// Random prompts with lengths from `ratio` times the nominal ones up to those. Imports lack the ratio.
    Synthetic {
        isl: u32,
        osl: u32,
        ratio: Option<Real>,
    },
    Dataset {
        name: String,
    },
    Evaluation {
        name: String,
    },
    External {
        name: String,
    },
}

impl Workload {
    pub fn lengths(&self) -> Option<(u32, u32)> {
        if let Self::Synthetic { isl, osl, .. } = self { Some((*isl, *osl)) } else { None }
    }

    pub fn ratio(&self) -> Option<Real> {
        if let Self::Synthetic { ratio, .. } = self { *ratio } else { None }
    }

    pub fn name(&self) -> Option<&str> {
        match self {
            Self::Synthetic { .. } => None,
            Self::Dataset { name } | Self::Evaluation { name } | Self::External { name } => Some(name),
        }
    }

    /// `1024/1024`, or the name.
    pub fn label(&self) -> String {
        self.lengths().map_or_else(|| self.name().unwrap_or_default().into(), |(isl, osl)| format!("{isl}/{osl}"))
    }
}

/// How hard the client pushes. An absent part is unlimited.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Load {
    pub concurrency: Option<u32>,
    pub rate: Option<Real>,
    /// The concurrency is searched for, and is a metric of each result.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_searched: bool,
}

impl Load {
    pub const SEARCHED: Self = Self { concurrency: None, rate: None, is_searched: true };
    /// Stands in the place of a concurrency that is searched for.
    pub const AUTO: &str = "auto";

    pub fn fixed(concurrency: Option<u32>, rate: Option<Real>) -> Self {
        Self { concurrency, rate, is_searched: false }
    }

    /// Orders loads from the lightest. An absent limit is the heaviest.
    pub fn weight(self) -> (u32, Real) {
        (self.concurrency.unwrap_or(u32::MAX), self.rate.unwrap_or(Real(f64::MAX)))
    }

    /// Its concurrency as ids and tables have it. None if that is unlimited.
    pub fn concurrency_text(&self) -> Option<String> {
        if self.is_searched { Some(Self::AUTO.into()) } else { self.concurrency.map(|c| c.to_string()) }
    }

    pub fn label(&self) -> String {
        let parts = [self.concurrency_text().map(|c| format!("c={c}")), self.rate.map(|rate| format!("{rate} req/s"))];
        parts.into_iter().flatten().collect::<Vec<_>>().join(" ")
    }
}

/// A cell over time: a backend, a variant of a model, a workload and a load.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Series {
    pub backend: String,
    pub model: String,
    /// The variant's suffix; empty for the plain model.
    pub variant: String,
    pub workload: Workload,
    pub load: Load,
}

impl Series {
    /// The model id with the variant's suffix.
    pub fn variant_id(&self) -> String {
        [self.model.as_str(), &self.variant].concat()
    }

    /// What the cells of one variant share. Evidence is pooled, and findings are made, at this level.
    pub fn variant_fields(&self) -> (&str, &str, &str) {
        (&self.backend, &self.model, &self.variant)
    }

    /// The cell id. A named workload's load is left out unless `with_load` asks for it.
    pub fn cell_id(&self, with_load: bool) -> String {
        let mut parts = vec![self.variant_id()];
        let concurrency = self.load.concurrency_text();
        match &self.workload {
            Workload::Synthetic { isl, osl, ratio } => {
                parts.extend([isl.to_string(), osl.to_string(), concurrency.unwrap_or("inf".into())]);
                parts.extend(ratio.map(|ratio| ratio.to_string()));
            }
            named => {
                parts.extend(named.name().filter(|name| !name.is_empty()).map(str::to_string));
                parts.extend(concurrency.filter(|_| with_load || self.load.is_searched));
            }
        }
        let shows_rate = with_load || self.workload.name().is_none();
        parts.extend(self.load.rate.filter(|_| shows_rate).map(|rate| format!("r{rate}")));
        parts.join("-")
    }

    /// The cell id less its variant's.
    pub fn shape_id(&self) -> String {
        self.cell_id(true).split_off(self.model.len() + self.variant.len())
    }

    /// A key that is unique in the suite. It is in people's links, so the text that it is made from never changes.
    pub fn key(&self) -> String {
        let named = |kind: &str, name: &str| json!({"kind": kind, "name": name});
        let workload = match &self.workload {
            Workload::Synthetic { isl, osl, ratio } => {
                json!({"kind": "synthetic", "isl": isl, "osl": osl, "ratio": ratio})
            }
            Workload::Dataset { name } => named("dataset", name),
            Workload::Evaluation { name } => named("evaluation", name),
            Workload::External { name } => named("external", name),
        };
        let concurrency = if self.load.is_searched { json!(Load::AUTO) } else { json!(self.load.concurrency) };
        short_digest(&json!({
            "backend": self.backend,
            "model": self.model,
            "variant": self.variant,
            "workload": workload,
            "load": {"concurrency": concurrency, "rate": self.load.rate},
        }))
    }

    /// Like [`Self::key`], for all cells of the variant.
    pub fn variant_key(&self) -> String {
        short_digest(&json!([self.backend, self.model, self.variant]))
    }

    /// The workload and load, as `1024/1024 c=4`.
    pub fn shape_label(&self) -> String {
        format!("{} {}", self.workload.label(), self.load.label()).trim().to_string()
    }
}

pub(super) fn short_digest(fields: &serde_json::Value) -> String {
    crate::util::files::digest(fields.to_string().as_bytes())[..KEY_LENGTH].to_string()
}
