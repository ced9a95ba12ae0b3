//! Containers, through the docker or podman command line.

use super::node::Node;
use super::place::{Invocation, Place, Program};
use crate::series::image::Reference;
use crate::spec::{Container, Env};
use crate::util::machine::{capture, is_installed};
use anyhow::{Result, anyhow};
use rustix::process::{getgid, getuid};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

const PATIENCE: Duration = Duration::from_secs(120);
const QUICK: Duration = Duration::from_secs(10);

/// Docker or Podman on one node, with the image that it is to run.
#[derive(Clone)]
pub struct Engine {
    pub program: String,
    /// The image, under the name that this engine knows it by.
    pub image: String,
    settings: Container,
    pub node: Node,
}

/// A path with `~` and variables filled in, as a shell would.
pub fn expand(path: &str) -> Result<String> {
    match shellexpand::full(path) {
        Ok(expanded) => Ok(expanded.into_owned()),
        Err(error) => Err(anyhow!("`{path}` needs the variable {}, which is not set", error.var_name)),
    }
}

/// The suite's mounts, the checkout if it asks for that, and the program's folders at their own paths.
pub fn volumes(settings: &Container, program: &Program) -> Vec<String> {
    let mut mounts: Vec<_> = settings.mounts.iter().map(|mount| expand(mount).unwrap_or(mount.clone())).collect();
    if let Some(inside) = &settings.checkout {
        let checkout = program.workdir.clone().or(std::env::current_dir().ok()).unwrap_or_default();
        mounts.push(format!("{}:{inside}", checkout.display()));
    }
    for folder in &program.folders {
        if !mounts.iter().any(|mount| mount.split(':').nth(1).map(Path::new) == Some(folder)) {
            mounts.push(format!("{0}:{0}", folder.display()));
        }
    }
    mounts
}

/// A pod may use only the GPUs that its file names, so even an empty file takes the others away.
fn with_pods_devices(settings: &Container) -> Container {
    let mut settings = settings.clone();
    if let Some(file) = settings.devices_file.as_ref().filter(|file| Path::new(file).exists()) {
        settings.options.extend(std::fs::read_to_string(file).unwrap_or_default().split_whitespace().map(String::from));
        settings.devices.retain(|device| !device.starts_with("/dev/dri"));
    }
    settings
}

impl Engine {
    pub fn new(settings: &Container, image: &str) -> Self {
        let usual = if !is_installed("docker") && is_installed("podman") { "podman" } else { "docker" };
        let program = settings.engine.clone().unwrap_or(usual.into());
        let mut engine =
            Self { program, image: image.into(), settings: with_pods_devices(settings), node: Node::here() };
        let is_built_here = || engine.ask(&["image", "exists", &format!("localhost/{image}")]).is_some();
        if engine.full_name(image) != image && !is_built_here() {
            engine.image = engine.full_name(image);
        }
        engine
    }

    /// The same engine on another machine.
    pub fn on(&self, node: &Node) -> Self {
        Self { node: node.clone(), ..self.clone() }
    }

    pub fn is_podman(&self) -> bool {
        self.program.ends_with("podman")
    }

    /// Podman asks which registry a short name means, and refuses where there is no terminal to ask at.
    pub fn full_name(&self, image: &str) -> String {
        match Reference::parse(image) {
            Ok(Reference { host: None, name, .. }) if self.is_podman() => {
                format!("docker.io/{}{image}", if name.contains('/') { "" } else { "library/" })
            }
            _ => image.into(),
        }
    }

    pub fn command(&self, arguments: &[&str]) -> Vec<String> {
        std::iter::once(self.program.as_str()).chain(arguments.iter().copied()).map(str::to_string).collect()
    }

    /// Runs a short command, and returns its output if it succeeds.
    pub fn ask(&self, arguments: &[&str]) -> Option<String> {
        self.node.ask(&self.command(arguments), PATIENCE)
    }

    /// The image's id, if it is on this machine.
    pub fn image_id(&self) -> Option<String> {
        let id = self.ask(&["image", "inspect", "--format", "{{.Id}}", &self.image])?;
        Some(id.trim().trim_start_matches("sha256:").to_string())
    }

