//! What a judge says of one cell.

use super::intervals::Interval;
use crate::series::metric::{self, Name};
use crate::series::{Change, Explained, ImageMode, MachineName, Run, Verdict};
use crate::util::limits;
use crate::util::text::format::{figure, list, percent, short_commit};
use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use std::fmt;
use std::sync::Arc;

const MOST_CHANGES: usize = 40;
/// Total throughput and time per token repeat a loss of throughput, give or take. A loss of its own is so many times that.
const CLEARLY_WORSE: f64 = 1.25;

/// A run, as a verdict refers to it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RunRef {
    pub run: String,
    pub time: DateTime<Utc>,
    pub commit: Option<String>,
    pub image: Option<String>,
    pub repository_url: Option<String>,
    /// A person gave the image, so it is not of this commit.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_given_image: bool,
}

impl RunRef {
    pub fn new(run: &Run, image: Option<&String>) -> Arc<Self> {
        Arc::new(Self {
            run: run.info.id.clone(),
            time: run.info.time,
            commit: run.info.commit.clone(),
            image: image.cloned(),
            repository_url: run.info.repository_url.clone(),
            has_given_image: run.image.mode == ImageMode::Specified,
        })
    }
}

/// Where a drop or a failure began.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Onset {
    pub last_good: Option<Arc<RunRef>>,
    pub first_bad: Arc<RunRef>,
    /// A slow drift, which began before `first_bad`.
    pub is_gradual: bool,
    /// For a drop over several nights.
    pub confirmed_by: Option<DropRule>,
    /// What differs between the last good and the first bad sample.
    pub changes: Vec<Change>,
    /// Known from a paired rerun, or from how the same cells do on other machines.
    pub cause: Option<Cause>,
    /// The run was cancelled, or its result never came. That tells nothing of its commit.
    pub is_unmeasured: bool,
    /// Only that of a finding, where one of its cells has been profiled.
    #[serde(skip)]
    pub explained: Option<Arc<Explained>>,
}

/// The part of the rule that has confirmed a drop. The page has a sentence for each, in this order.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum DropRule {
    ThreeResults,
    TwoResults,
    WithItsModel,
    Drift,
    SecondSpeed,
    PairedRerun,
    SlowMachine,
}

/// What has been shown to be slower.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    Image,
    Machine,
}

impl Onset {
    /// One of which nothing more is known.
    pub fn between(last_good: Option<Arc<RunRef>>, first_bad: Arc<RunRef>) -> Self {
        Self {
            last_good,
            first_bad,
            is_gradual: false,
            confirmed_by: None,
            changes: Vec::new(),
            cause: None,
            is_unmeasured: false,
            explained: None,
        }
    }

    /// Whether the commit or the image of the first bad run may be at fault.
    pub fn may_blame_the_code(&self) -> bool {
        !self.is_unmeasured && self.cause != Some(Cause::Machine)
    }

    /// All that differs between the last good and the first bad run, or that nothing does.
    pub fn describe_changes(&self) -> Option<String> {
        let good = self.last_good.as_ref()?;
        let has_new_commit = good.commit.as_ref().zip(self.first_bad.commit.as_ref()).is_some_and(|(a, b)| a != b);
        let changes = list(self.changes.iter().map(ToString::to_string), MOST_CHANGES);
        Some(match (self.changes.is_empty(), has_new_commit) {
            (false, _) => changes,
            (true, true) => "only the commit changed".into(),
            (true, false) => {
                "nothing changed in the commit, the image or the setup, as far as they are recorded".into()
            }
        })
    }
}

impl Cause {
    pub fn describe(self) -> &'static str {
        match self {
            Self::Image => "the cause is the image: the last good one was faster on the same machine",
            Self::Machine => "the cause is the machine",
        }
    }
}

/// One metric of one cell against its baseline.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Comparison {
    pub metric: Name,
    pub value: f64,
    /// In the unit of `value`.
    pub baseline: f64,
    /// Relative to the baseline, with its plain sign: 1.3 is +130%.
    pub change: f64,
    pub is_worse: bool,
    /// What the same night's rerun measured. The verdict includes it, and the figures above are the first sample's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rerun: Option<f64>,
    pub verdict: Verdict,
    /// The usual night-to-night move, as a share. Absent while the history is short.
    pub noise: Option<f64>,
    /// How far one result may be from the baseline and still be ok, as a share.
    pub margin: f64,
    /// For a confirmed drop, its size as a shift. One more bad result does not move it.
    pub depth: Option<f64>,
    pub onset: Option<Box<Onset>>,
    pub interval: Option<Interval>,
}

/// How bad a change for the worse is, from 0 to 1. Twice the latency is as bad as half the throughput.
pub fn loss_of(change: f64) -> f64 {
    if change > 0.0 { change / (1.0 + change) } else { -change }
}

impl Comparison {
    pub fn loss(&self) -> f64 {
        loss_of(self.change)
    }

    pub fn severity(&self) -> (usize, i64) {
        metric::severity(&self.metric, self.change)
    }
}

/// What a result was compared with.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Baseline {
    /// The latest passed result before this one.
    pub latest: Arc<RunRef>,
    /// How many passed results the cell has had under these conditions.
    pub results: u32,
    pub age_days: i64,
    pub is_stale: bool,
}

