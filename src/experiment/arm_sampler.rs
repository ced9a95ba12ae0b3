//! Takes the samples of arms: it builds what an arm needs, once, and reuses what an earlier attempt left.

use super::arm::Arm;
use super::commits::{WorkTree, uncommitted_edits};
use crate::launch::places::image;
use crate::launch::{Earlier, Engine, Failure, Launcher, Progress, SampleRequest, Sampler, Supervisor, earlier_sample};
use crate::plan::Planner;
use crate::results;
use crate::series::{Purpose, Sample, Status};
use crate::spec::{CellSpec, ImageBuild};
use crate::util::text::format::short_commit;
use crate::util::text::join_words;
use crate::util::{files, secrets};
use crate::verdict::paired::Timed;
use anyhow::{Result, bail};
use std::collections::HashMap;
use std::path::{Path, PathBuf};

/// An experiment asks Slurm for the time of this many samples, and gives back what it does not use.
const SAMPLES_PER_ALLOCATION: u32 = 64;

/// Which sample of an arm and a cell.
#[derive(Clone, Copy)]
pub enum Which {
    /// Counts from 1.
    Number(u32),
    Profile,
}

/// What turns an arm into commands. A plan's rerun has no suite, and so no commits.
#[derive(Clone, Copy)]
pub struct ArmLauncher<'a> {
    pub launcher: &'a Launcher<'a>,
    pub planner: Option<&'a Planner>,
}

impl ArmLauncher<'_> {
    /// How an arm's commit is built. None where it runs in its work tree.
    fn build(&self, arm: &Arm) -> Option<ImageBuild> {
        let plan = self.launcher.plan;
        let commit = arm.source_commit().filter(|_| self.launcher.uses_containers())?;
        self.planner?.build_at(commit, plan.cells.first()?, plan)
    }

    fn built_image(&self, arm: &Arm) -> Option<String> {
        self.build(arm).map(|built| built.image)
    }

    /// The cell as the suite of the arm's own commit has it, if the arm has a commit and that suite has the cell.
    fn cell_at_commit(&self, arm: &Arm, cell: &CellSpec) -> Option<CellSpec> {
        self.planner?.cell_at(arm.source_commit()?, cell, self.launcher.plan)
    }

    /// What to say of an arm that cannot run its own commit's suite.
    fn fallback_note(&self, arm: &Arm, cell: &CellSpec) -> Option<String> {
        let commit = arm.source_commit().filter(|_| self.cell_at_commit(arm, cell).is_none())?;
        Some(format!("{} has no suite that gives {}, so the checkout's is used", short_commit(commit), cell.id))
    }

    fn cell(&self, arm: &Arm, cell: &CellSpec) -> Result<CellSpec> {
        let mut cell = arm.apply(self.cell_at_commit(arm, cell).as_ref().unwrap_or(cell))?;
        secrets::learn_variables(&cell.settings.recipe.container.secrets);
        cell.image = self.built_image(arm).or(cell.image);
        if arm.image.is_some() && !cell.names_its_image() {
            if !self.launcher.has_container(&cell) {
                bail!("with no container, an image changes nothing: no command of {} holds `{{image}}`", cell.id);
            }
            let servers = &cell.settings.recipe.servers;
            if !servers.is_empty() && servers.iter().all(|server| server.image.is_some()) {
                bail!("an image changes nothing, since each server of {} has one of its own", cell.id);
            }
        }
        Ok(cell)
    }

    fn request<'c>(&self, arm: &Arm, cell: &'c CellSpec, which: Which) -> SampleRequest<'c> {
        let out = &self.launcher.out;
        let name = format!("{}.{}", cell.id, arm.name);
        let number = if let Which::Number(number) = which { number } else { 1 };
        let request = SampleRequest {
            label: format!(
                "{} ({})",
                cell.id,
                arm.image.as_ref().filter(|_| arm.purpose == Purpose::Measure).unwrap_or(&arm.name)
            ),
            purpose: arm.purpose,
            commit: arm.commit.clone(),
            is_built: self.built_image(arm).is_some(),
            ..SampleRequest::new(cell, number, out.join(format!("{name}-{number}")))
        };
        if let Which::Profile = which { request.into_profile(out, &name) } else { request }
    }

    /// A Dockerfile that the commit does not have yet is taken from the checkout.
    fn build_commands(&self, arm: &Arm, tree: Option<&Path>) -> Result<Vec<Vec<String>>> {
        let (plan, Some(ImageBuild { image, mut build })) = (self.launcher.plan, self.build(arm)) else {
            return Ok(Vec::new());
        };
        for dockerfile in build.base.iter_mut().map(|base| &mut base.dockerfile).chain([&mut build.dockerfile]) {
            let name = dockerfile.as_deref().unwrap_or("Dockerfile");
            if tree.is_some_and(|tree| !tree.join(name).exists()) {
                *dockerfile = Some(std::path::absolute(name)?.display().to_string());
            }
        }
        let engine = Engine::new(&plan.container, &image);
        let mut commands = image::build_commands(&engine, &build);
        if self.launcher.uses_slurm() {
            commands.push(engine.command(&["push", &engine.image]));
        }
        Ok(commands)
    }

    pub fn trace_folder(&self, arm: &Arm, cell: &CellSpec) -> PathBuf {
        crate::launch::trace_folder(&self.request(arm, cell, Which::Profile))
    }

    /// The commands of these samples of each cell on an arm. Working them out also checks them.
    pub fn dry_run(&self, arm: &Arm, cells: &[&CellSpec], samples: &[Which]) -> Result<String> {
        let mut lines = Vec::from_iter((!arm.is_planned).then(|| format!("# {}: {}", arm.name, arm.describe())));
        lines.extend(arm.commit.as_ref().map(|commit| format!("# in a work tree of {commit}")));
        lines.extend(cells.iter().filter_map(|cell| self.fallback_note(arm, cell)).map(|note| format!("# {note}")));
        lines.extend(self.build_commands(arm, None)?.iter().map(join_words));
        let cells = cells.iter().map(|cell| self.cell(arm, cell)).collect::<Result<Vec<_>>>()?;
        let mut requests = Vec::new();
        for which in samples {
            requests.extend(cells.iter().map(|cell| self.request(arm, cell, *which)));
        }
        lines.extend(self.launcher.commands_of(&requests, None)?);
        Ok(lines.join("\n") + "\n")
    }
}

