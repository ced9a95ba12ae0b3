//! A place in a suite file, and the checks that name it when they fail.

use super::scalars::{EnvKeys, Number, Positive};
use super::yaml::{Source, join};
use crate::series::image::Reference;
use crate::spec::{CELL_PLACEHOLDERS, Process, RUN_PLACEHOLDERS, RunsOn, Template, fill_known};
use anyhow::Result;

/// The placeholders that a suite adds to benchgrid's own.
#[derive(Clone, Copy, Default)]
pub struct Placeholders<'a> {
    pub axes: &'a [String],
    pub inputs: &'a [String],
}

/// Where something was written.
#[derive(Clone)]
pub struct At<'a> {
    pub source: &'a Source,
    pub path: String,
}

impl At<'_> {
    pub fn key(&self, key: &str) -> Self {
        Self { source: self.source, path: join(&self.path, key) }
    }

    pub fn item(&self, key: &str, index: usize) -> Self {
        self.key(&format!("{key}[{index}]"))
    }

    pub fn error(&self, message: impl std::fmt::Display) -> anyhow::Error {
        self.source.error(&self.path, message)
    }

    pub fn place(&self) -> String {
        self.source.place(&self.path)
    }

    /// Checks a name that becomes part of file names, artifact names and tags.
    pub fn id(&self, id: &str) -> Result<()> {
        let is_valid = id.starts_with(|c: char| c.is_ascii_alphanumeric())
            && id.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
            && id.len() <= crate::util::limits::ID_CHARS;
        let expected = "letters, digits, `.`, `_` and `-`, starting with a letter or digit";
        if is_valid {
            Ok(())
        } else {
            Err(self.error(format!("found `{id}`; expected up to {} {expected}", crate::util::limits::ID_CHARS)))
        }
    }

    pub fn variable(&self, name: &str) -> Result<()> {
        let is_valid = name.starts_with(|c: char| !c.is_ascii_digit())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        if is_valid {
            Ok(())
        } else {
            Err(self.error(format!("found `{name}`; expected a variable's name, such as HF_HOME")))
        }
    }

    pub fn env(&self, env: &EnvKeys) -> Result<()> {
        env.keys().try_for_each(|name| self.key("env").key(name).variable(name))
    }

    pub fn minutes(&self, minutes: Option<Number>) -> Result<Option<f64>> {
        match minutes {
            Some(Number(minutes)) if minutes <= 0.0 || minutes > 7200.0 => {
                Err(self.error(format!("found {minutes}; expected minutes above 0 and up to 7200, GitHub's five days")))
            }
            _ => Ok(minutes.map(|minutes| minutes.0)),
        }
    }

    pub fn health(&self, health: &Option<String>) -> Result<()> {
        let is_path = |text: &str| text.starts_with('/') && text.chars().all(|c| c.is_ascii_graphic());
        match health {
            Some(text) if text != Process::LISTENS && !is_path(text) => {
                Err(self.error(format!("found `{text}`; expected a path such as /health")))
            }
            _ => Ok(()),
        }
    }

    pub fn pattern(&self, pattern: &str) -> Result<regex::Regex> {
        let compiled = regex::Regex::new(pattern).map_err(|error| {
            // The lines before the last one repeat the pattern.
            let problem = error.to_string();
            let problem = problem.lines().next_back().unwrap_or_default().trim_start_matches("error: ");
            self.error(format!("found `{pattern}`; expected a regular expression ({problem})"))
        })?;
        if compiled.is_match("") {
            return Err(self.error(format!("found `{pattern}`, which matches any line; expected a narrower pattern")));
        }
        Ok(compiled)
    }

    pub fn hours(&self, hours: Option<Number>) -> Result<Option<f64>> {
        match hours {
            Some(Number(hours)) if hours <= 0.0 => Err(self.error(format!("found {hours}; expected hours above 0"))),
            _ => Ok(hours.map(|hours| hours.0)),
        }
    }

    pub fn at_most(&self, number: Option<Positive>, most: u32) -> Result<Option<u32>> {
        match number {
            Some(Positive(number)) if number > most => {
                Err(self.error(format!("found {number}; expected at most {most}")))
            }
            _ => Ok(number.map(|number| number.0)),
        }
    }

    pub fn price(&self, price: Option<Number>) -> Result<Option<f64>> {
        match price {
            Some(Number(price)) if !(0.0..=1e9).contains(&price) => {
                Err(self.error(format!("found {price}; expected the price of one GPU for an hour")))
            }
            _ => Ok(price.map(|price| price.0)),
        }
    }

    pub fn share(&self, share: Option<Number>) -> Result<Option<f64>> {
        match share {
            Some(Number(share)) if !(0.0..=1.0).contains(&share) => {
                Err(self.error(format!("found {share}; expected a number from 0 to 1")))
            }
            _ => Ok(share.map(|share| share.0)),
        }
    }

    pub fn runner(&self, runner: &Option<RunsOn>) -> Result<Option<RunsOn>> {
        match runner {
            Some(runner) if runner.names().is_empty() || runner.names().iter().any(|name| name.trim().is_empty()) => {
                Err(self.key("runner").error("is empty; expected a runner's label"))
            }
            _ => Ok(runner.clone()),
        }
    }

    /// Refuses a placeholder that is still open in a text which nothing fills later.
    pub fn filled(&self, key: &str, text: &str) -> Result<()> {
        match crate::spec::braced_names(text).next() {
            Some(name) => Err(self.error(format!(
                "its `{key}` is `{text}`, and nothing fills `{{{name}}}` there; only a model's axes do"
            ))),
            None => Ok(()),
        }
    }

    pub fn image(&self, image: &Option<String>, names: Placeholders) -> Result<()> {
        let Some(image) = image else { return Ok(()) };
        let known: Vec<&str> =
            RUN_PLACEHOLDERS.iter().copied().chain(names.axes.iter().chain(names.inputs).map(String::as_str)).collect();
        if let Some(unknown) = crate::spec::braced_names(image).find(|name| !known.contains(name)) {
            return Err(self.error(format!(
                "unknown placeholder `{{{unknown}}}`; {}",
                crate::util::text::suggest(unknown, known)
            )));
        }
        Reference::parse(&fill_known(image, |_| Some("0".into()))).map(drop).map_err(|error| self.error(error))
    }

    pub fn repository(&self, name: &Option<String>) -> Result<()> {
        let is_valid = |name: &str| {
            name.split('/').count() == 2 && name.chars().all(|c| c.is_ascii_alphanumeric() || "._-/".contains(c))
        };
        match name {
            Some(name) if !is_valid(name) => {
                Err(self.key("repository").error(format!("found `{name}`; expected owner/name")))
            }
            _ => Ok(()),
        }
    }

    /// `more` are the placeholders that the suite adds.
    pub fn command(&self, command: &Option<Template>, more: &[String]) -> Result<()> {
        let Some(command) = command else { return Ok(()) };
        let known: Vec<&str> = CELL_PLACEHOLDERS.iter().copied().chain(more.iter().map(String::as_str)).collect();
        command.check(&known).map_err(|error| self.key("command").error(error))
    }
}
