//! Which image a cell runs in, and how a branch builds it.

use crate::spec::{Build, BuildStep, ImageSource, Values, braced_names, fill_known};
use crate::suite::at::{At, Placeholders};
use crate::suite::scalars::replace;
use crate::util::text::flexible::text_or_keys;
use anyhow::Result;
use schemars::JsonSchema;
use serde::Deserialize;

/// The image that the main branch pulls, and how other branches build theirs.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ImageKeys {
    /// The image that the main branch pulls.
    pub latest: Option<String>,
    /// Whether generated workflows resolve the tag to a digest. Default true.
    pub pin: Option<bool>,
    /// Merged by key, and its arguments by name.
    pub build: Option<Build>,
    /// For the whole suite: the name of the input that gives another image. Default image.
    pub input: Option<String>,
    /// For the whole suite: honour that input on other branches too, and skip their build.
    #[serde(default)]
    pub allow_on_branches: bool,
    /// For the whole suite: let runs on a given image move baselines and findings.
    #[serde(default)]
    pub specified_moves_baseline: bool,
}

text_or_keys!(RawImage, ImageKeys, latest, "an image's name, or keys such as `latest`");

impl ImageSource {
    /// Takes in one level's keys.
    pub fn merge(&mut self, keys: &ImageKeys, names: Placeholders, at: &At) -> Result<()> {
        if at.path != "image" && (keys.input.is_some() || keys.allow_on_branches || keys.specified_moves_baseline) {
            return Err(at.error(
                "`input`, `allow_on_branches` and `specified_moves_baseline` are the whole suite's; move them to its `image`",
            ));
        }
        let build = keys.build.clone().unwrap_or_default();
        at.key("build").runner(&build.runner)?;
        for (key, name) in [("latest", &keys.latest), ("build.repository", &build.repository)] {
            at.key(key).image(name, names)?;
        }
        if let Some(latest) = &keys.latest {
            self.latest.clone_from(latest);
        }
        self.pin = keys.pin.or(self.pin);
        let own = &mut self.build;
        let Build { runner, repository, dockerfile, context, target, args, base } = build;
        replace(&mut own.runner, runner);
        replace(&mut own.repository, repository);
        replace(&mut own.dockerfile, dockerfile);
        replace(&mut own.context, context);
        replace(&mut own.target, target);
        replace(&mut own.base, base);
        own.args.extend(args);
        Ok(())
    }

    /// The image of one combination of the axes.
    pub fn complete(mut self, axes: &Values, at: &At) -> Result<Self> {
        if self.latest.is_empty() {
            return Err(at.error("missing key `latest`, the image that the main branch pulls"));
        }
        let uses_base = self.build.args.values().flat_map(|value| braced_names(value)).any(|name| name == "base");
        if uses_base != self.build.base.is_some() {
            return Err(at.key("build").error("expected both a `base` and a build argument that holds `{base}`"));
        }
        let Build { repository, dockerfile, context, target, args, base, .. } = &mut self.build;
        let mut texts = vec![&mut self.latest];
        texts.extend([repository, dockerfile, context, target].into_iter().flatten().chain(args.values_mut()));
        if let Some(BuildStep { dockerfile, context, target, args }) = base {
            texts.extend([dockerfile, context, target].into_iter().flatten().chain(args.values_mut()));
        }
        for text in texts {
            *text = fill_known(text, |name| axes.get(name).cloned());
        }
        Ok(self)
    }
}
