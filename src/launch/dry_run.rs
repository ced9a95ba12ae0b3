//! A job's commands in the order in which they would run. Working them out also checks them.

use super::commands::Launcher;
use super::places::Invocation;
use super::servers::{Deployment, Placement};
use super::slurm::AllocationRequest;
use super::values::SampleRequest;
use super::variables::filled_env;
use crate::spec::{Job, Process};
use anyhow::{Result, bail};

fn heading(deployment: &Deployment, placement: &Placement) -> String {
    let role = deployment.layout.role(&placement.position);
    let url = placement.address().url();
    let title = deployment.title(placement);
    let title = title.strip_prefix("the ").unwrap_or(&title);
    if !placement.is_head() {
        return format!("# {title}");
    }
    let after = if role.needs.is_empty() { String::new() } else { format!(", after {}", role.needs.join(" and ")) };
    let sign = if role.health == Process::LISTENS {
        format!("{url} listens")
    } else {
        format!("{url}{} answers", role.health)
    };
    let note = if role.port.is_none() { " (a real run takes a free port)" } else { "" };
    format!("# {title}{after}, ready when {sign}{note}")
}

impl Launcher<'_> {
    pub fn dry_run(&self, job: &Job) -> Result<String> {
        let mut lines = vec![format!("# job {}", job.id)];
        for command in &job.commands {
            lines.push(Invocation::direct(command.clone(), filled_env(&job.env)).to_string());
        }
        let requests = self.requests_of(&self.cells_of(job));
        lines.extend(self.commands_of(&requests, Some(job.timeout_minutes))?);
        Ok(lines.join("\n") + "\n")
    }

    /// The lines for some samples that follow each other.
    pub fn commands_of(&self, requests: &[SampleRequest], job_minutes: Option<f64>) -> Result<Vec<String>> {
        let mut lines = Vec::new();
        let mut running = None;
        let mut held = None::<AllocationRequest>;
        for request in requests {
            let cell = request.cell;
            let deployment = self.deployment(request.cell)?;
            let client = self.client_invocation(request, &deployment)?;
            if request.is_profile && deployment.placements.is_empty() {
                bail!("{} has no `server`, so there is nothing to profile", cell.id);
            }
            if let Some(allocation_request) = AllocationRequest::of(&deployment.layout)
                && !held.as_ref().is_some_and(|held| held.covers(&allocation_request))
            {
                lines.push(format!("# {allocation_request}, kept for what follows"));
                let minutes = job_minutes.unwrap_or(cell.settings.timeout_minutes);
                lines.push(crate::util::text::join_words(allocation_request.command("benchgrid-RANDOM", minutes, 1)));
                held = Some(allocation_request);
            }
            let start = Some(self.server_start(request));
            for placement in
                deployment.placements.iter().filter(|_| !cell.settings.recipe.shares_servers || start != running)
            {
                lines.push(heading(&deployment, placement));
                lines.push(self.server_invocation(request, &deployment, placement)?.to_string());
            }
            running = start;
            let loads = cell.workload.search.filter(|_| !request.is_profile).map(|search| {
                format!(", run again for each load that the search tries from {} to {}", search.least, search.most)
            });
            lines.push(format!("# client for {}{}", request.label, loads.unwrap_or_default()));
            lines.push(client.to_string());
        }
        Ok(lines)
    }
}
