//! Why a sample did not pass.
//!
//! A reason has two parts. Its faults are kinds with figures, and are all that a site stores. Its detail may quote a log,
//! a path or a result, so it goes no further than the run's own artifacts and report.

use super::metric::Name;
use crate::util::secrets;
use crate::util::text::format::figure;
use serde::{Deserialize, Serialize};
use std::fmt;

/// The figures of two faults that are alike differ by at most this share.
const ALIKE: f64 = 0.05;

macro_rules! fault_kinds {
    ($($kind:ident => $sentence:literal,)+) => {
        /// What went wrong. The names are stored, so a new one raises the version of the history.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
        #[serde(rename_all = "snake_case")]
        pub enum FaultKind {
            $($kind,)+
        }

        impl FaultKind {
            const ALL: &[Self] = &[$(Self::$kind,)+];

            /// Each `#` takes a figure, and `@` the metric. A part in brackets is left out if it has no figures.
            fn sentence(self) -> &'static str {
                match self {
                    $(Self::$kind => $sentence,)+
                }
            }
        }
    };
}

fault_kinds! {
    NoResult => "no result was found",
    NeverStarted => "its job was still queued when the run was given up",
    Unreadable => "unreadable result",
    NothingMeasured => "nothing was measured",
    FewSamples => "# of # samples passed",
    NoRepeat => "it is no repeat of the first",

    FewRequests => "# of # requests completed",
    NoOutput => "no tokens or audio were produced (# of # requests completed)",
    Cancelled => "the run was cancelled (# of # requests completed)",
    Unfinished => "# requests were left unfinished",
    ImpossibleCounts => "the counts are impossible",
    WrongTokenCount => "# output tokens came, and # were asked for",
    EmptyReplies => "the replies hold # tokens, and the client counted #",

    OtherCell => "the result is not of the planned cell",
    InputLength => "the mean input length is # tokens, against # planned",
    OutputLength => "the mean output length is # tokens, against # planned",
    FewQuestions => "only # of # questions were scored",
    NoScore => "the result has no score",
    ZeroScore => "the score is 0",

    BelowMinimum => "@ # is below the minimum #",
    AboveMaximum => "@ # is above the maximum #",
    GatedMetricMissing => "@ is missing, and has a gate of #",
    WrongField => "the required field @ is missing or wrong",
    WrongFile => "a required file is missing or wrong",
    NoLoadMeetsTarget => "no load from # to # meets the latency target",
    TargetMetricMissing => "the result has no @ for the latency target",

    CannotStart => "a command could not be started",
    CannotPull => "the image could not be pulled",
    CannotDownload => "the model could not be downloaded",
    PortTaken => "the port was taken",
    TooFewGpus => "too few GPUs",
    GpusBusy => "the GPUs were not free",
    SlurmRefused => "Slurm gave no nodes",
    SlurmLost => "Slurm's job ended early",
    ServerDiedStarting => "the server died before it was healthy (exit status #)",
    ServerNeverHealthy => "the server was not healthy after # minutes",
    ServerDied => "the server died during the benchmark (exit status #)",
    ServerUnhealthy => "the server was no longer healthy when the client ended",
    ServerStalled => "the server made no token for # seconds",
    FatalLine => "the server logged a fatal error",
    OtherModel => "the server serves another model",
    ClientFailed => "the client failed (exit status #)",
    ClientHung => "the client did not finish within its time limit of # minutes",
    ClientWroteNothing => "the client wrote no result",
    TimeLimit => "the job reached its time limit of # minutes",
    Interrupted => "the run was interrupted",
    Killed => "the job was killed before the cell finished",
    DiskFull => "the disk that takes the results is full",

    OutOfMemory => "it ran out of memory",
    KvCacheTooSmall => "the KV cache is too small",
    UnknownFlag => "a flag is unknown",
    ModelUnavailable => "the model is missing or gated",
    GpuFault => "a GPU had a fault",
    CollectiveTimeout => "a collective timed out",
    ContextTooShort => "the context is too short",

    Other => "it failed, and the run's report says why",
}

