//! Signs small values, such as session ids, so that any replica can trust them without a look-up.

use std::sync::Arc;

use aws_lc_rs::hmac;
use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD as BASE64};

/// Signs with the first of its secrets and accepts any of them, so that they can be rotated.
#[derive(Clone)]
pub struct Sealer(Arc<[hmac::Key]>);

impl Sealer {
    pub fn new(secret: &[u8], secondary: Option<&[u8]>) -> Self {
        // A derived key, so that nothing sealed here can pass for a token's signature.
        let derive = |secret| {
            let seed = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, secret), b"taskyard sealer");
            hmac::Key::new(hmac::HMAC_SHA256, seed.as_ref())
        };
        Self(std::iter::once(secret).chain(secondary).map(derive).collect())
    }

    /// For a process whose sealed values no other needs to open.
    pub fn random() -> Self {
        Self::new(&rand::random::<[u8; 32]>(), None)
    }

    /// `payload` and its signature, safe in a header or URL. The payload is readable by anyone.
    pub fn seal(&self, payload: &[u8]) -> String {
        BASE64.encode([payload, hmac::sign(&self.0[0], payload).as_ref()].concat())
    }

    /// The payload, if `sealed` came from [`Self::seal`] under one of our secrets.
    pub fn open(&self, sealed: &str) -> Option<Vec<u8>> {
        let mut bytes = BASE64.decode(sealed).ok()?;
        let length = bytes.len().checked_sub(hmac::HMAC_SHA256.digest_algorithm().output_len())?;
        let (payload, tag) = bytes.split_at(length);
        self.0.iter().find(|key| hmac::verify(key, payload, tag).is_ok())?;
        bytes.truncate(length);
        Some(bytes)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_opens_across_a_rotation_and_not_after_it() {
        let sealed = Sealer::new(b"old", None).seal(b"session");
        assert_eq!(Sealer::new(b"new", Some(b"old")).open(&sealed).as_deref(), Some(&b"session"[..]));
        assert_eq!(Sealer::new(b"new", None).open(&sealed), None);
        assert_eq!(Sealer::new(b"old", None).open(&sealed.replacen('c', "d", 1)), None);
        assert_eq!(Sealer::new(b"old", None).open("c2hvcnQ"), None);
    }
}
