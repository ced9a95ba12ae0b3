//! Resolves an image's tag to its digest, through the OCI distribution API.

use crate::series::image::{self, Reference};
use crate::util::{files, http, limits};
use anyhow::{Context, Result, anyhow, bail};
use reqwest::{Client, Method, RequestBuilder, Response, StatusCode, Url};
use std::collections::HashMap;
use std::time::Duration;

/// Indexes are listed too, so that a multi-platform image gives the digest that every platform can pull.
const ACCEPT: &str = "application/vnd.oci.image.index.v1+json, application/vnd.docker.distribution.manifest.list.v2+json, \
    application/vnd.oci.image.manifest.v1+json, application/vnd.docker.distribution.manifest.v2+json";
const PATIENCE: Duration = Duration::from_secs(15);
const MOST_BYTES: usize = 4 << 20;

/// A user name and password for a private image.
type Login = (String, String);

fn login() -> Option<Login> {
    let variable = |name| std::env::var(name).ok().filter(|value: &String| !value.is_empty());
    variable("REGISTRY_USERNAME").zip(variable("REGISTRY_PASSWORD"))
}

/// The reference with its digest, as `name:tag@sha256:…`.
pub fn pin(text: &str) -> Result<String> {
    let reference = Reference::parse(text).map_err(|error| anyhow!(error))?;
    if reference.digest.is_some() {
        return Ok(text.into());
    }
    Ok(format!("{text}@{}", digest_of(&reference, PATIENCE)?))
}

/// Asks briefly whether the registry has the image.
pub fn find(text: &str) -> Result<()> {
    digest_of(&Reference::parse(text).map_err(|error| anyhow!(error))?, PATIENCE / 3).map(drop)
}

fn digest_of(reference: &Reference, patience: Duration) -> Result<String> {
    let host = reference.host.filter(|host| !["docker.io", "index.docker.io"].contains(host));
    let name = if host.is_none() && !reference.name.contains('/') {
        format!("library/{}", reference.name)
    } else {
        reference.name.into()
    };
    let mut url = Url::parse(&format!(
        "https://{}/v2/{name}/manifests/{}",
        host.unwrap_or("registry-1.docker.io"),
        reference.digest.or(reference.tag).unwrap_or("latest")
    ))?;
    if http::is_loopback(&url) {
        // As Docker does.
        url = Url::parse(&url.as_str().replacen("https", "http", 1))?;
    }
    let client = http::client(&url, patience)?;
    let digest = http::runtime()?
        .block_on(async { tokio::time::timeout(4 * patience, resolve(&client, &url, &name, login().as_ref())).await });
    digest.context("the registry took too long")?
}

async fn send(request: RequestBuilder) -> Result<Response> {
    request.send().await.map_err(|error| anyhow!("no answer: {}", http::cause(&error)))
}

async fn body(mut response: Response) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(|error| anyhow!(http::cause(&error)))? {
        bytes.extend_from_slice(&chunk);
        anyhow::ensure!(bytes.len() <= MOST_BYTES, "the answer is {}", limits::too_large(MOST_BYTES as u64));
    }
    Ok(bytes)
}

fn with_login(request: RequestBuilder, login: Option<&Login>) -> RequestBuilder {
    login.into_iter().fold(request, |request, (user, password)| request.basic_auth(user, Some(password)))
}

async fn resolve(client: &Client, url: &Url, name: &str, login: Option<&Login>) -> Result<String> {
    let mut url = url.clone();
    let mut response = send(client.head(url.clone()).header("accept", ACCEPT)).await?;
    let header = |response: &Response, name: &str| {
        response.headers().get(name).and_then(|value| value.to_str().ok()).map(str::to_string)
    };
    let mut login = login;
    if let Some(location) = header(&response, "location").filter(|_| response.status().is_redirection()) {
        // A mirror gets no credentials.
        url = url.join(&location)?;
        login = None;
        response = send(client.head(url.clone()).header("accept", ACCEPT)).await?;
    }
    let challenge = header(&response, "www-authenticate").filter(|_| response.status() == StatusCode::UNAUTHORIZED);
    let token = match challenge.as_deref().and_then(parse_bearer) {
        Some(parameters) => Some(fetch_token(client, &parameters, name, login).await?),
        None => None,
    };
    let ask = |method: Method| {
        let request = client.request(method, url.clone()).header("accept", ACCEPT);
        send(if let Some(token) = &token {
            request.bearer_auth(token)
        } else {
            with_login(request, login.filter(|_| challenge.is_some()))
        })
    };
    if challenge.is_some() {
        response = ask(Method::HEAD).await?;
    }
    let stated = |response: &Response| {
        header(response, "docker-content-digest")
            .filter(|digest| response.status().is_success() && image::is_digest(digest))
    };
    if let Some(digest) = stated(&response) {
        return Ok(digest);
    }
    let response = ask(Method::GET).await?;
    match response.status().as_u16() {
        200 => Ok(format!("sha256:{}", files::sha256(&body(response).await?))),
        404 => bail!("the registry has no such tag"),
        401 | 403 => {
            bail!("the registry refused access; a private image needs REGISTRY_USERNAME and REGISTRY_PASSWORD")
        }
        _ => bail!("the registry answered {}", response.status()),
    }
}

/// The parameters of `Bearer realm="…",service="…"`, if that is among the challenges.
fn parse_bearer(header: &str) -> Option<HashMap<String, String>> {
    let challenges = http_auth::parse_challenges(header).ok()?;
    let bearer = challenges.into_iter().find(|challenge| challenge.scheme.eq_ignore_ascii_case("bearer"))?;
    Some(bearer.params.iter().map(|(name, value)| (name.to_lowercase(), value.to_unescaped())).collect())
}

async fn fetch_token(
    client: &Client,
    parameters: &HashMap<String, String>,
    name: &str,
    login: Option<&Login>,
) -> Result<String> {
    let mut realm = Url::parse(parameters.get("realm").context("the registry's challenge names no realm")?)?;
    if realm.scheme() != "https" && !http::is_loopback(&realm) {
        bail!("the registry's token service does not use HTTPS");
    }
    realm
        .query_pairs_mut()
        .extend_pairs(parameters.get("service").map(|service| ("service", service)))
        .append_pair("scope", &format!("repository:{name}:pull"));
    let response = send(with_login(client.get(realm), login)).await?;
    anyhow::ensure!(response.status().is_success(), "the registry's token service answered {}", response.status());
    let reply: serde_json::Value = serde_json::from_slice(&body(response).await?).unwrap_or_default();
    reply["token"]
        .as_str()
        .or(reply["access_token"].as_str())
        .map(str::to_string)
        .context("the registry's token service gave no token")
}
