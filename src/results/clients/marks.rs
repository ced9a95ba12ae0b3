//! Settings that a result states, and that set its benchmark apart.

/// The value of `key` in text such as `pretrained=org/name,dtype=auto`.
pub fn setting<'a>(text: &'a str, key: &str) -> Option<&'a str> {
    text.split(',').find_map(|pair| pair.trim().strip_prefix(key)?.strip_prefix('=')).map(str::trim)
}
