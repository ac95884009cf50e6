//! Checks as much of the server's certificate as `sslmode` asks for.
//!
//! rustls holds certificates to the rules of the public web. A database's are often made by hand, so three that libpq
//! takes are taken here too: X.509 version 1, one that is its own root, and one that names its host only in its CN.

use anyhow::{Context, ensure};
use rustls::{
    CertificateError, DigitallySignedStruct, Error, RootCertStore, SignatureScheme,
    client::{
        danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
        verify_server_cert_signed_by_trust_anchor, verify_server_name,
    },
    crypto::{self, WebPkiSupportedAlgorithms},
    pki_types::{CertificateDer, ServerName, SubjectPublicKeyInfoDer, UnixTime, pem::PemObject},
    server::ParsedCertificate,
};
use x509_cert::{
    Certificate, TbsCertificate, Version,
    der::{Decode, Encode, oid::db::rfc4519::COMMON_NAME},
    ext::pkix::{NameConstraints, SubjectAltName},
};

pub(crate) fn certificates(option: &str, path: &str) -> anyhow::Result<Vec<CertificateDer<'static>>> {
    CertificateDer::pem_file_iter(path)
        .and_then(Iterator::collect)
        .with_context(|| format!("{option} {path} is not a PEM file of certificates"))
}

#[derive(Debug)]
pub(crate) struct Roots {
    anchors: RootCertStore,
    /// Those of `sslrootcert`. The system's get none of the allowances.
    chosen: Vec<CertificateDer<'static>>,
}

impl Roots {
    pub(crate) fn load(file: Option<&str>) -> anyhow::Result<Self> {
        let chosen = file.map(|path| certificates("sslrootcert", path)).transpose()?;
        let mut anchors = RootCertStore::empty();
        anchors.add_parsable_certificates(
            chosen.clone().unwrap_or_else(|| rustls_native_certs::load_native_certs().certs),
        );
        ensure!(!anchors.is_empty(), "there is no root certificate to check the server against. Set sslrootcert.");
        Ok(Self { anchors, chosen: chosen.unwrap_or_default() })
    }

