//! The part of a model's path or address that may be shown.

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
