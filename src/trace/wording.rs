//! An explanation as a few sentences, and as tables.

use super::explanation::{Cause, Explanation, PhaseChange};
use super::kernels::Work;
use super::steps::Phase;
use crate::series::{Explained, StepPart, public};
use crate::util::text::format::{bar, change, figure, percent};
use crate::util::text::markdown::{Column, table, text};

/// A count of calls or tokens that moves by less than this share has stayed the same.
const SAME_COUNT: f64 = 0.1;
/// A rank that lags by less holds up no other.
const SMALLEST_LAG: f64 = 0.02;
const TOLD_CAUSES: usize = 2;

fn step_of(phase: Phase) -> &'static str {
    match phase {
        Phase::Prefill => "prefill step",
        Phase::Decode => "decode step",
        Phase::Any => "step",
    }
}

fn differ(before: f64, after: f64) -> bool {
    (after - before).abs() > SAME_COUNT * before.max(after)
}

impl Cause {
    fn phrase(&self) -> String {
        let Self { name, base_calls, head_calls, .. } = self;
        let noun = match self.kind {
            Work::Idle => return "the GPU waiting for the host".into(),
            Work::Compute => "kernel",
            Work::Memory => "copy on the GPU",
            Work::Communication => "collective",
        };
        if *base_calls == 0.0 {
            format!("a new {noun}, {name}")
        } else if *head_calls == 0.0 {
            format!("a {noun} that is gone, {name}")
        } else if let Some(replaced) = self.replaces.as_ref().filter(|replaced| *replaced != name) {
            format!("a {noun}, {name}, in place of {replaced}")
        } else if differ(*base_calls, *head_calls) {
            format!(
                "a {noun}, {name}, which runs {} times a step instead of {}",
                figure(*head_calls),
                figure(*base_calls)
            )
        } else {
            format!("a {} {noun}, {name}", if self.head_ms > self.base_ms { "slower" } else { "faster" })
        }
    }
}

fn sentence(phase: &PhaseChange, causes: &[Cause]) -> String {
    let step = step_of(phase.phase);
    let times = format!("{} to {} ms", figure(phase.base.ms), figure(phase.head.ms));
    if !phase.has_changed {
        return format!("A {step} takes as long as before, within the steps' own spread ({times}).");
    }
    let direction = if phase.change() > 0.0 { "longer" } else { "less time" };
    let mut told = format!("A {step} takes {} {direction} ({times})", percent(phase.change().abs()));
    let own = causes.iter().filter(|cause| cause.phase == phase.phase);
    for (place, cause) in own.take(TOLD_CAUSES).enumerate() {
        let share = (cause.head_ms - cause.base_ms) / (phase.head.ms - phase.base.ms);
        let amount = if share >= 0.995 { "all".into() } else { format!("{:.0}%", 100.0 * share) };
        told += &format!("; {amount}{} is {}", if place == 0 { " of that" } else { "" }, cause.phrase());
    }
    told.push('.');
    if let (Some(before), Some(after)) = (phase.base.tokens, phase.head.tokens)
        && differ(before, after)
    {
        told += &format!(" It also holds {} tokens instead of {}.", figure(after), figure(before));
    }
    told
}

/// One kind of work in one phase.
struct Row<'a> {
    phase: &'a PhaseChange,
    work: Work,
}

impl Row<'_> {
    fn bar(&self, ms: f64) -> String {
        bar(ms, self.phase.base.ms.max(self.phase.head.ms))
    }
}

impl Explanation {
    /// Plain text, with the phases that changed first.
    pub fn sentences(&self) -> String {
        let mut phases: Vec<&PhaseChange> = self.phases.iter().collect();
        phases.sort_by_key(|phase| !phase.has_changed);
        let mut sentences: Vec<String> = phases.iter().map(|phase| sentence(phase, &self.causes)).collect();
        if let Some(slowest) = &self.slowest_rank {
            sentences.push(if slowest.lag > SMALLEST_LAG {
                format!(
                    "Rank {} is the slowest of {}, by {}. The others wait for it, and the figures are its own.",
                    slowest.rank,
                    slowest.ranks,
                    percent(slowest.lag)
                )
            } else {
                format!("The {} ranks keep pace. The figures are those of rank {}.", slowest.ranks, slowest.rank)
            });
        }
        sentences.join(" ")
    }

    /// The form that may go onto a site.
    pub fn published(mut self) -> Explained {
        for cause in &mut self.causes {
            cause.name = public::label(&cause.name);
            cause.replaces = cause.replaces.as_deref().map(public::label);
        }
        let leading =
            self.phases.iter().find(|phase| self.causes.first().is_some_and(|cause| cause.phase == phase.phase));
        let mut parts = Vec::new();
        if let Some(PhaseChange { base, head, .. }) = leading.or(self.phases.last()) {
            for work in Work::ALL.into_iter().filter(|work| base.part(*work) + head.part(*work) > 0.0) {
                parts.push(StepPart { kind: work.name().into(), base_ms: base.part(work), head_ms: head.part(work) });
            }
        }
        Explained { text: self.sentences(), parts }
    }

    /// In Markdown.
    pub fn tables(&self) -> String {
        let causes = [
            Column::left("Cause", |cause: &&Cause| text(&cause.name)),
            Column::left("Kind", |cause: &&Cause| cause.kind.name().into()),
            Column::left("In each", |cause: &&Cause| step_of(cause.phase).into()),
            Column::right("Base, ms", |cause: &&Cause| figure(cause.base_ms)),
            Column::right("Head, ms", |cause: &&Cause| figure(cause.head_ms)),
            Column::right("Share", |cause: &&Cause| percent(cause.share)),
        ];
        let parts = [
            Column::left("In each", |row: &Row| step_of(row.phase.phase).into()),
            Column::left("Kind", |row: &Row| row.work.name().into()),
            Column::left("Base, ms", |row: &Row| row.bar(row.phase.base.part(row.work))),
            Column::left("Head, ms", |row: &Row| row.bar(row.phase.head.part(row.work))),
            Column::right("Change, of a step", |Row { phase, work }: &Row| {
                change((phase.head.part(*work) - phase.base.part(*work)) / phase.base.ms)
            }),
        ];
        let rows = self.phases.iter().flat_map(|phase| Work::ALL.map(|work| Row { phase, work }));
        let rows = rows.filter(|Row { phase, work }| phase.base.part(*work) + phase.head.part(*work) > 0.0);
        table("Causes", &causes, &self.causes) + &table("Where a step's time went", &parts, rows)
    }
}