/// Something that may explain a verdict.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Note {
    Changed(Change),
    /// Holds the conflict.
    NotComparable(String),
    LengthsDiffer {
        of: String,
        now: f64,
        before: f64,
    },
    NoBaselineFor(Name),
    Vanished(Name),
    Recovering,
    Blamed(Cause),
    MainIsRegressed,
    MainFailsToo {
        is_alike: bool,
        reason: String,
        since: DateTime<Utc>,
    },
    /// A branch is as fast as main was before the run `gain`. `has_gain` is whether it holds that run's commit.
    AtEarlierLevel {
        gain: Arc<RunRef>,
        has_gain: Option<bool>,
    },
    LoneBaseline,
    SameRunner,
    OtherSize,
    ClearedByRerun,
    SlowMachine(MachineName),
    TooNoisy {
        drop: f64,
        repeats: u32,
    },
}

impl fmt::Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Changed(change) => change.fmt(f),
            Self::NotComparable(conflict) => write!(f, "not comparable: {conflict}"),
            Self::LengthsDiffer { of, now, before } => {
                write!(f, "the measured mean {of} lengths differ: {} against {}", figure(*now), figure(*before))
            }
            Self::NoBaselineFor(name) => {
                write!(f, "{} is not comparable: the baseline did not measure it", metric::label(name))
            }
            Self::Vanished(name) => write!(
                f,
                "{} is no longer measured; if that is intended, accept it or set its threshold to off",
                metric::label(name)
            ),
            Self::Blamed(cause) => f.write_str(cause.describe()),
            Self::Recovering => f.write_str("back at its earlier level; one more such result closes the finding"),
            Self::MainIsRegressed => {
                f.write_str("main has an open regression here, and this is judged against its lower level")
            }
            Self::MainFailsToo { is_alike, reason, since } => {
                let way = if *is_alike { "in the same way" } else { "too, but in another way" };
                write!(f, "main fails {way}, since {}: {reason}", since.format("%-d %b"))
            }
            Self::AtEarlierLevel { gain, has_gain } => {
                let commit = gain.commit.as_deref().map_or(format!("run {}", gain.run), short_commit);
                write!(f, "it matches main's level from before {} ({commit}), ", gain.time.format("%-d %b"))?;
                f.write_str(match has_gain {
                    Some(false) => "and is behind main, so it only lacks that gain; merge main and run again",
                    Some(true) => "though it holds that commit, so it undoes main's gain",
                    None => "so if it is behind main, it only lacks that gain",
                })
            }
            Self::ClearedByRerun => {
                f.write_str("the model's reruns were at their level, so its first samples confirm no drop")
            }
            Self::OtherSize => {
                f.write_str("the rerun was slow too, but by a very different amount, so it settles nothing")
            }
            Self::SameRunner => {
                f.write_str("the rerun was as slow, but on the same runner, so it confirms nothing about the code")
            }
            Self::SlowMachine(machine) => {
                write!(f, "it ran on {machine}, which is slow; a further drop is judged with that taken off")
            }
            Self::LoneBaseline => {
                f.write_str("the baseline is one result, which may have been lucky, so it proves nothing")
            }
            Self::TooNoisy { drop, repeats } if *repeats > limits::REPEATS => write!(
                f,
                "too noisy to show a {} drop, even with the most repeats; send more prompts, or use a quieter machine",
                percent(*drop)
            ),
            Self::TooNoisy { drop, repeats } => {
                write!(f, "too noisy to show a {} drop; about {repeats} repeats would", percent(*drop))
            }
        }
    }
}

/// The verdict on one cell of one run, and its grounds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Judgement {
    pub verdict: Verdict,
    /// The cell newly became suspect or regressed, or fell further.
    pub alert: bool,
    pub baseline: Option<Baseline>,
    pub comparisons: Vec<Comparison>,
    pub notes: Vec<Note>,
    /// The fixed thresholds stood in, because there were too few results to know the noise.
    pub has_short_history: bool,
}

impl Judgement {
    /// The most important of the metrics that decided the verdict.
    pub fn lead(&self) -> Option<&Comparison> {
        self.comparisons.iter().find(|comparison| comparison.verdict == self.verdict)
    }

    /// How much its throughput usually moves from night to night, if that is known.
    pub fn throughput_noise(&self) -> Option<f64> {
        self.comparisons.iter().find(|comparison| comparison.metric == metric::OUTPUT_THROUGHPUT)?.noise
    }

    /// Of the metrics that are in trouble, the one that has lost the most.
    pub fn worst_loss(&self) -> Option<&Comparison> {
        let lead = self.lead()?;
        let is_worse_than_lead = |other: &&Comparison| {
            other.verdict.is_flagged() && other.is_worse && other.loss() > CLEARLY_WORSE * lead.loss()
        };
        let others = self.comparisons.iter().filter(is_worse_than_lead);
        others.max_by(|a, b| a.loss().total_cmp(&b.loss())).or(Some(lead))
    }

    pub fn cause(&self) -> Option<Cause> {
        self.lead()?.onset.as_ref()?.cause
    }

    pub fn has_lost_a_metric(&self) -> bool {
        self.lost_metric().is_some()
    }

    pub fn lost_metric(&self) -> Option<&Name> {
        self.notes.iter().find_map(|note| if let Note::Vanished(name) = note { Some(name) } else { None })
    }
}
