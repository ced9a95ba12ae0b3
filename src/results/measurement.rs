//! The one type that every client's result is read into.

use super::traits::Traits;
use crate::series::points::Point;
use crate::series::{Better, Metrics, Real, metric};
use crate::util::text::json::Json;
use std::collections::BTreeMap;
use std::sync::Arc;

/// One result as its client wrote it, before it is checked against any cell.
#[derive(Clone, Debug, Default)]
pub struct Measurement {
    /// The model's hub id or folder.
    pub model: Option<String>,
    /// The display name that a workflow added.
    pub name: Option<String>,
    pub backend: Option<String>,
    /// Further settings that it states, which make it another benchmark than one without them.
    pub marks: Vec<String>,
    /// The name of a count or a total that has an impossible value.
    pub impossible: Option<String>,
    /// The tokens that the replies' text holds, where the client counts those that it asked for.
    pub retokenized: Option<f64>,
    pub traits: Traits,
    /// What it says of how it was made, where a suite cannot know that. The keys are in words.
    pub stated: BTreeMap<String, String>,
    /// As its client wrote it.
    pub date: Option<String>,
    /// It sends no requests that could fail, and may measure only one thing.
    pub is_offline: bool,
    /// Its input and output rates are of different times, and so have no sum.
    pub times_phases_apart: bool,
    /// The client's name, where neither the result nor its file's name tells the model.
    pub nameless_client: Option<&'static str>,
    /// No reader knows it, so it has no request counts, and only the numbers that the suite names.
    pub is_of_unknown_form: bool,
    /// A throughput that the suite names is 0.
    pub has_no_speed: bool,
    /// Nominal input and output lengths.
    pub lengths: Option<(u32, u32)>,
    pub ratio: Option<Real>,
    /// The dataset, when it is known not to be random prompts.
    pub dataset: Option<String>,
    pub concurrency: Option<u32>,
    /// `Some(None)` when the file says that the rate was unlimited.
    pub rate: Option<Option<Real>>,
    pub completed: Option<u32>,
    pub requested: Option<u32>,
    pub errors: Option<u32>,
    /// What the client says of the first request that failed.
    pub first_error: Option<String>,
    /// Requests that the end of a timed run cut off, where they are more than that explains.
    pub unfinished: Option<u32>,
    /// The run ended by the clock, so that fewer requests than planned are normal.
    pub is_timed: bool,
    pub was_cancelled: bool,
    /// An embedding or other pooling run, which has no output tokens when healthy.
    pub generates_nothing: bool,
    pub metrics: Metrics,
    pub gpus: Option<u32>,
    pub prefill_gpus: Option<u32>,
    pub decode_gpus: Option<u32>,
    pub hardware: Option<String>,
    pub image: Option<String>,
    pub evaluation: Option<Evaluated>,
    /// The points of a custom `{name, unit, value}` list.
    pub points: Vec<Point>,
    pub unreadable_points: usize,
    pub forbids_publishing: bool,
    /// Derived from another file of the same run, which may be present too.
    pub is_aggregate: bool,
    /// The record itself, kept only when gates ask about its fields.
    pub source: Option<Arc<Json>>,
}

/// What an evaluation says of its task, and its scores.
#[derive(Clone, Debug, Default)]
pub struct Evaluated {
    pub task: String,
    pub fewshot: Option<u32>,
    pub questions: Option<u32>,
    /// The questions that the task has.
    pub all_questions: Option<u32>,
    pub scores: Vec<Score>,
}

/// One score of an evaluation.
#[derive(Clone, Debug)]
pub struct Score {
    /// As `exact_match,flexible-extract`.
    pub key: String,
    pub value: Option<f64>,
    pub stderr: Option<f64>,
    pub better: Option<Better>,
}

