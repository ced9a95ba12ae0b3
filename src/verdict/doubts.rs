//! Which cells are worth a rerun the same night, when there is GPU time for only a few.

use crate::series::Verdict;
use indexmap::IndexMap;
use std::cmp::Reverse;

/// A cell whose verdict a rerun could change.
pub struct Doubt<T> {
    pub cell: T,
    pub variant_id: String,
    pub verdict: Verdict,
    /// Of its worst metric. Less is worse.
    pub severity: (usize, i64),
}

/// Whether a rerun is worth its time. Off main there is no next night. On main, a new regression is about to get an issue.
pub fn is_in_doubt(verdict: Verdict, alert: bool, on_main: bool) -> bool {
    verdict == Verdict::Suspect || (verdict == Verdict::Regressed && (alert || !on_main))
}

/// The models take turns, since one rerun speaks for a whole model. Those that are about to get an issue go first, and
/// then those with the most cells in doubt: the deepest dip of one cell is the likeliest to be gone by itself.
pub fn in_order<T>(mut doubts: Vec<Doubt<T>>) -> Vec<T> {
    doubts.sort_by_key(|doubt| (doubt.verdict, doubt.severity));
    let mut by_variant: IndexMap<String, Vec<Doubt<T>>> = IndexMap::new();
    for doubt in doubts {
        by_variant.entry(doubt.variant_id.clone()).or_default().push(doubt);
    }
    by_variant.sort_by_cached_key(|_, doubts| (doubts[0].verdict, doubts[0].severity.0, Reverse(doubts.len())));
    let mut turns: Vec<(usize, Doubt<T>)> =
        by_variant.into_values().flat_map(|doubts| doubts.into_iter().enumerate()).collect();
    turns.sort_by_key(|(turn, _)| *turn);
    turns.into_iter().map(|(_, doubt)| doubt.cell).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn models_take_turns_and_a_wide_drop_goes_before_a_deep_one() {
        let doubt = |(cell, verdict, percent): (&'static str, Verdict, i64)| Doubt {
            cell,
            variant_id: cell[..1].into(),
            verdict,
            severity: (1, -percent),
        };
        let doubts = [
            ("a1", Verdict::Suspect, 40),
            ("b1", Verdict::Suspect, 6),
            ("b2", Verdict::Suspect, 7),
            ("c1", Verdict::Regressed, 3),
        ];
        assert_eq!(in_order(doubts.map(doubt).into()), ["c1", "b2", "a1", "b1"]);
    }
}
