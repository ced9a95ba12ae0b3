//! Building a branch's image, pulling images, and tidying a runner's.

use super::container::Engine;
use super::place::Invocation;
use crate::launch::processes::logs::Output;
use crate::launch::processes::{Failure, Supervisor};
use crate::series::image::Reference;
use crate::series::{FaultKind, ImageMode};
use crate::spec::{Build, BuildStep, CellSpec, Env, ImageBuild, Job, Plan, fill_known};
use crate::util::{files, limits};
use std::collections::HashMap;
use std::path::Path;

fn build_command(engine: &Engine, step: &BuildStep, tag: &str, base: Option<&str>) -> Vec<String> {
    let mut command = engine.command(&["build"]);
    // A base that was built a moment ago is in no registry.
    if base.is_none() {
        command.push("--pull".into());
    }
    command.extend(["--tag", tag, "--file", step.dockerfile.as_deref().unwrap_or("Dockerfile")].map(String::from));
    if let Some(target) = &step.target {
        command.extend(["--target".into(), target.clone()]);
    }
    for (name, value) in &step.args {
        let value = fill_known(value, |name| match name {
            "base" => base.map(str::to_string),
            "image" => Some(engine.image.clone()),
            _ => None,
        });
        command.extend(["--build-arg".into(), format!("{name}={value}")]);
    }
    command.push(step.context.clone().unwrap_or(".".into()));
    command
}

/// The commands that build the engine's image, from the folder that they run in.
pub fn build_commands(engine: &Engine, build: &Build) -> Vec<Vec<String>> {
    let base_tag = format!("{}-base", engine.image);
    let mut commands = Vec::from_iter(build.base.as_ref().map(|base| build_command(engine, base, &base_tag, None)));
    let base = build.base.as_ref().map(|_| base_tag.as_str());
    commands.push(build_command(engine, &build.last_step(), &engine.image, base));
    commands
}

/// The job that builds and pushes one of the plan's images.
pub fn build_job(plan: &Plan, built: &ImageBuild) -> Job {
    let engine = Engine::new(&plan.container, &built.image);
    let mut commands = build_commands(&engine, &built.build);
    commands.push(engine.command(&["push", &engine.image]));
    Job { id: "build".into(), timeout_minutes: f64::MAX, commands, ..Default::default() }
}

/// A warning if nothing in the build can bring the branch's code into its image.
pub fn lacks_the_checkout(plan: &Plan, build: &Build) -> Option<String> {
    let last = build.last_step();
    for step in build.base.iter().chain([&last]) {
        let commit = plan.run.commit.as_deref().map(crate::util::text::format::short_commit);
        let names_commit = commit.is_some_and(|commit| step.args.values().any(|value| value.contains(&commit)));
        let text =
            files::read_text(Path::new(step.dockerfile.as_deref().unwrap_or("Dockerfile")), limits::DATA_BYTES).ok()?;
        let reads_context = |line: &str| {
            let line = line.trim_start().to_uppercase();
            (["COPY", "ADD"].iter().any(|verb| line.starts_with(verb)) || line.contains("TYPE=BIND"))
                && !line.contains("FROM=")
        };
        if names_commit || text.lines().any(reads_context) {
            return None;
        }
    }
    Some(format!(
        "{} copies nothing from the checkout, and no build argument holds {{commit}}, so the image may lack this branch's code",
        last.dockerfile.as_deref().unwrap_or("Dockerfile")
    ))
}

/// The images on this machine whose names start with `prefix`, each with the rest of its tag.
fn tagged(engine: &Engine, prefix: &str) -> Vec<(String, String)> {
    let prefix = engine.full_name(&format!("{prefix}0"));
    let prefix = &prefix[..prefix.len() - 1];
    let Some((repository, start)) = prefix.rsplit_once(':') else { return Vec::new() };
    let listing = engine.ask(&["images", "--format", "{{.Repository}}:{{.Tag}}", repository]).unwrap_or_default();
    let split = |image: &str| Some((image.to_string(), image.rsplit_once(':')?.1.strip_prefix(start)?.to_string()));
    listing.lines().filter_map(split).collect()
}

/// Removes the suite's branch images of earlier runs. The current ones stay for the next job, as does any in use.
pub fn prune_branch_images(plan: &Plan, engine: &Engine) {
    let Ok(run) = plan.run.id.parse::<u64>() else { return };
    let origin = |rest: &str| {
        let mut numbers = rest.split('-').map(str::parse::<u64>);
        Some((numbers.next()?.ok()?, numbers.next()?.ok()?))
    };
    for prefix in &plan.branch_image_prefixes {
        let current = plan.images().iter().find_map(|image| origin(image.strip_prefix(prefix)?)).unwrap_or((run, 0));
        for (image, rest) in tagged(engine, prefix) {
            if origin(&rest).is_some_and(|origin| origin < current) {
                engine.ask(&["rmi", &image]);
            }
        }
    }
}

