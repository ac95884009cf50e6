//! What needs a manager, the queue with its causes, and the robots.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use taskyard_core::{Result, Timestamp};
use taskyard_fleet::{
    BuildingId, NoClaim, Outcome, Pause, PauseView, Prospect, RobotId, RouteView, Status, Task, TaskSummary, TaskType,
    ZoneBlock,
};
use taskyard_runtime::alerts::AlertKind;

use super::rows;
use crate::{
    Service,
    auth::{Access, Caller},
    fleet::TaskFilter,
};

const DAY: Duration = Duration::from_secs(24 * 3600);
/// How many of each kind of trouble are listed.
const TROUBLES: usize = 50;
/// How many tasks one look at the queue or at recent work goes through.
const LOOKED_AT: usize = 5000;

#[derive(Serialize, JsonSchema)]
pub(crate) struct Queued {
    #[serde(flatten)]
    task: TaskSummary,
    /// Why no robot can claim it now.
    obstacle: Option<NoClaim>,
    #[serde(flatten)]
    prospect: Prospect,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct NamedPause {
    #[serde(flatten)]
    pause: PauseView,
    zone_name: Option<Arc<str>>,
}

#[derive(Serialize, JsonSchema)]
pub struct Overview {
    counts: BTreeMap<Status, u64>,
    /// Emergencies that are due and unclaimed, or still under way after their end.
    emergencies: Vec<Queued>,
    /// Work that ran out of attempts, and that nobody has queued again or acknowledged.
    out_of_attempts: Vec<TaskSummary>,
    pauses: Vec<NamedPause>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct QueueQuery {
    limit: Option<usize>,
}

#[derive(Serialize, JsonSchema)]
pub struct Queue {
    /// Those that are due, in the order of claiming, and then the others by time.
    tasks: Vec<Queued>,
    total: u64,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NightQuery {
    building_id: Option<BuildingId>,
}

#[derive(Serialize, JsonSchema)]
pub struct Night {
    /// Whether dispatch goes by a plan.
    planned: bool,
    robots: Vec<RouteView>,
    /// The pending tasks that will not be done in their window, up to 200.
    wont_fit: Vec<Queued>,
}

#[derive(Default, Serialize, JsonSchema)]
pub(crate) struct Robot {
    name: Option<Arc<str>>,
    /// The tasks that it holds.
    tasks: Vec<TaskSummary>,
    /// Whether its heartbeats are answered with `stop`.
    stopped: bool,
    /// The zone that is kept for it since its lease lapsed.
    hold: Option<Arc<ZoneBlock>>,
    /// The last task that it ended.
    last: Option<TaskSummary>,
    completed: usize,
    failed: usize,
}

#[derive(Serialize, JsonSchema)]
pub struct Robots {
    robots: BTreeMap<RobotId, Robot>,
}

impl Service {
    pub async fn fleet_overview(&self, caller: &Caller) -> Result<Overview> {
        caller.require(Access::FleetRead)?;
        let exhausted = self.out_of_attempts(caller).await?;
        let (state, now) = (&self.read(caller).await?.fleet, self.now());
        let show = |task: &Task| state.task_summary(caller.tenant(), task);

        let waiting = state.pending(&[], now).take_while(|task| task.priority == 1).take(LOOKED_AT);
        let late = state.active_tasks().filter(|task| task.scheduled_end.is_some_and(|end| end <= now));
        let emergencies = waiting.chain(late).filter(|task| task.task_type == TaskType::Emergency).take(TROUBLES);
        let obstacle = |task: &Task| state.obstacle(task, now).filter(|_| task.status == Status::Pending);
        let name_of = |pause: &Pause| Some(state.zone(pause.zone_id.as_ref()?)?.name.clone());
        Ok(Overview {
            counts: Status::ALL.into_iter().map(|status| (status, state.count(status))).collect(),
            emergencies: emergencies
                .map(|task| Queued { task: show(task), obstacle: obstacle(task), prospect: state.prospect(task) })
                .collect(),
            out_of_attempts: exhausted.iter().map(show).collect(),
            pauses: state
                .pauses()
                .map(|pause| NamedPause { zone_name: name_of(pause), pause: PauseView::from(&**pause) })
                .collect(),
        })
    }

