//! The built binary.

use serde_json::{Value, json};

use crate::{
    alerts::kinds,
    fleet::helpers::{Fleet, assert_has},
    support::{LOOPBACK_ALLOWED, Receiver, Server, eventually},
};

async fn run(server: &Server, tenant: &str, words: &str) -> String {
    server.run(&Vec::from_iter(words.split(' ').chain(["--tenant", tenant]))).await
}

#[tokio::test(flavor = "multi_thread")]
async fn an_admin_adds_a_webhook_and_acknowledges_its_alert_from_a_shell() {
    let (server, receiver) = (Server::with(&[LOOPBACK_ALLOWED]).await, Receiver::start().await);
    let added = run(&server, "acme", &format!("webhook add {} --type alert", receiver.url())).await;
    assert!(added.contains("whsec_"), "{added}");
    let acme = server.client("acme", "admin").await;
    acme.set_status(&acme.add_task("lobby", json!({})).await, "assigned in_progress failed").await;

    let raised = eventually("the alert", async || receiver.take().pop()).await;
    let id = raised.body["data"]["alert"]["alert_id"].as_str().unwrap();
    let listed = run(&server, "acme", "alert").await;
    assert!(listed.contains(id) && listed.contains("brush jammed"), "{listed}");
    run(&server, "acme", &format!("alert ack {id} --note Mopped")).await;
    assert!(kinds(&acme).await.is_empty());
    let ended = eventually("its end", async || receiver.take().pop()).await;
    assert_has(&ended.body["data"]["alert"], json!({"alert_id": id, "note": "Mopped"}));
}

#[tokio::test(flavor = "multi_thread")]
async fn no_log_or_archive_holds_a_secret_and_an_imported_endpoint_is_disabled() {
    let (server, receiver) = (Server::with(&[LOOPBACK_ALLOWED, ("log.level", "trace")]).await, Receiver::start().await);
    let hook =
        crate::alerts::Hook::add(&server.client("acme", "admin").await, &receiver, crate::alerts::created()).await;
    hook.act("test", json!({})).await;
    let (archive, file) = (run(&server, "acme", "export archive").await, tempfile::NamedTempFile::new().unwrap());
    let key = hook.secret.trim_start_matches("whsec_");
    assert!(archive.contains(&hook.id) && !archive.contains(key) && !server.log().contains(key));
    assert!(!server.log().contains(&receiver.url()), "a URL may be a credential too");

    std::fs::write(&file, archive).unwrap();
    run(&server, "moved", &format!("import archive {}", file.path().display())).await;
    let json = async |action: &str| -> Value {
        let printed = run(&server, "moved", &format!("webhook {action} {} --json", hook.id)).await;
        serde_json::from_str::<Value>(&printed).unwrap()["data"].take()
    };
    assert_eq!(json("show").await["enabled"], false);
    let enabled = json("enable").await;
    assert!(enabled["enabled"] == true && enabled["secret"].is_string() && enabled["secret"] != hook.secret);

    receiver.take();
    let id = server.client("moved", "admin").await.add_task("lobby", json!({})).await;
    let arrival = eventually("a delivery", async || receiver.take().pop()).await;
    assert_has(&arrival.body["data"], json!({"tenant_id": "moved", "task_id": id}));
}
