//! Calls that wait for something. The condition is plain data, so it can be held by a call or stored in a job.

use std::{collections::HashMap, time::Duration};

use futures::future::BoxFuture;
use parking_lot::RwLock;
use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;
use taskyard_core::{Error, Result, Timestamp};
use taskyard_runtime::jobs::{Answers, Questions, Topic};

use super::{Service, State, Tx};
use crate::auth::Caller;

/// How long a wait rests when its outlook was good and its attempt came to nothing all the same.
pub(super) const RETRY: Duration = Duration::from_secs(1);

pub enum Attempt<T> {
    Done(T),
    /// With the reply to give if the time is up.
    NotYet(T),
}

impl<T> Attempt<T> {
    pub(crate) fn map<U>(self, change: fn(T) -> U) -> Attempt<U> {
        match self {
            Self::Done(reply) => Attempt::Done(change(reply)),
            Self::NotYet(reply) => Attempt::NotYet(change(reply)),
        }
    }

    pub(crate) fn into_reply(self) -> T {
        let (Self::Done(reply) | Self::NotYet(reply)) = self;
        reply
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Outlook {
    /// An attempt would finish, or fail.
    Ready,
    Waiting {
        /// When time alone may change that.
        until: Option<Timestamp>,
        /// What it waits for, in a sentence.
        message: String,
        /// From 0 to 100.
        progress: Option<f64>,
    },
}

/// The arguments of a use case that can wait, or run as a job.
pub trait Wait: Serialize + DeserializeOwned + Send + Sync + 'static {
    /// Its tool's name, under which a job stores it.
    const NAME: &'static str;

    type Reply: Serialize;

    /// Runs once, outside any transaction: checks permission and arguments, and looks up what the store lacks.
    fn prepare(self, service: &Service, caller: &Caller) -> impl Future<Output = Result<Self>> + Send;

    /// How long the caller asked to wait. `None` is as long as it may.
    fn patience(&self) -> Option<Duration>;

    /// Whether an attempt is worth making. It runs often, so it must be cheap.
    fn outlook(&self, caller: &Caller, state: &State, now: Timestamp) -> Outlook;

    fn attempt(&self, service: &Service, caller: &Caller, tx: &mut Tx) -> Result<Attempt<Self::Reply>>;

    /// For a reply that takes long to work out and changes nothing: that work, which is done in place of any attempt.
    fn work(&self, _service: &Service, _caller: &Caller) -> Option<BoxFuture<'static, Result<Value>>> {
        None
    }

    /// What must change before its outlook can, time apart. It is looked at only then.
    fn topics(&self, _caller: &Caller) -> Vec<Topic> {
        Vec::new()
    }

    /// Waits that give the same line and topics compete for the same thing, so only the oldest is looked at.
    fn line(&self) -> Option<String> {
        None
    }

    /// What a person must answer before the first attempt. Only a job can ask.
    fn ask(&self, _caller: &Caller, _tx: &mut Tx) -> Result<Questions> {
        Ok(Questions::new())
    }

    /// The attempt, for a wait that has asked.
    fn attempt_with(
        &self,
        service: &Service,
        caller: &Caller,
        _answers: &Answers,
        tx: &mut Tx,
    ) -> Result<Attempt<Self::Reply>> {
        self.attempt(service, caller, tx)
    }

    /// What to do when its question expires unanswered, and what to tell a call that comes back for the answer.
    fn expire(&self, _service: &Service, _caller: &Caller, _tx: &mut Tx) -> Result<Option<Self::Reply>> {
        Ok(None)
    }

    /// Waits within a call, once it is prepared, and gives the reply as JSON.
    fn within_call(self, service: &Service, caller: &Caller) -> impl Future<Output = Result<Value>> + Send {
        service.wait_for(caller, <dyn AnyWait>::new(self), false, &drop)
    }
}

/// A [`Wait`] of any type, with its reply as JSON.
pub trait AnyWait: Send + Sync {
    fn name(&self) -> &'static str;
    fn to_json(&self) -> Result<Value>;
    fn patience(&self) -> Option<Duration>;
    fn outlook(&self, caller: &Caller, state: &State, now: Timestamp) -> Outlook;
    fn topics(&self, caller: &Caller) -> Vec<Topic>;
    fn line(&self) -> Option<String>;
    fn ask(&self, caller: &Caller, tx: &mut Tx) -> Result<Questions>;
    fn attempt(&self, service: &Service, caller: &Caller, answers: &Answers, tx: &mut Tx) -> Result<Attempt<Value>>;
    fn expire(&self, service: &Service, caller: &Caller, tx: &mut Tx) -> Result<Option<Value>>;
    fn work(&self, service: &Service, caller: &Caller) -> Option<BoxFuture<'static, Result<Value>>>;
}

struct Erased<W>(W);

impl dyn AnyWait {
    pub fn new<W: Wait>(condition: W) -> Box<Self> {
        Box::new(Erased(condition))
    }
}

impl<W: Wait> AnyWait for Erased<W> {
    fn name(&self) -> &'static str {
        W::NAME
    }

    fn to_json(&self) -> Result<Value> {
        serde_json::to_value(&self.0).map_err(Error::internal)
    }

    fn patience(&self) -> Option<Duration> {
        self.0.patience()
    }

    fn outlook(&self, caller: &Caller, state: &State, now: Timestamp) -> Outlook {
        self.0.outlook(caller, state, now)
    }

    fn topics(&self, caller: &Caller) -> Vec<Topic> {
        self.0.topics(caller)
    }

    fn line(&self) -> Option<String> {
        self.0.line()
    }

    fn ask(&self, caller: &Caller, tx: &mut Tx) -> Result<Questions> {
        self.0.ask(caller, tx)
    }

    fn attempt(&self, service: &Service, caller: &Caller, answers: &Answers, tx: &mut Tx) -> Result<Attempt<Value>> {
        let json = |reply| serde_json::to_value(reply).map_err(Error::internal);
        Ok(match self.0.attempt_with(service, caller, answers, tx)? {
            Attempt::Done(reply) => Attempt::Done(json(reply)?),
            Attempt::NotYet(reply) => Attempt::NotYet(json(reply)?),
        })
    }

    fn expire(&self, service: &Service, caller: &Caller, tx: &mut Tx) -> Result<Option<Value>> {
        self.0.expire(service, caller, tx)?.map(serde_json::to_value).transpose().map_err(Error::internal)
    }

    fn work(&self, service: &Service, caller: &Caller) -> Option<BoxFuture<'static, Result<Value>>> {
        self.0.work(service, caller)
    }
}

type Reviver = fn(&Value) -> serde_json::Result<Box<dyn AnyWait>>;

/// How to read each kind of stored condition.
#[derive(Default)]
pub(super) struct Revivers(RwLock<HashMap<&'static str, Reviver>>);

impl Service {
    /// Lets jobs of this kind be read back from the store.
    pub fn register_wait<W: Wait>(&self) {
        self.0.waits.0.write().insert(W::NAME, |json| W::deserialize(json).map(<dyn AnyWait>::new));
    }

    /// A stored condition, or `None` if this process does not know its kind.
    pub(crate) fn revive(&self, name: &str, json: &Value) -> Option<Result<Box<dyn AnyWait>>> {
        let reviver = *self.0.waits.0.read().get(name)?;
        Some(reviver(json).map_err(Error::internal))
    }
}
