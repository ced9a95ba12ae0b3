//! Faults that show only in how a suite's values are written, whichever key they stand under.

use super::Suite;
use super::yaml::{Scalar, Source};
use crate::spec::arguments;
use crate::util::secrets;
use anyhow::Result;

const HOW_TO_PASS_A_SECRET: &str =
    "list its name under `container.secrets`, and write `$NAME` in `args`, `client_args` or `env`";

impl Scalar {
    /// That section is GitHub's own syntax, and is passed through.
    fn is_for_github(&self) -> bool {
        self.path.starts_with("workflow.")
    }

    /// Its own key, and the key that this stands under.
    fn keys(&self) -> (&str, &str) {
        let mut keys = self.path.rsplit('.');
        (keys.next().unwrap_or_default(), keys.next().unwrap_or_default())
    }

    fn is_only_shown(&self) -> bool {
        let (key, parent) = self.keys();
        ["name", "label", "title", "description", "dashboard_name"].contains(&key) && parent != "env"
    }

    fn is_split_into_words(&self) -> bool {
        let (key, _) = self.keys();
        let is_a_jobs_command = (key.starts_with("commands[") || key.starts_with("on_main[")) && !key.contains("][");
        key.ends_with("args") || key.ends_with("flags") || key == "command" || is_a_jobs_command
    }

    fn is_a_secret(&self, previous: Option<&Scalar>) -> bool {
        let (key, parent) = self.keys();
        let is_variable = ["env", "args"].contains(&parent);
        let flag = previous.filter(|previous| self.path.ends_with(']') && previous.text.starts_with("--"));
        secrets::holds_a_secret(&self.text)
            || (is_variable && secrets::is_literal_secret(key, &self.text))
            || flag.is_some_and(|flag| secrets::is_literal_secret(&flag.text, &self.text))
    }

    fn error(&self, source: &Source, is_its_line: impl Fn(&str) -> bool, message: &str) -> anyhow::Error {
        let line = source.lines_of(self).find(|(_, line)| is_its_line(line));
        source
            .error_on_line(line.map_or(*self.lines.start(), |(number, _)| number), format!("{}: {message}", self.path))
    }
}

/// Refuses what a reader would take for something else than it is.
pub fn check(source: &Source) -> Result<()> {
    for scalar in source.scalars.iter().filter(|scalar| !scalar.is_for_github()) {
        if scalar.text.contains("${{") && !scalar.is_only_shown() {
            let message = format!(
                "GitHub fills `${{{{ }}}}` only under `workflow`. Use one of the suite's `inputs`, or for a secret, {HOW_TO_PASS_A_SECRET}"
            );
            return Err(scalar.error(source, |line| line.contains("${{"), &message));
        }
        if scalar.lines.start() != scalar.lines.end() && scalar.is_split_into_words() {
            check_comments(source, scalar)?;
        }
    }
    Ok(())
}

/// A comment runs to the end of its line, and YAML may have joined the next lines to it.
fn check_comments(source: &Source, scalar: &Scalar) -> Result<()> {
    for comment in arguments::comments(&scalar.text) {
        let comment = format!("#{}", comment.trim_end_matches([' ', '\r']));
        let first_line = source.lines_of(scalar).map(|(_, line)| line.trim_end()).find(|line| {
            line.match_indices('#')
                .any(|(start, _)| comment.strip_prefix(&line[start..]).is_some_and(|more| more.starts_with(' ')))
        });
        if let Some(first_line) = first_line {
            let message =
                "YAML joins these lines, so this comment would drop all that follows it; start the value with `|`";
            return Err(scalar.error(source, |line| line.trim_end() == first_line, message));
        }
    }
    Ok(())
}

/// Why this cannot be the value of one of the suite's own inputs, if it is a secret.
pub fn secret_input(name: &str, value: &str) -> Option<String> {
    let is_secret = secrets::is_literal_secret(name, value) || secrets::holds_a_secret(value);
    is_secret.then(|| format!("input `{name}` holds a secret, and a run's inputs are public; {HOW_TO_PASS_A_SECRET}"))
}

impl Suite {
    /// Refuses a secret that is written into the suite, from where it would reach plans and step outputs.
    pub fn require_no_secret(&self) -> Result<()> {
        for source in &self.sources {
            let mut previous = None;
            for scalar in source.scalars.iter().filter(|scalar| !scalar.is_for_github()) {
                if scalar.is_a_secret(previous) {
                    let message = format!("holds a secret, which would be published; {HOW_TO_PASS_A_SECRET}");
                    return Err(scalar.error(source, secrets::holds_a_secret, &message));
                }
                previous = Some(scalar);
            }
        }
        Ok(())
    }
}
