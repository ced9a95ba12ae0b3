//! Short requests to a server, none of which is load.

use crate::spec::Address;
use crate::util::http;
use anyhow::Result;
use reqwest::{Method, Response};
use std::time::Duration;
use tokio::time::timeout;

pub const PATIENCE: Duration = Duration::from_secs(3);
const LARGEST_PAGE: usize = 16 << 20;

async fn send(server: &Address, method: Method, path: &str) -> Result<Response> {
    let url = server.url() + path;
    let client = http::builder(url.starts_with("http://")).connect_timeout(PATIENCE).build()?;
    Ok(client.request(method, url).header("connection", "close").body("").send().await?)
}

async fn body(mut response: Response) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    while let Some(chunk) = response.chunk().await.ok()? {
        bytes.extend_from_slice(&chunk);
        if bytes.len() > LARGEST_PAGE {
            return None;
        }
    }
    Some(bytes)
}

/// The status of a request with no body. `keeps_waiting` is asked each time that the server has been silent for a while.
pub fn status(server: &Address, method: Method, path: &str, keeps_waiting: &dyn Fn() -> bool) -> Result<u16> {
    http::runtime()?.block_on(async {
        let mut sending = std::pin::pin!(send(server, method, path));
        let response = loop {
            match timeout(PATIENCE, &mut sending).await {
                Ok(response) => break response?,
                Err(_) if keeps_waiting() => {}
                Err(silence) => return Err(silence.into()),
            }
        };
        let status = response.status().as_u16();
        // Reading the rest spares the server a reset connection, and its log a traceback.
        _ = timeout(PATIENCE, body(response)).await;
        Ok(status)
    })
}

/// The text at a path, if the server gives all of it in time. A server need not have such a page.
pub fn page(server: &Address, path: &str) -> Option<String> {
    let fetch = async |path: &str| {
        let mut response = send(server, Method::GET, path).await.ok()?;
        // A page that is mounted as an application of its own lies behind a slash.
        if response.status().is_redirection() {
            response = send(server, Method::GET, &format!("{path}/")).await.ok()?;
        }
        body(Some(response).filter(|response| response.status().is_success())?).await
    };
    let bytes = http::runtime().ok()?.block_on(async { timeout(PATIENCE, fetch(path)).await.ok()? })?;
    String::from_utf8(bytes).ok()
}
