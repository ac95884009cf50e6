//! A building's day, played over MCP by a real client: zones, robots, a past week, a plan, a spill, and a jam.
//!
//!     cargo run --example building_day               starts a service of its own, in a temporary folder
//!     cargo run --example building_day -- --keep     and leaves it running, with a link to the board
//!     cargo run --example building_day -- --url http://127.0.0.1:8080/mcp --token "$(taskyard token --tenant demo)"

use std::{future::pending, io::Write, sync::Arc, time::Duration};

use anyhow::{Context, Result, ensure};
use clap::Parser;
use jiff::{SignedDuration, Timestamp, ToSpan, ZonedDateTime};
use rand::prelude::*;
use rmcp::{
    RoleClient, ServiceExt,
    model::CallToolRequestParams,
    service::RunningService,
    transport::{StreamableHttpClientTransport, streamable_http_client::StreamableHttpClientTransportConfig},
};
use serde_json::{Value, json};
use taskyard_core::Clock;
use taskyard_server::{http, http::App};
use taskyard_service::{
    auth::{Grant, Scopes, Secrets},
    tools::Registry,
};

/// Id, name, building, floor, the minutes that cleaning it takes, and its daily slots.
const ZONES: [(&str, &str, &str, &str, i64, &str); 12] = [
    ("lobby", "Main lobby", "tower", "G", 35, "06:00-08:00 10:30-12:00 18:30-20:00"),
    ("cafeteria", "Cafeteria", "tower", "1F", 45, "09:30-11:00 13:00-18:00"),
    ("lifts", "Lift hall", "tower", "G", 15, "07:00-08:00 11:30-12:30 19:00-20:00"),
    ("office-2", "Open office, 2nd floor", "tower", "2F", 50, "05:30-07:30 20:00-22:00"),
    ("office-3", "Open office, 3rd floor", "tower", "3F", 50, "06:30-08:30 20:30-22:30"),
    ("meeting", "Meeting rooms", "tower", "4F", 25, "08:00-09:00 13:00-18:00"),
    ("terrace", "Roof terrace", "tower", "5F", 30, "09:00-11:00"),
    ("atrium", "Atrium", "annex", "G", 40, "07:30-09:30 13:00-18:00"),
    ("auditorium", "Auditorium", "annex", "1F", 55, "10:00-12:30"),
    ("gym", "Gym", "annex", "B1", 30, "10:30-12:00 21:00-22:30"),
    ("library", "Library", "annex", "2F", 25, "13:00-18:00"),
    ("car-park", "Car park", "annex", "B2", 70, "04:00-06:30 13:00-18:00"),
];
/// Id, name, building, the floor that it starts on, and its abilities.
type Robot = (&'static str, &'static str, &'static str, &'static str, &'static [&'static str]);
const ROBOTS: [Robot; 5] = [
    ("r-01", "Juniper", "tower", "G", &["mop"]),
    ("r-02", "Maple", "tower", "1F", &["mop", "scrub"]),
    ("r-03", "Rowan", "tower", "4F", &[]),
    ("r-04", "Alder", "annex", "G", &["mop", "scrub"]),
    ("r-05", "Hazel", "annex", "2F", &[]),
];
const MISHAPS: [&str; 4] = ["brush jammed", "brush jammed", "door locked", "battery low"];
/// The building stands in whichever of these it is early afternoon, so that there is always a day to show.
const CITIES: &str = "Pacific/Honolulu America/Anchorage America/Los_Angeles America/Chicago America/New_York \
    America/Sao_Paulo Atlantic/Azores Europe/London Europe/Berlin Europe/Istanbul Asia/Dubai Asia/Kolkata \
    Asia/Shanghai Asia/Tokyo Australia/Brisbane Pacific/Auckland";

#[derive(Parser)]
pub struct Options {
    /// The /mcp URL of a running service. By default one is started.
    #[arg(long, requires = "token")]
    url: Option<String>,
    /// A token with fleet:manage, of a tenant that is still empty
    #[arg(long, requires = "url")]
    token: Option<String>,
    /// Leave the service that was started running, until Ctrl-C
    #[arg(long, conflicts_with = "url")]
    keep: bool,
}

#[tokio::main]
async fn main() -> Result<()> {
    run(Options::parse(), &mut std::io::stdout()).await
}

