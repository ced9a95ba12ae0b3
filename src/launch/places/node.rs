//! A machine that programs run on: this one, or one of an allocation's.

use super::place::{Invocation, Place, Program};
use crate::launch::processes::lease;
use crate::util::machine::capture;
use crate::util::text::join_words;
use std::time::Duration;

/// Slurm names a step's GPUs in these too, and each would count within the others.
const OTHER_GPU_VARIABLES: [&str; 2] = ["ROCR_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL"];

/// A machine, and how to start a command on it.
#[derive(Clone, Debug, PartialEq)]
pub struct Node {
    /// None for this machine.
    pub name: Option<String>,
    /// Where its servers listen. Containers share their machine's network.
    pub host: String,
    /// The words that start a command there.
    pub step: Vec<String>,
}

impl Node {
    pub fn here() -> Self {
        Self { name: None, host: "127.0.0.1".into(), step: Vec::new() }
    }

    pub fn is_here(&self) -> bool {
        self.name.is_none()
    }

    /// ` on n2`, or nothing.
    pub fn on(&self) -> String {
        self.name.as_ref().map(|name| format!(" on {name}")).unwrap_or_default()
    }

    /// What a short command prints there, if it succeeds in time.
    pub fn ask(&self, words: &[impl AsRef<str>], patience: Duration) -> Option<String> {
        let words = words.iter().map(AsRef::as_ref);
        capture(&self.step.iter().map(String::as_str).chain(words).collect::<Vec<_>>(), patience)
    }

    /// The command that starts there what `local` would start here.
    pub fn wrap(&self, local: Invocation) -> Invocation {
        if self.is_here() {
            return local;
        }
        let mut arguments = self.step.clone();
        arguments.push("env".into());
        for name in OTHER_GPU_VARIABLES.into_iter().chain([lease::VARIABLE]) {
            arguments.extend(["-u".into(), name.into()]);
        }
        arguments.extend(local.env.iter().map(|(name, value)| format!("{name}={value}")));
        let shell = |script: String| ["sh".to_string(), "-c".into(), script, "sh".into()];
        let mut undo = None;
        if let Some(words) = local.undo {
            // Once Slurm has ended the allocation no step can start, so the node must tidy up by itself.
            let trap = join_words([join_words(&words)]);
            arguments.extend(shell(format!(r#"trap {trap} TERM; "$@" & wait $!"#)));
            undo = Some([&shell(r#""$@" || true"#.into())[..], &self.step, &words].concat());
        }
        arguments.extend(local.arguments);
        Invocation { arguments, undo, workdir: local.workdir, inner: local.inner, ..Default::default() }
    }
}

/// A plain process.
impl Place for Node {
    fn invocation(&self, program: Program) -> Invocation {
        self.wrap(Invocation { workdir: program.workdir, ..Invocation::direct(program.words, program.env) })
    }
}
