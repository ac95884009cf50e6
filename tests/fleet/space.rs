//! Zones from a space server, against a real MCP server.

use std::{net::SocketAddr, sync::Arc};

use axum::{Router, extract::Request, http::StatusCode, middleware::Next, response::IntoResponse};
use futures::future::join_all;
use parking_lot::Mutex;
use rmcp::{
    RoleServer, ServerHandler,
    model::{
        CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, ErrorData, ServerCapabilities,
        ServerConfig,
    },
    service::RequestContext,
    transport::streamable_http_server::{
        StreamableHttpServerConfig, StreamableHttpService, session::local::LocalSessionManager,
    },
};
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

use crate::{
    fleet::helpers::*,
    support::{Client, TestYard, eventually},
};

const TOKEN: &str = "the-space-servers-token";

#[derive(Clone, Copy, Debug, Default)]
enum Mood {
    #[default]
    Well,
    /// It gives the envelope as text alone, as older servers do.
    Plain,
    Hung,
    /// Its HTTP answer is 404, as from a proxy with no route to it.
    Unrouted,
    Failing,
    WithoutTools,
    Garbled,
    Confused,
}

#[derive(Default)]
struct Site {
    zones: Vec<Value>,
    mood: Mood,
    calls: usize,
}

#[derive(Clone, Default)]
struct Space(Arc<Mutex<Site>>);

impl Site {
    fn answer(&self, tool: &str, arguments: &Value) -> Value {
        let having = |key: &str| -> Vec<_> {
            self.zones.iter().filter(|zone| arguments[key].is_null() || zone[key] == arguments[key]).collect()
        };
        match (self.mood, tool, &having("zone_id")[..]) {
            (Mood::Failing, ..) => json!({"success": false, "error": "no database", "error_code": "INTERNAL_ERROR"}),
            (Mood::Garbled, ..) => json!({"success": true, "data": {}}),
            (Mood::Confused, ..) => json!({"success": true, "data": {"zone": self.zones[2], "zones": [7]}}),
            (_, "space_list_zones", _) => json!({"success": true, "data": {"zones": having("building_id")}}),
            (_, "space_get_zone", [zone]) => json!({"success": true, "data": {"zone": zone}}),
            _ => json!({"success": false, "data": null, "error": "no such zone", "error_code": "NOT_FOUND"}),
        }
    }
}

impl ServerHandler for Space {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
    }

    async fn call_tool(
        &self,
        call: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let (mood, envelope) = {
            let mut site = self.0.lock();
            site.calls += 1;
            (site.mood, site.answer(&call.name, &json!(call.arguments)))
        };
        match mood {
            Mood::Hung => std::future::pending().await,
            Mood::WithoutTools => {
                Err(ErrorData::invalid_params("tool not found", Some(json!({"error_code": "NOT_FOUND"}))))
            }
            Mood::Plain => Ok(CallToolResult::success(vec![ContentBlock::text(envelope.to_string())]).into()),
            _ => Ok(CallToolResult::structured(envelope).into()),
        }
    }
}

impl Space {
    fn set(&self, mood: Mood) {
        self.0.lock().mood = mood;
    }

    fn calls(&self) -> usize {
        self.0.lock().calls
    }

    /// Serves until `stop` is cancelled.
    async fn serve(&self, stop: &CancellationToken) -> (SocketAddr, tokio::task::JoinHandle<()>) {
        let (handler, site) = (self.clone(), self.0.clone());
        let config = StreamableHttpServerConfig::default().with_cancellation_token(stop.child_token());
        let mcp =
            StreamableHttpService::new(move || Ok(handler.clone()), Arc::<LocalSessionManager>::default(), config);
        let gate = axum::middleware::from_fn(move |request: Request, next: Next| {
            let mood = site.lock().mood;
            let is_known =
                request.headers().get("authorization").is_some_and(|given| *given == format!("Bearer {TOKEN}"));
            async move {
                match mood {
                    Mood::Unrouted => StatusCode::NOT_FOUND.into_response(),
                    _ if is_known => next.run(request).await,
                    _ => StatusCode::UNAUTHORIZED.into_response(),
                }
            }
        });
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap();
        let serving = axum::serve(listener, Router::new().route_service("/mcp", mcp).layer(gate));
        let serving = serving.with_graceful_shutdown(stop.clone().cancelled_owned());
        (address, tokio::spawn(async move { serving.await.unwrap() }))
    }
}

