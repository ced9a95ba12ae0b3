//! The part of a model's path or address that may be shown.

use crate::series::public;

/// A model's name without its folders, its host or its query, which may be private.
pub fn of(path: &str) -> &str {
    let path = path.split(['?', '#']).next().unwrap_or(path);
    let after_host = match path.split_once("://") {
        Some((_, rest)) => rest.split_once('/').map_or("", |(_, after_host)| after_host),
        None => path,
    };
    let parts = after_host.split(['/', '\\']).filter(|part| !part.is_empty());
    // The hub's cache keeps a model as `models--org--name/snapshots/COMMIT`.
    let cached = parts.clone().find(|part| part.starts_with("models--")).and_then(|part| part.rsplit("--").next());
    cached.or(parts.clone().next_back()).unwrap_or("model")
}

/// The hub's account that a model is of, if its path tells.
pub fn owner(path: &str) -> Option<&str> {
    let cached = path.split('/').find_map(|part| part.strip_prefix("models--")?.split("--").next());
    cached.or(path.split('/').next().filter(|_| public::is_hub_id(path)))
}

/// The folder or the address that a model is in, less any long number, such as a run's.
pub fn place(path: &str) -> Option<String> {
    let path = path.split(['?', '#']).next().unwrap_or(path).trim_start_matches("./").trim_end_matches('/');
    let (place, _) = path.rsplit_once(['/', '\\']).filter(|_| owner(path).is_none())?;
    let is_a_runs = |part: &&str| part.len() >= 6 && part.bytes().all(|byte| byte.is_ascii_digit());
    Some(place.split('/').filter(|part| !is_a_runs(part)).collect::<Vec<_>>().join("/"))
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_the_name_is_left() {
        for path in [
            "org/m",
            "/home/me/m/",
            r"C:\me\m",
            "https://me:pw@example.com/a/m?sig=a/b",
            "hub/models--org--m/snapshots/1",
        ] {
            assert_eq!(super::of(path), "m");
        }
        assert_eq!(super::of("https://private.example.com"), "model");
    }
}
