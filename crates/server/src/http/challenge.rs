//! Tells a client how to get a token: `WWW-Authenticate` challenges and RFC 9728 metadata.

use axum::{Json, Router, routing::get};
use http::{HeaderValue, Uri};
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use serde_json::json;
use taskyard_service::{
    auth::{Access, Caller, Rejection, Scopes},
    config::{ProviderSettings, Settings},
};

use super::{refusal::Refusal, site::base_url};

const METADATA: &str = "/.well-known/oauth-protected-resource";
const UNQUOTABLE: &AsciiSet = &CONTROLS.add(b'"').add(b'\\');

pub(crate) struct Challenges {
    /// The public URL of `/mcp`.
    pub resource: String,
    issuer: Option<String>,
    metadata_url: String,
    /// The scopes that clients are told to ask for, each with our name for it if it is one of ours.
    advertised: Vec<(String, Option<&'static str>)>,
}

impl Challenges {
    pub(crate) fn new(settings: &Settings) -> Self {
        let base = base_url(settings);
        let (resource, metadata_url) = (format!("{base}/mcp"), format!("{base}{METADATA}/mcp"));
        Self {
            resource,
            issuer: settings.oidc.issuer.clone(),
            metadata_url,
            advertised: advertised(&settings.provider),
        }
    }

    /// Empty without an identity provider.
    pub(crate) fn router(&self) -> Router {
        let Some(issuer) = &self.issuer else { return Router::new() };
        let metadata = json!({
            "resource": self.resource,
            "resource_name": "taskyard",
            "authorization_servers": [issuer],
            "scopes_supported": self.advertised.iter().map(|(scope, _)| scope).collect::<Vec<_>>(),
            "bearer_methods_supported": ["header"],
        });
        let resource = self.resource.clone();
        let serve = get(async move |uri: Uri| {
            let mut metadata = metadata;
            metadata["resource"] = format!("{resource}{}", ending(&uri)).into();
            Json(metadata)
        });
        let paths = ["", "/mcp", "/mcp/"].into_iter();
        paths.fold(Router::new(), |routes, path| routes.route(&format!("{METADATA}{path}"), serve.clone()))
    }

    /// `uri` is the request's, here and below.
    pub(crate) fn unauthorized(&self, rejection: Rejection, uri: &Uri) -> Refusal {
        let challenge = match rejection {
            Rejection::KeysUnavailable => None,
            Rejection::Missing => self.challenge(uri, &[]),
            _ => self.challenge(uri, &[("error", "invalid_token"), ("error_description", &rejection.to_string())]),
        };
        Refusal::Token { rejection, challenge }
    }

    /// Asks for what the token has and the narrowest scope that it lacks, so that the next token loses nothing.
    pub(crate) fn insufficient_scope(&self, caller: &Caller, access: Access, uri: &Uri) -> Refusal {
        let is_offered = |name: &&str| self.advertised.iter().any(|(_, ours)| *ours == Some(name));
        let needed =
            Scopes::from_names(caller.identity().scopes.names().chain(access.granted_by().names().find(is_offered)));
        let wanted =
            self.advertised.iter().filter(|(_, ours)| ours.is_none_or(|ours| needed.names().any(|it| it == ours)));
        let wanted = wanted.map(|(scope, _)| scope.as_str()).collect::<Vec<_>>().join(" ");
        let message = caller.require(access).err().map(|error| error.message).unwrap_or_default();
        Refusal::Scope {
            message,
            challenge: self.challenge(uri, &[("error", "insufficient_scope"), ("scope", &wanted)]),
        }
    }

    fn challenge(&self, uri: &Uri, parameters: &[(&str, &str)]) -> Option<HeaderValue> {
        let url = format!("{}{}", self.metadata_url, ending(uri));
        let metadata = self.issuer.as_ref().map(|_| ("resource_metadata", url.as_str()));
        let mut challenge = String::from("Bearer realm=\"taskyard\"");
        for (name, value) in parameters.iter().copied().chain(metadata) {
            let quotable = value.replace(|c: char| !matches!(c, ' '..='~') || c == '"' || c == '\\', "?");
            challenge += &format!(", {name}=\"{quotable}\"");
        }
        challenge.try_into().ok()
    }
}

/// What a client's URL has after `/mcp`. RFC 9728 has it check that the metadata's `resource` is that very URL.
fn ending(uri: &Uri) -> String {
    let Some((_, slash @ ("" | "/"))) = uri.path().rsplit_once("/mcp") else { return String::new() };
    // A token has no place in a URL, and one that is put there is not repeated.
    let is_secret =
        |query: &str| query.split('&').filter_map(|pair| pair.split('=').next()).any(|it| it.contains("token"));
    match uri.query().filter(|query| !is_secret(query)) {
        Some(query) => format!("{slash}?{}", utf8_percent_encode(query, UNQUOTABLE)),
        None => slash.to_owned(),
    }
}

fn advertised(provider: &ProviderSettings) -> Vec<(String, Option<&'static str>)> {
    let prefixed = |name| format!("{}{name}", provider.scope_prefix);
    if provider.advertised_scopes.is_empty() {
        // Clients ask for every scope that they are told of, so `admin` is not among them.
        return Scopes::NAMES.into_iter().filter(|name| *name != "admin").map(|it| (prefixed(it), Some(it))).collect();
    }
    let ours = |scope: &str| Scopes::NAMES.into_iter().find(|name| prefixed(name) == scope);
    provider.advertised_scopes.iter().map(|scope| (scope.clone(), ours(scope))).collect()
}

/// The token of an `Authorization` header.
pub(super) fn bearer(header: &HeaderValue) -> Option<&str> {
    let (scheme, token) = header.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim())
}