    /// Where images are kept, if the engine answers.
    pub fn storage_folder(&self) -> Option<PathBuf> {
        let field = if self.is_podman() { "{{.Store.GraphRoot}}" } else { "{{.DockerRootDir}}" };
        Some(capture(&self.command(&["info", "--format", field]), QUICK)?.trim().into())
    }

    pub fn finds_manifest(&self) -> bool {
        capture(&self.command(&["manifest", "inspect", &self.image]), QUICK).is_some()
    }

    /// A command that looks around in the image, with the suite's mounts and without its devices.
    pub fn probe(&self, words: Vec<String>) -> Vec<String> {
        let settings = Container { mounts: self.settings.mounts.clone(), ..Default::default() };
        let program = Program { label: "probe".into(), words, env: Env::new(), folders: Vec::new(), workdir: None };
        Self { settings, ..self.clone() }.invocation(program).arguments
    }

    /// Without root, Podman reaches a device only through the user's own groups, and allows no other group beside them.
    fn options(&self) -> Vec<String> {
        if !self.is_podman() || getuid().is_root() || self.settings.devices.is_empty() {
            return self.settings.options.clone();
        }
        let mut kept = vec!["--group-add".to_string(), "keep-groups".into()];
        let mut options = self.settings.options.iter();
        while let Some(option) = options.next() {
            if option == "--group-add" {
                options.next();
            } else if !option.starts_with("--group-add=") {
                kept.push(option.clone());
            }
        }
        kept
    }
}

impl Place for Engine {
    fn invocation(&self, program: Program) -> Invocation {
        let volumes = volumes(&self.settings, &program);
        let Program { label, words, env, .. } = program;
        // The name is this process's alone, so that removing it cannot touch another job's container.
        let name = format!("benchgrid-{label}-{}-{:04x}", std::process::id(), fastrand::u16(..));
        let mut arguments = self.command(&["run", "--rm", "--init", "--name", &name, "--network", "host"]);
        let mut option = |flag: &str, value: &str| arguments.extend([flag.to_string(), value.to_string()]);
        for device in &self.settings.devices {
            option("--device", device);
        }
        for volume in volumes {
            option("--volume", &volume);
        }
        if let Some(inside) = &self.settings.checkout {
            option("--workdir", inside);
        }
        for (name, value) in &env {
            option("--env", &format!("{name}={value}"));
        }
        for name in &self.settings.secrets {
            option("--env", name);
        }
        arguments.extend(self.options());
        // Serving images often have their server as the entry point, which would take our command for its arguments.
        arguments.extend(["--entrypoint".into(), words.first().cloned().unwrap_or_default(), self.image.clone()]);
        arguments.extend(words.iter().skip(1).cloned());
        let mut undo = self.command(&["rm", "--force"]);
        if self.is_podman() {
            undo.extend(["--time".into(), "0".into()]);
        }
        undo.push(name);
        self.node.wrap(Invocation {
            arguments,
            undo: Some(undo),
            is_container_cli: true,
            inner: words,
            ..Default::default()
        })
    }

    /// Docker writes as root, and a runner cannot clean up files that are not its own.
    fn take_over(&self, folder: &Path) {
        let is_foreign = |entry: walkdir::DirEntry| {
            entry.path().symlink_metadata().is_ok_and(|file| file.uid() != getuid().as_raw())
        };
        if getuid().is_root() || !walkdir::WalkDir::new(folder).into_iter().flatten().any(is_foreign) {
            return;
        }
        // In a rootless Podman container, root is the user.
        let owner =
            if self.is_podman() { "0:0".into() } else { format!("{}:{}", getuid().as_raw(), getgid().as_raw()) };
        let path = folder.display().to_string();
        let volume = format!("{0}:{0}", folder.display());
        self.ask(&[
            "run",
            "--rm",
            "--user",
            "0",
            "--volume",
            &volume,
            "--entrypoint",
            "chown",
            &self.image,
            "-R",
            &owner,
            &path,
        ]);
    }

    fn chooses_gpus(&self) -> bool {
        let words = self.settings.devices.iter().chain(&self.settings.options).cloned().collect::<Vec<_>>().join(" ");
        let names_some = |flag: &&str| words.split(*flag).skip(1).any(|value| !value.starts_with("all"));
        ["--gpus ", "--gpus=", ".com/gpu=", "VISIBLE_DEVICES=", "/dev/dri/render"].iter().any(names_some)
    }
}
