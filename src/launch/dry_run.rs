//! A job's commands in the order in which they would run. Working them out also checks them.

use super::commands::Launcher;
use super::places::Invocation;
use super::servers::{Post, Wiring};
use super::slurm::Request;
use super::values::Turn;
use super::variables::filled_env;
use crate::spec::{Job, Process};
use anyhow::{Result, bail};

fn heading(wiring: &Wiring, post: &Post) -> String {
    let (role, url) = (wiring.layout.role(&post.seat), post.address().url());
    let title = wiring.title(post);
    let title = title.strip_prefix("the ").unwrap_or(&title);
    if !post.is_head() {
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
        let turns: Vec<Turn> = self.cells_of(job).into_iter().flat_map(|cell| self.turns(cell)).collect();
        lines.extend(self.commands_of(&turns, Some(job.timeout_minutes))?);
        Ok(lines.join("\n") + "\n")
    }

    /// The lines for some samples that follow each other.
    pub fn commands_of(&self, turns: &[Turn], job_minutes: Option<f64>) -> Result<Vec<String>> {
        let (mut lines, mut running, mut held) = (Vec::new(), None, None::<Request>);
        for turn in turns {
            let (cell, wiring) = (turn.cell, self.wiring(turn.cell)?);
            let client = self.client_invocation(turn, &wiring)?;
            if turn.is_profile && wiring.posts.is_empty() {
                bail!("{} has no `server`, so there is nothing to profile", cell.id);
            }
            if let Some(request) = Request::of(&wiring.layout)
                && !held.as_ref().is_some_and(|held| held.covers(&request))
            {
                lines.push(format!("# {request}, kept for what follows"));
                let minutes = job_minutes.unwrap_or(cell.settings.timeout_minutes);
                lines.push(crate::util::text::join_words(request.command("benchgrid-RANDOM", minutes, 1)));
                held = Some(request);
            }
            let start = Some(self.server_start(turn));
            for post in wiring.posts.iter().filter(|_| !cell.settings.recipe.shares_servers || start != running) {
                lines.push(heading(&wiring, post));
                lines.push(self.server_invocation(turn, &wiring, post)?.to_string());
            }
            running = start;
            lines.push(format!("# client for {}", turn.label));
            lines.push(client.to_string());
        }
        Ok(lines)
    }
}
