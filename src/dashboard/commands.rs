//! The commands that go with a finding, wherever it is shown.

use crate::series::{Part, Verdict};
use crate::util::text::join_words;
use crate::verdict::{Finding, FindingKind};
use serde::Serialize;

/// What a command does about a finding.
#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    Run,
    Reproduce,
    Bisect,
    Diff,
    Accept,
    Exclude,
}

/// A command line, less the flags that name the site.
#[derive(Serialize)]
pub struct Command {
    pub action: Action,
    text: String,
}

impl Command {
    fn new(action: Action, words: &[&str]) -> Self {
        Self { action, text: join_words([&["benchgrid"], words].concat()) }
    }

    pub fn reproduce(suite_file: &str, run: &str, cell: &str) -> Self {
        Self::new(Action::Reproduce, &["reproduce", suite_file, "--run", run, "--cell", cell])
    }

    /// `site_flags` are as `--remote origin`.
    pub fn line(&self, site_flags: &str) -> String {
        if self.action == Action::Bisect { self.text.clone() } else { format!("{} {site_flags}", self.text) }
    }
}

/// All that can be done about a finding, starting with what fits its cause best.
/// A suite that was only imported has no file, and so nothing that could be run.
pub fn for_finding(finding: &Finding, suite: &str, suite_file: Option<&str>) -> Vec<Command> {
    let mut commands = Vec::new();
    if let Some((file, worst)) = suite_file.zip(finding.cells.first()) {
        if finding.kind == FindingKind::Overdue {
            let models = format!("models={}", finding.variant_id);
            commands.push(Command::new(Action::Run, &["run", file, "--input", &models]));
        }
        commands.push(Command::reproduce(file, &worst.run, &worst.id));
        if let Some(bisect) = bisect(finding, file) {
            // A confirmed drop has been seen often enough. A crash is quickest understood by seeing it.
            let is_next = finding.kind == FindingKind::Drop && finding.verdict == Verdict::Regressed;
            commands.insert(if is_next { 0 } else { commands.len() }, bisect);
        }
    }
    if let Some(good) = finding.onset.last_good.as_ref().filter(|good| good.run != finding.onset.first_bad.run) {
        let bad = &finding.onset.first_bad;
        commands.push(Command::new(Action::Diff, &["diff", &good.run, &bad.run, "--suite", suite, "--out", "diff"]));
    }
    commands.push(Command::new(
        Action::Accept,
        &["accept", &finding.id(), "--suite", suite, "--reason", "Why this is fine"],
    ));
    if let Some(exclude) = exclude(finding, suite) {
        commands.insert(if finding.machine.is_some() { 0 } else { commands.len() }, exclude);
    }
    commands
}

/// Finds the first bad commit, or else tries the two images.
fn bisect(finding: &Finding, suite_file: &str) -> Option<Command> {
    if ![FindingKind::Drop, FindingKind::Failure].contains(&finding.kind) || !finding.onset.may_blame_the_code() {
        return None;
    }
    let good = finding.onset.last_good.as_ref()?;
    let bad = &finding.onset.first_bad;
    let differing = |good: &Option<String>, bad: &Option<String>| good.clone().zip(bad.clone()).filter(|(a, b)| a != b);
    let start = ["bisect", suite_file, "--cell", &finding.cells.first()?.id];
    let command = |ends: &[&str]| Command::new(Action::Bisect, &[&start, ends, &["--out", "bisect"]].concat());
    // A given image was not built from the run's commit, so no commit can explain it.
    let commits = differing(&good.commit, &bad.commit).filter(|_| !good.has_given_image && !bad.has_given_image);
    if let Some((good, bad)) = commits {
        return Some(command(&["--good", &good, "--bad", &bad]));
    }
    let (good, bad) = differing(&good.image, &bad.image)?;
    Some(command(&["--images", &format!("{good},{bad}")]))
}

/// Withdraws its first bad run, or all that its slow runner has measured.
fn exclude(finding: &Finding, suite: &str) -> Option<Command> {
    let first_bad = &finding.onset.first_bad;
    let day = first_bad.time.date_naive().to_string();
    let cells = finding.cell_ids().join(",");
    let which = match &finding.machine {
        _ if finding.kind == FindingKind::Overdue => return None,
        Some(machine) if machine.part == Part::Runner && !machine.value.is_empty() => {
            vec!["--runner", &machine.value, "--since", &day]
        }
        _ => vec![&first_bad.run, "--cells", &cells],
    };
    let rest = ["--suite", suite, "--reason", "Why this is wrong"];
    Some(Command::new(Action::Exclude, &[&["exclude"], &which[..], &rest].concat()))
}