    /// Whether a CN may stand for the host. Not under an authority that is limited to some names, since its limits
    /// are checked only against subjectAltName.
    fn allow_common_name(&self, intermediates: &[CertificateDer<'_>]) -> bool {
        let unlimited = |der| fields(der).is_some_and(|fields| matches!(fields.get::<NameConstraints>(), Ok(None)));
        !self.chosen.is_empty()
            && self.anchors.roots.iter().all(|anchor| anchor.name_constraints.is_none())
            && intermediates.iter().all(unlimited)
    }
}

#[derive(Debug)]
pub(crate) struct Verifier {
    /// None if any certificate will do.
    pub roots: Option<Roots>,
    pub check_name: bool,
    pub algorithms: WebPkiSupportedAlgorithms,
}

fn fields(certificate: &CertificateDer<'_>) -> Option<TbsCertificate> {
    Certificate::from_der(certificate).ok().map(|certificate| certificate.tbs_certificate)
}

/// The key of a version 1 certificate, which rustls does not read.
fn version_1_key(certificate: &CertificateDer<'_>) -> Option<SubjectPublicKeyInfoDer<'static>> {
    let fields = fields(certificate).filter(|fields| fields.version == Version::V1)?;
    fields.subject_public_key_info.to_der().ok().map(Into::into)
}

fn check_dates(fields: &TbsCertificate, now: UnixTime) -> Result<(), CertificateError> {
    match now.as_secs() {
        now if now < fields.validity.not_before.to_unix_duration().as_secs() => Err(CertificateError::NotValidYet),
        now if now > fields.validity.not_after.to_unix_duration().as_secs() => Err(CertificateError::Expired),
        _ => Ok(()),
    }
}

/// The CN of a certificate that has no subjectAltName.
fn only_name(fields: &TbsCertificate) -> Option<&str> {
    let mut attributes = fields.subject.0.iter().flat_map(|part| part.0.iter());
    let name = attributes.find(|attribute| attribute.oid == COMMON_NAME)?;
    str::from_utf8(name.value.value()).ok().filter(|_| matches!(fields.get::<SubjectAltName>(), Ok(None)))
}

/// A leading `*` stands for one label of a DNS name.
fn covers(pattern: &str, host: &ServerName<'_>) -> bool {
    let name = host.to_str();
    match (pattern.strip_prefix("*."), host) {
        (Some(domain), ServerName::DnsName(_)) => {
            name.split_once('.').is_some_and(|(_, rest)| rest.eq_ignore_ascii_case(domain))
        }
        _ => pattern.eq_ignore_ascii_case(&name),
    }
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        host: &ServerName<'_>,
        _: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let Some(roots) = &self.roots else { return Ok(ServerCertVerified::assertion()) };
        let (fields, parsed) = (fields(certificate), || ParsedCertificate::try_from(certificate));
        match &fields {
            // The operator named this very certificate, and the handshake proves that the server has its key.
            Some(fields) if roots.chosen.contains(certificate) => check_dates(fields, now)?,
            _ => verify_server_cert_signed_by_trust_anchor(
                &parsed()?,
                &roots.anchors,
                intermediates,
                now,
                self.algorithms.all,
            )?,
        }
        if self.check_name {
            match fields.as_ref().and_then(only_name).filter(|_| roots.allow_common_name(intermediates)) {
                Some(name) if covers(name, host) => {}
                Some(name) => {
                    let (expected, presented) = (host.to_owned(), vec![format!("CN={name:?}")]);
                    return Err(CertificateError::NotValidForNameContext { expected, presented }.into());
                }
                None => verify_server_name(&parsed()?, host)?,
            }
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let Some(key) = version_1_key(certificate) else {
            return crypto::verify_tls12_signature(message, certificate, signed, &self.algorithms);
        };
        let key = webpki::RawPublicKeyEntity::try_from(&key).map_err(|_| CertificateError::BadEncoding)?;
        let of_scheme = self.algorithms.mapping.iter().filter(|(scheme, _)| *scheme == signed.scheme);
        let mut algorithms = of_scheme.flat_map(|(_, algorithms)| *algorithms);
        let valid = algorithms.any(|algorithm| key.verify_signature(*algorithm, message, signed.signature()).is_ok());
        valid.then(HandshakeSignatureValid::assertion).ok_or(CertificateError::BadSignature.into())
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        match version_1_key(certificate) {
            Some(key) => crypto::verify_tls13_signature_with_raw_key(message, &key, signed, &self.algorithms),
            None => crypto::verify_tls13_signature(message, certificate, signed, &self.algorithms),
        }
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

/// What to do about a certificate that was refused.
pub(crate) fn advice(error: &Error) -> Option<&'static str> {
    use CertificateError::*;
    let Error::InvalidCertificate(problem) = error else { return None };
    Some(match problem {
        UnknownIssuer | BadSignature => "Set sslrootcert to the certificate of the authority that signed the server's.",
        NotValidForName | NotValidForNameContext { .. } => {
            "Connect by a name in the certificate, or reissue it with this host in its subjectAltName."
        }
        Expired | ExpiredContext { .. } => "Renew the server's certificate.",
        Other(other) => match other.0.downcast_ref()? {
            webpki::Error::UnsupportedCertVersion => {
                "The server's certificate is X.509 version 1, whose chain cannot be checked. Reissue it with a \
                 subjectAltName, or set sslrootcert to that certificate itself."
            }
            webpki::Error::CaUsedAsEndEntity => {
                "The server's certificate is an authority's. Set sslrootcert to that certificate itself."
            }
            _ => return None,
        },
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wildcard_covers_one_label_of_a_name_and_no_address() {
        let covered = |pattern, host| covers(pattern, &ServerName::try_from(host).unwrap());
        assert!(covered("DB.example.com", "db.example.com") && covered("*.example.com", "db.example.com"));
        assert!(!covered("*.example.com", "example.com") && !covered("*.example.com", "a.db.example.com"));
        assert!(covered("10.0.0.1", "10.0.0.1") && !covered("*.0.0.1", "10.0.0.1"));
    }
}
