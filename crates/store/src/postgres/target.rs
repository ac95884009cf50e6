//! Where PostgreSQL is and how to connect to it, from a URL as libpq reads it.

use std::{
    collections::HashMap,
    error::Error as _,
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, anyhow, bail};
use parking_lot::Mutex;
use percent_encoding::percent_decode_str;
use rustls::{
    ClientConfig, crypto,
    pki_types::{PrivateKeyDer, pem::PemObject},
};
use tokio_postgres::config::{SslMode, TargetSessionAttrs};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::certificate::{Roots, Verifier, certificates};

pub(crate) struct Target {
    pub(super) config: tokio_postgres::Config,
    pub(super) tls: MakeRustlsConnect,
    /// The URL says that a pooler is in between, so there is no need to find out.
    pub(super) pooled: bool,
    /// When a commit was last seen to wait for a lost standby. Only the connection that holds this may look again.
    pub(super) standby_missed: Mutex<Option<Instant>>,
}

/// The options that are read here, and not by the driver.
type Options<'a> = HashMap<&'a str, String>;

impl Target {
    /// No error quotes the URL, which may hold a password.
    pub(crate) fn parse(url: &str) -> Result<Self> {
        let (url, options) = take_options(url).context("database_url")?;
        let mut config: tokio_postgres::Config = url.parse().map_err(|error: tokio_postgres::Error| {
            let cause = error.source().map_or_else(|| error.to_string(), ToString::to_string);
            let fix = if cause.starts_with("unknown option") { "Remove it" } else { "Correct it" };
            anyhow!("database_url is not a PostgreSQL URL that taskyard can use: {cause}. {fix}.")
        })?;
        if config.get_application_name().is_none() {
            config.application_name(options.get("fallback_application_name").map_or("taskyard", String::as_str));
        }
        if config.get_connect_timeout().is_none() {
            config.connect_timeout(Duration::from_secs(3));
        }
        if config.get_password().is_none_or(<[u8]>::is_empty)
            && let Some(password) = std::env::var_os("PGPASSWORD").filter(|password| !password.is_empty())
        {
            config.password(password.as_encoded_bytes());
        }
        // A standby would serve stale reads.
        config.target_session_attrs(TargetSessionAttrs::ReadWrite);
        let (mode, tls) = tls(&options).context("database_url")?;
        config.ssl_mode(mode);
        let pooled = options.contains_key("pgbouncer");
        Ok(Self { config, tls: MakeRustlsConnect::new(tls), pooled, standby_missed: Mutex::default() })
    }
}

/// Splits a URL into one that the driver reads, and the options that it does not know.
fn take_options(url: &str) -> Result<(String, Options<'_>)> {
    // A password may hold a question mark.
    let host = url.find('@').filter(|at| url[..*at].matches('/').count() == 2).unwrap_or(0);
    let (base, query) = url[host..].find('?').map_or((url, ""), |mark| (&url[..host + mark], &url[host + mark + 1..]));
    let (mut rest, mut options) = (Vec::new(), Options::new());
    for pair in query.split('&').filter(|pair| !pair.is_empty()) {
        let (name, written) = pair.split_once('=').unwrap_or((pair, ""));
        let value = percent_decode_str(written).decode_utf8_lossy();
        match (name, &*value) {
            ("sslmode" | "sslrootcert" | "sslcert" | "sslkey" | "fallback_application_name", _)
            | ("ssl", "true" | "1")
            | ("ssl_min_protocol_version", "TLSv1.3")
            | ("pgbouncer", "true") => drop(options.entry(name).or_insert_with(|| value.into_owned())),
            ("keepalives_count", _) => rest.push(format!("keepalives_retries={written}")),
            // These ask for what is done anyway, or concern only how a client holds its text.
            ("gssencmode", "disable" | "prefer")
            | ("target_session_attrs", "primary" | "prefer-standby")
            | ("ssl_min_protocol_version", "TLSv1" | "TLSv1.1" | "TLSv1.2")
            | ("sslsni", "1")
            | ("pgbouncer", "false")
            | ("client_encoding" | "sslcompression" | "krbsrvname" | "gsslib", _) => {}
            ("ssl", _) => bail!("ssl can only be true. To connect without TLS, use sslmode=disable."),
            ("gssencmode", _) => {
                bail!("taskyard has no GSSAPI encryption. Replace gssencmode with sslmode=verify-full.")
            }
            ("target_session_attrs", "standby") => bail!("taskyard must write. Use target_session_attrs=primary."),
            ("passfile", _) => bail!("taskyard reads no passfile. Use PGPASSWORD, or database_url_file."),
            ("sslpassword", _) => bail!("taskyard reads no encrypted sslkey. Decrypt it with: openssl pkey"),
            _ => rest.push(pair.replace('@', "%40")),
        }
    }
    Ok((format!("{base}?{}", rest.join("&")), options))
}

