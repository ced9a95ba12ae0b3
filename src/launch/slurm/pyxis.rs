//! Images through pyxis, the plug-in by which `srun` itself starts a container.

use super::PATIENCE;
use crate::launch::places::{Invocation, Node, Place, Program, volumes};
use crate::launch::processes::log_reader::LogPart;
use crate::launch::processes::logs::Output;
use crate::launch::processes::{Failure, Supervisor};
use crate::series::FaultKind;
use crate::series::image::Reference;
use crate::spec::{Container, Env};
use crate::util::files;
use std::cell::RefCell;
use std::path::Path;

/// An image that Slurm runs on one node.
pub struct Pyxis {
    pub node: Node,
    pub image: String,
    pub settings: Container,
}

/// Enroot wants `#` after the registry, and before version 4 takes a digest only in the place of a tag.
fn enroot_name(image: &str) -> String {
    let Ok(Reference { host, name, tag, digest, .. }) = Reference::parse(image) else { return image.into() };
    let version = digest.or(tag).unwrap_or("latest");
    match host.filter(|host| *host != "docker.io") {
        Some(host) => format!("{host}#{name}:{version}"),
        None if name.contains('/') => format!("registry-1.docker.io#{name}:{version}"),
        None => format!("registry-1.docker.io#library/{name}:{version}"),
    }
}

impl Pyxis {
    /// The same for all steps of one job on one node, which then share one import of the image.
    fn container_name(&self) -> String {
        let digest = files::digest(format!("{:?} {}", self.node.step, self.image).as_bytes());
        format!("benchgrid-{}", &digest[..16])
    }
}

/// The containers that pyxis has made on an allocation's nodes.
#[derive(Default)]
pub struct ImportedImages(RefCell<Vec<(Node, String)>>);

impl ImportedImages {
    /// Imports an image once, before steps that start together can each begin to.
    pub fn ensure(&self, pyxis: &Pyxis, log: &Path, supervisor: &Supervisor) -> Result<(), Failure> {
        let container = (pyxis.node.clone(), pyxis.container_name());
        if self.0.borrow().contains(&container) {
            return Ok(());
        }
        supervisor.say(&format!("importing {}{}", pyxis.image, pyxis.node.on()));
        let words = vec!["true".to_string()];
        let program = Program { label: "import".into(), words, env: Env::new(), folders: Vec::new(), workdir: None };
        let status = supervisor.finish(&pyxis.invocation(program), Output::Log(log), || None)?;
        if !status.success() {
            let detail = format!("pyxis cannot import {}{} ({status})", pyxis.image, pyxis.node.on());
            return Err(Failure::caused_in(FaultKind::CannotPull.told(detail), &LogPart::since(log, 0)));
        }
        self.0.borrow_mut().push(container);
        Ok(())
    }
}

impl Drop for ImportedImages {
    /// pyxis keeps a named container after its job, unless the cluster sets `container_scope=job`.
    fn drop(&mut self) {
        for (node, name) in self.0.take() {
            node.ask(&["enroot", "remove", "--force", &format!("pyxis_{name}")], PATIENCE);
        }
    }
}

impl Place for Pyxis {
    fn invocation(&self, program: Program) -> Invocation {
        let mut node = self.node.clone();
        node.step.extend([
            format!("--container-image={}", enroot_name(&self.image)),
            // Without `no_exec`, a step would join a running one, and lack its own mounts.
            format!("--container-name={}:no_exec", self.container_name()),
            "--container-writable".into(),
            "--no-container-entrypoint".into(),
            "--no-container-mount-home".into(),
        ]);
        let mounts = volumes(&self.settings, &program);
        node.step.extend(self.settings.checkout.as_ref().map(|inside| format!("--container-workdir={inside}")));
        if !mounts.is_empty() {
            node.step.push(format!("--container-mounts={}", mounts.join(",")));
        }
        if !self.settings.secrets.is_empty() {
            node.step.push(format!("--container-env={}", self.settings.secrets.join(",")));
        }
        node.wrap(Invocation::direct(program.words, program.env))
    }
}

#[cfg(test)]
mod tests {
    use super::enroot_name;

    #[test]
    fn an_image_is_named_as_enroot_wants() {
        let digest = format!("sha256:{}", "a".repeat(64));
        assert_eq!(enroot_name("ubuntu"), "registry-1.docker.io#library/ubuntu:latest");
        assert_eq!(enroot_name("docker.io/org/i:1"), "registry-1.docker.io#org/i:1");
        assert_eq!(enroot_name("host.example:5000/i"), "host.example:5000#i:latest");
        assert_eq!(enroot_name(&format!("host.example/org/i:1@{digest}")), format!("host.example#org/i:{digest}"));
    }
}
