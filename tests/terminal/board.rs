//! `taskyard board`. The browser is a script that notes its argument.

use std::{fs, os::unix::fs::PermissionsExt};

use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};
use serde_json::Value;

use crate::{
    support::{Server, eventually, http_client},
    terminal::desk::{Desk, Running},
};

fn with_browser(desk: &Desk) -> Desk {
    let browser = desk.folder.join("browser");
    fs::write(&browser, "#!/bin/sh\necho \"$1\" > opened\n").unwrap();
    fs::set_permissions(&browser, fs::Permissions::from_mode(0o755)).unwrap();
    desk.with("BROWSER", browser.to_str().unwrap())
}

async fn opened(desk: &Desk) -> String {
    let noted = async || Some(fs::read_to_string(desk.folder.join("opened")).ok()?.strip_suffix('\n')?.to_owned());
    eventually("the browser", noted).await
}

#[tokio::test]
async fn it_serves_this_repositorys_plan_by_a_code_that_works_once_for_a_token_that_opens_nothing_else() {
    let desk = with_browser(&Desk::local().await);
    desk.fill(2);
    let mut board = Running::start(desk.command("board"));

    let link = board.line();
    assert_eq!(opened(&desk).await, link);
    let (base, signing_in) = link.split_once("/board#code=").unwrap();
    let (code, project) = signing_in.split_once('&').unwrap();
    let exchange =
        async |code: &str| http_client().post(format!("{base}/sign-in")).body(code.to_owned()).send().await.unwrap();
    assert_eq!(exchange("a guess").await.status(), 403);
    let token = &exchange(code).await.text().await.unwrap();
    assert_eq!(exchange(code).await.status(), 403);
    assert!(board.line().contains("works once"));
    let next = board.line();
    assert_eq!(exchange(next.split(['=', '&']).nth(1).unwrap()).await.status(), 200);

    let tasks = async |base: &str| {
        http_client().get(format!("{base}/api/plan/tasks?{project}")).bearer_auth(token).send().await.unwrap()
    };
    assert_eq!(tasks(base).await.json::<Value>().await.unwrap()["data"]["total"], 2);
    let secret: &[_] = if desk.database.url().is_some() { &[] } else { &[("jwt_secret", "")] };
    assert_eq!(tasks(Server::on(desk.database.clone(), secret).await.url()).await.status(), 401);

    kill(Pid::from_raw(board.child.id() as i32), Signal::SIGINT).unwrap();
    assert!(board.child.wait().unwrap().success());
}

#[tokio::test]
async fn with_a_service_it_opens_that_board_and_passes_on_no_token() {
    let desk = with_browser(&Desk::remote().await);
    let link = format!("{}/board#/plans?project=shop", desk.server.as_ref().unwrap().url());

    assert_eq!(desk.ok("board").lines().next(), Some(&*link));
    assert_eq!(opened(&desk).await, link);
}
