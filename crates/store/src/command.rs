//! A write on its way from its caller to the writer, and its answer on the way back.

use std::{any::Any, sync::Arc, time::Instant};

use taskyard_core::{Code, Error, RecordKey, Result};
use tokio::sync::oneshot;

use super::{
    tenant::Tenant,
    tx::{Hook, Tx, Upkeep},
};

/// What a command decides. The way to the writer and back knows no type of reply, and so is compiled once.
pub(super) type Decide = Box<dyn Fn(&mut Tx) -> Result<Reply> + Send>;
pub(super) type Reply = Box<dyn Any + Send>;

pub(super) struct Command {
    pub tenant: Arc<Tenant>,
    /// A record that the command will read, so that a batch can fetch all of them in one query.
    pub prefetch: Option<RecordKey>,
    pub queued_at: Instant,
    pub work: Work,
}

pub(super) struct Work {
    upkeep: Box<dyn Upkeep>,
    decide: Decide,
    decided: Option<(Result<Reply>, Vec<Hook>)>,
    reply: oneshot::Sender<Answer>,
}

/// An answer, with what to do now that it is committed. That happens on the caller's task, inside its span and off
/// the writer's thread, or else wherever the answer is dropped.
struct Answer {
    result: Option<Result<Reply>>,
    hooks: Vec<Hook>,
}

impl Drop for Answer {
    fn drop(&mut self) {
        self.hooks.drain(..).for_each(|hook| hook());
    }
}

impl Work {
    /// The work for the writer, and its answer to wait for.
    pub(crate) fn new(upkeep: Box<dyn Upkeep>, decide: Decide) -> (Self, impl Future<Output = Result<Reply>>) {
        let (reply, answer) = oneshot::channel();
        let answer = async {
            let result = answer.await.ok().and_then(|mut answer: Answer| answer.result.take());
            result.unwrap_or_else(|| Err(uncertain()))
        };
        (Self { upkeep, decide, decided: None, reply }, answer)
    }

    pub(crate) fn upkeep(&self) -> &dyn Upkeep {
        &*self.upkeep
    }

    /// Decides, and keeps the answer back. It is called again if the batch is retried.
    pub(crate) fn decide(&mut self, tx: &mut Tx) {
        let (earlier_hooks, now, disk) = (tx.hooks.len(), tx.now(), tx.weigher.disk);
        let result =
            tx.attempt(|tx| (self.decide)(tx).and_then(|reply| tx.weigher.admit(&tx.changes, now).map(|()| reply)));
        tx.weigher.disk = disk;
        self.decided = Some((result, tx.hooks.split_off(earlier_hooks)));
    }

    /// Sends the answer, or in its place the failure of the commit.
    pub(crate) fn finish(self, commit: Result<()>) {
        let (result, hooks) = match commit {
            Ok(()) => self.decided.unzip(),
            Err(error) => (Some(Err(error)), None),
        };
        let _ = self.reply.send(Answer { result, hooks: hooks.unwrap_or_default() });
    }
}

pub(super) fn uncertain() -> Error {
    Error::new(
        Code::Unavailable,
        "The database did not confirm the commit, so this call may have been applied. \
         Read before you repeat it, or repeat it with the same idempotency_key.",
    )
}