fn tls(options: &Options) -> Result<(SslMode, ClientConfig)> {
    let option = |name: &str| options.get(name).map(String::as_str);
    let (roots, system) = (option("sslrootcert"), option("sslrootcert") == Some("system"));
    let mode = match option("sslmode").unwrap_or(if system { "verify-full" } else { "prefer" }) {
        "disable" | "allow" | "prefer" if option("ssl").is_some() => "require",
        mode => mode,
    };
    let (ssl_mode, check_chain) = match mode {
        "disable" => (SslMode::Disable, false),
        "allow" | "prefer" => (SslMode::Prefer, false),
        "require" => (SslMode::Require, roots.is_some()),
        "verify-ca" | "verify-full" => (SslMode::Require, true),
        other => bail!("sslmode is {other:?}. Use disable, prefer, require, verify-ca or verify-full."),
    };

    let provider = Arc::new(crypto::aws_lc_rs::default_provider());
    let roots = check_chain.then(|| Roots::load(roots.filter(|_| !system))).transpose()?;
    let algorithms = provider.signature_verification_algorithms;
    let only_newest = option("ssl_min_protocol_version").map(|_| [&rustls::version::TLS13]);
    let builder = ClientConfig::builder_with_provider(provider)
        .with_protocol_versions(only_newest.as_ref().map_or(rustls::DEFAULT_VERSIONS, |newest| newest))?
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(Verifier { roots, check_name: mode == "verify-full", algorithms }));
    let client = match (option("sslcert"), option("sslkey")) {
        (None, None) => builder.with_no_client_auth(),
        (Some(cert), Some(key)) => builder.with_client_auth_cert(
            certificates("sslcert", cert)?,
            PrivateKeyDer::from_pem_file(key).with_context(|| format!("sslkey {key}"))?,
        )?,
        _ => bail!("give both sslcert and sslkey, or neither."),
    };
    Ok((ssl_mode, client))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(query: &str) -> Result<tokio_postgres::Config, String> {
        let parsed = Target::parse(&format!("postgres://me:hunter?2@db/tasks?{query}"));
        parsed.map(|target| target.config).map_err(|error| format!("{error:#}"))
    }

    #[test]
    fn options_mean_what_they_mean_to_libpq() {
        assert_eq!(parse("ssl=true").unwrap().get_ssl_mode(), SslMode::Require);
        assert_eq!(parse("sslmode=prefer&ssl=true").unwrap().get_ssl_mode(), SslMode::Require);
        assert_eq!(parse("keepalives_count=7").unwrap().get_keepalives_retries(), Some(7));
        assert_eq!(parse("sslmode=disable").unwrap().get_password(), Some(&b"hunter?2"[..]));
    }

    #[test]
    fn an_option_that_cannot_be_honoured_is_refused_with_its_fix() {
        for (query, fix) in [
            ("gssencmode=require", "sslmode=verify-full"),
            ("target_session_attrs=standby", "target_session_attrs=primary"),
            ("ssl=false", "sslmode=disable"),
            ("passfile=/x", "PGPASSWORD"),
            ("sslcrl=/x", "`sslcrl`. Remove it"),
        ] {
            let refusal = parse(query).unwrap_err();
            assert!(refusal.contains(fix) && !refusal.contains("hunter"), "{refusal}");
        }
    }
}
