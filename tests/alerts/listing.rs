use serde_json::json;

use crate::{
    alerts::{alerts, kinds},
    fleet::helpers::{Fleet, assert_has, assert_refused, minutes},
    plans::steps::{Steps, task, yard},
};

#[tokio::test]
async fn an_acknowledged_alert_stays_quiet_while_its_cause_lasts() {
    let (yard, acme) = yard().await;
    let spill = acme.add_task("lobby", json!({"task_type": "emergency"})).await;
    yard.advance(minutes(5)).await;
    let id = alerts(&acme).await[0]["alert_id"].take();

    let first = acme.as_subject("ann").ok("acknowledge_alert", json!({"alert_id": id, "note": "Sent a mop."})).await;
    assert_has(&first["alert"], json!({"ending": "acknowledged", "acknowledged_by": "ann", "note": "Sent a mop."}));
    assert_eq!(acme.as_subject("bob").ok("acknowledge_alert", json!({"alert_id": id})).await, first);
    yard.restart_after(minutes(60)).await;
    assert!(kinds(&acme).await.is_empty());

    acme.set_status(&spill, "assigned in_progress failed").await;
    assert_eq!(kinds(&acme).await, ["failed"]);
}

#[tokio::test]
async fn a_token_sees_and_acknowledges_only_its_own_tenants_alerts_in_its_own_areas() {
    let (yard, acme) = yard().await;
    acme.set_status(&acme.add_task("lobby", json!({})).await, "assigned in_progress failed").await;
    let [id] = acme.add([task("Mail", &[])]).await;
    acme.change(&id, json!({"blockedReason": "No account."})).await;
    let failed = json!({"alert_id": alerts(&acme).await[0]["alert_id"]});

    for (tenant, scopes, sees, refusal) in [
        ("acme", "fleet:work", &["failed"][..], "FORBIDDEN"),
        ("acme", "fleet:read plans:execute", &["failed", "needs_person"], "FORBIDDEN"),
        ("acme", "plans:plan", &["needs_person"], "NOT_FOUND"),
        ("rival", "admin", &[], "NOT_FOUND"),
    ] {
        let client = yard.client(tenant, scopes).await;
        assert_eq!(kinds(&client).await, sees, "{scopes}");
        assert_eq!(client.err("acknowledge_alert", failed.clone()).await.code, refusal, "{scopes}");
    }
    assert_refused(acme.err("acknowledge_alert", json!({"alert_id": "T-1"})).await, "INVALID_PARAM", "list_alerts");
}

#[tokio::test]
async fn pages_give_each_alert_once() {
    let (_yard, acme) = yard().await;
    let mut tasks = Vec::new();
    for _ in 0..5 {
        tasks.insert(0, acme.add_task("lobby", json!({})).await);
        acme.set_status(&tasks[0], "assigned in_progress failed").await;
    }
    for include_ended in [false, true] {
        let (mut seen, mut before) = (Vec::new(), json!(null));
        for _ in 0..3 {
            let arguments = json!({"limit": 2, "before": before, "include_ended": include_ended, "kinds": "Failed"});
            let page = acme.ok("list_alerts", arguments).await;
            assert_eq!(page["open"], 5);
            seen.extend(page["alerts"].as_array().unwrap().iter().map(|alert| alert["task_id"].clone()));
            before = page["next"].clone();
        }
        assert_eq!((&seen, before), (&tasks, json!(null)));
    }
}

#[tokio::test]
async fn alerts_of_several_kinds_are_paged_together_from_the_newest() {
    let (_yard, acme) = yard().await;
    for name in ["Mail", "Post"] {
        acme.set_status(&acme.add_task("lobby", json!({})).await, "assigned in_progress failed").await;
        let [id] = acme.add([task(name, &[])]).await;
        acme.change(&id, json!({"blockedReason": "No account."})).await;
    }

    let first = acme.ok("list_alerts", json!({"limit": 3})).await;
    let second = acme.ok("list_alerts", json!({"limit": 3, "before": first["next"]})).await;

    let listed = [&first, &second].into_iter().flat_map(|page| page["alerts"].as_array().unwrap());
    assert_eq!(
        Vec::from_iter(listed.map(|alert| &alert["kind"])),
        ["needs_person", "failed", "needs_person", "failed"]
    );
    assert_has(&second, json!({"open": 4, "next": null}));
    assert_eq!(acme.ok("list_alerts", json!({"area": "plans"})).await["open"], 2);
}