struct Scene {
    space: Space,
    stop: CancellationToken,
    serving: tokio::task::JoinHandle<()>,
    yard: TestYard,
    acme: Client,
}

async fn scene_with(token: &str, timeout_seconds: u64) -> Scene {
    let (space, stop) = (Space::default(), CancellationToken::new());
    space.0.lock().zones = vec![
        json!({"zone_id": "lobby", "name": "1F大堂", "building_id": "tower", "floor_id": "1F", "area_sqm": 320.5}),
        json!({"zone_id": "hall", "name": "Hall", "building_id": "tower", "is_active": true}),
        json!({"zone_id": "gym", "name": "Gym", "building_id": "annex"}),
    ];
    let (address, serving) = space.serve(&stop).await;
    let builder = TestYard::builder().set("space.urls", format!("acme=http://{address}/mcp"));
    let builder = builder.set("space.tokens", format!("acme={token}")).set("space.timeout_seconds", timeout_seconds);
    let yard = builder.start().await;
    Scene { space, stop, serving, acme: yard.client("acme", "fleet:manage").await, yard }
}

async fn scene() -> Scene {
    scene_with(TOKEN, 60).await
}

fn spot(zone: &str) -> Value {
    json!({"zone_id": zone, "task_type": "spot"})
}

#[tokio::test]
async fn a_schedule_for_a_listed_zone_shows_that_zones_name_and_building() {
    for mood in [Mood::Well, Mood::Plain] {
        let Scene { space, acme, yard: _yard, .. } = scene().await;
        space.set(mood);

        let listed = acme.ok("task_list_zones", json!({"building_id": "tower"})).await;
        let made = acme.ok("task_create_schedule", schedule("09:00-10:00", json!({}))).await;

        assert_eq!(each(&listed["zones"], "zone_id"), json!(["hall", "lobby"]));
        assert_has(&made["schedule"], json!({"zone_name": "1F大堂", "building_id": "tower"}));
        assert_eq!(acme.generate("2026-03-02").await["tasks"][0]["zone_name"], "1F大堂");
        assert_eq!(acme.ok("task_list_schedules", json!({"building_id": "tower"})).await["total"], 1);
        assert_eq!(space.calls(), 1);
    }
}

#[tokio::test]
async fn a_zone_is_not_found_until_the_server_has_it_and_other_tenants_never_ask() {
    let Scene { space, acme, yard, .. } = scene().await;
    yard.client("other", "fleet:manage").await.ok("task_create_task", spot("roof")).await;
    assert_eq!(space.calls(), 0);

    assert_refused(acme.err("task_create_task", spot("roof")).await, "NOT_FOUND", "roof");
    assert_refused(acme.err("task_pause", json!({"paused": true, "building_id": "shed"})).await, "NOT_FOUND", "shed");
    let own = json!({"zones": [{"zone_id": "roof", "name": "Roof"}]});
    assert_refused(acme.err("task_put_zones", own).await, "INVALID_STATE", "space server");

    space.0.lock().zones.push(json!({"zone_id": "roof", "name": "Roof"}));
    let once = with(spot("roof"), json!({"idempotency_key": "k"}));
    let made = acme.ok("task_create_task", once.clone()).await;
    assert_eq!(made["task"]["zone_name"], "Roof");
    assert_eq!(acme.ok("task_create_task", once).await, made);
}

#[tokio::test]
async fn callers_share_one_answer_until_it_goes_stale() {
    let Scene { space, acme, yard, .. } = scene().await;
    join_all((0..16).map(|_| acme.ok("task_create_task", spot("gym")))).await;
    space.0.lock().zones[2]["name"] = "Fitness room".into();

    yard.advance(seconds(59)).await;
    assert_eq!(acme.ok("task_create_task", spot("gym")).await["task"]["zone_name"], "Gym");
    yard.advance(seconds(1)).await;
    assert_eq!(acme.ok("task_create_task", spot("gym")).await["task"]["zone_name"], "Fitness room");
    assert_eq!(space.calls(), 2);
}

