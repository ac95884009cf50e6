//! Idempotency keys. The first reply is stored in the transaction that made it.

use std::{any::Any, borrow::Cow, time::Duration};

use futures::future::BoxFuture;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Serialize, Serializer, de::DeserializeOwned};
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

/// A tool's reply, or the JSON that it had the first time, which is sent as it is.
pub enum Replayable<T> {
    Fresh(T),
    Repeated(Box<RawValue>),
}

impl<T: Serialize> Serialize for Replayable<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Fresh(reply) => reply.serialize(serializer),
            Self::Repeated(json) => json.serialize(serializer),
        }
    }
}

impl<'de, T> Deserialize<'de> for Replayable<T> {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Box::deserialize(deserializer).map(Self::Repeated)
    }
}

impl<T: JsonSchema> JsonSchema for Replayable<T> {
    fn schema_name() -> Cow<'static, str> {
        T::schema_name()
    }

    fn inline_schema() -> bool {
        true
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        T::json_schema(generator)
    }
}

/// A reply of any type, so that all that lies between a use case and the writer is compiled once.
trait AnyReply: Any + Send {
    fn to_json(&self) -> serde_json::Result<Box<RawValue>>;
}

impl<T: Serialize + Send + 'static> AnyReply for T {
    fn to_json(&self) -> serde_json::Result<Box<RawValue>> {
        to_raw_value(self)
    }
}

type Decide = Box<dyn Fn(&mut Tx) -> Result<Attempt<Box<dyn AnyReply>>> + Send>;
type Outcome = Replayable<Attempt<Box<dyn AnyReply>>>;

fn erased<T: AnyReply>(reply: T) -> Box<dyn AnyReply> {
    Box::new(reply)
}

fn typed<T: 'static>(reply: Box<dyn AnyReply>) -> T {
    *(reply as Box<dyn Any>).downcast().expect("it is what the attempt gave")
}

fn read_back<T: Reply>(outcome: Result<Outcome>) -> Result<Attempt<T>> {
    match outcome? {
        Replayable::Fresh(attempt) => Ok(attempt.map(typed)),
        Replayable::Repeated(json) => serde_json::from_str(json.get()).map(Attempt::Done).map_err(Error::internal),
    }
}

impl Service {
    /// Runs `decide` in one transaction, and answers once it is on disk. A call that repeats an `idempotency_key` gets
    /// its first reply instead.
    pub(crate) async fn write_reply<T: Serialize + Send + 'static>(
        &self,
        caller: &Caller,
        decide: impl Fn(&mut Tx) -> Result<T> + Send + 'static,
    ) -> Result<Replayable<T>> {
        Ok(match self.write_once(caller, Box::new(move |tx| Ok(Attempt::Done(erased(decide(tx)?))))).await? {
            Replayable::Fresh(attempt) => Replayable::Fresh(typed(attempt.into_reply())),
            Replayable::Repeated(json) => Replayable::Repeated(json),
        })
    }

    /// [`Service::write_reply`], for a use case that goes on with the value, and so has to read a first reply back.
    pub async fn write<T: Reply>(
        &self,
        caller: &Caller,
        decide: impl Fn(&mut Tx) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let decide: Decide = Box::new(move |tx| Ok(Attempt::Done(erased(decide(tx)?))));
        Ok(read_back(self.write_once(caller, decide).await)?.into_reply())
    }

    /// [`Service::write`], with a reply that is remembered only once the attempt is done.
    pub(super) async fn write_idempotent<T: Reply>(
        &self,
        caller: &Caller,
        attempt: impl Fn(&mut Tx) -> Result<Attempt<T>> + Send + 'static,
    ) -> Result<Attempt<T>> {
        read_back(self.write_once(caller, Box::new(move |tx| Ok(attempt(tx)?.map(erased)))).await)
    }

    /// Its future is boxed, so that those of the use cases do not each hold a copy of its code.
    fn write_once<'a>(&'a self, caller: &'a Caller, attempt: Decide) -> BoxFuture<'a, Result<Outcome>> {
        let (subject, author) = (caller.subject(), Author::from(caller.subject()));
        let once = caller.once.as_ref().map(|it| (key::under(subject.as_str(), &it.key), it.fingerprint.clone()));
        let prefetch = once.as_ref().map(|(key, _)| (FirstReply::KIND, key.clone()));
        let decide = move |tx: &mut Tx| {
            tx.act_as(author.clone());
            let Some((key, fingerprint)) = &once else { return attempt(tx).map(Replayable::Fresh) };
            if let Some(first) = tx.get::<FirstReply>(key)? {
                let problem = "it was used for a different call in the last 24 hours. Use a new key for a new call.";
                return match first.fingerprint == *fingerprint {
                    true => Ok(Replayable::Repeated(first.reply)),
                    false => Err(Error::new(Code::Conflict, problem).about("idempotency_key")),
                };
            }
            let outcome = attempt(tx)?;
            if let Attempt::Done(reply) = &outcome {
                let (reply, expires_at) = ((**reply).to_json().map_err(Error::internal)?, tx.now() + REMEMBERED_FOR);
                tx.put_cold(FirstReply { key: key.clone(), fingerprint: fingerprint.clone(), reply, expires_at });
            }
            Ok(Replayable::Fresh(outcome))
        };
        Box::pin(self.store().write(caller.tenant(), self.clone(), prefetch, decide))
    }
}
