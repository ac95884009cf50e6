//! Calls that wait for something. The condition is plain data, so it can be held by a call or stored in a job.

use std::{collections::HashMap, sync::Arc, time::Duration};

use futures::future::BoxFuture;
use parking_lot::RwLock;
use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;
use taskyard_core::{Code, Error, Result, Timestamp};
use taskyard_runtime::jobs::{Answers, Progress, Questions, Topic};

use super::{Service, State, Tx, jobs::offer_by_call};
use crate::auth::Caller;

/// How long a wait rests when its outlook was good and its attempt came to nothing all the same.
pub(super) const RETRY: Duration = Duration::from_secs(1);
/// The least patient host gives up on a call after five seconds. A reply that comes sooner than this is read.
const SURELY_AWAITED: Duration = Duration::from_secs(4);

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

    pub fn into_reply(self) -> T {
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

    /// What must change before its outlook can, time apart. As a job it is looked at only then.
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
        service.wait_for(caller, <dyn AnyWait>::new(self), drop)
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

    fn expire(&self, _service: &Service, _caller: &Caller, _tx: &mut Tx) -> Result<Option<Value>> {
        Ok(None)
    }

    fn work(&self, _service: &Service, _caller: &Caller) -> Option<BoxFuture<'static, Result<Value>>> {
        None
    }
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
    pub fn revive(&self, name: &str, json: &Value) -> Option<Result<Box<dyn AnyWait>>> {
        let reviver = *self.0.waits.0.read().get(name)?;
        Some(reviver(json).map_err(Error::internal))
    }

    /// [`Service::wait_for`], as a use case.
    pub async fn wait<W: Wait>(&self, caller: &Caller, condition: W) -> Result<W::Reply>
    where
        W::Reply: DeserializeOwned,
    {
        serde_json::from_value(self.wait_as_json(caller, condition).await?).map_err(Error::internal)
    }

    pub async fn wait_as_json<W: Wait>(&self, caller: &Caller, condition: W) -> Result<Value> {
        condition.prepare(self, caller).await?.within_call(self, caller).await
    }

    /// When a call that begins to wait now has to answer.
    pub fn wait_deadline(&self, caller: &Caller, patience: Option<Duration>) -> Timestamp {
        let patience = patience.unwrap_or(Duration::MAX).min(self.limits().wait());
        (self.now() + patience).min(caller.identity().expires_at)
    }

    /// Waits within the call, for no longer than the wait limit, the token and the process allow. Each time that
    /// it has to rest, it tells `resting` why.
    pub async fn wait_for(
        &self,
        caller: &Caller,
        condition: Box<dyn AnyWait>,
        resting: impl Fn(Option<Progress>),
    ) -> Result<Value> {
        self.wait_for_client(caller, condition, false, resting).await
    }

    /// The same, for a client that may give up and not say so. Work that it wins late is only offered to it.
    pub async fn wait_for_client(
        &self,
        caller: &Caller,
        condition: Box<dyn AnyWait>,
        may_leave_unseen: bool,
        resting: impl Fn(Option<Progress>),
    ) -> Result<Value> {
        // Under a key, the client comes back for the very reply that it missed.
        let doubted_from = (may_leave_unseen && caller.once.is_none()).then(|| self.now() + SURELY_AWAITED);
        let condition = Arc::<dyn AnyWait>::from(condition);
        let deadline = self.wait_deadline(caller, condition.patience());
        if let Some(work) = condition.work(self, caller) {
            let too_long = "It takes longer than a call may wait. Ask for less, or run it as an MCP task.";
            return tokio::select! {
                outcome = work => outcome,
                () = self.clock().sleep_until(deadline) => Err(Error::limit("wait_seconds", self.limits().wait().as_secs() as usize, too_long)),
                () = self.stopping().cancelled() => Err(Error::new(Code::Unavailable, "The service is stopping. Try again shortly.")),
            };
        }
        let out_of_time = || self.now() >= deadline || self.stopping().is_cancelled();
        loop {
            let (last, retry_at) = (out_of_time(), self.now() + RETRY);
            let (service, who, waiting) = (self.clone(), caller.clone(), condition.clone());
            let doubted = doubted_from.is_some_and(|from| from <= self.now());
            let attempt = move |tx: &mut Tx| {
                let before = doubted.then(|| tx.state().clone());
                match (waiting.attempt(&service, &who, &Answers::new(), tx)?, before) {
                    (Attempt::Done(mut reply), Some(before)) => {
                        offer_by_call(&service, tx, &before, &*waiting, &who, &mut reply)?;
                        Ok(Attempt::Done(reply))
                    }
                    (Attempt::NotYet(reply), _) if last => Ok(Attempt::Done(reply)),
                    (outcome, _) => Ok(outcome),
                }
            };
            let tried_at = if last { None } else { Some(self.read(caller).await?.position) };
            if let Attempt::Done(reply) = self.write_idempotent(caller, attempt).await? {
                return Ok(reply);
            }

            let mut watch = self.watch(caller);
            while !out_of_time() {
                watch.skip();
                let snapshot = self.read(caller).await?;
                let now = self.now();
                let (wake_at, progress) = match condition.outlook(caller, &snapshot, now) {
                    Outlook::Ready if Some(snapshot.position) == tried_at && now < retry_at => (retry_at, None),
                    Outlook::Ready => break,
                    Outlook::Waiting { until, message, progress } => {
                        let wake_at = until.map_or(deadline, |until| if until <= now { now + RETRY } else { until });
                        (wake_at, Some(Progress { percent: progress, message }))
                    }
                };
                drop(snapshot);
                resting(progress);
                tokio::select! {
                    _ = watch.next() => {}
                    () = self.clock().sleep_until(wake_at.min(deadline)) => {}
                    () = self.stopping().cancelled() => {}
                }
            }
        }
    }
}
