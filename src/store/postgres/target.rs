//! Where PostgreSQL is and how its certificate is checked, from a URL as libpq reads it.

use std::{sync::Arc, time::Duration};

use anyhow::{Context, bail};
use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme,
    client::{
        WebPkiServerVerifier,
        danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
    },
    crypto::{self, CryptoProvider},
    pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime, pem::PemObject},
};
use tokio_postgres::config::{SslMode, TargetSessionAttrs};
use tokio_postgres_rustls::MakeRustlsConnect;

pub struct Target {
    pub(super) config: tokio_postgres::Config,
    pub(super) tls: MakeRustlsConnect,
}

impl Target {
    /// No error quotes the URL, which may hold a password.
    pub fn parse(url: &str) -> anyhow::Result<Self> {
        let (base, query) = url.split_once('?').unwrap_or((url, ""));
        // tokio-postgres knows only three of the modes, and none of the files.
        let ours =
            |pair: &&str| ["sslmode=", "sslrootcert=", "sslcert=", "sslkey="].iter().any(|p| pair.starts_with(p));
        let (tls, rest): (Vec<&str>, Vec<&str>) = query.split('&').filter(|pair| !pair.is_empty()).partition(ours);
        let tls = tls.join("&");
        let option = |name: &str| {
            url::form_urlencoded::parse(tls.as_bytes())
                .find(|(key, _)| key == name)
                .map(|(_, value)| value.into_owned())
        };

        let mut config: tokio_postgres::Config =
            format!("{base}?{}", rest.join("&")).parse().context("database_url is not a PostgreSQL URL")?;
        if config.get_application_name().is_none() {
            config.application_name("taskyard");
        }
        if config.get_connect_timeout().is_none() {
            config.connect_timeout(Duration::from_secs(3));
        }
        // A standby would serve stale reads.
        config.target_session_attrs(TargetSessionAttrs::ReadWrite);

        let roots = option("sslrootcert");
        let system = roots.as_deref() == Some("system");
        let mode = option("sslmode").unwrap_or_else(|| if system { "verify-full" } else { "prefer" }.into());
        let (ssl_mode, check_chain) = match mode.as_str() {
            "disable" => (SslMode::Disable, false),
            "allow" | "prefer" => (SslMode::Prefer, false),
            "require" => (SslMode::Require, roots.is_some()),
            "verify-ca" | "verify-full" => (SslMode::Require, true),
            other => {
                bail!("database_url: sslmode is {other:?}. Use disable, prefer, require, verify-ca or verify-full.")
            }
        };
        config.ssl_mode(ssl_mode);

        let provider = Arc::new(crypto::aws_lc_rs::default_provider());
        let chain = check_chain.then(|| chain_verifier(roots.as_deref().filter(|_| !system), &provider)).transpose()?;
        let verifier = Verifier { chain, check_name: mode == "verify-full", provider: provider.clone() };
        let builder = ClientConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier));
        let client = match (option("sslcert"), option("sslkey")) {
            (None, None) => builder.with_no_client_auth(),
            (Some(cert), Some(key)) => builder.with_client_auth_cert(
                certificates("sslcert", &cert)?,
                PrivateKeyDer::from_pem_file(&key).with_context(|| format!("database_url: sslkey {key}"))?,
            )?,
            _ => bail!("database_url: give both sslcert and sslkey, or neither."),
        };
        Ok(Self { config, tls: MakeRustlsConnect::new(client) })
    }
}

fn certificates(option: &str, path: &str) -> anyhow::Result<Vec<CertificateDer<'static>>> {
    CertificateDer::pem_file_iter(path)
        .and_then(Iterator::collect)
        .with_context(|| format!("database_url: {option} {path} is not a PEM file of certificates"))
}

fn chain_verifier(file: Option<&str>, provider: &Arc<CryptoProvider>) -> anyhow::Result<Arc<WebPkiServerVerifier>> {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(match file {
        Some(path) => certificates("sslrootcert", path)?,
        None => rustls_native_certs::load_native_certs().certs,
    });
    WebPkiServerVerifier::builder_with_provider(Arc::new(roots), provider.clone())
        .build()
        .context("database_url: there is no root certificate to check the server against. Set sslrootcert.")
}

/// Checks as much of the server's certificate as `sslmode` asks for.
#[derive(Debug)]
struct Verifier {
    chain: Option<Arc<WebPkiServerVerifier>>,
    check_name: bool,
    provider: Arc<CryptoProvider>,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        match self.chain.as_ref().map(|chain| chain.verify_server_cert(certificate, intermediates, name, ocsp, now)) {
            None => Ok(ServerCertVerified::assertion()),
            // The name is checked last, so the chain is good.
            Some(Err(rustls::Error::InvalidCertificate(
                CertificateError::NotValidForName | CertificateError::NotValidForNameContext { .. },
            ))) if !self.check_name => Ok(ServerCertVerified::assertion()),
            Some(verdict) => verdict,
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls12_signature(
            message,
            certificate,
            signature,
            &self.provider.signature_verification_algorithms,
        )
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls13_signature(
            message,
            certificate,
            signature,
            &self.provider.signature_verification_algorithms,
        )
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.provider.signature_verification_algorithms.supported_schemes()
    }
}
