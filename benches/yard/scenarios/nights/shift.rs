//! Robots at work on the real service, in this process and on a clock that they move. What they did is counted here.

use std::{
    collections::HashMap,
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use rand::{prelude::*, rngs::Xoshiro256PlusPlus};
use serde_json::{Value, json};
use taskyard_core::{Clock, Timestamp};
use taskyard_service::{
    Service,
    auth::{Caller, Scopes},
    tools::Registry,
};

use super::model::{NIGHT, Night, Task, travel};
use crate::{Bench, yard};

/// Times here are in seconds from this.
const DUSK: &str = "2026-03-02T20:00:00Z";
const DATES: [&str; 2] = ["2026-03-02", "2026-03-03"];
const MIDNIGHT: i64 = 4 * 3600;
const RUNTIME: i64 = 6 * 3600;
const CHARGE_TIME: i64 = 90 * 60;
/// A robot with a task sends a heartbeat this often, and one without asks at least this often.
const HEARTBEAT: i64 = 5 * 60;
const POLL: i64 = 60;

#[derive(Clone, Copy, PartialEq)]
pub enum Order {
    Priority,
    /// The simple rule, told that travel takes no time.
    Deadline,
    /// The simple rule, since the planner is never run.
    DeadlineAndTravel,
    Planned,
}

#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum World {
    Plain,
    /// With batteries, and a fifth of the zones needing an ability that half the robots have.
    Equipped,
    /// That, with durations off by up to 20%, 3% of attempts failing halfway, and a robot lost at midnight.
    Rough,
}

#[derive(Default)]
pub struct Outcome {
    pub in_window: usize,
    pub floor_changes: usize,
    /// The share in its window that was forecast.
    pub forecast: f64,
    /// The first plan, and the slowest later one, from the snapshot to the commit.
    pub first_plan: Duration,
    pub slowest_replan: Duration,
    /// Of each claim that got a task.
    pub claims: Vec<Duration>,
}

struct Run {
    id: Value,
    task: usize,
    start: i64,
    end: i64,
    has_started: bool,
    fails: bool,
}

struct Robot {
    number: usize,
    floor: usize,
    wakes_at: i64,
    /// Working seconds left, when it last woke.
    charge: i64,
    woke_at: i64,
    is_docked: bool,
    run: Option<Run>,
}

struct Shift<'a> {
    night: &'a Night,
    world: World,
    service: Service,
    tools: &'a Registry,
    dusk: Timestamp,
    /// The task of each schedule.
    tasks: HashMap<String, usize>,
    outcome: Outcome,
}

fn needs_a_scrubber(task: &Task, world: World) -> bool {
    world >= World::Equipped && task.zone.is_multiple_of(5)
}

/// Plays the first `minutes` of a night.
pub async fn play(
    bench: &Bench,
    tools: &Registry,
    night: &Night,
    (order, world): (Order, World),
    minutes: i64,
) -> Result<Outcome> {
    let (folder, dusk) = (bench.folder()?, DUSK.parse::<Timestamp>().map_err(anyhow::Error::msg)?);
    let clock = Clock::manual(dusk - Duration::from_secs(120));
    let service = Service::open(Arc::new(yard::settings(folder.path())?), clock.clone()).await?;
    service.heartbeat(Duration::from_hours(24)).await?;
    let mut shift = Shift { night, world, service, tools, dusk, tasks: HashMap::new(), outcome: Outcome::default() };
    shift.set_up(order).await?;

    let robot = |number| {
        let floor = night.first_floor(number);
        Robot { number, floor, wakes_at: 0, charge: RUNTIME, woke_at: 0, is_docked: false, run: None }
    };
    let mut robots = Vec::from_iter((0..night.size.robots).map(robot));
    while let Some(robot) = robots.iter_mut().filter(|it| it.wakes_at <= minutes * 60).min_by_key(|it| it.wakes_at) {
        let now = dusk + Duration::from_secs(robot.wakes_at.unsigned_abs());
        // So a robot that reports and claims in one moment finds the plan stale, as it would in life.
        if now > clock.now() {
            clock.set(now);
            let took = if order == Order::Planned { shift.plan().await? } else { Duration::ZERO };
            shift.outcome.slowest_replan = shift.outcome.slowest_replan.max(took);
        }
        shift.wake(robot).await?;
    }
    shift.service.shutdown().await;
    Ok(shift.outcome)
}

