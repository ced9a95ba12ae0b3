//! Finds a workflow's runs.

use super::api::Api;
use super::replies::WorkflowRun;
use anyhow::Result;
use std::ops::ControlFlow;
use std::time::Duration;

const LONGEST_PAUSE: Duration = Duration::from_secs(60);

/// Whose runs are meant.
#[derive(clap::Args)]
pub struct Workflow {
    /// The workflow's file name
    #[arg(long = "workflow", value_name = "FILE")]
    file: String,
    /// Also the runs of this repository's workflows that call it
    #[arg(long)]
    callers: bool,
}

impl Workflow {
    /// The newest runs that fit the API's `filters` and `is_wanted`, newest first.
    pub fn runs(
        &self,
        api: &Api,
        filters: &[(&str, &str)],
        most: usize,
        is_wanted: impl Fn(&WorkflowRun) -> bool,
    ) -> Result<Vec<WorkflowRun>> {
        let list = |path: &str, is_wanted: &dyn Fn(&WorkflowRun) -> bool| {
            let mut runs: Vec<WorkflowRun> = Vec::new();
            api.each_page(path, filters, |page| {
                runs.extend(page.into_iter().filter(is_wanted));
                if runs.len() >= most { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
            })?;
            anyhow::Ok(runs)
        };
        let mut runs = list(&format!("actions/workflows/{}/runs", self.file), &is_wanted)?;
        // GitHub lists a called workflow's run under its caller only. With a filter, it gives the newest thousand.
        if self.callers {
            let called = format!("{}/.github/workflows/{}@", api.repository(), self.file).to_lowercase();
            let calls_it = |run: &WorkflowRun| {
                run.referenced_workflows.iter().flatten().any(|other| other.path.to_lowercase().starts_with(&called))
            };
            runs.extend(list("actions/runs", &|run| calls_it(run) && is_wanted(run))?);
        }
        runs.sort_by(|a, b| (&b.created_at, b.id).cmp(&(&a.created_at, a.id)));
        runs.truncate(most);
        Ok(runs)
    }

    /// The latest finished runs on a branch of this repository, newest first, however they ended.
    pub fn finished_runs(
        &self,
        api: &Api,
        branch: &str,
        current: Option<&str>,
        most: usize,
    ) -> Result<Vec<WorkflowRun>> {
        self.runs(api, &[("branch", branch)], most, |run| {
            // A fork's branch can be called main too.
            let is_here =
                run.head_repository.as_ref().is_none_or(|head| head.full_name.eq_ignore_ascii_case(api.repository()));
            let is_pull_request = run.event.as_ref().is_some_and(|event| event.starts_with("pull_request"));
            let is_other = current != Some(&run.id.to_string());
            run.head_branch.as_deref() == Some(branch) && run.is_finished() && is_here && !is_pull_request && is_other
        })
    }

    /// A pull request's last run of this commit before the current one, once it has ended.
    pub fn wait_for_previous(&self, api: &Api, commit: &str, current: u64) -> Result<Option<WorkflowRun>> {
        let filters = [("head_sha", commit), ("event", "pull_request")];
        let mut pause = Duration::from_secs(1);
        loop {
            let previous = self.runs(api, &filters, 1, |run| run.id < current)?.pop();
            if previous.as_ref().is_none_or(WorkflowRun::is_finished) {
                return Ok(previous);
            }
            std::thread::sleep(pause);
            pause = LONGEST_PAUSE.min(2 * pause);
        }
    }
}
