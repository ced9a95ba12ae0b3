//! One planned measurement, with all that decides how it is taken.

use super::command::braced_names;
use super::gates::Gates;
use super::settings::Settings;
use super::workload::WorkloadSpec;
use crate::series::axes::Axes;
use crate::series::{Metrics, Parts, Series, Setup, public};
use crate::util::{files, secrets, text};
use std::path::Path;
use std::sync::Arc;

#[derive(Clone, Debug)]
pub struct Cell {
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
    pub in_doubt: Option<Metrics>,
    /// In a paired rerun, the image that tonight's is set against.
    pub last_good_image: Option<String>,
}

impl Cell {
    pub fn title(&self) -> String {
        format!("{} {}", self.name, self.series.shape_label())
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

    /// The client's command and arguments.
    pub fn client_words(&self) -> impl Iterator<Item = &str> {
        let command = self.settings.recipe.client.iter().flat_map(|client| client.command.words());
        command.chain(&self.settings.client_args).map(String::as_str)
    }

    /// The setup, in the form that may be published.
    pub fn setup(&self) -> Setup {
        let Settings { path, server_args, client_args, recipe, .. } = &self.settings;
        // A short password could be guessed from its fingerprint.
        let server_args = &secrets::hide_literals_in_words(server_args);
        let client_args = &secrets::hide_literals_in_words(client_args);
        let value_of = |name: &str, value: &str| public::setting(&secrets::hide_literal_value(name, value));

        let commands = serde_json::to_string(&recipe.processes().map(|process| &process.command).collect::<Vec<_>>())
            .unwrap_or_default();
        let mut parts = Parts {
            path: location_of(path),
            dataset: self.workload.dataset.as_deref().map(location_of),
            commands: public::fingerprint(&secrets::hide_literals(&commands)),
            args: Parts::by_flag(server_args),
            client_args: Parts::by_flag(client_args),
            env: recipe.env.iter().map(|(name, value)| (name.clone(), value_of(name, value))).collect(),
            inputs: recipe.inputs.clone(),
        };
        for role in &recipe.servers {
            let of_role = |name: &str| format!("{name} of {}", role.name);
            let args = Parts::by_flag(&secrets::hide_literals_in_words(&role.args));
            parts.args.extend(args.into_iter().map(|(flag, value)| (of_role(&flag), value)));
            parts.env.extend(role.env.iter().map(|(name, value)| (of_role(name), value_of(name, value))));
        }
        Setup {
            image: self.image.clone(),
            prompts: self.workload.prompts,
            server_args: Some(files::digest(text::join_words(server_args).as_bytes())),
            parts: Some(Arc::new(parts)),
        }
    }
}

/// A folder of the checkout can look just like a hub id.
fn location_of(text: &str) -> String {
    let text = secrets::hide_literals(text);
    if Path::new(&text).exists() { public::private(&text) } else { public::location(&text) }
}
