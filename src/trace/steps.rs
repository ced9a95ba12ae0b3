//! Cuts a trace into steps: by the engine's own annotations, or else by a kernel that runs once in each.

use super::events::{Annotation, Trace};
use crate::series::median;
use regex::Regex;
use serde::{Deserialize, Serialize};
use std::sync::LazyLock;

/// With fewer there is no spread to speak of.
pub const FEWEST_STEPS: usize = 3;
/// A step that is this many times the usual one, and rare, is the server waiting for a request.
const PAUSE_FACTOR: f64 = 5.0;
const STEPS_FOR_EACH_PAUSE: usize = 50;
/// The host's annotations are of use only where the GPU keeps up with it, so that they cover this share of its events.
const COVERED_SHARE: f64 = 0.8;
const PROFILER_STEP: &str = "ProfilerStep#";

/// As `execute_context_1(512)_generation_8(8)`. Its detailed form has more figures in each bracket.
static VLLM: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"^execute_.*context_\d+\((?:sq)?(\d+).*_generation_\d+\((?:sq)?(\d+)").ok());

/// What a step does. One that does some of both is a prefill.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    Prefill,
    Decode,
    /// The trace does not tell.
    Any,
}

/// From the start of one step to the start of the next, in microseconds.
#[derive(Clone, Copy)]
pub struct Step {
    pub start: f64,
    pub end: f64,
    pub phase: Phase,
    pub tokens: Option<f64>,
}

impl Step {
    pub fn duration(&self) -> f64 {
        self.end - self.start
    }
}

/// The phase and the tokens of the step that an annotation names, as vLLM, SGLang, ATOM and PyTorch do.
fn step_named(name: &str) -> Option<(Phase, Option<f64>)> {
    if name.starts_with(PROFILER_STEP) {
        return Some((Phase::Any, None));
    }
    if name.starts_with("execute_") {
        let found = VLLM.as_ref()?.captures(name)?;
        let prompt = f64::from(found[1].parse::<u32>().ok()?);
        let generated = f64::from(found[2].parse::<u32>().ok()?);
        return Some((if prompt > 0.0 { Phase::Prefill } else { Phase::Decode }, Some(prompt + generated)));
    }
    let starts_so = |starts: &[&str]| starts.iter().any(|start| name.starts_with(start));
    let phase = if starts_so(&["step[EXTEND", "step[MIXED", "prefill["]) {
        Phase::Prefill
    } else if starts_so(&["step[DECODE", "step[TARGET_VERIFY", "decode["]) {
        Phase::Decode
    } else {
        return None;
    };
    let figure = |key: &str| name.split_once(key)?.1.split([' ', ']', '/']).next()?.parse::<u32>().ok();
    Some((phase, figure(" toks=").or(figure(" tok=")).or(figure("bs=")).map(f64::from)))
}

pub fn names_a_step(name: &str) -> bool {
    step_named(name).is_some()
}

fn annotated(annotations: &[Annotation]) -> Vec<Step> {
    let is_the_engines = |annotation: &&Annotation| !annotation.name.starts_with(PROFILER_STEP);
    let has_engines = annotations.iter().any(|annotation| is_the_engines(&annotation));
    let mut steps: Vec<Step> = Vec::new();
    let mut last: Option<&Annotation> = None;
    for annotation in annotations.iter().filter(|annotation| !has_engines || is_the_engines(annotation)) {
        // A step is annotated once on each stream that it uses.
        if last.is_some_and(|last| last.name == annotation.name && annotation.start < last.start.midpoint(last.end)) {
            continue;
        }
        if last.is_some_and(|last| annotation.end <= last.end) {
            continue;
        }
        let Some((phase, tokens)) = step_named(&annotation.name) else { continue };
        if let Some(before) = steps.last_mut() {
            before.end = annotation.start;
        }
        steps.push(Step { start: annotation.start, end: annotation.end, phase, tokens });
        last = Some(annotation);
    }
    // The last one lacks the wait for the next.
    steps.pop();
    steps
}

fn covers_events(steps: &[Step], trace: &Trace) -> bool {
    let Some(last) = steps.last() else { return false };
    let covered = trace.events.partition_point(|event| event.start < last.end + last.duration());
    covered as f64 >= COVERED_SHARE * trace.events.len() as f64
}

