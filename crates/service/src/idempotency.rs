//! Idempotency keys. The first reply is stored in the transaction that made it.

use std::time::Duration;

use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::value::{RawValue, to_raw_value};
use taskyard_core::{Author, Code, Error, Record, Result, Timestamp, key};

use super::{Attempt, Service, Tx};
use crate::auth::Caller;

const REMEMBERED_FOR: Duration = Duration::from_secs(24 * 60 * 60);

/// What a write may answer: something that can be stored and given again.
pub trait Reply: Serialize + DeserializeOwned + Send + 'static {}

impl<T: Serialize + DeserializeOwned + Send + 'static> Reply for T {}

#[derive(Serialize, Deserialize)]
pub(crate) struct FirstReply {
    key: String,
    fingerprint: String,
    reply: Box<RawValue>,
    expires_at: Timestamp,
}

impl Record for FirstReply {
    const KIND: &'static str = "idempotency";

    fn key(&self) -> String {
        self.key.clone()
    }

    fn is_live(&self) -> bool {
        false
    }

    fn expires_at(&self) -> Option<Timestamp> {
        Some(self.expires_at)
    }
}

impl Service {
    /// A write whose reply is remembered under the caller's key, if it has one, once the attempt is done.
    pub(super) async fn write_idempotent<T: Reply>(
        &self,
        caller: &Caller,
        attempt: impl Fn(&mut Tx) -> Result<Attempt<T>> + Send + 'static,
    ) -> Result<Attempt<T>> {
        let author = Author::from(caller.subject());
        let attempt = move |tx: &mut Tx| {
            tx.act_as(author.clone());
            attempt(tx)
        };
        let Some(once) = &caller.once else {
            return self.store().write(caller.tenant(), self.clone(), None, attempt).await;
        };

        let (key, fingerprint) = (key::under(caller.subject().as_str(), &once.key), once.fingerprint.clone());
        let prefetch = Some((FirstReply::KIND, key.clone()));
        let decide = move |tx: &mut Tx| match tx.get::<FirstReply>(&key)? {
            Some(first) if first.fingerprint == fingerprint => {
                serde_json::from_str(first.reply.get()).map(Attempt::Done).map_err(Error::internal)
            }
            Some(_) => Err(Error::new(
                Code::Conflict,
                "idempotency_key: it was used for a different call in the last 24 hours. Use a new key for a new call.",
            )),
            None => {
                let outcome = attempt(tx)?;
                if let Attempt::Done(reply) = &outcome {
                    let (reply, expires_at) =
                        (to_raw_value(reply).map_err(Error::internal)?, tx.now() + REMEMBERED_FOR);
                    tx.put_cold(FirstReply { key: key.clone(), fingerprint: fingerprint.clone(), reply, expires_at });
                }
                Ok(outcome)
            }
        };
        self.store().write(caller.tenant(), self.clone(), prefetch, decide).await
    }
}
