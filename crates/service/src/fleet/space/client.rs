//! The MCP client of one space server.

use std::{sync::Arc, time::Duration};

use anyhow::{Context, Result, bail, ensure};
use reqwest::redirect::Policy;
use rmcp::{
    RoleClient,
    model::{CallToolRequestParams, CallToolResult, ProtocolVersion},
    service::{ClientLifecycleMode, ClientServiceExt, RunningService},
    transport::{StreamableHttpClientTransport, streamable_http_client::StreamableHttpClientTransportConfig},
};
use serde::Deserialize;
use serde_json::{Map, Value};
use taskyard_fleet::{ZoneInput, zone_from_json};
use tokio::sync::Mutex;
use url::Url;

use super::Question;
use crate::config::Secret;

const MOST_REDIRECTS: usize = 3;

type Session = Arc<RunningService<RoleClient, ()>>;

/// What a server that is up can say.
pub(crate) enum Answer {
    Zones(Vec<ZoneInput>),
    NotFound,
    /// It does not accept the id's form, for this reason.
    Refused(String),
}

#[derive(Deserialize)]
struct Envelope {
    success: bool,
    #[serde(default)]
    data: Value,
    error: Option<String>,
    error_code: Option<String>,
}

pub(crate) struct Client {
    http: reqwest::Client,
    url: Url,
    token: Option<Secret>,
    timeout: Duration,
    session: Mutex<Option<Session>>,
}

impl Client {
    pub(crate) fn new(url: Url, token: Option<Secret>, timeout: Duration) -> Result<Self> {
        let origin = url.origin();
        // Some servers redirect /mcp to /mcp/. None may send us to another host.
        let mut http = reqwest::Client::builder().redirect(Policy::custom(move |hop| {
            if hop.url().origin() == origin && hop.previous().len() <= MOST_REDIRECTS {
                hop.follow()
            } else {
                hop.stop()
            }
        }));
        if url.scheme() == "http" {
            http = http.tls_certs_only([]);
        }
        let http = http.connect_timeout(timeout).build().context("Cannot set up HTTPS for a space server")?;
        Ok(Self { http, url, token, timeout, session: Mutex::default() })
    }

    /// The error is for the operator's log, and never holds the token.
    pub(crate) async fn ask(&self, question: &Question) -> Result<Answer, String> {
        let outcome = tokio::time::timeout(self.timeout, self.call(question)).await;
        if outcome.is_err()
            && let Ok(mut session) = self.session.try_lock()
        {
            *session = None;
        }
        let result = outcome.with_context(|| format!("no answer within {:?}", self.timeout)).flatten();
        result.and_then(|result| read(question, &result)).map_err(|error| {
            let cause = format!("{error:#}");
            self.token.as_ref().map_or(cause.clone(), |token| cause.replace(token.expose(), "<token>"))
        })
    }

    async fn call(&self, question: &Question) -> Result<CallToolResult> {
        let (tool, argument) = match question {
            Question::Zone(id) => ("space_get_zone", Some(("zone_id", id.as_str()))),
            Question::Building(id) => ("space_list_zones", id.as_ref().map(|id| ("building_id", id.as_str()))),
        };
        let arguments: Map<_, _> = argument.into_iter().map(|(name, id)| (name.to_owned(), id.into())).collect();
        let request = CallToolRequestParams::new(tool).with_arguments(arguments);
        let session = self.session(None).await?;
        match session.call_tool(request.clone()).await {
            Ok(result) => Ok(result),
            // The server may have restarted since, and both tools only read.
            Err(_) => Ok(self.session(Some(&session)).await?.call_tool(request).await?),
        }
    }

    /// The open session, or a new one if there is none or it is the `broken` one.
    async fn session(&self, broken: Option<&Session>) -> Result<Session> {
        let mut current = self.session.lock().await;
        current.take_if(|session| broken.is_some_and(|broken| Arc::ptr_eq(session, broken)));
        if let Some(session) = &*current {
            return Ok(session.clone());
        }
        let mut config = StreamableHttpClientTransportConfig::with_uri(self.url.as_str());
        config.auth_header = self.token.as_ref().map(|token| token.expose().to_owned());
        let transport = StreamableHttpClientTransport::with_client(self.http.clone(), config);
        let lifecycle = ClientLifecycleMode::Auto {
            preferred_versions: vec![ProtocolVersion::LATEST],
            legacy_version: Some(ProtocolVersion::LATEST_WITH_INITIALIZE),
        };
        Ok(current.insert(Arc::new(().serve_with_lifecycle(transport, lifecycle).await?)).clone())
    }
}

/// The envelope is the structured content, or from an older server the text.
fn read(question: &Question, result: &CallToolResult) -> Result<Answer> {
    let structured = result.structured_content.iter().filter_map(|content| Envelope::deserialize(content).ok());
    let texts = result.content.iter().filter_map(|content| serde_json::from_str(&content.as_text()?.text).ok());
    let envelope = structured.chain(texts).next().context("the reply is not {success, data, error, error_code}")?;
    let (names_an_id, problem) = (*question != Question::Building(None), envelope.error.unwrap_or_default());
    match envelope.error_code.as_deref() {
        _ if envelope.success => {}
        Some("NOT_FOUND") if names_an_id => return Ok(Answer::NotFound),
        Some("INVALID_PARAM") if names_an_id => return Ok(Answer::Refused(problem)),
        code => bail!("it answered {}: {problem}", code.unwrap_or("with a failure")),
    }
    let zone = |value: &Value| zone_from_json(value).map_err(anyhow::Error::msg).context("a zone in the reply");
    Ok(Answer::Zones(match question {
        Question::Zone(id) => {
            let zone = zone(&envelope.data["zone"])?;
            ensure!(zone.zone_id == *id, "data.zone is another zone than the one asked for");
            vec![zone]
        }
        Question::Building(building) => {
            let listed = envelope.data["zones"].as_array().context("data.zones is not a list")?;
            let housed = |mut zone: ZoneInput| {
                zone.building_id = zone.building_id.or(building.clone());
                zone
            };
            listed.iter().map(|value| zone(value).map(housed)).collect::<Result<_>>()?
        }
    }))
}
