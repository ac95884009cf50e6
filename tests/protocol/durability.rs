//! Jobs outlive their process, need no particular replica, and belong to one subject.

use serde_json::json;

use crate::{
    protocol::{
        peer::Peer,
        work::{Work, approval_of, approve, claim_by, yard},
    },
    support::Server,
};

#[tokio::test]
async fn working_and_asking_jobs_survive_sigkill_and_then_finish() {
    let mut server = Server::start().await;
    let acme = server.client("acme", "admin").await;
    let (task, planned) = (acme.begun().await, acme.plan("a").await);
    let mut started = Vec::new();
    for peer in Peer::both(&acme).await {
        let wait = peer.start("task_wait", json!({"task_id": task})).await;
        let claim = peer.start("task_claim_next", claim_by(peer.version)).await;
        let approval = peer.start("request_approval", approval_of(&planned)).await;
        started.push((peer, wait, claim, approval));
    }

    server.restart().await;
    for (peer, wait, claim, approval) in &started {
        assert_eq!([peer.status(wait).await, peer.status(claim).await], ["working", "working"]);
        assert_eq!(peer.status(approval).await, "input_required");
        peer.answer(approval, approve(peer.version)).await;
    }
    acme.complete(&task).await;
    let made = [acme.create("a").await, acme.create("b").await];

    server.restart().await;
    for ((peer, wait, claim, approval), made) in started.iter().zip(made) {
        assert_eq!(peer.data(wait).await["task"]["status"], "completed");
        assert_eq!(peer.data(claim).await["task"]["task_id"], made);
        assert_eq!(peer.data(approval).await["comment"], peer.version);
    }
}

#[tokio::test]
async fn each_step_of_a_session_may_go_to_another_replica() {
    let (one, acme) = yard().await;
    let two = one.replica().await;
    let acme_on_two = two.client("acme", "admin").await;
    let peer = Peer::old(&acme).await;
    let peer_on_two = peer.through(&acme_on_two);

    let mut session = peer.stream().await;
    peer_on_two.ok("resources/subscribe", json!({"uri": "taskyard://fleet/queue"})).await;
    acme_on_two.create("lobby").await;
    assert_eq!(session.updated().await, "taskyard://fleet/queue");
    peer_on_two.ok("resources/unsubscribe", json!({"uri": "taskyard://fleet/queue"})).await;

    let job = peer_on_two.start("request_approval", approval_of(&acme.plan("a").await)).await;
    assert_eq!(session.notice("notifications/tasks/status").await["status"], "input_required");
    let mut result = peer.open("tasks/result", json!({"taskId": job})).await;
    let asked = result.next().await;
    peer_on_two.tell(json!({"id": asked["id"], "result": approve("From afar.")})).await;
    assert_eq!(result.result().await["structuredContent"]["data"]["comment"], "From afar.");
}

#[tokio::test]
async fn another_replica_finishes_a_job_and_wakes_its_waiters() {
    let (one, acme) = yard().await;
    let two = one.replica().await;
    let (peer, task) = (Peer::new(&acme), acme.begun().await);
    let job = peer.start("task_wait", json!({"task_id": task})).await;
    let (mut listener, _) = peer.listen(json!({"taskIds": [job]})).await;
    let call = json!({"name": "task_wait", "arguments": {"task_id": task}});
    let plain = Peer::stateless(&acme, json!({})).open("tools/call", call).await;

    two.client("acme", "admin").await.complete(&task).await;
    assert_eq!(listener.notice("notifications/tasks").await["status"], "completed");
    assert_eq!(plain.result().await["structuredContent"]["data"]["finished"], true);
}

#[tokio::test]
async fn nobody_else_can_get_list_answer_cancel_or_listen_to_a_job() {
    let (yard, acme) = yard().await;
    let owner = Peer::old(&acme).await;
    let asking = owner.start("request_approval", approval_of(&acme.plan("a").await)).await;
    let ended = owner.start("slow_compute", json!({})).await;
    let question = owner.open("tasks/result", json!({"taskId": asking})).await.next().await["id"].take();

    let narrower = yard.client("acme", "fleet:read").await;
    for stranger in
        [acme.as_subject("other"), acme.as_subject("tester/"), yard.client("rival", "admin").await, narrower]
    {
        let [old, new] = Peer::both(&stranger).await;
        let requests = [(&old, "tasks/get"), (&old, "tasks/result"), (&old, "tasks/cancel")]
            .into_iter()
            .chain(["tasks/get", "tasks/update", "tasks/cancel"].map(|method| (&new, method)));
        for (peer, method) in requests {
            let ask = async |job: &str| {
                peer.err(method, json!({"taskId": job, "inputResponses": {"approval": approve("")}})).await
            };
            let never = ask(&uuid::Uuid::new_v4().to_string()).await;
            assert_eq!([ask(&asking).await, ask(&ended).await], [never.clone(), never], "{method}");
        }
        assert_eq!(old.ok("tasks/list", json!({})).await, json!({"tasks": []}));
        assert_eq!(new.listen(json!({"taskIds": [asking, ended]})).await.1, json!({"taskIds": []}));
        old.tell(json!({"id": question, "result": approve("")})).await;
    }
    assert_eq!(owner.status(&asking).await, "input_required");
}

#[tokio::test]
async fn a_session_id_is_good_only_for_its_own_tenant_and_subject() {
    let (yard, acme) = yard().await;
    let peer = Peer::old(&acme).await;
    let mut altered = peer.clone();
    altered.session = peer.session.as_ref().map(|id| format!("X{}", &id[1..]));
    for stranger in
        [peer.through(&acme.as_subject("other")), peer.through(&yard.client("rival", "admin").await), altered]
    {
        assert_eq!(stranger.open("tools/list", json!({})).await.reply.status, 404);
        assert_eq!(stranger.http("GET").send().await.status, 404);
    }
    yard.restart().await;
    assert_eq!(peer.ok("ping", json!({})).await, json!({}));
}
