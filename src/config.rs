//! The settings. `config/default.toml` gives the defaults and explains each.

mod layers;
mod memory;
mod provider;
mod space;
mod tokens;
mod values;
mod webhooks;

use std::{
    fmt, fs,
    net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr},
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use url::Url;

use self::layers::Layers;
pub(crate) use self::{
    memory::MemorySettings, provider::ProviderSettings, tokens::TokenSettings, webhooks::WebhookSettings,
};
pub use self::{space::SpaceSettings, values::Secret};
use crate::base::{Limits, excerpt};

/// The shortest signing secret that is accepted, in bytes.
pub const MIN_SECRET_BYTES: usize = 32;

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Settings {
    #[serde(deserialize_with = "values::address")]
    pub listen: SocketAddr,
    #[serde(deserialize_with = "values::web_url")]
    pub public_url: Option<Url>,
    pub allowed_hosts: Vec<String>,
    /// Each as a browser writes it, or `*`.
    #[serde(deserialize_with = "values::origins")]
    pub allowed_origins: Vec<String>,
    #[serde(deserialize_with = "values::data_dir")]
    pub data_dir: PathBuf,
    #[serde(deserialize_with = "values::optional")]
    pub database_url: Option<String>,
    #[serde(deserialize_with = "values::optional")]
    database_url_file: Option<PathBuf>,
    #[serde(deserialize_with = "values::optional")]
    pub jwt_secret: Option<Secret>,
    #[serde(deserialize_with = "values::optional")]
    jwt_secret_file: Option<PathBuf>,
    #[serde(deserialize_with = "values::optional")]
    pub jwt_secondary_secret: Option<Secret>,
    #[serde(deserialize_with = "values::optional")]
    jwt_secondary_secret_file: Option<PathBuf>,
    /// An IANA name, in its canonical letter case.
    #[serde(deserialize_with = "values::timezone")]
    pub timezone: String,
    #[serde(deserialize_with = "values::nonzero")]
    pub retention_days: Option<u32>,
    #[serde(deserialize_with = "values::nonzero")]
    pub rate_limit: Option<u32>,
    #[serde(deserialize_with = "values::optional")]
    pub metrics_token: Option<Secret>,
    #[serde(deserialize_with = "values::web_url")]
    pub otlp_endpoint: Option<Url>,
    pub log: LogSettings,
    pub http: HttpSettings,
    pub oidc: OidcSettings,
    pub database: DatabaseSettings,
    pub guidance: GuidanceSettings,
    pub space: SpaceSettings,
    pub limits: Limits,
    pub(crate) ignored_arguments: Vec<String>,
    pub(crate) events: EventSettings,
    pub(crate) memory: MemorySettings,
    pub(crate) provider: ProviderSettings,
    pub(crate) tokens: TokenSettings,
    pub(crate) webhooks: WebhookSettings,
    /// What was odd in the settings and yet no reason to refuse them, for the log once it is open.
    #[serde(skip)]
    pub(crate) warnings: Vec<String>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct GuidanceSettings {
    pub language: Language,
    #[serde(deserialize_with = "values::optional")]
    pub folder: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Language {
    En,
    Zh,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LogSettings {
    #[serde(deserialize_with = "values::log_filter")]
    pub level: tracing_subscriber::filter::Targets,
    pub format: LogFormat,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum LogFormat {
    Auto,
    Json,
    Text,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct HttpSettings {
    pub header_timeout_seconds: u64,
    pub body_timeout_seconds: u64,
    pub connections: usize,
    pub in_flight: usize,
    pub buffered_bytes: usize,
    pub drain_seconds: u64,
    pub shutdown_seconds: u64,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct OidcSettings {
    /// Kept as written, since a token's `iss` must match it to the letter.
    #[serde(deserialize_with = "values::optional")]
    pub issuer: Option<String>,
    #[serde(deserialize_with = "values::optional")]
    pub audience: Option<String>,
    #[serde(deserialize_with = "values::web_url")]
    pub jwks_url: Option<Url>,
    pub tenant_claim: String,
    pub subject_claim: String,
    #[serde(deserialize_with = "values::optional")]
    pub scope_claim: Option<String>,
    pub keys_max_age_seconds: u64,
    pub keys_min_refetch_seconds: u64,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct DatabaseSettings {
    pub writers: usize,
    pub readers: usize,
    pub lock_timeout_seconds: u64,
    pub idle_tenant_seconds: u64,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct EventSettings {
    #[serde(deserialize_with = "values::nonzero")]
    pub keep_days: Option<u32>,
}

impl EventSettings {
    pub fn kept(&self) -> Option<Duration> {
        self.keep_days.map(|days| Duration::from_hours(24) * days)
    }
}

impl Settings {
    /// The defaults, then `file`, then the `TASKYARD_*` among `variables`, then `flags`, which are keys with values.
    pub fn load(
        file: Option<&Path>,
        variables: impl IntoIterator<Item = (String, String)>,
        flags: &[(&str, &str)],
    ) -> Result<Self> {
        let mut layers = Layers::defaults()?;
        if let Some(file) = file {
            layers.add_file(file)?;
        }
        layers.add_variables(variables)?;
        layers.add_flags(flags)?;
        let warnings = layers.take_warnings();
        let mut settings = Self { warnings, ..layers.deserialize()? };
        settings.read_secret_files()?;
        settings.space.complete()?;
        settings.check()?;
        Ok(settings)
    }

    /// The defaults with some keys changed: `[("limits.page_size", "10")]`.
    pub fn with(overrides: &[(&str, &str)]) -> Result<Self> {
        Self::load(None, [], overrides)
    }

    pub fn uses_postgres(&self) -> bool {
        self.database_url.as_deref().is_some_and(|url| url.starts_with("postgres"))
    }

    /// The URL under which clients find the routes, with no slash at its end.
    pub(crate) fn base_url(&self) -> String {
        match &self.public_url {
            Some(url) => url[..url::Position::AfterPath].trim_end_matches('/').trim_end_matches("/mcp").to_owned(),
            None => format!("http://{}", self.local_address()),
        }
    }

    /// Where a client on this machine reaches the service.
    pub fn local_address(&self) -> SocketAddr {
        match self.listen.ip() {
            IpAddr::V4(Ipv4Addr::UNSPECIFIED) => (Ipv4Addr::LOCALHOST, self.listen.port()).into(),
            IpAddr::V6(Ipv6Addr::UNSPECIFIED) => (Ipv6Addr::LOCALHOST, self.listen.port()).into(),
            _ => self.listen,
        }
    }

    fn read_secret_files(&mut self) -> Result<()> {
        fn fill<T: From<String>>(key: &str, value: &mut Option<T>, file: Option<&Path>) -> Result<()> {
            let Some(file) = file else { return Ok(()) };
            ensure!(value.is_none(), "Both {key} and {key}_file are set. Keep one.");
            let text =
                fs::read_to_string(file).with_context(|| format!("{key}_file: cannot read {}", file.display()))?;
            *value = Some(text.trim().to_owned().into());
            Ok(())
        }
        fill("database_url", &mut self.database_url, self.database_url_file.as_deref())?;
        fill("jwt_secret", &mut self.jwt_secret, self.jwt_secret_file.as_deref())?;
        fill("jwt_secondary_secret", &mut self.jwt_secondary_secret, self.jwt_secondary_secret_file.as_deref())
    }

    fn check(&self) -> Result<()> {
        for (key, secret) in [("jwt_secret", &self.jwt_secret), ("jwt_secondary_secret", &self.jwt_secondary_secret)] {
            if let Some(length) = secret.as_ref().map(|secret| secret.expose().len()) {
                ensure!(
                    length >= MIN_SECRET_BYTES,
                    "{}: it has {length} bytes and needs at least {MIN_SECRET_BYTES}. \
                     Make one with: openssl rand -hex 32",
                    layers::describe(key)
                );
            }
        }
        if let Some(url) = &self.database_url {
            ensure!(
                ["sqlite://", "postgres://", "postgresql://"].iter().any(|scheme| url.starts_with(scheme)),
                "{}: it must start with sqlite:// or postgres://.",
                layers::describe("database_url")
            );
        }
        match &self.oidc.issuer {
            Some(issuer) => {
                values::parse_web_url(issuer).map_err(anyhow::Error::msg).context(layers::describe("oidc.issuer"))?;
            }
            None if self.oidc.jwks_url.is_some() => bail!("oidc.jwks_url is set without oidc.issuer. Set both."),
            None => {}
        }
        if let Some(host) = self.allowed_hosts.iter().find(|host| host.parse::<http::uri::Authority>().is_err()) {
            bail!(
                "{}: {} is not a host. Use the form tasks.example.com.",
                layers::describe("allowed_hosts"),
                excerpt(host)
            );
        }
        Ok(())
    }
}

impl Default for Settings {
    fn default() -> Self {
        Self::with(&[]).expect("config/default.toml is valid")
    }
}

/// Leaves out everything that may hold a password.
impl fmt::Debug for Settings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Settings")
            .field("listen", &self.listen)
            .field("data_dir", &self.data_dir)
            .field("timezone", &self.timezone)
            .field("limits", &self.limits)
            .finish_non_exhaustive()
    }
}
