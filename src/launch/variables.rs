//! `$NAME`, `${NAME}` and `~/` in a suite's text. They are filled on the machine that runs the job, so that no plan
//! holds their values.

use crate::spec::{CellSpec, Env, Job, arguments};
use anyhow::{Result, bail};
use std::sync::Arc;

/// Fills text from the suite's own variables, and then from the machine's.
#[derive(Default)]
struct Filler {
    own: Env,
    /// Each stays in the text as it was written.
    unset: Vec<String>,
}

impl Filler {
    fn value_of(&mut self, name: &str) -> Option<String> {
        let value = self.own.get(name).cloned().or_else(|| std::env::var(name).ok());
        // Other names, such as JSON's `$ref`, are most likely not meant as variables.
        if value.is_none() && arguments::is_a_variables_name(name) {
            self.unset.push(name.into());
        }
        value
    }

    fn fill(&mut self, text: &mut String) {
        if text.starts_with("~/") {
            text.replace_range(..1, "${HOME}");
        }
        if !text.contains('$') {
            return;
        }
        let known_unset = self.unset.len();
        let filled = shellexpand::env_with_context_no_errors(text.as_str(), |name| self.value_of(name)).into_owned();
        // `${NAME:-default}` needs no value, and is gone by now.
        let newly_unset = self.unset.split_off(known_unset);
        let is_left = |name: &String| filled.contains(&format!("${name}")) || filled.contains(&format!("${{{name}"));
        self.unset.extend(newly_unset.into_iter().filter(is_left));
        *text = filled;
    }

    /// Each variable sees those before it.
    fn fill_env(&mut self, env: &mut Env) {
        for (name, value) in env {
            self.fill(value);
            self.own.insert(name.clone(), value.clone());
        }
    }

    fn fill_arguments(&mut self, words: &mut [String]) {
        for place in 0..words.len() {
            if !arguments::is_script(&words[..place], &words[place]) {
                self.fill(&mut words[place]);
            }
        }
    }

    fn fill_cell(&mut self, cell: &CellSpec) -> CellSpec {
        let mut cell = cell.clone();
        let settings = &mut cell.settings;
        let recipe = Arc::make_mut(&mut settings.recipe);
        self.fill_env(&mut recipe.env);
        for role in recipe.processes_mut() {
            let of_the_model = self.own.clone();
            self.fill_env(&mut role.env);
            for words in [&mut role.args, &mut role.spanning_args, &mut role.follower_args, &mut role.profile_args] {
                self.fill_arguments(words);
            }
            self.own = of_the_model;
        }

        self.fill_arguments(&mut settings.server_args);
        self.fill_arguments(&mut settings.client_args);
        self.fill(&mut settings.path);
        if let Some(dataset) = &mut cell.workload.dataset {
            self.fill(dataset);
        }
        cell
    }

    fn require_all_set(&self, owner: &str) -> Result<()> {
        match self.unset.first() {
            Some(name) => bail!("{owner} needs the variable {name}, which is not set; for a plain `$`, write `$$`"),
            None => Ok(()),
        }
    }
}

/// The cell as its programs get it. A dry run shows a variable that is not set as it stands.
pub fn filled_cell(cell: &CellSpec) -> CellSpec {
    Filler::default().fill_cell(cell)
}

pub fn filled_env(env: &Env) -> Env {
    let mut env = env.clone();
    Filler::default().fill_env(&mut env);
    env
}

/// A real run cannot go on without a variable that the job's text names.
pub fn require_all_set(job: &Job, cells: &[&CellSpec]) -> Result<()> {
    let mut filler = Filler::default();
    filler.fill_env(&mut job.env.clone());
    filler.require_all_set(&job.id)?;
    for cell in cells {
        let mut filler = Filler::default();
        filler.fill_cell(cell);
        filler.require_all_set(&cell.id)?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_is_meant_as_a_variable_must_be_set() {
        for (text, filled, unset) in [
            ("$OWN/a ${OWN}b", "1/a 1b", vec![]),
            (r#"{"$ref": 1} $$OWN 5$ $1"#, r#"{"$ref": 1} $OWN 5$ $1"#, vec![]),
            ("${NOT_SET_ANYWHERE:-2}", "2", vec![]),
            ("${NOT_SET_ANYWHERE}", "${NOT_SET_ANYWHERE}", vec!["NOT_SET_ANYWHERE"]),
        ] {
            let mut filler = Filler { own: Env::from([("OWN".into(), "1".into())]), unset: Vec::new() };
            let mut text = text.to_string();
            filler.fill(&mut text);
            assert_eq!(text, filled);
            assert_eq!(filler.unset, unset);
        }
    }
}