/// Takes the samples of an experiment's arms on this machine.
pub struct ArmSampler<'a> {
    pub arm_launcher: ArmLauncher<'a>,
    supervisor: &'a Supervisor<'a>,
    sampler: Sampler<'a>,
    resumes: bool,
    /// A digest of the checkout's uncommitted changes, if it has any.
    edits: Option<String>,
    /// By commit. One that was built has no work tree any more.
    prepared: HashMap<String, Result<Option<WorkTree>, Failure>>,
    built: Vec<String>,
    /// How many samples each arm has had of each cell.
    counts: HashMap<[String; 2], u32>,
    clock: u32,
}

impl<'a> ArmSampler<'a> {
    pub fn new(arm_launcher: ArmLauncher<'a>, supervisor: &'a Supervisor<'a>, resumes: bool) -> Self {
        let mut sampler = Sampler::new(arm_launcher.launcher, supervisor);
        if arm_launcher.planner.is_some() {
            sampler.stretch = SAMPLES_PER_ALLOCATION;
        }
        Self {
            arm_launcher,
            supervisor,
            sampler,
            resumes,
            edits: arm_launcher.planner.and_then(|planner| uncommitted_edits(planner.file())),
            prepared: HashMap::new(),
            built: Vec::new(),
            counts: HashMap::new(),
            clock: 0,
        }
    }

    pub fn is_interrupted(&self) -> bool {
        self.supervisor.watch.is_interrupted()
    }

    pub fn samples_taken(&self) -> u32 {
        self.clock
    }

    pub fn has_failed_to_build(&self, arm: &Arm) -> bool {
        arm.commit.as_ref().and_then(|commit| self.prepared.get(commit)).is_some_and(Result::is_err)
    }

    /// One more sample of each cell, on one new server where they share theirs.
    pub fn round(&mut self, arm: &Arm, cells: &[&CellSpec]) -> Result<Vec<Timed>> {
        let mut round = Vec::new();
        for cell in cells {
            let count = self.counts.entry([arm.name.clone(), cell.id.clone()]).or_default();
            *count += 1;
            let which = Which::Number(*count);
            if *count == 1
                && let Some(note) = self.arm_launcher.fallback_note(arm, cell)
            {
                (self.supervisor.progress)(Progress::Note(&note));
            }
            round.push(Timed { time: self.clock, sample: self.take(arm, cell, which)? });
            self.clock += 1;
        }
        // Most of the noise is from one start to the next, so samples from one server are not independent.
        self.sampler.restart_servers();
        Ok(round)
    }