/// The images that a job has pulled. On a runner each gets a tag of the suite's, by which a later run knows to remove it.
#[derive(Default)]
pub struct Pulled {
    /// Each one's id, by its name and its machine.
    ids: HashMap<String, Option<String>>,
    marks: Vec<PullTag>,
}

struct PullTag {
    engine: Engine,
    prefix: String,
    id: String,
}

/// A suite may use several tags of one repository, and tonight's pull of one must not remove another.
fn owner(plan: &Plan, cell: &CellSpec, process: Option<&String>) -> String {
    let suite: String = plan.suite.chars().take(90).collect();
    match process.map(|name| files::digest(name.as_bytes())[..8].to_string()).or(cell.image_key.clone()) {
        Some(key) => format!("{suite}-{key}"),
        None => suite,
    }
}

fn name(engine: &Engine) -> String {
    format!("{}{}", engine.image, engine.node.on())
}

impl Pulled {
    /// What the engine's image turned out to be.
    pub fn id_of(&self, engine: &Engine) -> Option<String> {
        self.ids.get(&name(engine))?.clone().filter(|id| !id.is_empty())
    }

    /// Pulls several images, or one on several machines, at once. `folder` takes the logs.
    pub fn pull(
        &mut self,
        engines: &[Engine],
        plan: &Plan,
        cell: &CellSpec,
        folder: &Path,
        supervisor: &Supervisor,
    ) -> Result<(), Failure> {
        let process_of = |engine: &Engine| {
            cell.own_images()
                .find(|(_, image)| **image == engine.image || engine.full_name(image) == engine.image)
                .map(|(name, _)| name)
        };
        let log = |engine: &Engine| {
            let parts: String =
                process_of(engine).into_iter().chain(&engine.node.name).map(|part| format!(".{part}")).collect();
            folder.join(format!("pull{parts}.log"))
        };
        let mut pulls = Vec::new();
        for engine in engines.iter().filter(|engine| !self.ids.contains_key(&name(engine))) {
            supervisor.say(&format!("pulling {}", name(engine)));
            prune_branch_images(plan, engine);
            let pull = engine.node.wrap(Invocation::direct(engine.command(&["pull", &engine.image]), Env::new()));
            pulls.push((engine, supervisor.start(&pull, Output::Log(&log(engine)))?));
        }
        for (engine, process) in pulls {
            let is_pulled = supervisor.wait(process, Output::Log(&log(engine)), || None)?.success();
            let id = engine.image_id();
            // A floating tag that is found here may be days old.
            let process = process_of(engine);
            let is_floating =
                (plan.image.mode == ImageMode::Latest || process.is_some()) && !engine.image.contains('@');
            if !is_pulled && (id.is_none() || (is_floating && !plan.run.local)) {
                return Err(Failure::with_log(
                    FaultKind::CannotPull.told(format!("cannot pull {}", name(engine))),
                    &log(engine),
                ));
            }
            self.ids.insert(name(engine), id.clone());
            if is_pulled && !plan.run.local && (plan.image.mode != ImageMode::Build || process.is_some()) {
                self.mark(engine, &owner(plan, cell, process), id.as_deref().unwrap_or_default());
            }
        }
        Ok(())
    }

    fn mark(&mut self, engine: &Engine, owner: &str, id: &str) {
        let (Some(id), Ok(reference)) = (id.get(..12), Reference::parse(&engine.image)) else { return };
        let prefix = format!("{}:{owner}-pulled-", reference.repository);
        if engine.ask(&["tag", id, &format!("{prefix}{id}")]).is_some() {
            self.marks.push(PullTag { engine: engine.clone(), prefix, id: id.into() });
        }
    }

    /// Removes what earlier runs of the suite pulled, unless it is in use or has another tag.
    pub fn prune_others(&self) {
        for PullTag { engine, prefix, .. } in &self.marks {
            for (image, id) in tagged(engine, prefix) {
                if self.marks.iter().any(|mark| mark.id == id) || engine.ask(&["rmi", &image]).is_none() {
                    continue;
                }
                // Podman keeps an image for as long as it knows it by a digest.
                let tags =
                    engine.ask(&["image", "inspect", "--format", "{{range .RepoTags}}{{println .}}{{end}}", &id]);
                let has_no_tag = tags.is_some_and(|tags| tags.split_whitespace().all(|tag| tag.contains('@')));
                if has_no_tag && engine.ask(&["rmi", &id]).is_none() {
                    engine.ask(&["tag", &id, &image]);
                }
            }
        }
    }
}