/// One thing that went wrong, in the form that may be published.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fault {
    kind: FaultKind,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    figures: Vec<f64>,
    /// The metric or field that one of the suite's gates names.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    metric: Option<Name>,
}

/// Why a sample did not pass: faults that may be published, and a detail that may not.
#[derive(Clone, Debug, PartialEq)]
pub struct Reason {
    faults: Vec<Fault>,
    /// The whole story, which a report tells in place of the faults' sentences.
    detail: Option<String>,
}

fn is_part_of_a_metrics_name(character: char) -> bool {
    character.is_ascii_alphanumeric() || "_.-".contains(character)
}

impl Fault {
    /// Whether two samples failed in the same way.
    pub fn are_alike(one: &[Self], other: &[Self]) -> bool {
        one.len() == other.len() && one.iter().zip(other).all(|(one, other)| one.is_like(other))
    }

    /// Whether it is of the same kind, with about the same figures.
    fn is_like(&self, other: &Self) -> bool {
        let is_near = |(one, other): (&f64, &f64)| (one - other).abs() <= ALIKE * one.abs().max(other.abs());
        self.kind == other.kind && self.metric == other.metric && self.figures.iter().zip(&other.figures).all(is_near)
    }

    /// A short form of a figure, unless that would look equal to another.
    fn shown(&self, value: f64) -> String {
        let looks_equal = self.figures.iter().any(|other| *other != value && figure(*other) == figure(value));
        if looks_equal { value.to_string() } else { figure(value) }
    }

    /// The fault whose sentence `text` starts with.
    fn parse(kind: FaultKind, text: &str) -> Option<Self> {
        let sentence = kind.sentence();
        let shortest = sentence.split(" (").next().unwrap_or(sentence);
        Self::parse_as(kind, sentence, text).or_else(|| Self::parse_as(kind, shortest, text))
    }

    fn parse_as(kind: FaultKind, sentence: &str, text: &str) -> Option<Self> {
        let mut fault = Self { kind, figures: Vec::new(), metric: None };
        let mut rest = text;
        for expected in sentence.chars() {
            let word_length = rest.find(|character| !is_part_of_a_metrics_name(character)).unwrap_or(rest.len());
            let (word, after_word) = rest.split_at(word_length);
            match expected {
                '#' => fault.figures.push(word.parse().ok().filter(|value: &f64| value.is_finite())?),
                '@' => fault.metric = Some(word.into()),
                _ => {
                    rest = rest.strip_prefix(expected)?;
                    continue;
                }
            }
            rest = after_word;
        }
        Some(fault)
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mut sentence = self.kind.sentence();
        if self.figures.is_empty() {
            sentence = sentence.split(" (").next().unwrap_or(sentence);
        }
        if self.figures == [1.0] {
            sentence = sentence
                .strip_suffix('s')
                .filter(|less| less.ends_with("minute") || less.ends_with("second"))
                .unwrap_or(sentence);
        }
        let mut figures = self.figures.iter();
        for character in sentence.chars() {
            match character {
                '#' => f.write_str(&figures.next().map_or("some".into(), |value| self.shown(*value)))?,
                '@' => f.write_str(self.metric.as_deref().unwrap_or("a value"))?,
                _ => write!(f, "{character}")?,
            }
        }
        Ok(())
    }
}

impl From<FaultKind> for Reason {
    fn from(kind: FaultKind) -> Self {
        kind.with([0.0; 0])
    }
}

impl FaultKind {
    /// The figures are those of its sentence, in order.
    pub fn with<T: Into<f64>>(self, figures: impl IntoIterator<Item = T>) -> Reason {
        let figures = figures.into_iter().map(Into::into).filter(|value| value.is_finite()).collect();
        Reason { faults: vec![Fault { kind: self, figures, metric: None }], detail: None }
    }

    pub fn told(self, detail: impl AsRef<str>) -> Reason {
        Reason::from(self).told(detail)
    }
}

impl Reason {
    pub fn of_faults(faults: Vec<Fault>) -> Option<Self> {
        (!faults.is_empty()).then_some(Self { faults, detail: None })
    }

