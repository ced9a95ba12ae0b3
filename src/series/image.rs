//! Container image references: `[host/]name[:tag][@digest]`.

/// The parts of an image's name.
#[derive(Debug, PartialEq)]
pub struct Reference<'a> {
    /// The host and name as written, without tag or digest.
    pub repository: &'a str,
    pub host: Option<&'a str>,
    pub name: &'a str,
    pub tag: Option<&'a str>,
    pub digest: Option<&'a str>,
}

pub fn is_digest(text: &str) -> bool {
    let hex =
        |digits: &str, length| digits.len() == length && digits.bytes().all(|b| matches!(b, b'0'..=b'9' | b'a'..=b'f'));
    text.strip_prefix("sha256:").is_some_and(|d| hex(d, 64))
        || text.strip_prefix("sha512:").is_some_and(|d| hex(d, 128))
}

impl<'a> Reference<'a> {
    pub fn parse(text: &'a str) -> Result<Self, String> {
        let (tagged, digest) = text.split_once('@').map_or((text, None), |(tagged, digest)| (tagged, Some(digest)));
        let (repository, tag) = match tagged.rsplit_once(':') {
            Some((repository, tag)) if !tag.contains('/') => (repository, Some(tag)),
            _ => (tagged, None),
        };
        let (host, name) = match repository.split_once('/') {
            Some((host, name)) if host.contains(['.', ':']) || host == "localhost" => (Some(host), name),
            _ => (None, repository),
        };
        let is_word = |word: &str, punctuation: &str| {
            word.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '_')
                && word.chars().all(|c| c.is_ascii_alphanumeric() || punctuation.contains(c))
        };
        let problem = if !name.split('/').all(|part| is_word(part, "._-"))
            || name.contains(char::is_uppercase)
            || repository.len() > 255
        {
            "a name of lower-case letters, digits, `.`, `_`, `-` and `/`"
        } else if host.is_some_and(|host| !is_word(host, ".:-")) {
            "a registry's host before the first `/`"
        } else if tag.is_some_and(|tag| !is_word(tag, "._-") || tag.len() > 128) {
            "a tag of up to 128 letters, digits, `.`, `_` and `-`"
        } else if digest.is_some_and(|digest| !is_digest(digest)) {
            "`sha256:` and 64 hexadecimal digits after the `@`"
        } else {
            return Ok(Self { repository, host, name, tag, digest });
        };
        Err(format!("`{}` is not an image reference; expected {problem}", crate::util::text::format::clip(text, 200)))
    }
}
