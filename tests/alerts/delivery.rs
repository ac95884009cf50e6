use serde_json::{Value, json};
use taskyard_core::Clock;

use crate::{
    alerts::{Hook, alerts, created, kinds, sent, wired},
    fleet::helpers::{Fleet, assert_has, minutes, seconds},
    plans::steps::{Steps, task},
    support::{LOOPBACK_ALLOWED, Mood, Receiver, TestYard, eventually, sample::populate},
};

#[tokio::test]
async fn every_payload_is_one_that_the_openapi_document_describes() {
    let (yard, acme, receiver) = wired().await;
    let hook = Hook::add(&acme, &receiver, json!({})).await;
    populate(&acme).await;
    yard.advance(minutes(5)).await;
    hook.act("test", json!({})).await;

    let document = yard.request("GET", "/api/openapi.json").send().await.json().await;
    let arrivals = receiver.take();
    for arrival in &arrivals {
        let described = &document["webhooks"][arrival.body["type"].as_str().unwrap()]["post"];
        let mut schema = described["requestBody"]["content"]["application/json"]["schema"].clone();
        schema["components"] = document["components"].clone();
        jsonschema::validate(&schema, &arrival.body).unwrap_or_else(|fault| panic!("{fault} in {}", arrival.text));
        assert!(!jsonschema::is_valid(&schema, &json!({"type": arrival.body["type"], "timestamp": "", "data": {}})));
    }
    for kind in ["webhook.created", "zone.stored", "task.completed", "task.archived", "alert.raised", "webhook.test"] {
        assert!(arrivals.iter().any(|arrival| arrival.body["type"] == kind), "no {kind}");
    }
}

#[tokio::test]
async fn an_endpoint_gets_only_what_it_asked_for_from_when_it_was_added() {
    let (yard, acme, all) = wired().await;
    let zone = |id, building| json!({"zone_id": id, "name": id, "building_id": building});
    acme.ok("task_put_zones", json!({"zones": [zone("lobby", "hq"), zone("gym", "annex")]})).await;
    acme.add_task("lobby", json!({})).await;
    let (annex, shop) = (Receiver::start().await, Receiver::start().await);
    Hook::add(&acme, &all, created()).await;
    Hook::add(&acme, &annex, json!({"building_id": "annex"})).await;
    Hook::add(&acme, &shop, json!({"project": "shop"})).await;

    let (lobby, gym) = (acme.add_task("lobby", json!({})).await, acme.add_task("gym", json!({})).await);
    acme.set_status(&lobby, "cancelled").await;
    let [till] = acme.in_project("shop").add([task("Till", &[])]).await.map(Value::from);
    let [post] = acme.in_project("blog").add([task("Post", &[])]).await.map(Value::from);
    yard.client("rival", "admin").await.add_task("gym", json!({})).await;

    assert_eq!(sent(&yard, &all, "task_id").await, [lobby, gym.clone(), till.clone(), post]);
    assert_eq!(sent(&yard, &annex, "task_id").await, [gym]);
    assert_eq!(sent(&yard, &shop, "task_id").await, [till]);
}

#[tokio::test]
async fn a_failure_holds_back_what_follows_and_is_repeated_under_its_id_across_a_restart() {
    let (yard, acme, receiver) = wired().await;
    let hook = Hook::add(&acme, &receiver, created()).await;
    receiver.set(Mood::Busy(90));
    let ids = [acme.add_task("a", json!({})).await, acme.add_task("b", json!({})).await];
    yard.tick().await;
    yard.advance(seconds(89)).await;
    let [refused] = &receiver.take()[..] else { panic!("one attempt") };
    assert_has(&hook.show().await, json!({"failures": 1, "retry_at": "2026-03-02T08:01:30Z", "enabled": true}));

    receiver.set(Mood::Answers(204));
    yard.restart_after(seconds(1)).await;
    let arrivals = receiver.take();
    assert_eq!(Vec::from_iter(arrivals.iter().map(|it| it.body["data"]["task_id"].clone())), ids);
    assert_eq!((arrivals[0].header("webhook-id"), &arrivals[0].text), (refused.header("webhook-id"), &refused.text));
    assert_ne!(arrivals[0].header("webhook-id"), arrivals[1].header("webhook-id"));
    assert_has(&hook.show().await, json!({"failures": 0, "retry_at": null}));
}

