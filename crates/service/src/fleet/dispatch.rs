//! What robots and dispatchers do: claim, keep a lease, and wait for a task to finish.

use std::{sync::Arc, time::Duration};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use taskyard_core::{Result, Timestamp};
use taskyard_fleet as fleet;
use taskyard_fleet::{
    Advice, Asking, Claim, ClaimNext, Claimed, Heartbeat, NoClaim, Pulse, ShownTask, Task, Telemetry, WaitForTask,
    Waited, With,
};
use taskyard_runtime::jobs::Topic;

use super::{Lookup, actor, find_task, show};
use crate::{Attempt, Outlook, Service, State, Tx, Wait, alerts, auth::Caller};

/// The timer lapses leases in bounded passes, so a call may come upon one that it has yet to reach.
pub(super) fn lapse_if_due(tx: &mut Tx, task: Arc<Task>) -> Arc<Task> {
    fleet::lapse(&mut tx.fleet(), &task).map_or(task, |lapsed| lapsed.task)
}

fn seconds(count: u32) -> Duration {
    Duration::from_secs(count.into())
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct Claiming(pub With<ClaimNext, Asking>);

impl Wait for Claiming {
    const NAME: &'static str = "task_claim_next";

    type Reply = With<Claimed<ShownTask>, Advice>;

    async fn prepare(mut self, service: &Service, caller: &Caller) -> Result<Self> {
        let With { released: args, added: asking } = &mut self.0;
        actor(caller)?.require_robot(Some(&args.robot_id))?;
        service.look_up_place(caller, &asking.told.zone_id, &None).await?;
        if args.wait_seconds.is_some_and(|seconds| seconds > 0) {
            asking.is_registered = service.read(caller).await?.fleet.robot(&args.robot_id).is_some();
            asking.waiting_since = Some(service.now());
        }
        // A robot with a misspelt zone would otherwise wait for ever.
        if let Some(zones) = args.zone_ids.as_ref().filter(|zones| !zones.is_empty()) {
            let known = service.read(caller).await?;
            for zone in zones.iter().filter(|zone| known.fleet.zone(zone).is_none()) {
                service.look_up_zones(caller, Lookup::Zone(zone)).await?;
            }
            if zones.iter().any(|zone| known.fleet.require_zone(zone).is_err()) {
                let state = service.read(caller).await?;
                zones.iter().try_for_each(|zone| state.fleet.require_zone(zone))?;
            }
        }
        Ok(self)
    }

    fn patience(&self) -> Option<Duration> {
        Some(seconds(self.0.released.wait_seconds.unwrap_or(0)))
    }

    fn outlook(&self, _: &Caller, state: &State, now: Timestamp) -> Outlook {
        let (With { released: args, added: asking }, fleet) = (&self.0, &state.fleet);
        let search = fleet.search_for(args, asking, now);
        if search.found() || fleet.in_hand(&args.robot_id, now).is_some() || fleet.has_news(args, &search) {
            return Outlook::Ready;
        }
        let message = match search.reason {
            NoClaim::Empty | NoClaim::TooLate => "Waiting for a task.",
            NoClaim::NotDue => "Waiting for a task to come due.",
            NoClaim::Closed => "Waiting: the due tasks are displaced, in inactive zones or on closed dates.",
            NoClaim::ZoneBusy => "Waiting for a zone to be free.",
            NoClaim::Paused => "Waiting for a pause to end.",
        };
        Outlook::Waiting { until: search.next_due, message: message.into(), progress: None }
    }

    fn attempt(&self, _: &Service, caller: &Caller, tx: &mut Tx) -> Result<Attempt<Self::Reply>> {
        let (With { released: args, added: asking }, now) = (&self.0, tx.now());
        tx.state().fleet.check_telemetry(&args.robot_id, &asking.told)?;
        if let Some(held) = tx.state().fleet.in_hand(&args.robot_id, now).cloned() {
            lapse_if_due(tx, held);
        }
        alerts::heard_from(tx, &args.robot_id);
        let was_charging = tx.state().fleet.is_charging(&args.robot_id);
        let (task, resumed) = match fleet::claim_packed(&mut tx.fleet(), &actor(caller)?, args, asking) {
            Claim::New(task) => (task, false),
            Claim::Resumed(task) => (task, true),
            Claim::Nothing(search) => {
                let released =
                    Claimed { reason: Some(search.reason), next_due_at: search.back_at(), ..Claimed::of(None) };
                let reply = With {
                    released,
                    added: Advice { cause: search.cause, charge_at: search.should_charge.then_some(now) },
                };
                // A robot cannot go and charge until it is told to.
                let is_sent_to_charge = !was_charging && tx.state().fleet.is_charging(&args.robot_id);
                return Ok(if is_sent_to_charge { Attempt::Done(reply) } else { Attempt::NotYet(reply) });
            }
        };
        let stop = resumed && tx.state().fleet.stop_reason(&task.zone_id).is_some();
        let released = Claimed { resumed, stop, ..Claimed::of(Some(show(tx, &task))) };
        Ok(Attempt::Done(With { released, added: advice(tx, &task) }))
    }

    fn topics(&self, _: &Caller) -> Vec<Topic> {
        let args = &self.0.released;
        let mut topics = match args.zone_ids.as_deref().unwrap_or_default() {
            [] => vec![Topic::Work(None)],
            zones => zones.iter().map(|zone| Topic::Work(Some(zone.to_string()))).collect(),
        };
        // A task that is assigned to the robot ends its wait too, wherever it stands in line.
        topics.push(Topic::Robot(args.robot_id.to_string()));
        topics
    }

    /// What a registered robot can take is its own affair.
    fn line(&self) -> Option<String> {
        let With { released: args, added: asking } = &self.0;
        serde_json::to_string(&(&args.zone_ids, &args.task_types)).ok().filter(|_| !asking.is_registered)
    }
}

fn advice(tx: &Tx, held: &Task) -> Advice {
    Advice { cause: None, charge_at: tx.state().fleet.charge_after(held, tx.now()) }
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct Awaiting(pub WaitForTask);

impl Wait for Awaiting {
    const NAME: &'static str = "task_wait";

    type Reply = Waited<ShownTask>;

    async fn prepare(self, service: &Service, caller: &Caller) -> Result<Self> {
        service.show_fleet_task(caller, fleet::OneTask { task_id: self.0.task_id }).await.map(|_| self)
    }

    fn patience(&self) -> Option<Duration> {
        self.0.timeout_seconds.map(seconds)
    }

    fn outlook(&self, _: &Caller, state: &State, _: Timestamp) -> Outlook {
        state.fleet.packed_task(self.0.task_id).map_or(Outlook::Ready, |task| Outlook::Waiting {
            until: None,
            message: format!("Task {} is {}.", task.task_id, task.status),
            progress: task.run.as_ref().and_then(|run| run.completion_rate),
        })
    }

    fn attempt(&self, _: &Service, _: &Caller, tx: &mut Tx) -> Result<Attempt<Waited<ShownTask>>> {
        let task = find_task(tx, self.0.task_id)?;
        let reply = Waited { task: show(tx, &task), finished: task.status.is_finished() };
        Ok(if reply.finished { Attempt::Done(reply) } else { Attempt::NotYet(reply) })
    }

    fn topics(&self, _: &Caller) -> Vec<Topic> {
        vec![Topic::Task(self.0.task_id.to_string())]
    }
}

impl Service {
    pub async fn report_progress(
        &self,
        caller: &Caller,
        With { released: args, added: told }: With<Heartbeat, Telemetry>,
    ) -> Result<With<Pulse<ShownTask>, Advice>> {
        self.write_fleet(caller, move |tx, call| {
            let old = find_task(tx, args.task_id)?;
            let task = fleet::heartbeat(&mut tx.fleet(), &call.actor, &old, &args)?;
            fleet::take_telemetry(&mut tx.fleet(), &args.robot_id, &told)?;
            let reason = tx.state().fleet.stop_reason(&task.zone_id);
            Ok(With {
                released: Pulse { task: show(tx, &task), stop: reason.is_some(), reason },
                added: advice(tx, &task),
            })
        })
        .await
    }
}