pub async fn run(options: Options, out: &mut impl Write) -> Result<()> {
    if let Some((url, token)) = options.url.zip(options.token) {
        return play(&url, &token, out).await;
    }
    let folder = tempfile::tempdir()?;
    let listener = http::bind(([127, 0, 0, 1], 0).into())?;
    let address = listener.local_addr()?.to_string();
    let settings = taskyard::settings::with(&[("data_dir", &folder.path().to_string_lossy()), ("listen", &address)])?;
    let (tenant, subject) = ("demo".parse()?, "dispatcher".parse()?);
    let grant = Grant { tenant, subject, scopes: Scopes::ADMIN, ttl: Duration::from_hours(24) };
    let token = Secrets::load(&settings)?.context("no secret")?.issue(&grant, Clock::system().now())?;
    let app = App::open(Arc::new(settings), Clock::system(), Registry::standard()).await?;
    app.start_timers();
    let server = app.clone();
    tokio::spawn(async move { server.serve(listener, pending()).await });

    let played = play(&format!("http://{address}/mcp"), &token, out).await;
    if played.is_ok() && options.keep {
        writeln!(out, "\nThe board, until Ctrl-C: http://{address}/board#token={token}")?;
        tokio::signal::ctrl_c().await?;
    }
    app.shutdown().await;
    played
}

async fn play(url: &str, token: &str, out: &mut impl Write) -> Result<()> {
    let config = StreamableHttpClientTransportConfig::with_uri(url).auth_header(token);
    let client = ().serve(StreamableHttpClientTransport::from_config(config)).await;
    let places = CITIES.split(' ').map(|city| Timestamp::now().in_tz(city)).collect::<Result<Vec<_>, _>>()?;
    let now = places.into_iter().min_by_key(|now| (now.hour() + 11) % 24).context("no city")?;
    let mut day = Day {
        client: client.with_context(|| format!("cannot connect to {url}"))?,
        now,
        dice: StdRng::seed_from_u64(7),
        free_at: [Timestamp::MIN; ROBOTS.len()],
    };
    day.set_up(out).await?;
    day.record_the_past(out).await?;
    day.plan(out).await?;
    day.dispatch_the_afternoon(out).await?;
    day.report(out).await?;
    day.client.cancel().await?;
    Ok(())
}

struct Day {
    client: RunningService<RoleClient, ()>,
    now: ZonedDateTime,
    dice: StdRng,
    /// When each robot ended its last task of the past.
    free_at: [Timestamp; ROBOTS.len()],
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

impl Day {
    /// Every tool answers `{success, data, error, error_code}`.
    async fn call(&self, tool: &'static str, arguments: Value) -> Result<Value> {
        let request = CallToolRequestParams::new(tool).with_arguments(serde_json::from_value(arguments)?);
        let mut reply = self.client.call_tool(request).await?.structured_content.context("no structured content")?;
        ensure!(reply["success"] == true, "{tool}: {} ({})", text(&reply["error"]), text(&reply["error_code"]));
        Ok(reply["data"].take())
    }

    async fn set_status(&self, task: &Value, status: &str, mut details: Value) -> Result<Value> {
        details["task_id"] = task["task_id"].clone();
        details["status"] = status.into();
        self.call("task_update_status", details).await
    }

    async fn set_up(&self, out: &mut impl Write) -> Result<()> {
        for tool in ["task_list_zones", "task_list_schedules", "task_list_tasks"] {
            let is_empty = self.call(tool, json!({"limit": 1})).await?["total"] == 0;
            ensure!(is_empty, "This tenant is in use, and the example makes up data. Give a token of a new tenant.");
        }
        let timezone = self.now.time_zone().iana_name().unwrap_or_default();
        self.call("task_configure", json!({"timezone": timezone, "auto_generate": false})).await?;
        let zones = ZONES.map(|(id, name, building, floor, ..)| json!({"zone_id": id, "name": name, "building_id": building, "floor": floor}));
        self.call("task_put_zones", json!({"zones": zones})).await?;
        for (zone, _, _, _, minutes, times) in ZONES {
            let slots = times.split(' ').filter_map(|slot| slot.split_once('-'));
            let slots: Vec<_> = slots.map(|(start, end)| json!({"start": start, "end": end})).collect();
            let schedule = json!({
                "zone_id": zone, "task_type": "routine", "frequency": "daily", "time_slots": slots,
                "estimated_duration": minutes, "priority": if zone == "cafeteria" { 3 } else { 5 },
                "requires": (zone == "cafeteria").then_some(["mop"]),
            });
            self.call("task_create_schedule", schedule).await?;
        }
        for (zone, days) in [("cafeteria", ["Tue", "Fri"]), ("lobby", ["Wed", "Sun"])] {
            let schedule = json!({
                "zone_id": zone, "task_type": "deep", "frequency": "weekly", "estimated_duration": 90,
                "requires": ["scrub"],
                "time_slots": [{"start": "22:30", "end": "02:00", "days": days}],
            });
            self.call("task_create_schedule", schedule).await?;
        }
        writeln!(out, "It is {} in {timezone}.", self.now.strftime("%A %H:%M"))?;
        Ok(writeln!(out, "A tower and its annex have {} zones, each with a daily schedule.\n", ZONES.len())?)
    }