#[tokio::test]
async fn a_day_of_failures_disables_it_with_an_alert_and_enabling_it_loses_nothing() {
    let (yard, acme, receiver) = wired().await;
    let hook = Hook::add(&acme, &receiver, created()).await;
    receiver.set(Mood::Answers(500));
    let (began, first) = (yard.now(), acme.add_task("a", json!({})).await);
    yard.tick().await;
    while let Some(next) = hook.show().await["retry_at"].as_str() {
        yard.advance_to(next).await;
    }
    let (hours, attempts) = (yard.now().since(began).as_secs() / 3600, receiver.take().len());
    assert!(hours == 24 && (30..40).contains(&attempts), "{attempts} attempts in {hours} hours");
    assert_has(&alerts(&acme).await[0], json!({"kind": "webhook_disabled", "webhook_id": hook.id}));
    assert!(kinds(&yard.client("acme", "fleet:manage plans:plan").await).await.is_empty());

    let second = acme.add_task("b", json!({})).await;
    receiver.set(Mood::Answers(200));
    assert!(sent(&yard, &receiver, "task_id").await.is_empty());
    hook.act("enable", json!({})).await;
    assert_eq!(sent(&yard, &receiver, "task_id").await, [first, second]);
    assert!(kinds(&acme).await.is_empty());
}

#[tokio::test]
async fn a_redirect_is_a_failure_and_gone_disables_at_once() {
    let (yard, acme, receiver) = wired().await;
    let hook = Hook::add(&acme, &receiver, created()).await;
    receiver.set(Mood::Answers(307));
    acme.add_task("a", json!({})).await;
    yard.tick().await;
    assert!(hook.show().await["attempts"][0]["error"].as_str().unwrap().contains("redirects are not followed"));

    receiver.set(Mood::Answers(410));
    yard.advance(seconds(2)).await;
    assert_has(&hook.show().await, json!({"enabled": false, "disabled": "It answered 410 Gone."}));
    assert_eq!(Vec::from_iter(receiver.take().into_iter().map(|it| it.path)), ["/hook", "/hook"]);
}

#[tokio::test]
async fn a_replay_sends_the_same_messages_again_from_its_time() {
    let (yard, acme, receiver) = wired().await;
    let hook = Hook::add(&acme, &receiver, created()).await;
    for zone in ["a", "b", "c"] {
        acme.add_task(zone, json!({})).await;
        yard.advance(minutes(60)).await;
    }
    let messages =
        || Vec::from_iter(receiver.take().iter().map(|it| format!("{} {}", it.header("webhook-id"), it.text)));
    let first = messages();
    hook.act("replay", json!({"since": "2h"})).await;
    yard.tick().await;
    assert_eq!((first.len(), &messages()[..]), (3, &first[1..]));
}

#[tokio::test(flavor = "multi_thread")]
async fn an_endpoint_that_hangs_delays_no_other_and_no_write() {
    let builder = TestYard::builder().clock(Clock::system()).set("webhooks.timeout_seconds", 120);
    let yard = builder.set(LOOPBACK_ALLOWED.0, LOOPBACK_ALLOWED.1).start().await;
    let (acme, slow, quick) = (yard.client("acme", "admin").await, Receiver::start().await, Receiver::start().await);
    slow.set(Mood::Hangs);
    let hook = Hook::add(&acme, &slow, created()).await;
    Hook::add(&acme, &quick, created()).await;
    for count in 1..=5 {
        acme.add_task("a", json!({})).await;
        eventually("a delivery", async || (quick.count() == count && slow.count() == 1).then_some(())).await;
    }
    assert_eq!(hook.show().await["attempts"], json!([]), "its first attempt is still under way");
}

#[tokio::test]
async fn a_sender_reads_only_the_plans_that_have_had_events_and_misses_none() {
    let (yard, acme, receiver) = wired().await;
    let hook = Hook::add(&acme, &receiver, created()).await;
    let add = async |project: usize| {
        let task = json!({"name": uuid::Uuid::new_v4(), "description": "Some work that has to be done."});
        let plan = acme.in_project(&format!("p{project}"));
        plan.ok("split_tasks", json!({"updateMode": "append", "tasks": [task]})).await["tasks"][0]["id"].take()
    };
    let to_be_read = async || {
        let state = yard.service().read(&acme.caller()).await.unwrap();
        state.webhooks.delivery(hook.id.parse().unwrap()).unwrap().projects.as_ref().map(|projects| projects.len())
    };

    for (projects, read) in [(0..260, None), (7..9, Some(2))] {
        let mut made = Vec::new();
        for project in projects {
            made.push(add(project).await);
        }

        assert_eq!(to_be_read().await, read);
        assert_eq!(sent(&yard, &receiver, "task_id").await, made);
        assert_eq!(to_be_read().await, Some(0));
    }
}
