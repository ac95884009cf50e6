//! Which names the service answers to, and which web pages may call it.

use std::{net::IpAddr, time::Duration};

use axum::extract::Request;
use http::{
    HeaderName, Method,
    header::{HOST, ORIGIN, RETRY_AFTER, WWW_AUTHENTICATE},
};
use taskyard_core::excerpt;
use taskyard_service::config::Settings;
use tower_http::cors::{AllowHeaders, AllowOrigin, CorsLayer};

use super::{observe::REQUEST_ID, refusal::Refusal};

const ANY: &str = "*";

/// The URL under which clients find the routes, with no slash at its end.
pub fn base_url(settings: &Settings) -> String {
    settings.base_url()
}

pub(crate) struct Site {
    hosts: Vec<String>,
    origins: Vec<String>,
    behind_proxy: bool,
    cors: Option<CorsLayer>,
}

impl Site {
    pub(crate) fn new(settings: &Settings) -> Self {
        let public = settings.public_url.as_ref();
        let hosts = settings.allowed_hosts.iter().map(|host| without_port(host));
        let hosts = hosts.chain(public.and_then(|url| url.host_str())).chain(["localhost"]);
        let own_origin = public.map(|url| url.origin().ascii_serialization());
        Self {
            hosts: hosts.map(str::to_owned).collect(),
            origins: settings.allowed_origins.iter().cloned().chain(own_origin).collect(),
            behind_proxy: public.is_some(),
            cors: (!settings.allowed_origins.is_empty()).then(cors),
        }
    }

    /// For requests that have passed [`Self::check`].
    pub(crate) fn cors(&self) -> Option<&CorsLayer> {
        self.cors.as_ref()
    }

    pub(crate) fn check(&self, request: &Request) -> Result<(), Refusal> {
        let header = |name| request.headers().get(name).map(|value| value.to_str().unwrap_or("?"));
        let host = header(HOST).or_else(|| Some(request.uri().authority()?.as_str())).unwrap_or_default();
        if !self.answers_to(without_port(host)) {
            return Err(Refusal::Host(excerpt(host)));
        }
        let Some(origin) = header(ORIGIN) else { return Ok(()) };
        let same_site = origin.split_once("://").is_some_and(|(_, authority)| authority.eq_ignore_ascii_case(host));
        if same_site || lists(&self.origins, origin) { Ok(()) } else { Err(Refusal::Origin(excerpt(origin))) }
    }

    /// The check stops DNS rebinding, which needs a name that a stranger can register. An address is not one, and
    /// neither is the single word by which a proxy knows a container.
    fn answers_to(&self, host: &str) -> bool {
        host.trim_matches(['[', ']']).parse::<IpAddr>().is_ok()
            || lists(&self.hosts, host)
            || (self.behind_proxy && !host.is_empty() && !host.contains('.'))
    }
}

fn lists(allowed: &[String], name: &str) -> bool {
    allowed.iter().any(|allowed| allowed == ANY || allowed.eq_ignore_ascii_case(name))
}

fn without_port(host: &str) -> &str {
    host.rsplit_once(':').filter(|(_, port)| port.bytes().all(|b| b.is_ascii_digit())).map_or(host, |(name, _)| name)
}

fn cors() -> CorsLayer {
    let mcp = ["mcp-session-id", "mcp-protocol-version"].map(HeaderName::from_static);
    CorsLayer::new()
        .allow_origin(AllowOrigin::mirror_request())
        .allow_methods([Method::GET, Method::POST, Method::DELETE])
        .allow_headers(AllowHeaders::mirror_request())
        .expose_headers([WWW_AUTHENTICATE, RETRY_AFTER, REQUEST_ID].into_iter().chain(mcp).collect::<Vec<_>>())
        .max_age(Duration::from_secs(7200))
}
