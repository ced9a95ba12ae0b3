//! What a finding's issue says.

use crate::dashboard::commands::{self, Action};
use crate::report::{fit, markdown};
use crate::spec::IssueRoutes;
use crate::util::text::escape;
use crate::util::text::format::{clip, list};
use crate::verdict::{Finding, FindingKind, Findings};

pub const SINCE_MARKER: &str = "<!-- since ";
const USUAL_LABELS: [&str; 2] = ["performance", "regression"];

/// What a suite's issues are to show.
pub struct Standing {
    pub suite: String,
    pub suite_file: Option<String>,
    pub findings: Findings,
    pub dashboard_url: Option<String>,
    /// How a person names the site in a command.
    pub site_flags: String,
    pub routes: IssueRoutes,
    /// A suite may keep no issues, so only its own runs open one, and only they know all that one says.
    pub may_open: bool,
}

/// An issue as it should be.
pub struct IssueText {
    pub title: String,
    pub body: String,
    pub labels: Vec<String>,
    pub assignees: Vec<String>,
}

impl IssueText {
    /// `marker` is the hidden line by which the issue is found again.
    pub fn new(marker: &str, standing: &Standing, finding: &Finding) -> Self {
        let (title, closes_when, accept_if) = match finding.kind {
            FindingKind::Drop if finding.machine.is_some() => {
                ("Slow machine", "the cells recover there", "it is to stay this slow")
            }
            FindingKind::Drop => ("Regression", "the cells recover", "the new level is intended"),
            FindingKind::LostMetric => ("Lost metric", "the cells report it again", "it is meant to be gone"),
            FindingKind::Overdue => ("Not running", "the cells run again", "they are meant to rest"),
            FindingKind::Failure => ("Failure", "the cells pass", "they are not to run for now"),
        };
        let mut advice = format!("This issue closes when {closes_when}, or leave the suite.");
        if finding.machine.is_none() {
            advice += " To keep it quiet until a date, give the model a `known_issue` in the suite.";
        }
        advice += "\n";
        for command in commands::for_finding(finding, &standing.suite, standing.suite_file.as_deref()) {
            let purpose = match command.action {
                Action::Run => "To run it now".into(),
                Action::Reproduce => "To run its worst cell again as it ran then".into(),
                Action::Bisect => "To find where it began".into(),
                Action::Diff => "To set the last good run beside the first bad one".into(),
                Action::Accept => {
                    format!("If {accept_if}, run the workflow \"benchgrid decisions\" to accept `{}`, or", finding.id())
                }
                Action::Exclude => "If the results themselves are wrong, run that workflow to withdraw them, or".into(),
            };
            advice += &format!("\n{purpose}:\n\n{}", escape::code_block(&command.line(&standing.site_flags)));
        }
        let body = format!(
            "{marker}\n{SINCE_MARKER}{} -->\n{}\nCells: {}\n\n{advice}",
            finding.onset.first_bad.time.timestamp(),
            markdown::finding(finding, standing.dashboard_url.as_deref(), &[]),
            escape::markdown(&list(finding.cell_ids(), 50)),
        );
        // A title is plain text, but a mention in it still notifies.
        let title = clip(&format!("{title} in {}: {}", standing.suite, finding.name), 200)
            .replace(char::is_control, " ")
            .replace('@', "@\u{200b}");
        let routes = &standing.routes;
        let route = if finding.machine.is_some() { &routes.of_suite } else { routes.of_variant(&finding.variant_id) };
        let own_labels = route.labels.iter().map(String::as_str).filter(|label| !USUAL_LABELS.contains(label));
        Self {
            title,
            body: fit::fit(&body, fit::BODY_BYTES, "the run's report").into_owned(),
            labels: USUAL_LABELS.into_iter().chain(own_labels).map(String::from).collect(),
            assignees: route.assignees.clone(),
        }
    }
}
