//! Building a branch's image, and tidying a runner's images.

use super::container::Engine;
use crate::plan::Plan;
use crate::series::ImageMode;

/// The commands that build and push the plan's image. Empty when it builds none.
pub fn build_commands(plan: &Plan) -> Vec<Vec<String>> {
    let (Some(build), Some(image)) = (&plan.build, &plan.image.reference) else { return Vec::new() };
    let engine = Engine::new(&plan.container, image);
    let mut command = engine.command(&[
        "build",
        "--pull",
        "--tag",
        image,
        "--file",
        build.dockerfile.as_deref().unwrap_or("Dockerfile"),
    ]);
    command.extend(build.target.iter().flat_map(|target| ["--target".into(), target.clone()]));
    command.extend(build.args.iter().flat_map(|(name, value)| ["--build-arg".into(), format!("{name}={value}")]));
    command.push(build.context.clone().unwrap_or(".".into()));
    vec![command, engine.command(&["push", image])]
}

/// Removes the suite's branch images of earlier runs. The current one stays for the next job, as does any in use.
pub(super) fn prune(engine: &Engine, plan: &Plan) {
    let Some(prefix) = &plan.branch_image_prefix else { return };
    let Some((repository, _)) = prefix.rsplit_once(':') else { return };
    let origin = |image: &str| {
        // Podman lists an image of Docker Hub with its host.
        let tag = image.strip_prefix(prefix).or_else(|| image.strip_prefix("docker.io/")?.strip_prefix(prefix))?;
        let mut numbers = tag.split('-').map(str::parse::<u64>);
        numbers.next()?.ok().zip(numbers.next()?.ok())
    };
    let current = origin(engine.image).or(plan.run.id.parse().ok().map(|id| (id, 0)));
    let listing = engine.ask(&["images", "--format", "{{.Repository}}:{{.Tag}}", repository]).unwrap_or_default();
    for image in listing.lines().filter(|image| origin(image).is_some_and(|origin| Some(origin) < current)) {
        engine.ask(&["rmi", image]);
    }
}

/// Whether an image that could not be pulled may be used as it is found. A floating tag may be days old.
pub(super) fn may_use_local(engine: &Engine, plan: &Plan) -> bool {
    let is_floating = plan.image.mode == ImageMode::Latest && !engine.image.contains('@');
    (!is_floating || plan.run.local) && engine.ask(&["image", "inspect", "--format", "{{.Id}}", engine.image]).is_some()
}
