//! A write on its way from its caller to the writer, and its answer on the way back.

use std::{sync::Arc, time::Instant};

use tokio::sync::oneshot;

use super::{
    tenant::Tenant,
    tx::{Hook, Tx, Upkeep},
};
use crate::base::{Code, Error, RecordKey, Result};

pub(super) struct Command {
    pub tenant: Arc<Tenant>,
    /// A record that the command will read, so that a batch can fetch all of them in one query.
    pub prefetch: Option<RecordKey>,
    pub queued_at: Instant,
    pub work: Box<dyn Work>,
}

pub(super) trait Work: Send {
    fn upkeep(&self) -> &dyn Upkeep;

    /// Decides, and keeps the answer back. It is called again if the batch is retried.
    fn decide(&mut self, tx: &mut Tx);

    /// Sends the answer, or in its place the failure of the commit.
    fn finish(self: Box<Self>, commit: Result<()>);
}

/// An answer, with what to do now that it is committed. That happens on the caller's task, inside its span and off
/// the writer's thread, or else wherever the answer is dropped.
pub(super) struct Answer<T> {
    result: Option<Result<T>>,
    hooks: Vec<Hook>,
}

impl<T> Drop for Answer<T> {
    fn drop(&mut self) {
        self.hooks.drain(..).for_each(|hook| hook());
    }
}

struct Call<U, F, T> {
    upkeep: U,
    decide: F,
    decided: Option<(Result<T>, Vec<Hook>)>,
    reply: oneshot::Sender<Answer<T>>,
}

impl<U, F, T> Work for Call<U, F, T>
where
    U: Upkeep,
    F: Fn(&mut Tx) -> Result<T> + Send,
    T: Send,
{
    fn upkeep(&self) -> &dyn Upkeep {
        &self.upkeep
    }

    fn decide(&mut self, tx: &mut Tx) {
        let earlier_hooks = tx.hooks.len();
        let result = tx.attempt(|tx| (self.decide)(tx).and_then(|reply| tx.scales.admit(&tx.changes).map(|()| reply)));
        self.decided = Some((result, tx.hooks.split_off(earlier_hooks)));
    }

    fn finish(self: Box<Self>, commit: Result<()>) {
        let (result, hooks) = match commit {
            Ok(()) => self.decided.unzip(),
            Err(error) => (Some(Err(error)), None),
        };
        let _ = self.reply.send(Answer { result, hooks: hooks.unwrap_or_default() });
    }
}

/// The work for the writer, and its answer to wait for.
pub(super) fn call<U, F, T>(upkeep: U, decide: F) -> (Box<dyn Work>, impl Future<Output = Result<T>>)
where
    U: Upkeep,
    F: Fn(&mut Tx) -> Result<T> + Send + 'static,
    T: Send + 'static,
{
    let (reply, answer) = oneshot::channel();
    let answer = async { answer.await.ok().and_then(|mut answer: Answer<T>| answer.result.take()) };
    (Box::new(Call { upkeep, decide, decided: None, reply }), async {
        answer.await.unwrap_or_else(|| Err(uncertain()))
    })
}

pub(super) fn uncertain() -> Error {
    Error::new(
        Code::Unavailable,
        "The database did not confirm the commit, so this call may have been applied. \
         Read before you repeat it, or repeat it with the same idempotency_key.",
    )
}
