//! A running service, named by `TASKYARD_URL` and `TASKYARD_TOKEN`.

use std::time::Duration;

use anyhow::{Context, bail, ensure};
use axum::body::Bytes;
use http::{HeaderMap, HeaderValue, Request, StatusCode, header::AUTHORIZATION};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::redirect::Policy;
use taskyard_core::{Code, Error, ProjectId, Result};
use url::{Host, Url};

use crate::cli::{
    Flags,
    local::Whose,
    variables::{TOKEN_VARIABLE, URL_VARIABLE, variable},
    workspace::{Worktree, shared_project, working_folder},
};

const CONNECT_WITHIN: Duration = Duration::from_secs(10);
/// Besides any time that the call asks to wait.
const ANSWER_WITHIN: Duration = Duration::from_secs(120);

pub(crate) struct Remote {
    http: reqwest::Client,
    /// With no query.
    pub base: Url,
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
    pub(crate) fn board(&self) -> String {
        self.url(&format!("/board#/plans?project={}", utf8_percent_encode(self.project.as_str(), NON_ALPHANUMERIC)))
    }

    fn url(&self, path: &str) -> String {
        format!("{}{path}", self.base.as_str().trim_end_matches('/'))
    }

    pub(crate) async fn send(&self, request: Request<String>, waits: Duration) -> Result<(StatusCode, Bytes)> {
        let unanswered = |error: reqwest::Error| {
            let advice = match error.is_connect() {
                true => format!("Check {URL_VARIABLE}, and that the service is running."),
                false => "A change may have been applied, so look before you repeat it.".to_owned(),
            };
            let cause = anyhow::Error::from(error.without_url()).root_cause().to_string();
            Error::new(Code::Unavailable, format_args!("No answer from {}: {cause}. {advice}", self.base))
        };
        let (head, body) = request.into_parts();
        let request = self.http.request(head.method, self.url(&head.uri.to_string())).headers(head.headers).body(body);
        let response = request.timeout(ANSWER_WITHIN + waits).send().await.map_err(unanswered)?;
        Ok((response.status(), response.bytes().await.map_err(unanswered)?))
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
        .connect_timeout(CONNECT_WITHIN);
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
