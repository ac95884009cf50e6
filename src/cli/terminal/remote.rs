//! A running service, named by `TASKYARD_URL` and `TASKYARD_TOKEN`.

use std::{env, time::Duration};

use anyhow::{Context, bail, ensure};
use http::{HeaderMap, HeaderValue, Method, header::AUTHORIZATION};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::{RequestBuilder, redirect::Policy};
use serde::Deserialize;
use serde_json::{Value, json};
use taskyard_core::{Code, Error, ProjectId, Result, trim_unseen};
use taskyard_service::tools::Object;
use url::{Host, Url};

use super::client::View;
use crate::cli::{
    Flags,
    local::Whose,
    workspace::{Worktree, shared_project, working_folder},
};

pub const URL_VARIABLE: &str = "TASKYARD_URL";
pub const TOKEN_VARIABLE: &str = "TASKYARD_TOKEN";
const CONNECT_WITHIN: Duration = Duration::from_secs(10);
/// Besides any time that the call asks to wait.
const ANSWER_WITHIN: Duration = Duration::from_secs(120);

/// An empty one counts as not set.
pub fn variable(name: &str) -> Option<String> {
    Some(trim_unseen(&env::var_os(name)?.to_string_lossy()).to_owned()).filter(|value| !value.is_empty())
}

pub struct Remote {
    http: reqwest::Client,
    /// With no query.
    base: Url,
    pub project: ProjectId,
}

impl Remote {
    /// None if neither variable is set.
    pub(in crate::cli) fn from_variables(whose: &Whose, flags: &Flags) -> anyhow::Result<Option<Self>> {
        let (url, token) = match (variable(URL_VARIABLE), variable(TOKEN_VARIABLE)) {
            (Some(url), Some(token)) => (url, token),
            (None, None) => return Ok(None),
            (Some(_), None) => bail!(
                "{URL_VARIABLE} is set, and {TOKEN_VARIABLE} is not. Set that to a token from `taskyard token`, or \
                 unset {URL_VARIABLE} to use the local database."
            ),
            (None, Some(_)) => bail!(
                "{TOKEN_VARIABLE} is set, and {URL_VARIABLE} is not. Set that to the service's address, or unset \
                 {TOKEN_VARIABLE} to use the local database."
            ),
        };
        let local = [
            ("--tenant", whose.tenant.is_some()),
            ("--data-dir", flags.data_dir.is_some()),
            ("--database-url", flags.database_url.is_some()),
        ];
        if let Some((flag, _)) = local.iter().find(|(_, is_given)| *is_given) {
            bail!("{flag} is for the local database. Leave it out, or unset {URL_VARIABLE} and {TOKEN_VARIABLE}.");
        }
        let (base, in_url) = read_url(&url)?;
        let project = match whose.project.clone().or(in_url) {
            Some(project) => project,
            None => {
                let here = working_folder()?;
                shared_project(&Worktree::around(&here).map_or(here, |worktree| worktree.repository))
            }
        };
        Ok(Some(Self { http: http_client(&base, &token)?, base, project }))
    }

    /// It holds no token.
    pub fn board(&self) -> String {
        format!("{}#/plans?project={}", self.url(&["board"]), self.escaped_project())
    }

    pub async fn call(&self, tool: &str, arguments: Object) -> Result<Value> {
        let waits = arguments.get("wait_seconds").and_then(Value::as_u64).unwrap_or(0).min(u32::MAX.into());
        let request = self.request(Method::POST, &["api", "tools", tool], &Value::Null).json(&arguments);
        self.send(request.timeout(ANSWER_WITHIN + Duration::from_secs(waits)), "/data").await
    }

    pub async fn view(&self, view: View<'_>) -> Result<Value> {
        let path: &[&str] = match view {
            View::Session => &["api", "session"],
            View::Projects => &["api", "projects"],
            View::Tasks(_) => &["api", "plan", "tasks"],
            View::Task(_) => &["api", "plan", "task"],
            View::Questions => &["api", "jobs"],
        };
        self.send(self.request(Method::GET, path, &view.query()), "/data").await
    }

    pub async fn api(&self, method: Method, path: &[&str], body: Object) -> Result<Value> {
        let (has_body, request) = (method == Method::POST, self.request(method, path, &Value::Null));
        self.send(if has_body { request.json(&body) } else { request }, "/data").await
    }

    pub async fn rules(&self) -> Result<String> {
        let uri = format!("taskyard://plans/{}/rules", self.escaped_project());
        let message = json!({"jsonrpc": "2.0", "id": 1, "method": "resources/read", "params": {"uri": uri}});
        let request = self.request(Method::POST, &["mcp"], &Value::Null).header("mcp-protocol-version", "2025-11-25");
        let text = self.send(request.json(&message), "/result/contents/0/text").await?;
        Ok(text.as_str().unwrap_or_default().to_owned())
    }

