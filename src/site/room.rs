//! Warns before a site outgrows GitHub Pages.

use crate::history::{Entry, Store};

const PAGES_BYTES: u64 = 1_000_000_000;
/// A site is warned of when it is this full, or has less than this many days left at its pace so far.
const NEARLY_FULL: u64 = PAGES_BYTES / 10 * 8;
const FEW_DAYS: u64 = 180;

fn advice(bytes: u64, age_days: u64) -> Option<String> {
    let days_left = PAGES_BYTES.saturating_sub(bytes).saturating_mul(age_days) / bytes.max(1);
    let is_filling = bytes > PAGES_BYTES / 4 && days_left < FEW_DAYS;
    (bytes > NEARLY_FULL || is_filling).then(|| {
        format!(
            "the site holds {} MB of the 1,000 MB that GitHub Pages serves, and at its pace is full in about {days_left} days. \
             Publish some suites to another repository with --remote, or serve the branch from another static host. \
             Publishing goes on either way, and loses nothing",
            bytes / 1_000_000
        )
    })
}

pub fn warning(bytes: u64, store: &Store) -> Option<String> {
    let seconds = || store.entries.iter().filter_map(Entry::order).map(|run| run.second);
    if bytes <= PAGES_BYTES / 4 {
        return None;
    }
    advice(bytes, (seconds().max()? - seconds().min()?).unsigned_abs() / 86_400)
}

#[cfg(test)]
mod tests {
    use super::advice;

    #[test]
    fn a_site_that_fills_fast_is_warned_of_early() {
        assert_eq!(advice(700_000_000, 1800), None);
        assert!(advice(810_000_000, 1800).unwrap().contains("about 422 days"));
        assert!(advice(400_000_000, 100).unwrap().contains("about 150 days"));
        assert_eq!(advice(1_000_000, 0), None);
    }
}
