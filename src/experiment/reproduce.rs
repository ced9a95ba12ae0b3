//! Runs a stored cell as it ran then, and tells whether the result is the same.

use super::arm::Arm;
use super::arm_sampler::ArmSampler;
use super::commits::uncommitted_edits;
use super::comparison::{ComparedCell, Comparison};
use super::diff::{self, Background};
use crate::history::Lookup;
use crate::plan::Planner;
use crate::series::{CellResult, Fault, FaultKind, Origin, Run, Samples, Verdict};
use crate::site::Site;
use crate::spec::{CellSpec, Plan};
use crate::util::machine::{current_commit, resolve_commit};
use crate::util::text;
use crate::util::text::format::short_commit;
use anyhow::{Context, Result, bail};
use std::path::Path;

/// One cell of a stored run.
pub struct Original {
    /// With only that cell.
    pub run: Run,
    pub cell: CellResult,
    background: Background,
}

/// What came of running it again.
pub struct Reproduction {
    pub comparison: Comparison,
    pub is_same: bool,
}

impl Original {
    /// `suite` is today's name of the suite, and `id` may be the cell's then or now.
    pub fn find(site: &mut Site, suite: &str, run: &str, id: &str, site_flags: String) -> Result<Self> {
        let mut run = Lookup::new(site.store(), suite)?.find(run)?;
        if run.origin != Origin::Planned {
            bail!("run {} was imported, or reported with no plan, so no suite says how it was made", run.info.id);
        }
        let background = Background::before(site, &run, site_flags)?;
        let resolver = background.declared.resolver();
        let id_today = |cell: &CellResult| {
            let then = cell.series.variant_id();
            let today = resolver.current(&then, &run.info.order())?.id();
            Some(format!("{today}{}", cell.id.strip_prefix(&then)?))
        };
        let is_it = |own: &str| own.eq_ignore_ascii_case(id.trim());
        let by_old_id = run.cells.iter().find(|cell| is_it(&cell.id));
        let Some(cell) =
            by_old_id.or_else(|| run.cells.iter().find(|cell| id_today(cell).is_some_and(|own| is_it(&own))))
        else {
            bail!(
                "run {} has no cell `{id}`; {}",
                run.info.id,
                text::suggest(id, run.cells.iter().map(|cell| &cell.id))
            );
        };
        // A result that was withdrawn is just what a person may want to see again.
        let cell = CellResult { excluded: None, ..cell.clone() };
        run.cells = vec![cell.clone()];
        Ok(Self { run, cell, background })
    }

    fn commit(&self) -> Result<String> {
        let id = &self.run.info.id;
        let commit = self.run.info.commit.as_ref().with_context(|| format!("run {id} has no commit on record"))?;
        resolve_commit(commit).ok().with_context(|| {
            format!(
                "the commit of run {id}, {commit}, is gone from the repository here; try `git fetch origin {commit}`"
            )
        })
    }

    /// The suite as that run's commit has it, where it stood then or else at `path`.
    pub fn planner(&self, path: &Path) -> Result<Planner> {
        let commit = self.commit()?;
        for path in self.run.look.suite_file.iter().map(Path::new).chain([path]) {
            if let Some(planner) = Planner::load_at(path, &commit)? {
                return Ok(planner);
            }
        }
        bail!("the commit {} has no {}, so the suite was not committed", short_commit(&commit), path.display())
    }

    /// A checkout that is at the commit, and unchanged, also has the files that git does not track.
    pub fn arm(&self, planner: &Planner) -> Result<Arm> {
        let commit = self.commit()?;
        let is_checked_out = current_commit().as_ref() == Some(&commit) && uncommitted_edits(planner.file()).is_none();
        Ok(Arm::as_planned("again", (!is_checked_out).then_some(commit)))
    }

    /// Takes as many samples as the suite asks for.
    pub fn take_samples(&self, sampler: &mut ArmSampler, arm: &Arm, cell: &CellSpec) -> Result<Samples> {
        let mut samples = Vec::new();
        for _ in 0..cell.settings.repeats {
            samples.extend(sampler.round(arm, &[cell])?.into_iter().map(|timed| timed.sample));
            anyhow::ensure!(!sampler.is_interrupted(), "interrupted, so nothing is known");
            if let Some(reason) =
                samples.iter().flat_map(|sample| &sample.reason).find(|reason| reason.has(FaultKind::CannotPull))
            {
                bail!("the image of run {} is gone, or its registry is out of reach: {reason}", self.run.info.id);
            }
        }
        Ok(Samples::count([samples]))
    }

    pub fn compare_with(self, plan: &Plan, samples: Samples) -> Reproduction {
        let again = Run { cells: vec![CellResult { samples, ..self.cell }], ..plan.empty_run() };
        // Under the stored run's identity, both get the same names of today.
        let again = Run { info: self.run.info.clone(), ..again };
        let mut comparison = diff::between(self.run, again, &self.background);
        comparison.run = plan.run.clone();
        comparison.head.description = format!("the same again, on {}", plan.run.time.format("%Y-%m-%d %H:%M UTC"));
        comparison.head.url = None;
        let is_same = comparison.cells.iter().all(is_same);
        for cell in &mut comparison.cells {
            let opening = match (is_same, cell.verdict) {
                (true, _) => "the same result",
                (false, Some(Verdict::Undecided)) => "perhaps another result",
                (false, _) => "another result",
            };
            cell.sentence = format!("{opening}: {}", describe(cell));
        }
        Reproduction { comparison, is_same }
    }
}

fn is_same(cell: &ComparedCell) -> bool {
    let then = cell.base.result();
    let now = cell.head.result();
    if then.passed() && now.passed() {
        return cell.verdict == Some(Verdict::Ok);
    }
    then.status == now.status && Fault::are_alike(then.faults(), now.faults())
}

fn describe(cell: &ComparedCell) -> String {
    match (cell.base.result().reason_text(), cell.head.result().reason_text()) {
        (None, None) => cell.sentence.clone(),
        (Some(_), Some(now)) if is_same(cell) => format!("it fails as it did then ({now})"),
        (Some(then), Some(now)) => format!("it fails ({now}), and then it failed in another way ({then})"),
        (Some(then), None) => format!("it passes, and then it did not ({then})"),
        (None, Some(now)) => format!("it fails ({now}), and then it passed"),
    }
}
