//! The use cases under their released names and types. The tools call successors that take more and say more.

use std::time::Duration;

use serde::{Serialize, de::DeserializeOwned};
use taskyard_core::{Error, Result, Timestamp};
use taskyard_fleet as fleet;
use taskyard_fleet::{ScheduleEdit, TaskEdit, With};
use taskyard_runtime::jobs::Topic;

use super::{
    Attempt, Outlook, Service, State, Tx, Wait,
    fleet::{Awaiting, Claiming, Generating, ZoneImport},
};
use crate::auth::Caller;

/// The released part of a reply, whose successor has all of its fields.
fn narrowed<T: DeserializeOwned>(reply: impl Serialize) -> Result<T> {
    serde_json::to_value(reply).and_then(serde_json::from_value).map_err(Error::internal)
}

macro_rules! use_cases {
    ($($name:ident($args:ident: $takes:ty) -> $reply:ty = $successor:ident($given:expr);)*) => {
        impl Service {$(
            pub async fn $name(&self, caller: &Caller, $args: $takes) -> Result<$reply> {
                narrowed(self.$successor(caller, $given).await?)
            }
        )*}
    };
}

use_cases! {
    list_schedules(args: fleet::ListSchedules) -> fleet::ScheduleList = show_schedules(args);
    get_schedule(args: fleet::OneSchedule) -> fleet::ScheduleReply = show_schedule(args);
    create_schedule(args: fleet::CreateSchedule) -> fleet::ScheduleReply = add_schedule(args.into());
    update_schedule(args: fleet::UpdateSchedule) -> fleet::ScheduleReply =
        edit_schedule({
        let edit = ScheduleEdit { schedule_id: args.schedule_id, updates: Some(With::from(args.updates).into()) };
        With::from(edit).into()
    });
    preview(args: fleet::Preview) -> fleet::Occurrences = show_preview({
        let fleet::Preview { date_from, date_to, zone_id, schedule_id, draft, limit, offset } = args;
        fleet::Preview { date_from, date_to, zone_id, schedule_id, draft: draft.map(Into::into), limit, offset }
    });
    fleet_statistics(args: fleet::GetStatistics) -> fleet::Statistics = show_statistics(args.into());
    put_zones(args: fleet::PutZones) -> fleet::ZoneList = keep_zones(fleet::PutZones { zones: sized(args.zones) });
    list_zones(args: fleet::ListZones) -> fleet::ZoneList = show_zones(args);
    delete_schedule(args: fleet::OneSchedule) -> fleet::ScheduleReply = remove_schedule(args.into());
    list_fleet_tasks(args: fleet::ListTasks) -> fleet::TaskList = show_fleet_tasks(args);
    get_task(args: fleet::OneTask) -> fleet::TaskReply = show_fleet_task(args);
    pending_tasks(args: fleet::PendingTasks) -> fleet::PendingList = show_pending_tasks(args);
    create_task(args: fleet::CreateTask) -> fleet::Created = add_fleet_task(With::from(args).into());
    update_fleet_task(args: fleet::UpdateTask) -> fleet::TaskReply =
        edit_fleet_task(TaskEdit { task_id: args.task_id, updates: Some(args.updates.into()) }.into());
    update_status(args: fleet::UpdateStatus) -> fleet::StatusReply = report_status(args.into());
    renew_lease(args: fleet::Heartbeat) -> fleet::Pulse = report_progress(args.into());
    configure_fleet(args: fleet::Configure) -> fleet::SettingsReply = edit_settings(With::from(args).into());
}

fn sized(zones: Vec<fleet::ZoneInput>) -> Vec<fleet::SizedZone> {
    zones.into_iter().map(With::from).collect()
}

impl Service {
    /// Adds or changes zones, all or nothing.
    pub async fn import_zones(
        &self,
        caller: &Caller,
        zones: Vec<fleet::ZoneInput>,
        dry_run: bool,
    ) -> Result<ZoneImport> {
        narrowed(self.import_sized_zones(caller, sized(zones), dry_run).await?)
    }
}

macro_rules! waits {
    ($($takes:ty => $reply:ty = $successor:ident;)*) => {$(
        impl Wait for $takes {
            const NAME: &'static str = $successor::NAME;
            type Reply = $reply;

            async fn prepare(self, service: &Service, caller: &Caller) -> Result<Self> {
                $successor(self.clone().into()).prepare(service, caller).await.map(|_| self)
            }

            fn patience(&self) -> Option<Duration> {
                $successor(self.clone().into()).patience()
            }

            fn outlook(&self, caller: &Caller, state: &State, now: Timestamp) -> Outlook {
                $successor(self.clone().into()).outlook(caller, state, now)
            }

            fn attempt(&self, service: &Service, caller: &Caller, tx: &mut Tx) -> Result<Attempt<$reply>> {
                match $successor(self.clone().into()).attempt(service, caller, tx)? {
                    Attempt::Done(reply) => narrowed(reply).map(Attempt::Done),
                    Attempt::NotYet(reply) => narrowed(reply).map(Attempt::NotYet),
                }
            }

            fn topics(&self, caller: &Caller) -> Vec<Topic> {
                $successor(self.clone().into()).topics(caller)
            }

            fn line(&self) -> Option<String> {
                $successor(self.clone().into()).line()
            }
        }
    )*};
}

waits! {
    fleet::ClaimNext => fleet::Claimed = Claiming;
    fleet::WaitForTask => fleet::Waited = Awaiting;
    fleet::GenerateTasks => fleet::Generation = Generating;
}