impl Shift<'_> {
    async fn call(&self, tool: &str, arguments: Value) -> Result<Value> {
        let caller = Caller::local(yard::TENANT.parse()?, "bench".parse()?, Scopes::ADMIN);
        let call = self.tools.get(tool).context("No such tool")?.call(
            &self.service,
            caller,
            serde_json::from_value(arguments)?,
        );
        let mut reply = call.await;
        ensure!(!reply.is_error, "{tool}: {}", reply.text);
        Ok(reply.structured["data"].take())
    }

    async fn plan(&self) -> Result<Duration> {
        let began = Instant::now();
        self.service.tick().await?;
        Ok(began.elapsed())
    }

    async fn set_up(&mut self, order: Order) -> Result<()> {
        let (night, world) = (self.night, self.world);
        let zone =
            |task: &Task| json!({"zone_id": task.zone, "name": task.zone, "building_id": "tower", "floor": task.floor});
        let zones = night.tasks.chunk_by(|a, b| a.zone == b.zone).map(|tasks| zone(&tasks[0]));
        self.call("task_put_zones", json!({"zones": Vec::from_iter(zones)})).await?;
        for (place, task) in night.tasks.iter().enumerate() {
            let time = |minute: i64| format!("{:02}:{:02}", (20 + minute / 60) % 24, minute % 60);
            let schedule = json!({
                "zone_id": task.zone, "task_type": "routine", "frequency": "once", "priority": task.priority,
                "start_date": DATES[usize::from(task.opens * 60 >= MIDNIGHT)], "estimated_duration": task.minutes,
                "time_slots": [{"start": time(task.opens), "end": time(task.closes)}],
                "requires": needs_a_scrubber(task, world).then_some(["scrub"]),
            });
            let made = self.call("task_create_schedule", schedule).await?;
            self.tasks.insert(made["schedule"]["schedule_id"].to_string(), place);
        }
        let robot = |number: usize| {
            let minutes = |seconds: i64| (world >= World::Equipped).then_some(seconds / 60);
            json!({
                "robot_id": number, "floor": night.first_floor(number), "abilities": number.is_multiple_of(2).then_some(["scrub"]),
                "runtime_minutes": minutes(RUNTIME), "charge_minutes": minutes(CHARGE_TIME),
            })
        };
        if (order, world) != (Order::Priority, World::Plain) {
            self.call("task_put_robots", json!({"robots": Vec::from_iter((0..night.size.robots).map(robot))})).await?;
        }
        let no_travel = json!({"same_floor_minutes": 0, "floor_change_minutes": 0, "per_floor_minutes": 0});
        let dispatch = if order == Order::Priority { "priority" } else { "planned" };
        self.call(
            "task_configure",
            json!({"dispatch": dispatch, "travel": (order == Order::Deadline).then_some(no_travel)}),
        )
        .await?;
        if order == Order::Planned {
            self.outcome.first_plan = self.plan().await?;
        }
        if (order, world) == (Order::Planned, World::Equipped) {
            let forecast = self.call("task_forecast", json!({"date_from": DATES[0], "date_to": DATES[1]})).await?;
            self.outcome.forecast = forecast["in_window_share"].as_f64().context("No forecast")?;
        }
        Ok(())
    }

    async fn wake(&mut self, robot: &mut Robot) -> Result<()> {
        let (now, passed) = (robot.wakes_at, robot.wakes_at - robot.woke_at);
        if self.world == World::Rough && robot.number == 1 && now >= MIDNIGHT {
            robot.wakes_at = i64::MAX;
            return Ok(());
        }
        robot.woke_at = now;
        if robot.run.is_some() {
            robot.charge -= passed;
            ensure!(
                self.world == World::Plain || robot.charge >= 0,
                "A robot was given more than its charge lasts for"
            );
        } else if robot.is_docked {
            robot.charge = (robot.charge + passed * RUNTIME / CHARGE_TIME).min(RUNTIME);
        }
        match &mut robot.run {
            None => self.claim(robot).await?,
            Some(run) if now >= run.end => return self.finish(robot).await,
            Some(run) if now >= run.start && !run.has_started => {
                run.has_started = true;
                self.call("task_update_status", json!({"task_id": run.id, "status": "in_progress"})).await?;
            }
            Some(run) => drop(self.call("task_heartbeat", json!({"task_id": run.id, "robot_id": robot.number})).await?),
        }
        if let Some(run) = &robot.run {
            robot.wakes_at = (now + HEARTBEAT).min(if run.has_started { run.end } else { run.start });
        }
        Ok(())
    }

    async fn claim(&mut self, robot: &mut Robot) -> Result<()> {
        let (now, battery) = (robot.wakes_at, (self.world >= World::Equipped).then_some(100 * robot.charge / RUNTIME));
        let (claim, began) =
            (json!({"robot_id": robot.number, "lease_seconds": 2 * HEARTBEAT, "battery": battery}), Instant::now());
        let reply = self.call("task_claim_next", claim).await?;
        let Some(&place) = self.tasks.get(&reply["task"]["schedule_id"].to_string()) else {
            let back_at = serde_json::from_value::<Option<Timestamp>>(reply["next_due_at"].clone())?;
            let back_at = back_at.map_or(i64::MAX, |at| at.since(self.dusk).as_secs_f64().ceil() as i64);
            robot.wakes_at = if now >= NIGHT * 60 { i64::MAX } else { back_at.clamp(now + 1, now + POLL) };
            robot.is_docked |= !reply["charge_at"].is_null();
            return Ok(());
        };
        self.outcome.claims.push(began.elapsed());
        let (task, attempt) = (&self.night.tasks[place], reply["task"]["attempt"].as_u64().unwrap_or(1));
        ensure!(robot.number.is_multiple_of(2) || !needs_a_scrubber(task, self.world), "A robot got what it cannot do");
        // The same luck for a task in every order.
        let mut dice = Xoshiro256PlusPlus::seed_from_u64(self.night.seed << 32 | (place as u64) << 8 | attempt);
        let (stretch, fails) = if self.world == World::Rough {
            (dice.random_range(0.8..1.2), dice.random_bool(0.03))
        } else {
            (1.0, false)
        };
        let start = now + 60 * travel(robot.floor, task.floor);
        let end = start + (task.minutes as f64 * stretch * if fails { 30.0 } else { 60.0 }) as i64;
        self.outcome.floor_changes += usize::from(robot.floor != task.floor);
        (robot.floor, robot.is_docked) = (task.floor, false);
        robot.run =
            Some(Run { id: reply["task"]["task_id"].clone(), task: place, start, end, has_started: false, fails });
        Ok(())
    }

    async fn finish(&mut self, robot: &mut Robot) -> Result<()> {
        let Run { id, task, start, end, fails, .. } = robot.run.take().context("No task")?;
        let task = &self.night.tasks[task];
        self.outcome.in_window += usize::from(!fails && start >= 60 * task.opens && end <= 60 * task.closes);
        let report = match fails {
            true => json!({"task_id": id, "status": "failed", "failure_reason": "brush jammed", "retry": true}),
            false => json!({"task_id": id, "status": "completed", "completion_rate": 100}),
        };
        self.call("task_update_status", report).await.map(drop)
    }
}
