//! What the operator allows of tenants' webhooks.

use std::{num::NonZeroU32, time::Duration};

use serde::{Deserialize, Deserializer, de::Error};
use taskyard_core::excerpt;
use url::Host;

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WebhookSettings {
    #[serde(deserialize_with = "hosts")]
    pub allowed_hosts: Vec<Host>,
    timeout_seconds: NonZeroU32,
}

impl WebhookSettings {
    pub fn timeout(&self) -> Duration {
        Duration::from_secs(self.timeout_seconds.get().into())
    }
}

fn hosts<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<Host>, D::Error> {
    let parse = |text: String| {
        let host = Host::parse(text.trim().trim_end_matches('.')).ok().filter(|_| !text.contains('*'));
        let advice = "is not a host. Give a whole name or an address, such as ci.internal or [::1], with no port.";
        host.ok_or_else(|| Error::custom(format_args!("{} {advice}", excerpt(&text))))
    };
    Vec::<String>::deserialize(input)?.into_iter().map(parse).collect()
}
