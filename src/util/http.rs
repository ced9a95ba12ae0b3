//! The HTTP client for GitHub, registries and servers. It obeys proxy variables and never follows a redirect by itself.

use anyhow::{Context, Result};
use reqwest::Url;
use std::time::Duration;

pub fn runtime() -> Result<tokio::runtime::Runtime> {
    tokio::runtime::Builder::new_current_thread().enable_all().build().context("cannot start the network runtime")
}

pub fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default();
    host == "localhost"
        || host.trim_matches(['[', ']']).parse().is_ok_and(|address: std::net::IpAddr| address.is_loopback())
}

/// A client for `url` and whatever it leads to. `patience` bounds each wait for the other side.
pub fn client(url: &Url, patience: Duration) -> Result<reqwest::Client> {
    let is_direct = is_loopback(url) && url.scheme() == "http";
    builder(is_direct).connect_timeout(patience).read_timeout(patience).build().context("cannot set up HTTPS")
}

/// A direct client speaks plain HTTP, and no proxy setting can send it astray.
pub fn builder(is_direct: bool) -> reqwest::ClientBuilder {
    // The other provider is a large C library, which would double the time that `cargo install` takes.
    #[allow(deprecated)]
    let provider = rustls::crypto::ring::default_provider();
    _ = provider.install_default();
    let builder = reqwest::Client::builder()
        .user_agent(concat!("benchgrid/", env!("CARGO_PKG_VERSION")))
        .redirect(reqwest::redirect::Policy::none())
        .retry(reqwest::retry::never());
    // This works on a machine that has no certificates at all.
    if is_direct { builder.no_proxy().tls_certs_only([]) } else { builder }
}

/// An error's innermost cause. The outer ones repeat the address, which can hold a credential.
pub fn cause(error: &(dyn std::error::Error + 'static)) -> String {
    let innermost = std::iter::successors(Some(error), |error| error.source()).last().unwrap_or(error).to_string();
    innermost.split(" for url (").next().unwrap_or_default().lines().next().unwrap_or_default().to_string()
}
