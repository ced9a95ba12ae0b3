//! Whether a run is the main branch's. Every command asks here, since only such a run publishes or moves a tag.

use super::{Subject, Trigger};
use crate::util::text::patterns::Patterns;

/// How a run stands to the main branch.
#[derive(Debug, PartialEq)]
pub enum Branch {
    Main,
    /// Another branch, a tag or a pull request, which builds its own image.
    Other,
    /// Its ref is main's, and so is its image, but it is run for other code. The text says why.
    ForOtherCode(String),
}

impl Trigger {
    /// A tag called `main` is not the main branch, and nor is `pull_request_target`, whose ref says so.
    pub fn branch(&self, main_branch: &str) -> Branch {
        let is_other = |git_ref: &String| git_ref.strip_prefix("refs/heads/").unwrap_or(git_ref) != main_branch;
        if self.is_pull_request() || self.git_ref.as_ref().is_some_and(is_other) {
            return Branch::Other;
        }
        match self.subjects.iter().find_map(|subject| subject.other_than(main_branch)) {
            Some(why) => Branch::ForOtherCode(why),
            None => Branch::Main,
        }
    }

    /// The name of the branch or the tag whose own code runs, if `patterns` call it a release.
    pub fn release(&self, patterns: &[String]) -> Option<String> {
        let name = match (&self.git_ref, self.subjects.as_slice()) {
            _ if self.is_pull_request() => return None,
            (None, [Subject::Checkout(branch)]) => branch.as_deref()?,
            (Some(git_ref), []) => git_ref.trim_start_matches("refs/heads/").trim_start_matches("refs/tags/"),
            _ => return None,
        };
        let is_release = !name.starts_with("refs/") && Patterns::new(patterns).is_ok_and(|known| known.matches(name));
        is_release.then(|| name.into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::spec::events;

    #[test]
    fn an_event_for_other_code_is_not_mains() {
        for (payload, is_main) in [
            (r#"{"inputs": {}}"#, true),
            (r#"{"issue": {"number": 1}}"#, true),
            (r#"{"workflow_run": {"head_branch": "main", "event": "push"}}"#, true),
            (r#"{"pull_request": {"number": 7}}"#, false),
            (r#"{"issue": {"pull_request": {}}}"#, false),
            (r#"{"workflow_run": {"head_branch": "fix"}}"#, false),
            (r#"{"workflow_run": {"head_branch": null}}"#, false),
            (r#"{"workflow_run": {"head_branch": "main", "event": "pull_request"}}"#, false),
            (
                r#"{"workflow_run": {"head_branch": "main", "head_repository": {"full_name": "fork/r"}},
                    "repository": {"full_name": "org/r"}}"#,
                false,
            ),
        ] {
            let mut trigger =
                Trigger { event: events::CALL.into(), git_ref: Some("refs/heads/main".into()), ..Default::default() };
            trigger.read_event(&crate::util::text::scanner::parse(payload).unwrap());
            assert_eq!(trigger.branch("main") == Branch::Main, is_main, "{payload}");
        }
    }
}
