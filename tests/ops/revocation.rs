use std::time::Duration;

use taskyard_service::auth::Revoked;

use crate::{
    ops::{open_stream, ping, refusal, status},
    support::{Server, TestYard, eventually},
};

#[tokio::test]
async fn a_revoked_subject_loses_its_tokens_and_streams_on_every_replica_and_nobody_else_does() {
    let yard = TestYard::new().await;
    let replica = yard.replica().await;
    let acme = replica.client("acme", "admin").await;
    let (robot, namesake) = (acme.as_subject("r1"), replica.client("globex", "admin").await.as_subject("r1"));
    let mut stream = open_stream(&robot).await;
    assert!(stream.is_stream());

    yard.service().revoke("acme".parse().unwrap(), Revoked::Subject("r1".parse().unwrap())).await.unwrap();
    replica.app().refresh().await.unwrap();

    assert!(refusal(ping(&robot).send().await, 401).await.contains("revoked"));
    while stream.next_event().await.is_some() {}
    assert_eq!([status(&acme).await, status(&namesake).await], [200, 200]);

    replica.restart_after(Duration::from_secs(1)).await;
    assert_eq!([status(&robot).await, status(&acme.as_subject("r1")).await], [401, 200]);
}

#[tokio::test]
async fn the_revoke_command_withdraws_one_token_from_a_running_server() {
    let server = Server::start().await;
    let (leaked, sibling) = (server.client("acme", "admin").await, server.client("acme", "admin").await);
    assert_eq!(status(&leaked).await, 200);

    let mistaken = server.command().args(["revoke", "--tenant", "globex", "--token", leaked.token()]).output().unwrap();
    assert!(String::from_utf8_lossy(&mistaken.stderr).contains(r#"is for the tenant "acme""#), "{mistaken:?}");

    server.run(&["revoke", "--tenant", "acme", "--token", leaked.token()]).await;
    eventually("the revocation", async || (status(&leaked).await == 401).then_some(())).await;
    assert_eq!(status(&sibling).await, 200);
}
