//! Placeholders such as `{worker.urls}`, by which a command names the instances of a role.

use super::command::{Argument, Template, Values};
use indexmap::IndexMap;
use regex::{Captures, Regex};
use std::sync::LazyLock;

pub const FIELDS: [&str; 5] = ["urls", "url", "host", "port", "side_port"];

static REFERENCE: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(r"\{([A-Za-z0-9_-]+)\.([a-z_]+)\}").ok());

/// A placeholder such as `{worker.urls}`.
pub struct Reference<'a> {
    pub role: &'a str,
    pub field: &'a str,
}

pub fn references(text: &str) -> Vec<Reference<'_>> {
    let mut found = Vec::new();
    for captures in REFERENCE.iter().flat_map(|pattern| pattern.captures_iter(text)) {
        let (_, [role, field]) = captures.extract();
        found.push(Reference { role, field });
    }
    found
}

/// Where one instance can be reached.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Address {
    pub host: String,
    pub port: u16,
    /// A second port of its own, for a transfer between workers or for metrics.
    pub side_port: u16,
    /// The whole address of a server that already runs, which may use HTTPS or have a path.
    pub given_url: Option<String>,
}

impl Address {
    /// None unless it is an HTTP or HTTPS address with no user, password or query.
    pub fn of_url(text: &str) -> Option<Self> {
        let url = reqwest::Url::parse(text).ok()?;
        let has_more = !url.username().is_empty() || url.password().or(url.query()).or(url.fragment()).is_some();
        if has_more || !["http", "https"].contains(&url.scheme()) {
            return None;
        }
        Some(Self {
            host: url.host_str()?.trim_matches(['[', ']']).into(),
            port: url.port_or_known_default()?,
            side_port: 0,
            // Clients add `/v1` themselves.
            given_url: Some(url.as_str().trim_end_matches('/').trim_end_matches("/v1").into()),
        })
    }

    pub fn url(&self) -> String {
        let Self { host, port, given_url, .. } = self;
        if let Some(url) = given_url {
            return url.clone();
        }
        if host.contains(':') { format!("http://[{host}]:{port}") } else { format!("http://{host}:{port}") }
    }

    /// `{host}`, `{port}` and `{url}`.
    pub fn values(&self) -> Values {
        ["host", "port", "url"].into_iter().map(|name| (name.into(), self.field(name))).collect()
    }

    fn field(&self, name: &str) -> String {
        match name {
            "host" => self.host.clone(),
            "port" => self.port.to_string(),
            "side_port" => self.side_port.to_string(),
            _ => self.url(),
        }
    }
}

/// The instances of each role.
#[derive(Clone, Default)]
pub struct Peers(pub IndexMap<String, Vec<Address>>);

impl Peers {
    /// Within a text, the values of a role's instances are joined by commas.
    pub fn fill(&self, text: &str) -> String {
        let Some(pattern) = REFERENCE.as_ref().filter(|_| text.contains('{')) else { return text.into() };
        let value = |captures: &Captures| match self.0.get(&captures[1]) {
            Some(all) => all.iter().map(|address| address.field(&captures[2])).collect::<Vec<_>>().join(","),
            None => captures[0].to_string(),
        };
        pattern.replace_all(text, value).into_owned()
    }

    /// Words that speak of one instance are there once for each.
    fn repeat(&self, words: &[String]) -> Vec<String> {
        let mut repeated = None;
        for word in words {
            for Reference { role, field } in references(word) {
                if field != "urls" {
                    repeated = repeated.or(self.0.get_key_value(role));
                }
            }
        }
        let Some((role, addresses)) = repeated else {
            return words.iter().flat_map(|word| self.repeat_alone(word)).collect();
        };
        let mut all = Vec::new();
        for address in addresses {
            let one = Self(IndexMap::from([(role.clone(), vec![address.clone()])]));
            all.extend(words.iter().map(|word| self.fill(&one.fill(word))));
        }
        all
    }

    fn repeat_alone(&self, word: &str) -> Vec<String> {
        let role = word.strip_prefix('{').and_then(|word| word.strip_suffix(".urls}"));
        match role.and_then(|role| self.0.get(role)) {
            Some(addresses) => addresses.iter().map(Address::url).collect(),
            None => vec![self.fill(word)],
        }
    }

    pub fn spread(&self, words: &[String]) -> Vec<String> {
        words.iter().flat_map(|word| self.repeat(std::slice::from_ref(word))).collect()
    }

    pub fn command(&self, template: &Template) -> Template {
        let mut arguments = Vec::new();
        for argument in &template.0 {
            match argument {
                Argument::Word(word) => {
                    arguments.extend(self.repeat(std::slice::from_ref(word)).into_iter().map(Argument::Word));
                }
                Argument::Optional(words) => arguments.push(Argument::Optional(self.repeat(words))),
            }
        }
        Template(arguments)
    }
}
