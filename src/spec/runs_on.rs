//! Which runner a job goes to, in the forms that GitHub's `runs-on` takes.

use crate::util::text::flexible::{Flexible, Labels, elements, flexible};
use schemars::{JsonSchema, json_schema};
use serde::de::{MapAccess, SeqAccess, value::MapAccessDeserializer};
use serde::{Deserialize, Serialize};

/// A runner group and labels.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct RunsOn {
    pub group: Option<String>,
    pub labels: Vec<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct RunnerKeys {
    group: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    labels: Option<Labels>,
}

impl RunsOn {
    pub fn label(label: &str) -> Self {
        Self { group: None, labels: vec![label.into()] }
    }

    /// No label holds a comma, so one that is typed with commas is several.
    fn new(group: Option<String>, typed: Vec<String>) -> Self {
        let labels = typed.iter().flat_map(|labels| labels.split(',')).map(|label| label.trim().to_string());
        Self { group, labels: labels.collect() }
    }

    pub fn names_mut(&mut self) -> impl Iterator<Item = &mut String> {
        self.group.iter_mut().chain(&mut self.labels)
    }

    /// The group, and then the labels.
    pub fn names(&self) -> Vec<&str> {
        self.group.iter().chain(&self.labels).map(String::as_str).collect()
    }
}

impl Flexible for RunsOn {
    const EXPECTED: &'static str = "a label, a list of labels, or `group` and `labels`";

    fn from_text(text: &str) -> Result<Self, String> {
        Ok(Self::new(None, vec![text.into()]))
    }
    fn from_list<'de, A: SeqAccess<'de>>(list: A) -> Result<Self, A::Error> {
        Ok(Self::new(None, elements(list)?))
    }
    fn from_map<'de, A: MapAccess<'de>>(map: A) -> Result<Self, A::Error> {
        let RunnerKeys { group, labels } = RunnerKeys::deserialize(MapAccessDeserializer::new(map))?;
        Ok(Self::new(group, labels.unwrap_or_default().0))
    }
}
flexible!(
    RunsOn,
    |generator| json_schema!({"anyOf": [generator.subschema_for::<Labels>(), generator.subschema_for::<RunnerKeys>()]})
);

impl Serialize for RunsOn {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let labels = Labels(self.labels.clone());
        if self.group.is_none() {
            return labels.serialize(serializer);
        }
        RunnerKeys { group: self.group.clone(), labels: (!self.labels.is_empty()).then_some(labels) }
            .serialize(serializer)
    }
}
