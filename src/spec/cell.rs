//! One planned measurement, with all that decides how it is taken.

use super::command::braced_names;
use super::gates::Gates;
use super::process::Process;
use super::settings::Settings;
use super::workload::WorkloadSpec;
use crate::series::axes::Axes;
use crate::series::metric::MAX_CONCURRENCY;
use crate::series::{Load, Metrics, Series};
use std::borrow::Cow;
use std::sync::Arc;

/// One measurement that is to be taken: its series, workload, processes and gates.
#[derive(Clone, Debug)]
pub struct CellSpec {
    pub id: String,
    /// The variant's display name.
    pub name: String,
    pub series: Series,
    pub axes: Arc<Axes>,
    pub workload: WorkloadSpec,
    pub settings: Settings,
    pub image: Option<String>,
    /// Tells its image from the suite's others from night to night, where there are several.
    pub image_key: Option<String>,
    /// In a rerun of suspects, the figures that are in doubt. The cell's samples then confirm or clear them.
    pub first_sample: Option<Metrics>,
    /// In a paired rerun, the image that tonight's is set against.
    pub last_good_image: Option<String>,
}

impl CellSpec {
    pub fn title(&self) -> String {
        format!("{} {}", self.name, self.series.shape_label())
    }

    /// One sample of a search. Its server goes on to serve the next.
    pub fn at_load(&self, load: u32) -> Self {
        let mut cell = self.clone();
        let Some(search) = self.workload.search else { return cell };
        let count = |per_user: Option<u32>| per_user.map(|factor| factor.saturating_mul(load));
        cell.series.load = Load::fixed(Some(load), None);
        cell.workload.prompts = count(search.prompts_per_user).or(self.workload.prompts);
        cell.workload.warmups = count(search.warmups_per_user).or(self.workload.warmups);
        cell.settings.fill(&|name| (name == "concurrency").then(|| load.to_string()));
        Arc::make_mut(&mut cell.settings.recipe).shares_servers = true;
        cell
    }

    /// Where a search needs one load, as for a profile or a dry run, it is its last answer.
    pub fn with_a_load(&self) -> Cow<'_, Self> {
        match self.workload.search.filter(|_| self.series.load.is_searched) {
            Some(search) => {
                Cow::Owned(self.at_load(search.last_answer.unwrap_or(0).max(search.least).min(search.most)))
            }
            None => Cow::Borrowed(self),
        }
    }

    /// A search's servers are started once, for the top of its range.
    pub fn for_servers(&self) -> Cow<'_, Self> {
        self.workload.search.map_or(Cow::Borrowed(self), |search| Cow::Owned(self.at_load(search.most)))
    }

    /// Makes a search begin at the capacity that these earlier figures hold.
    pub fn search_from(&mut self, earlier: &Metrics) {
        if let Some((search, answer)) = self.workload.search.as_mut().zip(earlier.get(MAX_CONCURRENCY)) {
            search.last_answer = Some(*answer as u32);
        }
    }

    /// The image that one of its processes runs in.
    pub fn image_of<'a>(&'a self, process: &'a Process) -> Option<&'a String> {
        process.image.as_ref().or(self.image.as_ref())
    }

    /// The images that its processes have of their own, by the process's name.
    pub fn own_images(&self) -> impl Iterator<Item = (&String, &String)> {
        self.settings.recipe.processes().filter_map(|process| Some((&process.name, process.image.as_ref()?)))
    }

    /// Gives each process that has an image of its own the one that `replacement` returns for its name and that image.
    pub fn replace_own_images(&mut self, replacement: impl Fn(&str, &String) -> Option<String>) {
        if self.own_images().next().is_none() {
            return;
        }
        for process in Arc::make_mut(&mut self.settings.recipe).processes_mut() {
            process.image = process.image.as_ref().and_then(|image| replacement(&process.name, image));
        }
    }

    /// For a cell with no container. Its result then names an image only if its commands do.
    pub fn drop_unnamed_images(&mut self) {
        self.replace_own_images(|_, _| None);
        if !self.names_its_image() {
            self.image = None;
        }
    }

    pub fn gates(&self) -> &Gates {
        &self.settings.recipe.gates
    }

    /// In a suite of speed and accuracy, it is for the evaluations alone.
    pub fn accuracy_gate(&self) -> Option<f64> {
        self.workload.evaluation.as_ref().and(self.gates().accuracy)
    }

    /// Whether its commands hold `{image}`, so that the image matters even where it is no container's.
    pub fn names_its_image(&self) -> bool {
        let commands = self.settings.recipe.processes().flat_map(|process| process.command.words());
        commands.chain(self.settings.texts()).flat_map(|text| braced_names(text)).any(|name| name == "image")
    }

    /// The name under which its arguments tell the server to serve the model, if they give one.
    pub fn alias(&self) -> Option<&str> {
        let own_args = self.settings.recipe.servers.iter().map(|server| &server.args);
        own_args
            .chain([&self.settings.server_args])
            .find_map(|args| super::parallelism::value_of(args, &["served-model-name", "alias"]))
    }

    /// What the client's preset fixes, less what the suite says itself.
    pub fn default_client_args(&self) -> Vec<String> {
        let is_typed = |text: &String| self.settings.client_args.iter().any(|word| word.contains(text));
        let mut args = Vec::new();
        for default in &self.settings.recipe.client_defaults {
            let fits = self.workload.random.is_some() || !default.only_for_random_prompts;
            if fits && !default.unless.iter().any(is_typed) {
                args.extend(default.args.iter().cloned());
            }
        }
        args
    }

    /// The client's command and arguments.
    pub fn client_words(&self) -> impl Iterator<Item = &str> {
        let command = self.settings.recipe.client.iter().flat_map(|client| client.command.words());
        command.chain(&self.settings.client_args).map(String::as_str)
    }
}
