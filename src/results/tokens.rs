//! Whether the tokens that a client counted really came. A client can count a broken or empty reply as a whole one.

use super::measurement::Measurement;
use crate::series::{FaultKind, Reason, Threshold, metric};
use crate::spec::CellSpec;

/// Encoding a reply's text again gives a few percent fewer tokens, and more so where it holds special ones.
const LEAST_RETOKENIZED: f64 = 0.5;

/// Why the result's token counts show a broken run, if they do.
pub fn check(found: &Measurement, planned: Option<&CellSpec>) -> Option<Reason> {
    if planned.is_some_and(|cell| cell.gates().token_lengths == Some(Threshold::Off)) || found.has_media() {
        return None;
    }
    let counted = found.get(metric::OUTPUT_TOKENS)?;
    if let Some(retokenized) = found.retokenized.filter(|tokens| *tokens < counted * LEAST_RETOKENIZED) {
        return Some(FaultKind::EmptyReplies.with([retokenized, counted]));
    }
    let asked = f64::from(exact_length(planned?)?) * f64::from(found.completed?);
    let reason = FaultKind::WrongTokenCount.with([counted, asked]);
    let detail = format!("{reason}; if this server cannot hold a length, set gates.token_lengths");
    (counted != asked).then(|| reason.told(detail))
}

/// The length of every reply, if the client asks for one length, holds the server to it, and counts as the server does.
fn exact_length(cell: &CellSpec) -> Option<u32> {
    let random = cell.workload.random.filter(|random| random.ratio == 1.0 && cell.gates().token_lengths.is_none())?;
    let has = |part: &str| cell.client_words().any(|word| word.replace('_', "-").contains(part));
    let is_sglang = has("sglang.bench");
    let is_held = has("--ignore-eos") || is_sglang || (has("ignore-eos:") && has("--use-server-token-count"));
    let sets_own_length = |word: &String| ["output-len", "range-ratio", "--osl"].iter().any(|flag| word.contains(flag));
    let is_overruled = has("--disable-ignore-eos") || cell.settings.client_args.iter().any(sets_own_length);
    (is_held && !is_overruled).then_some(random.osl)
}
