//! Entry points for the fuzzer in `fuzz/`: one for each parser that this project wrote.
//! Each panics if the parser does, or if it breaks a promise.

use crate::convert::CsvHistory;
use crate::series::image::Reference;
use crate::suite::{self, Suite};
use crate::util::text;
use crate::util::text::flexible::Labels;
use crate::{history, results};
use std::sync::LazyLock;

/// Feeds some bytes to one parser.
pub type Target = fn(&[u8]);

/// Each target's name, the target, and a sound input to start from.
pub const TARGETS: [(&str, Target, &str); 14] = [
    ("json", json, include_str!("../fuzz/seeds/json")),
    ("data_js", data_js, include_str!("../fuzz/seeds/data_js")),
    ("history_csv", history_csv, include_str!("../fuzz/seeds/history_csv")),
    ("param_lists", param_lists, include_str!("../fuzz/seeds/param_lists")),
    ("selector", selector, include_str!("../fuzz/seeds/selector")),
    ("image_reference", image_reference, include_str!("../fuzz/seeds/image_reference")),
    ("cron", cron, include_str!("../fuzz/seeds/cron")),
    ("catalog", catalog, include_str!("../fuzz/seeds/catalog")),
    ("patterns", patterns, include_str!("../fuzz/seeds/patterns")),
    ("git_tree", git_tree, include_str!("../fuzz/seeds/git_tree")),
    ("record", record, include_str!("../fuzz/seeds/record")),
    ("counters", counters, include_str!("../fuzz/seeds/counters")),
    ("trace", trace, TRACE),
    ("suite_file", suite_file, include_str!("../fuzz/suite.yaml")),
];

const TRACE: &str = include_str!("../fuzz/seeds/trace");

static SUITE: LazyLock<Suite> =
    LazyLock::new(|| suite::parse("suite.yaml".as_ref(), include_str!("../fuzz/suite.yaml")).expect("the seed"));

/// What serde_json accepts, the lenient parser must accept too. Then the clients' readers get their turn.
fn json(bytes: &[u8]) {
    let Ok(text) = std::str::from_utf8(bytes) else { return results::read_bytes(bytes) };
    if serde_json::from_str::<serde_json::Value>(text).is_ok()
        && text.len() < 400
        && text.matches(['[', '{']).count() < crate::util::limits::NESTING
    {
        text::scanner::parse(text).expect("valid JSON was refused");
    }
    results::read_bytes(bytes);
}

fn data_js(bytes: &[u8]) {
    if let Ok(import) = crate::convert::data_js::import(bytes, None, None) {
        assert!(import.dropped.values().sum::<usize>() <= import.points);
        assert!(import.files.iter().all(|file| file.path.split('/').count() == 4 && !file.path.contains("..")));
    }
}

fn history_csv(bytes: &[u8]) {
    let text = format!("{}\n{}", crate::convert::csv_columns::header()[..16].join(","), String::from_utf8_lossy(bytes));
    if let Ok(history) = CsvHistory::parse(&text) {
        _ = history.import(None);
    }
}

fn param_lists(bytes: &[u8]) {
    if let Ok(sets) = suite::parse_param_lists(&String::from_utf8_lossy(bytes)) {
        let typed: Vec<_> =
            sets.iter().map(|set| format!("{},{},{},{}", set.isl, set.osl, set.concurrency, set.ratio)).collect();
        assert_eq!(suite::parse_param_lists(&typed.join(";")), Ok(sets));
    }
}

fn selector(bytes: &[u8]) {
    if let Ok(selection) = SUITE.select(&Labels(vec![String::from_utf8_lossy(bytes).into()])) {
        assert!(selection.ids().iter().all(|id| SUITE.variants.iter().any(|variant| variant.named.id() == *id)));
    }
}

fn image_reference(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    if let Ok(Reference { repository, tag, digest, .. }) = Reference::parse(&text) {
        let part = |mark: &str, part: Option<&str>| part.map(|part| format!("{mark}{part}")).unwrap_or_default();
        assert_eq!(format!("{repository}{}{}", part(":", tag), part("@", digest)), text);
        assert!(!text.starts_with('-') && !text.contains(char::is_whitespace));
    }
}

fn cron(bytes: &[u8]) {
    let schedule = SUITE.schedule.as_ref().expect("the seed's schedule");
    _ = crate::suite::rotation::group_named_by(schedule, &String::from_utf8_lossy(bytes), Default::default());
}

/// What is imported must be a suite.
fn catalog(bytes: &[u8]) {
    let catalogs = [("models.json".to_string(), String::from_utf8_lossy(bytes).into_owned())];
    if let Ok(imported) = crate::import::import(&catalogs, "suite.yaml".as_ref()) {
        suite::parse("suite.yaml".as_ref(), &imported.text).expect("the imported suite was refused");
    }
}

/// The first line is a name, and the rest are GitHub's filter patterns.
fn patterns(bytes: &[u8]) {
    let lines: Vec<String> = String::from_utf8_lossy(bytes).lines().map(String::from).collect();
    if let Some((name, patterns)) = lines.split_first()
        && let Ok(patterns) = text::patterns::Patterns::new(patterns)
    {
        patterns.matches(name);
    }
}

fn git_tree(bytes: &[u8]) {
    for name in crate::history::storage::parse_tree(bytes, 20).unwrap_or_default().keys() {
        assert!(name != ".." && !name.contains('/'));
    }
}

fn record(bytes: &[u8]) {
    _ = history::parse_run("run.json".as_ref(), &String::from_utf8_lossy(bytes));
}

fn counters(bytes: &[u8]) {
    crate::launch::read_pages(bytes);
}

/// A step's parts add up to it, and a trace does not differ from itself.
fn trace(bytes: &[u8]) {
    if let Ok(explanation) = crate::trace::explain_bytes(TRACE.as_bytes(), bytes) {
        for step in explanation.phases.iter().map(|phase| &phase.head) {
            assert!((step.parts.values().sum::<f64>() - step.ms).abs() <= 1e-6 * step.ms);
        }
        assert!(!explanation.sentences().is_empty() && !explanation.tables().is_empty());
    }
    if let Ok(explanation) = crate::trace::explain_bytes(bytes, bytes) {
        assert!(explanation.causes.is_empty());
    }
}

fn suite_file(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    // These keys would make the fuzzer read whatever files it names.
    if !text.contains("include")
        && !text.contains("logo")
        && let Ok(suite) = suite::parse("suite.yaml".as_ref(), &text)
    {
        _ = crate::plan::lint::review(&suite);
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn mutated_seeds_break_no_promise() {
        let mut random = fastrand::Rng::with_seed(7);
        for (_, target, seed) in super::TARGETS {
            for _ in 0..300 {
                let mut bytes = seed.trim_end().as_bytes().to_vec();
                for _ in 0..random.usize(0..4) {
                    let to = random.usize(..bytes.len());
                    let from = random.usize(..bytes.len());
                    bytes[to] = if random.bool() { bytes[from] } else { random.u8(..) };
                }
                target(&bytes);
            }
        }
    }
}
