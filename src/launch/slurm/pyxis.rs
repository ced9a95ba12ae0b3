//! Images through pyxis, the plug-in by which `srun` itself starts a container.

use crate::launch::places::{Invocation, Node, Place, Program, volumes};
use crate::series::image::Reference;
use crate::spec::Container;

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

impl Place for Pyxis {
    fn invocation(&self, program: Program) -> Invocation {
        let mut node = self.node.clone();
        node.step.extend([
            format!("--container-image={}", enroot_name(&self.image)),
            format!("--container-mounts={}", volumes(&self.settings, &program.folders).join(",")),
            "--no-container-entrypoint".into(),
            "--no-container-mount-home".into(),
        ]);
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