#[tokio::test]
async fn every_kind_of_failure_is_unavailable_and_the_next_call_recovers() {
    let Scene { space, acme, yard, stop, serving } = scene().await;
    let is_unavailable = async |acme: &Client| {
        for (tool, arguments) in
            [("task_create_task", spot("lobby")), ("task_create_task", spot("roof")), ("task_list_zones", json!({}))]
        {
            assert_refused(acme.err(tool, arguments).await, "UNAVAILABLE", "space server");
        }
    };
    for mood in [Mood::Unrouted, Mood::Failing, Mood::WithoutTools, Mood::Garbled, Mood::Confused, Mood::Unrouted] {
        space.set(mood);
        is_unavailable(&acme).await;
        space.set(Mood::Well);
        acme.ok("task_create_task", spot("lobby")).await;
        yard.advance(minutes(1)).await;
    }
    stop.cancel();
    serving.await.unwrap();
    is_unavailable(&acme).await;
    assert_eq!(acme.ok("task_list_tasks", json!({})).await["total"], 6);

    let refused = scene_with("another-token", 60).await;
    is_unavailable(&refused.acme).await;
}

#[tokio::test]
async fn a_server_that_hangs_is_given_up_on() {
    let Scene { space, acme, yard: _yard, .. } = scene_with(TOKEN, 1).await;
    space.set(Mood::Hung);
    assert_refused(acme.err("task_create_task", spot("lobby")).await, "UNAVAILABLE", "space server");
}

#[tokio::test]
async fn while_a_call_waits_for_the_server_robots_work_and_a_drill_begins() {
    let Scene { space, acme, yard, .. } = scene().await;
    let id = acme.add_task("lobby", json!({})).await;
    yard.advance(minutes(5)).await;
    space.set(Mood::Hung);

    let meanwhile = async {
        eventually("the question", async || (space.calls() == 2).then_some(())).await;
        assert_eq!(acme.claim("r1", json!({"zone_ids": ["lobby"]})).await["task"]["task_id"], id);
        acme.ok("task_pause", json!({"paused": true, "building_id": "tower"})).await;
        acme.ok("task_pause", json!({"paused": true, "zone_id": "lobby"})).await;
        assert_eq!(acme.beat(&id, "r1").await.unwrap()["stop"], true);
    };
    tokio::select! {
        reply = acme.call("task_create_task", spot("gym")) => panic!("it did not wait: {reply}"),
        () = meanwhile => {}
    }
}

#[tokio::test]
async fn zones_closed_or_dropped_on_the_server_get_no_tasks_though_no_call_names_them() {
    let Scene { space, acme, yard, .. } = scene().await;
    for zone in ["lobby", "hall", "gym"] {
        acme.add_schedule("09:00-10:00", json!({"zone_id": zone})).await;
    }
    let gym = space.0.lock().zones.pop().unwrap();
    space.0.lock().zones[1]["is_active"] = false.into();
    let zones_on = async |date| {
        yard.advance(minutes(1)).await;
        yard.service().refresh_space_zones().await;
        each(&acme.generate(date).await["tasks"], "zone_id")
    };

    assert_eq!(zones_on("2026-03-03").await, json!(["lobby"]));
    assert_eq!(each(&acme.ok("task_list_zones", json!({})).await["zones"], "zone_id"), json!(["hall", "lobby"]));
    assert_refused(acme.err("task_create_task", spot("gym")).await, "NOT_FOUND", "gym");

    space.0.lock().zones.push(gym);
    assert_eq!(zones_on("2026-03-04").await, json!(["lobby", "gym"]));
}

#[test]
fn a_bad_setting_is_named_and_a_token_is_never_quoted() {
    let url = ("space.urls", "acme=https://space.example.com/mcp");
    for (setting, words) in [
        (("space.urls", "https://space.example.com/mcp"), "TENANT=VALUE"),
        (("space.urls", "acme=space.example.com"), "not a web address"),
        (("space.tokens", "s3cret"), "TENANT=VALUE"),
        (("space.tokens", "s3cret=="), "not in space.urls"),
        (("space.tokens", "acme=s3cret,acme=s3cret"), "repeats a tenant"),
        (("space.token_files", "acme=no-such-file"), "cannot read no-such-file"),
    ] {
        let message = format!("{:#}", taskyard::settings::with(&[url, setting]).unwrap_err());
        assert!(message.contains(setting.0) && message.contains(words) && !message.contains("s3cret"), "{message}");
    }
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "s3cret==\n").unwrap();
    let settings =
        taskyard::settings::with(&[url, ("space.token_files", &format!("acme={}", file.path().display()))]).unwrap();
    assert_eq!(settings.space.tokens["acme"].expose(), "s3cret==");
}