    pub fn profile(&mut self, arm: &Arm, cell: &CellSpec) -> Result<Sample> {
        let sample = self.take(arm, cell, Which::Profile);
        self.sampler.restart_servers();
        sample
    }

    fn take(&mut self, arm: &Arm, cell: &CellSpec, which: Which) -> Result<Sample> {
        let cell = self.arm_launcher.cell(arm, cell)?;
        let mut request = self.arm_launcher.request(arm, &cell, which);
        let tell = |taken: results::FoundSample| {
            (self.supervisor.progress)(Progress::Finished(&taken));
            Ok(taken.sample)
        };
        if arm.commit.is_none() {
            request.edits.clone_from(&self.edits);
        }
        let earlier =
            if self.resumes { earlier_sample(self.arm_launcher.launcher, &request) } else { Earlier::Nothing };
        match earlier {
            Earlier::Usable(mut taken) => {
                (self.supervisor.progress)(Progress::Began(&format!("{}, from before", request.label)));
                taken.sample.status = Status::Passed;
                return tell(*taken);
            }
            Earlier::Outdated(why) => {
                (self.supervisor.progress)(Progress::Note(&format!("{} is measured again, since {why}", request.label)))
            }
            Earlier::Nothing => {}
        }
        // An experiment of its own has no job, so each build and each sample gets a job's time.
        let allow_anew = || self.arm_launcher.planner.map(|_| self.supervisor.allow(cell.settings.timeout_minutes));
        if let Some(commit) = &arm.commit {
            if !self.prepared.contains_key(commit) {
                allow_anew();
                (self.supervisor.progress)(Progress::Began(&request.label));
                self.built.extend(self.arm_launcher.built_image(arm));
                self.prepared.insert(commit.clone(), prepare(self.arm_launcher, arm, commit, self.supervisor));
            }
            match &self.prepared[commit] {
                Ok(tree) => request.workdir = tree.as_ref().map(|tree| tree.here.clone()),
                Err(Failure { reason, log_lines }) => {
                    let mut taken = results::FoundSample::default();
                    taken
                        .sample
                        .set_status(Status::Failed, reason.clone().told(format!("it does not build: {reason}")));
                    taken.details.log_tail.clone_from(log_lines);
                    return tell(taken);
                }
            }
        }
        allow_anew();
        Ok(self.sampler.take(&request)?.sample)
    }

    /// Ends the server, and removes the images that were built.
    pub fn close(self) {
        self.sampler.close();
        for image in self.built.iter().flat_map(|image| [image.clone(), format!("{image}-base")]) {
            let engine = Engine::new(&self.arm_launcher.launcher.plan.container, &image);
            engine.ask(&["rmi", &engine.image]);
        }
    }
}

fn prepare(
    arm_launcher: ArmLauncher,
    arm: &Arm,
    commit: &str,
    supervisor: &Supervisor,
) -> Result<Option<WorkTree>, Failure> {
    files::create_dir(&arm_launcher.launcher.out)?;
    let log: PathBuf = arm_launcher.launcher.out.join(format!("build-{}.log", short_commit(commit)));
    supervisor.say("checking out");
    // Slurm's nodes share the output folder, and not this machine's temporary one.
    let parent =
        if arm_launcher.launcher.uses_slurm() { arm_launcher.launcher.out.clone() } else { std::env::temp_dir() };
    let tree = WorkTree::of(commit, &parent, &log, supervisor)?;
    let commands = arm_launcher.build_commands(arm, Some(&tree.here))?;
    if commands.is_empty() {
        return Ok(Some(tree));
    }
    supervisor.say("building the image");
    for command in commands {
        supervisor.run_in(&tree.here, command, &log)?;
    }
    let mounts_checkout = |cell: &CellSpec| cell.settings.recipe.container.checkout.is_some();
    Ok(arm_launcher.launcher.plan.cells.iter().any(mounts_checkout).then_some(tree))
}
