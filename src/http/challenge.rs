//! Tells a client how to get a token: `WWW-Authenticate` challenges and RFC 9728 metadata.

use axum::{Json, Router, routing::get};
use http::HeaderValue;
use serde_json::json;

use super::{refusal::Refusal, site::base_url};
use crate::{
    auth::{Access, Caller, Rejection, Scopes},
    config::Settings,
};

const METADATA: &str = "/.well-known/oauth-protected-resource";

pub struct Challenges {
    /// The public URL of `/mcp`.
    pub resource: String,
    issuer: Option<String>,
    metadata_url: String,
}

impl Challenges {
    pub fn new(settings: &Settings) -> Self {
        let base = base_url(settings);
        let (resource, metadata_url) = (format!("{base}/mcp"), format!("{base}{METADATA}/mcp"));
        Self { resource, issuer: settings.oidc.issuer.clone(), metadata_url }
    }

    /// Empty without an identity provider.
    pub fn router(&self) -> Router {
        let Some(issuer) = &self.issuer else { return Router::new() };
        let metadata = Json(json!({
            "resource": self.resource,
            "resource_name": "taskyard",
            "authorization_servers": [issuer],
            "scopes_supported": advertised(Scopes::NAMES).collect::<Vec<_>>(),
            "bearer_methods_supported": ["header"],
        }));
        let serve = get(move || std::future::ready(metadata.clone()));
        Router::new().route(METADATA, serve.clone()).route(&format!("{METADATA}/mcp"), serve)
    }

    pub fn unauthorized(&self, rejection: Rejection) -> Refusal {
        let challenge = match rejection {
            Rejection::KeysUnavailable => None,
            Rejection::Missing => self.challenge(&[]),
            _ => self.challenge(&[("error", "invalid_token"), ("error_description", &rejection.to_string())]),
        };
        Refusal::Token { rejection, challenge }
    }

    /// Asks for what the token has and the narrowest scope that it lacks, so that the next token loses nothing.
    pub fn insufficient_scope(&self, caller: &Caller, access: Access) -> Refusal {
        let wanted = caller.identity().scopes.names().chain(access.granted_by().names().take(1));
        let wanted = Scopes::from_names(advertised(wanted)).to_string();
        let message = caller.require(access).err().map(|error| error.message).unwrap_or_default();
        Refusal::Scope { message, challenge: self.challenge(&[("error", "insufficient_scope"), ("scope", &wanted)]) }
    }

    fn challenge(&self, parameters: &[(&str, &str)]) -> Option<HeaderValue> {
        let metadata = self.issuer.as_ref().map(|_| ("resource_metadata", self.metadata_url.as_str()));
        let mut challenge = String::from("Bearer realm=\"taskyard\"");
        for (name, value) in parameters.iter().copied().chain(metadata) {
            let quotable = value.replace(|c: char| !matches!(c, ' '..='~') || c == '"' || c == '\\', "?");
            challenge += &format!(", {name}=\"{quotable}\"");
        }
        challenge.try_into().ok()
    }
}

/// Clients ask for every scope that they are told of, so `admin` is never among them.
fn advertised<'a>(scopes: impl IntoIterator<Item = &'a str>) -> impl Iterator<Item = &'a str> {
    scopes.into_iter().filter(|scope| *scope != "admin")
}

/// The token of an `Authorization` header.
pub(super) fn bearer(header: &HeaderValue) -> Option<&str> {
    let (scheme, token) = header.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim())
}