    async fn out_of_attempts(&self, caller: &Caller) -> Result<Vec<Task>> {
        let state = self.read(caller).await?;
        let failures = state.alerts.open_alerts(AlertKind::Failed, None);
        let ids = failures.filter_map(|alert| alert.about.task_id.clone()).take(4 * TROUBLES).collect();
        let is_exhausted = |task: &Task| {
            task.outcome() == Some(Outcome::Failed) && task.ending.as_ref().is_some_and(|end| end.out_of_attempts)
        };
        Ok(self.stored_many(caller, ids).await?.into_iter().flatten().filter(is_exhausted).take(TROUBLES).collect())
    }

    pub async fn fleet_queue(&self, caller: &Caller, query: QueueQuery) -> Result<Queue> {
        caller.require(Access::FleetRead)?;
        let (state, now, limit) = (&self.read(caller).await?.fleet, self.now(), rows(query.limit));
        let show = |task: &Task| Queued {
            task: state.task_summary(caller.tenant(), task),
            obstacle: state.obstacle(task, now),
            prospect: state.prospect(task),
        };
        let mut tasks: Vec<_> = state.pending(&[], now).take(limit).map(|task| show(task)).collect();
        if tasks.len() < limit {
            let from = Some(Timestamp::from_millis(now.millis() + 1));
            let later = TaskFilter { statuses: vec![Status::Pending], from, ..Default::default() };
            let later = self.store().fleet_task_ids(caller.tenant(), later, limit - tasks.len()).await?;
            // The database may be a commit ahead of the snapshot, whose word counts, so that none is listed twice.
            let later = later.iter().filter_map(|id| state.task(*id));
            tasks.extend(later.filter(|task| task.due_at() > now).map(|task| show(task)));
        }
        Ok(Queue { tasks, total: state.count(Status::Pending) })
    }

    pub async fn fleet_plan(&self, caller: &Caller, NightQuery { building_id }: NightQuery) -> Result<Night> {
        caller.require(Access::FleetRead)?;
        let (state, now) = (&self.read(caller).await?.fleet, self.now());
        let is_there = |task: &&Arc<Task>| {
            building_id.is_none() || state.zone(&task.zone_id).is_some_and(|zone| zone.building_id == building_id)
        };
        let pending = state.pending(&[], Timestamp::MAX).take(4 * LOOKED_AT).filter(is_there);
        let misses = pending.map(|task| (task, state.prospect(task))).filter(|(_, prospect)| !prospect.fits());
        let show = |(task, prospect): (&Arc<Task>, _)| Queued {
            task: state.task_summary(caller.tenant(), task),
            obstacle: state.obstacle(task, now),
            prospect,
        };
        let (robots, wont_fit) =
            (state.route_views(building_id.as_ref(), now), misses.take(4 * TROUBLES).map(show).collect());
        Ok(Night { planned: state.is_planned(), robots, wont_fit })
    }

    /// The robots, registered or not, that hold a task or ended one in the last day.
    pub async fn fleet_robots(&self, caller: &Caller) -> Result<Robots> {
        caller.require(Access::FleetRead)?;
        let (state, since) = (&self.read(caller).await?.fleet, self.now() - DAY);
        let mut robots = BTreeMap::<RobotId, Robot>::new();
        for (task, run) in state.active_tasks().filter_map(|task| Some((task, task.run.as_ref()?))) {
            let robot = robots.entry(run.robot_id.clone()).or_default();
            robot.name = robot.name.take().or_else(|| run.robot_name.clone());
            robot.stopped |= state.stop_reason(&task.zone_id).is_some();
            robot.tasks.push(state.task_summary(caller.tenant(), task));
        }
        // The index is by due time, and a task may end well after it was due.
        let (from, statuses) = (Some(since - DAY), vec![Status::Completed, Status::Failed, Status::Cancelled]);
        let filter = TaskFilter { statuses, from, newest_first: true, ..Default::default() };
        self.each_fleet_task(caller, (filter, LOOKED_AT), |task| {
            let Some(run) = task.run.as_ref().filter(|_| task.status.is_finished() && task.updated_at >= since) else {
                return;
            };
            let robot = robots.entry(run.robot_id.clone()).or_default();
            robot.completed += usize::from(task.status == Status::Completed);
            robot.failed += usize::from(task.status == Status::Failed);
            let is_last = robot.last.as_ref().is_none_or(|last| last.updated_at < task.updated_at);
            if robot.name.is_none() || is_last && robot.tasks.is_empty() && run.robot_name.is_some() {
                robot.name.clone_from(&run.robot_name);
            }
            if is_last {
                robot.last = Some(state.task_summary(caller.tenant(), task));
            }
        })
        .await?;
        for block in state.zone_blocks() {
            robots.entry(block.robot_id.clone()).or_default().hold = Some(block.clone());
        }
        Ok(Robots { robots })
    }
}