    pub async fn answer(&self, job: &str, question: &str, content: Object) -> Result<()> {
        let request = self.request(Method::POST, &["api", "jobs", job, "answer"], &Value::Null);
        self.send(request.json(&json!({"question": question, "content": content})), "/data").await.map(drop)
    }

    fn escaped_project(&self) -> String {
        utf8_percent_encode(self.project.as_str(), NON_ALPHANUMERIC).to_string()
    }

    fn url(&self, path: &[&str]) -> Url {
        let mut url = self.base.clone();
        url.path_segments_mut().expect("it is a web address").pop_if_empty().extend(path);
        url
    }

    fn request(&self, method: Method, path: &[&str], query: &Value) -> RequestBuilder {
        let mut url = self.url(path);
        let pairs = query.as_object().into_iter().flatten();
        let pairs = pairs.map(|(name, value)| (name, value.as_str().map_or_else(|| value.to_string(), str::to_owned)));
        url.query_pairs_mut().append_pair("project", self.project.as_str()).extend_pairs(pairs);
        self.http.request(method, url)
    }

    /// The part of the reply that `wanted` points to, or else its refusal.
    async fn send(&self, request: RequestBuilder, wanted: &str) -> Result<Value> {
        let unanswered = |error: reqwest::Error| {
            let advice = match error.is_connect() {
                true => format!("Check {URL_VARIABLE}, and that the service is running."),
                false => "A change may have been applied, so look before you repeat it.".to_owned(),
            };
            let cause = anyhow::Error::from(error.without_url()).root_cause().to_string();
            Error::new(Code::Unavailable, format_args!("No answer from {}: {cause}. {advice}", self.base))
        };
        let response = request.send().await.map_err(unanswered)?;
        let status = response.status();
        let mut reply: Value = serde_json::from_slice(&response.bytes().await.map_err(unanswered)?).unwrap_or_default();
        // A path that the service does not have is a wrong address, and not a missing task.
        let refusal = reply["error"].as_str().filter(|message| !message.starts_with("There is nothing here."));
        if let (Ok(code), Some(message)) = (Code::deserialize(&reply["error_code"]), refusal) {
            let about = if status == 401 { format!("{TOKEN_VARIABLE}: ") } else { String::new() };
            return Err(Error::new(code, about + message));
        }
        reply.pointer_mut(wanted).filter(|_| status.is_success()).map(Value::take).ok_or_else(|| {
            let problem =
                format!("{} answered {status}, and not as taskyard's API does. Check {URL_VARIABLE}.", self.base);
            Error::new(Code::Unavailable, problem)
        })
    }
}

/// The service's address and any project, from that address or from the URL in a host's entry.
fn read_url(given: &str) -> anyhow::Result<(Url, Option<ProjectId>)> {
    let url = Url::parse(given).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let mut url =
        url.with_context(|| format!("{URL_VARIABLE} is not a web address. Use the form https://tasks.example.com."))?;
    ensure!(
        url.username().is_empty() && url.password().is_none(),
        "{URL_VARIABLE} holds a user or a password. Leave that out: the token goes in {TOKEN_VARIABLE}."
    );
    let project = url.query_pairs().find(|(name, _)| name == "project").map(|(_, project)| project.parse());
    let project = project.transpose().with_context(|| format!("The project in {URL_VARIABLE}"))?;
    let path = url.path().trim_end_matches('/').trim_end_matches("/mcp").to_owned();
    url.set_path(&path);
    url.set_query(None);
    url.set_fragment(None);
    Ok((url, project))
}

fn http_client(base: &Url, token: &str) -> anyhow::Result<reqwest::Client> {
    let mut bearer = HeaderValue::try_from(format!("Bearer {token}")).with_context(|| {
        format!("{TOKEN_VARIABLE} is not a token. Set it to the one line that `taskyard token` prints")
    })?;
    bearer.set_sensitive(true);
    let mut http = reqwest::Client::builder()
        .default_headers(HeaderMap::from_iter([(AUTHORIZATION, bearer)]))
        .redirect(Policy::none())
        .connect_timeout(CONNECT_WITHIN)
        .timeout(ANSWER_WITHIN);
    if base.scheme() == "http" {
        // Reading the system's certificates takes longer than the call.
        http = http.tls_certs_only([]);
    }
    let is_this_machine = match base.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        host => host == Some(Host::Domain("localhost")),
    };
    if is_this_machine {
        http = http.no_proxy();
    }
    http.build().context("Cannot set up HTTPS")
}
