//! "Start this there": a place turns a program into the command that starts it, and the one that undoes that.

use crate::spec::Env;
use crate::util::text;
use std::path::{Path, PathBuf};

/// What is to run, wherever that is.
pub struct Program {
    /// Tells it from the job's other programs.
    pub label: String,
    pub words: Vec<String>,
    pub env: Env,
    /// Folders that it must find at the paths that they have here.
    pub folders: Vec<PathBuf>,
    pub workdir: Option<PathBuf>,
}

/// One command, ready to start.
#[derive(Clone, Debug, Default)]
pub struct Invocation {
    pub arguments: Vec<String>,
    pub env: Env,
    pub workdir: Option<PathBuf>,
    /// Ends what the command started outside its own process tree, such as a container.
    pub undo: Option<Vec<String>>,
    /// It is a container engine's, whose helpers serve other containers too and must outlive it.
    pub is_container_cli: bool,
    /// The program's own words, less whatever its place put around them.
    pub inner: Vec<String>,
}

/// Somewhere that a program can run: a node, a container, or Slurm's pyxis.
pub trait Place {
    fn invocation(&self, program: Program) -> Invocation;

    /// Makes what a program wrote in `folder` the user's own.
    fn take_over(&self, _folder: &Path) {}

    /// Whether the place decides which GPUs a program sees, and so numbers them in its own way.
    fn chooses_gpus(&self) -> bool {
        false
    }
}

impl Invocation {
    pub fn direct(arguments: Vec<String>, env: Env) -> Self {
        let is_container_cli = arguments.first().is_some_and(|program| program.ends_with("podman"));
        Self { inner: arguments.clone(), arguments, env, is_container_cli, ..Default::default() }
    }
}

impl std::fmt::Display for Invocation {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        for (name, value) in &self.env {
            write!(f, "{name}={} ", text::join_words([value]))?;
        }
        f.write_str(&text::join_words(&self.arguments))
    }
}
