//! Waiting within a plain call.

use std::{sync::Arc, time::Duration};

use serde_json::Value;
use taskyard_core::{Code, Error, Record, Result, Timestamp};
use taskyard_runtime::jobs::{Answers, Progress, Topic};

use super::{offers::offer_by_call, topics::wakes};
use crate::{
    AnyWait, Attempt, Outlook, Service, Tx, Watch,
    auth::{Caller, Revocation, refuse_if_revoked, require_unrevoked},
    wait::RETRY,
};

/// The least patient host gives up on a call after five seconds. A reply that comes sooner than this is read.
const SURELY_AWAITED: Duration = Duration::from_secs(4);

impl Service {
    /// When a call that begins to wait now has to answer.
    pub fn wait_deadline(&self, caller: &Caller, patience: Option<Duration>) -> Timestamp {
        let patience = patience.unwrap_or(Duration::MAX).min(self.limits().wait());
        (self.now() + patience).min(caller.identity().expires_at)
    }

    /// Waits within the call, for no longer than the wait limit, the token and the process allow. Each time that it has
    /// to rest, it tells `resting` why. Work that it wins late is only offered to a client that `may_leave_unseen`.
    pub async fn wait_for(
        &self,
        caller: &Caller,
        condition: Box<dyn AnyWait>,
        may_leave_unseen: bool,
        resting: &(dyn Fn(Option<Progress>) + Sync),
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
        let mut has_rested = false;
        loop {
            let (last, retry_at) = (out_of_time(), self.now() + RETRY);
            let (service, who, waiting) = (self.clone(), caller.clone(), condition.clone());
            let doubted = doubted_from.is_some_and(|from| from <= self.now());
            let attempt = move |tx: &mut Tx| {
                if has_rested {
                    require_unrevoked(tx, &who)?;
                }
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

            let (mut watch, topics) = (self.watch(caller), condition.topics(caller));
            while !out_of_time() {
                watch.skip();
                if !std::mem::replace(&mut has_rested, true) {
                    refuse_if_revoked(caller, self.stored_many(caller, Revocation::keys_for(caller)).await?)?;
                }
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
                    may_be_revoked = until_woken(&mut watch, &topics) => if may_be_revoked { break },
                    () = self.clock().sleep_until(wake_at.min(deadline)) => {}
                    () = self.stopping().cancelled() => {}
                }
            }
        }
    }
}

/// Waits for a commit that wakes one of `topics`, or with none for any commit. Says whether it may have revoked a token.
async fn until_woken(watch: &mut Watch, topics: &[Topic]) -> bool {
    loop {
        let touched = watch.next().await;
        let revokes = touched.any(|kind, _| kind == Revocation::KIND);
        if revokes || topics.is_empty() || watch.state().is_none_or(|state| wakes(&touched, &state, topics)) {
            return revokes;
        }
    }
}
