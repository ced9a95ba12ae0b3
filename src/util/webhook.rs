//! Posts JSON to an address that is itself a secret, so no message ever holds any part of it.

use super::http;
use anyhow::{Context, Result, bail};
use reqwest::{Client, StatusCode, Url};
use std::time::Duration;

const PATIENCE: Duration = Duration::from_secs(30);
const MOST_TRIES: u32 = 4;
const LONGEST_WAIT: Duration = Duration::from_secs(120);
/// Teams' older webhooks answer 200, and give the true status after these words.
const TEAMS_ERROR: &str = "Microsoft Teams endpoint returned HTTP error ";

/// Why one try failed.
struct Refusal {
    problem: String,
    /// Whether it is sure, or at least likely, that nothing was posted and that this will pass.
    may_retry: bool,
    retry_after: Option<Duration>,
}

/// Slack names its refusals in one word, such as `no_service`. Any other text might repeat the address.
fn error_code<'a>(body: &'a str, url: &Url) -> Option<&'a str> {
    let code = body.trim();
    let is_word = (1..=40).contains(&code.len()) && code.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_');
    (is_word && !url.as_str().contains(code)).then_some(code)
}

async fn try_once(client: &Client, url: &Url, body: &str) -> Result<(), Refusal> {
    let request = client.post(url.clone()).header("content-type", "application/json; charset=utf-8");
    let mut response = request.body(body.to_string()).send().await.map_err(|error| Refusal {
        problem: if error.is_connect() { "cannot connect" } else { "no answer came" }.into(),
        // Once the request is out, a second one might post the message twice.
        may_retry: error.is_connect(),
        retry_after: None,
    })?;
    let seconds = response.headers().get("retry-after").and_then(|value| value.to_str().ok()?.trim().parse().ok());
    let start = response.chunk().await.ok().flatten().unwrap_or_default();
    let start = String::from_utf8_lossy(&start);
    let inner = start.split_once(TEAMS_ERROR).and_then(|(_, rest)| rest.get(..3)?.parse::<StatusCode>().ok());
    let status = inner.unwrap_or(response.status());
    if status.is_success() {
        return Ok(());
    }
    let code = error_code(&start, url).map(|code| format!(" ({code})")).unwrap_or_default();
    Err(Refusal {
        problem: format!("it answered {status}{code}"),
        may_retry: status == StatusCode::TOO_MANY_REQUESTS || status.is_server_error(),
        retry_after: seconds.map(Duration::from_secs),
    })
}

pub fn post(address: &str, body: &str) -> Result<()> {
    let url = Url::parse(address).ok().filter(|url| ["https", "http"].contains(&url.scheme()));
    let url = url.context("it is no web address; expected one that starts with https://")?;
    let client = http::client(&url, PATIENCE)?;
    let runtime = http::runtime()?;
    let mut tries = 0;
    loop {
        tries += 1;
        let Err(refusal) = runtime.block_on(try_once(&client, &url, body)) else { return Ok(()) };
        let wait = refusal.retry_after.unwrap_or(Duration::from_millis(250 << tries));
        if !refusal.may_retry || tries == MOST_TRIES || wait > LONGEST_WAIT {
            bail!(refusal.problem);
        }
        std::thread::sleep(wait);
    }
}