    /// Enters the last week and this morning, with the times that robots would have reported.
    async fn record_the_past(&mut self, out: &mut impl Write) -> Result<()> {
        let mut forgotten = Vec::new();
        for days_ago in (0..=7_i32).rev() {
            let date = self.now.date() - days_ago.days();
            let made = self.call("task_generate_daily_tasks", json!({"date": date})).await?;
            writeln!(out, "{}: {} tasks generated.", date.strftime("%a %d %b"), made["generated_count"])?;
            let mut tasks = list(&made["tasks"]).to_vec();
            tasks.sort_by(|a, b| text(&a["scheduled_start"]).cmp(text(&b["scheduled_start"])));
            for task in tasks {
                match text(&task["scheduled_end"]).parse::<Timestamp>()? < self.now.timestamp() {
                    true if days_ago % 3 == 2 && task["zone_id"] == "terrace" => forgotten.push(task),
                    true => self.record(task).await?,
                    false => {}
                }
            }
        }
        // With no grace period, the service at once gives up on what nobody took.
        self.call("task_configure", json!({"grace_minutes": 0})).await?;
        for task in &forgotten {
            self.call("task_wait", json!({"task_id": task["task_id"]})).await?;
        }
        self.call("task_configure", json!({"grace_minutes": 30, "auto_generate": true})).await.map(drop)
    }

    /// Gives a past task to the able robot that has been idle longest. Now and then it fails, and is tried again.
    async fn record(&mut self, mut task: Value) -> Result<()> {
        let mut due: Timestamp = text(&task["scheduled_start"]).parse()?;
        while !task.is_null() {
            let building = ZONES.iter().find(|zone| task["zone_id"] == zone.0).context("no such zone")?.2;
            let is_able = |robot: &usize| {
                let (_, _, home, _, abilities) = ROBOTS[*robot];
                home == building && list(&task["requires"]).iter().all(|needed| abilities.contains(&text(needed)))
            };
            let robot = (0..ROBOTS.len()).filter(is_able).min_by_key(|robot| self.free_at[*robot]).unwrap_or_default();
            let fails = self.dice.random_bool(if task["attempt"] == 1 { 0.1 } else { 0.3 });
            let percent: i64 = if fails { self.dice.random_range(10..50) } else { self.dice.random_range(80..115) };
            let seconds = task["estimated_duration"].as_i64().unwrap_or_default() * 60 * percent / 100;
            let start = due.max(self.free_at[robot]) + SignedDuration::from_secs(self.dice.random_range(30..600));
            let end = start + SignedDuration::from_secs(seconds);
            let (id, name, ..) = ROBOTS[robot];
            self.set_status(&task, "assigned", json!({"robot_id": id, "robot_name": name})).await?;
            self.set_status(&task, "in_progress", json!({"actual_start": start})).await?;
            let (status, report) = if fails {
                let reason = MISHAPS.choose(&mut self.dice);
                ("failed", json!({"actual_end": end, "failure_reason": reason, "retry": task["attempt"] == 1}))
            } else {
                (
                    "completed",
                    json!({"actual_end": end, "completion_rate": self.dice.random_range(92..=104_u8).min(100)}),
                )
            };
            let slot = json!({"scheduled_start": task["scheduled_start"]});
            task = self.set_status(&task, status, report).await?["retry"].take();
            if !task.is_null() {
                self.call("task_update_task", json!({"task_id": task["task_id"], "updates": slot})).await?;
            }
            (due, self.free_at[robot]) = (end, end);
        }
        Ok(())
    }

