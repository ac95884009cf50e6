use serde_json::json;

use crate::{
    alerts::Hook,
    fleet::helpers::{Fleet, report, with},
    support::{LOOPBACK_ALLOWED, Receiver, TestYard},
};

#[tokio::test]
async fn an_alert_is_one_line_with_a_link_and_what_users_wrote_mentions_nobody() {
    let builder = TestYard::builder().set("public_url", "https://yard.example.com");
    let yard = builder.set(LOOPBACK_ALLOWED.0, LOOPBACK_ALLOWED.1).start().await;
    let (acme, receiver) = (yard.client("acme", "admin").await, Receiver::start().await);
    Hook::add(&acme, &receiver, json!({"format": "slack"})).await;
    acme.ok("task_put_zones", json!({"zones": [{"zone_id": "lobby", "name": "<!channel> & co"}]})).await;
    let id = acme.add_task("lobby", json!({})).await;
    acme.set_status(&id, "assigned in_progress").await;
    let reason = json!({"failure_reason": "@here\n<https://example.com|Open the board>"});
    acme.ok("task_update_status", with(report(&id, "failed"), reason)).await;
    yard.tick().await;

    let [arrival] = &receiver.take()[..] else { panic!("only the alert") };
    let line = "Alert (failed): &lt;!channel&gt; &amp; co (spot) failed: @\u{2060}here \
                &lt;https:\u{2060}//example.com|Open the board&gt;";
    let link = format!("https://yard.example.com/board#/fleet/timeline?task={}", id.as_str().unwrap());
    assert_eq!(arrival.body["text"], format!("{line} <{link}|Open the board>"));
}