/// The kernels that come round at an even pace for most of the trace, the rarest first.
fn pacemakers(trace: &Trace) -> Vec<&str> {
    let mut places: Vec<Vec<u32>> = vec![Vec::new(); trace.kernels.len()];
    for (place, event) in trace.events.iter().enumerate() {
        places[usize::from(event.kernel)].push(place as u32);
    }
    let mut found = Vec::new();
    for (name, places) in trace.kernels.keys().zip(&places).filter(|(_, places)| places.len() > FEWEST_STEPS) {
        let mut gaps: Vec<u32> = places.windows(2).map(|pair| pair[1] - pair[0]).collect();
        gaps.sort_unstable();
        // Three gaps in four are at least this long, which a kernel that comes in bursts does not manage.
        let usual_gap = gaps[gaps.len() / 4] as usize;
        if 2 * usual_gap * places.len() >= trace.events.len() {
            found.push((places.len(), name.as_str()));
        }
    }
    found.sort_unstable();
    found.into_iter().map(|(_, name)| name).collect()
}

/// Both sides must be cut at the same kernel, or one that is new and runs in every fourth step would make four into one.
pub fn shared_pacemaker(base: &Trace, head: &Trace) -> Option<String> {
    let of_head: std::collections::HashSet<&str> = pacemakers(head).into_iter().collect();
    pacemakers(base).into_iter().find(|name| of_head.contains(name)).map(String::from)
}

fn repeated(trace: &Trace, pacemaker: Option<&str>) -> Vec<Step> {
    let place_of = |name: &str| trace.kernels.get_index_of(name);
    let kernel = pacemaker.and_then(place_of).or_else(|| place_of(pacemakers(trace).first()?));
    let own = trace.events.iter().filter(|event| Some(usize::from(event.kernel)) == kernel);
    let starts: Vec<f64> = own.map(|event| event.start).collect();
    starts.windows(2).map(|pair| Step { start: pair[0], end: pair[1], phase: Phase::Any, tokens: None }).collect()
}

fn without_pauses(mut steps: Vec<Step>) -> Vec<Step> {
    for phase in [Phase::Prefill, Phase::Decode, Phase::Any] {
        let mut durations: Vec<f64> = steps.iter().filter(|step| step.phase == phase).map(Step::duration).collect();
        let Some(usual) = median(&mut durations) else { continue };
        let most_pauses = 1 + durations.len() / STEPS_FOR_EACH_PAUSE;
        let longest_kept = durations[durations.len().saturating_sub(most_pauses + 1)].max(PAUSE_FACTOR * usual);
        steps.retain(|step| step.phase != phase || step.duration() <= longest_kept);
    }
    steps
}

/// In order of time. They do not overlap.
pub fn of(trace: &Trace, pacemaker: Option<&str>) -> Vec<Step> {
    let mut steps = annotated(&trace.on_gpu);
    if steps.len() < FEWEST_STEPS {
        steps = annotated(&trace.on_host);
        if steps.len() < FEWEST_STEPS || !covers_events(&steps, trace) {
            steps = repeated(trace, pacemaker);
        }
    }
    steps.retain(|step| step.duration() > 0.0 && step.tokens != Some(0.0));
    without_pauses(steps)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_engines_annotation_gives_the_phase_and_the_tokens() {
        for (name, phase, tokens) in [
            ("execute_context_1(512)_generation_8(8)", Phase::Prefill, 520.0),
            ("execute_8_context_0(sq0sk0sqsq0sqsk0)_generation_8(sq8sk90sqsq8sqsk90)", Phase::Decode, 8.0),
            ("step[EXTEND bs=2 toks=64]", Phase::Prefill, 64.0),
            ("step[DECODE bs=2]", Phase::Decode, 2.0),
            ("decode[bs=117/128 tok=117 d=117]", Phase::Decode, 117.0),
        ] {
            assert_eq!(step_named(name), Some((phase, Some(tokens))), "{name}");
        }
        assert_eq!(step_named("execute_model"), None);
    }
}