impl Evaluated {
    /// The score with this metric and filter. Where either is not given, the most usual one.
    pub fn score(&self, metric: Option<&str>, filter: Option<&str>) -> Option<&Score> {
        let parts = |score: &'_ Score| {
            score.key.split_once(',').map_or((score.key.clone(), "none".into()), |(m, f)| (m.into(), f.to_string()))
        };
        let fits =
            |score: &&Score| metric.is_none_or(|m| m == parts(score).0) && filter.is_none_or(|f| f == parts(score).1);
        let preference = |score: &&Score| {
            let (metric, filter) = parts(score);
            let rank =
                ["exact_match", "acc", "em", "pass@1", "acc_norm", "f1"].iter().position(|usual| *usual == metric);
            (rank.unwrap_or(usize::MAX), filter != "flexible-extract")
        };
        self.scores.iter().filter(fits).min_by_key(preference)
    }
}

/// Clients write zero for what they did not measure. A goodput of zero is a true, and bad, result.
fn is_measured(name: &str, value: f64) -> bool {
    (value > 0.0 || (value == 0.0 && name == metric::GOODPUT)) && metric::is_plausible(value)
}

impl Measurement {
    /// A count of requests or questions.
    pub fn count(&mut self, name: &str, json: &Json) -> Option<u32> {
        if json.number().is_some() && json.whole().is_none() {
            self.impossible = Some(name.into());
        }
        json.whole()
    }

    fn note_if_negative(&mut self, name: &str, value: f64) {
        // Some clients write -1 for a latency that they did not measure.
        if value < 0.0 && (name.starts_with("total_") || name.ends_with("_throughput") || name == metric::DURATION) {
            self.impossible = Some(name.into());
        }
    }

    pub fn set(&mut self, name: &str, value: Option<f64>) {
        self.note_if_negative(name, value.unwrap_or_default());
        if let Some(value) = value.filter(|value| is_measured(name, *value)) {
            self.metrics.insert(name.into(), value);
        }
    }

    pub fn set_all(&mut self, figures: impl Iterator<Item = (metric::Name, f64)>) {
        let mut metrics = std::mem::take(&mut self.metrics);
        metrics.extend(figures.filter(|(name, value)| {
            self.note_if_negative(name, *value);
            is_measured(name, *value)
        }));
        self.metrics = metrics;
    }

    /// Such as `mean_ttft_ms` and `p99_ttft_ms`, for the quantity `ttft_ms`.
    pub fn set_distribution(&mut self, quantity: &str, value_of: impl Fn(&str) -> Option<f64>) {
        for statistic in ["mean", "median", "std", "p90", "p95", "p99"] {
            self.set(&format!("{statistic}_{quantity}"), value_of(statistic));
        }
    }

    pub fn get(&self, name: &str) -> Option<f64> {
        self.metrics.get(name).copied()
    }

    /// Says so if a custom list had entries that gave no point.
    pub fn lost_points(&self) -> Option<String> {
        let lost = self.unreadable_points;
        let all = self.unreadable_points + self.points.len();
        (lost > 0).then(|| format!("{lost} of the list's {all} entries had no name or no numeric value"))
    }

    /// Fills in what follows from the rest.
    pub fn derive(&mut self) {
        for (total, mean) in
            [("total_input_tokens", metric::INPUT_LENGTH), ("total_output_tokens", metric::OUTPUT_LENGTH)]
        {
            if self.get(mean).is_none() {
                self.set(
                    mean,
                    self.get(total).zip(self.completed).map(|(tokens, requests)| tokens / f64::from(requests)),
                );
            }
        }
        if self.get(metric::TOTAL_THROUGHPUT).is_none() && !self.is_offline && !self.times_phases_apart {
            let from_totals =
                self.get("total_input_tokens").zip(self.get("duration_s")).map(|(tokens, seconds)| tokens / seconds);
            let input = self.get(metric::INPUT_THROUGHPUT).or(from_totals);
            self.set(
                metric::TOTAL_THROUGHPUT,
                input.zip(self.get(metric::OUTPUT_THROUGHPUT)).map(|(input, output)| input + output),
            );
        }
    }

    /// Audio, images or video, which a healthy run can make with no output token.
    pub fn has_media(&self) -> bool {
        let audio = ["audio_throughput", "mean_audio_rtf", "total_audio_duration_s"];
        let pictures = ["image_throughput", "total_images", "video_throughput", "mean_video_rtf", "total_video_frames"];
        audio.iter().chain(&pictures).any(|name| self.get(name).is_some())
    }
}