    /// For a reason that was kept as text, in a CSV or by an earlier release.
    pub fn of_text(text: &str) -> Self {
        let parse = |part: &str| FaultKind::ALL.iter().find_map(|kind| Fault::parse(*kind, part));
        let parts =
            text.split("; ").map(|part| part.trim_start_matches("in another, ").trim_start_matches("not run: "));
        let known = Self::of_faults(parts.filter_map(parse).collect());
        known.unwrap_or(FaultKind::Other.into()).told_as_stored(text)
    }

    /// What is already on a site must read the same whichever secrets this process knows.
    pub(super) fn told_as_stored(self, text: &str) -> Self {
        Self { detail: Some(text.into()), ..self }
    }

    pub fn faults(&self) -> &[Fault] {
        &self.faults
    }

    pub fn has(&self, kind: FaultKind) -> bool {
        self.faults.iter().any(|fault| fault.kind == kind)
    }

    /// Whether some requests were refused or lost, for which a log may know why.
    pub fn is_about_requests(&self) -> bool {
        self.faults.iter().any(|fault| matches!(fault.kind, FaultKind::FewRequests | FaultKind::NoOutput))
    }

    /// Whether the sample ran to its end, and only the suite's gates are against it.
    pub fn is_only_of_gates(&self) -> bool {
        use FaultKind::{AboveMaximum, BelowMinimum, GatedMetricMissing, WrongField, WrongFile};
        let is_of_a_gate = |fault: &Fault| {
            [BelowMinimum, AboveMaximum, GatedMetricMissing, WrongField, WrongFile].contains(&fault.kind)
        };
        self.faults.iter().all(is_of_a_gate)
    }

    /// Whether the job was cancelled or killed, and nothing else went wrong.
    pub fn is_from_outside(&self) -> bool {
        let mut causes = self.faults.iter().map(|fault| fault.kind).filter(|kind| *kind != FaultKind::FewSamples);
        causes.clone().next().is_some() && causes.all(|kind| matches!(kind, FaultKind::Interrupted | FaultKind::Killed))
    }

    /// The same faults, told in full.
    pub fn told(self, detail: impl AsRef<str>) -> Self {
        Self { detail: Some(secrets::hide(detail.as_ref())), ..self }
    }

    /// Names the metric or field that a gate is about.
    pub fn about(mut self, metric: &str) -> Self {
        for fault in &mut self.faults {
            fault.metric = metric.chars().all(is_part_of_a_metrics_name).then(|| metric.into());
        }
        self
    }

    pub fn and(mut self, other: Self) -> Self {
        if self.detail.is_some() || other.detail.is_some() {
            self.detail = Some(format!("{self}; {other}"));
        }
        self.faults.extend(other.faults);
        self
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.detail {
            Some(detail) => f.write_str(detail),
            None => f.write_str(&self.faults.iter().map(Fault::to_string).collect::<Vec<_>>().join("; ")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_sentence_reads_back() {
        for kind in FaultKind::ALL {
            let sentence = kind.sentence();
            let mut reason = kind.with([0.25, 1200.0].into_iter().take(sentence.matches('#').count()));
            if sentence.contains('@') {
                reason = reason.about("p99.9_ttft_ms");
            }
            assert_eq!(Reason::of_text(&reason.to_string()).faults, reason.faults, "{reason}");
        }
    }

    #[test]
    fn only_kinds_and_figures_are_taken_from_text() {
        for (text, public) in [
            ("cannot start `/opt/private/serve`: no such file", "it failed, and the run's report says why"),
            ("the client failed (exit status: 1)", "the client failed"),
            ("5 of 8 requests completed; /opt/x 1 is below the minimum 2", "5 of 8 requests completed"),
            ("accuracy 0.909999 is below the minimum 0.91", "accuracy 0.909999 is below the minimum 0.91"),
        ] {
            let reason = Reason::of_text(text);
            assert_eq!(reason.to_string(), text);
            assert_eq!(Reason::of_faults(reason.faults).unwrap().to_string(), public);
        }
    }
}
