//! The signature of the Standard Webhooks specification.

use aws_lc_rs::hmac;
use base64::{Engine, prelude::BASE64_STANDARD};

/// The value of `webhook-signature`: one entry for each key, which is in base64.
pub(super) fn sign<'a>(keys: impl Iterator<Item = &'a str>, id: &str, seconds: i64, body: &str) -> String {
    let content = format!("{id}.{seconds}.{body}");
    let entries = keys.filter_map(|key| BASE64_STANDARD.decode(key).ok()).map(|key| {
        let tag = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, &key), content.as_bytes());
        format!("v1,{}", BASE64_STANDARD.encode(tag))
    });
    Vec::from_iter(entries).join(" ")
}