    /// Registers the robots, asks whether they are enough, and has the service plan their work.
    async fn plan(&self, out: &mut impl Write) -> Result<()> {
        let robots = ROBOTS.map(|(id, name, building, floor, abilities)| {
            json!({
                "robot_id": id, "name": name, "building_id": building, "floor": floor, "abilities": abilities,
                "runtime_minutes": 240, "charge_minutes": 120,
            })
        });
        self.call("task_put_robots", json!({"robots": robots})).await?;
        writeln!(out, "\nA forecast of the coming week:")?;
        for (fleet, without) in [("With every robot", None), ("Without Maple, the tower's scrubber", Some(["r-02"]))] {
            let (from, to) = (self.now.date() + 1.day(), self.now.date() + 7.days());
            let week = self
                .call("task_forecast", json!({"date_from": from, "date_to": to, "without_robots": without}))
                .await?;
            let [done, total, needed] = ["in_window", "total", "robots_needed"].map(|figure| &week[figure]);
            writeln!(out, "  {fleet}: {done} of {total} tasks in their windows. {needed} robots would be enough.")?;
        }
        self.call("task_configure", json!({"dispatch": "planned"})).await.map(drop)
    }

    /// A robot takes its next task, and starts on it.
    async fn claim(&self, (id, name, ..): Robot, out: &mut impl Write) -> Result<Value> {
        let claim = json!({"robot_id": id, "lease_seconds": 3600, "wait_seconds": 10, "battery": 90});
        let task = self.call("task_claim_next", claim).await?["task"].take();
        ensure!(!task.is_null(), "there is no task for {name}");
        self.set_status(&task, "in_progress", json!({})).await?;
        let (zone, kind) = (text(&task["zone_name"]), text(&task["task_type"]));
        writeln!(out, "  {name} claims: {zone} ({kind}, attempt {}).", task["attempt"])?;
        Ok(task)
    }

    async fn dispatch_the_afternoon(&self, out: &mut impl Write) -> Result<()> {
        let [juniper, maple, rowan, alder, _] = ROBOTS;
        writeln!(out, "\nThree people report the same spill.")?;
        for reporter in ["reception", "security", "visitor app"] {
            let spill = json!({
                "zone_id": "lobby", "task_type": "emergency", "notes": "Coffee spilt by the revolving door",
                "requires": ["mop"], "dedupe_key": "lobby-spill", "created_by": reporter,
            });
            let is_known = self.call("task_create_task", spill).await?["deduplicated"] == true;
            writeln!(out, "  {reporter}: {}.", if is_known { "already reported" } else { "a new emergency task" })?;
        }

        writeln!(out, "\nThe robots ask for work, and the spill comes first.")?;
        let spill = self.claim(juniper, out).await?;
        let jammed = self.claim(maple, out).await?;
        let running = [(rowan, self.claim(rowan, out).await?, 60), (alder, self.claim(alder, out).await?, 25)];
        self.set_status(&spill, "completed", json!({"completion_rate": 100})).await?;
        writeln!(out, "  {} has mopped up the spill.", juniper.1)?;

        let jam = json!({"failure_reason": "brush jammed", "completion_rate": 20, "retry": true});
        let retry = self.set_status(&jammed, "failed", jam).await?["retry"].take();
        writeln!(
            out,
            "\n{}'s brush jams. The dispatcher brings the retry forward, and it goes to another robot.",
            maple.1
        )?;
        let at_once = json!({"scheduled_start": retry["created_at"]});
        self.call("task_update_task", json!({"task_id": retry["task_id"], "updates": at_once})).await?;
        let retry = self.claim(juniper, out).await?;

        for ((id, name, ..), task, percent) in running.into_iter().chain([(juniper, retry, 10)]) {
            let beat = json!({"task_id": task["task_id"], "robot_id": id, "completion_rate": percent});
            self.call("task_heartbeat", beat).await?;
            writeln!(out, "  {name} renews its lease, at {percent}%.")?;
        }
        Ok(())
    }

    async fn report(&self, out: &mut impl Write) -> Result<()> {
        let week = self.call("task_get_statistics", json!({"group_by": "day"})).await?;
        writeln!(out, "\n{:<10}  tasks  completed  failed  missed  retried  median wait", "")?;
        for row in list(&week["groups"]).iter().chain([&week["totals"]]) {
            let counts = [
                &row["total"],
                &row["by_status"]["completed"],
                &row["by_status"]["failed"],
                &row["missed"],
                &row["retried"],
            ];
            let [total, completed, failed, missed, retried] = counts.map(Value::to_string);
            let (day, wait) = (row["key"].as_str().unwrap_or("in all"), row["wait_seconds"]["median"].as_f64());
            let minutes = wait.unwrap_or_default() / 60.0;
            writeln!(
                out,
                "{day:<10}  {total:>5}  {completed:>9}  {failed:>6}  {missed:>6}  {retried:>7}  {minutes:>7.1} min"
            )?;
        }
        Ok(())
    }
}
