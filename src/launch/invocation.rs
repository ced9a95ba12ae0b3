//! One command, ready to start.

use crate::suite::Env;
use crate::text;

#[derive(Clone, Debug, Default)]
pub struct Invocation {
    pub arguments: Vec<String>,
    pub env: Env,
    /// The container that it starts, which must be removed afterwards.
    pub container: Option<String>,
    /// The command less any container around it.
    pub inner: Vec<String>,
}

impl Invocation {
    pub fn direct(arguments: Vec<String>, env: Env) -> Self {
        Self { inner: arguments.clone(), arguments, env, container: None }
    }
}

impl std::fmt::Display for Invocation {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.env.iter().try_for_each(|(name, value)| write!(f, "{name}={} ", text::join_words([value])))?;
        f.write_str(&text::join_words(&self.arguments))
    }
}
