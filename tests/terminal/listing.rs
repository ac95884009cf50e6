//! `ready`, `list`, `show` and `log`.

use std::time::Duration;

use serde_json::json;
use taskyard_core::Clock;

use crate::{
    support::{assert_says, eventually},
    terminal::desk::Desk,
};

#[tokio::test]
async fn a_list_is_a_tree_that_says_why_each_task_waits() {
    for desk in Desk::both().await {
        for new in ["Orders", "API --parent Orders", "Fax --parent T-1 --assignee ann", "Auth --parent API -p 2 -t web"]
        {
            desk.ok(&format!("plan add {new}"));
        }
        desk.ok("plan add Ship --after Orders --after T-3 -d 'Put it in production.' --criteria 'It serves.'");

        let list = desk.ok("plan list");
        let expected = [
            "KEY  STATE    PRI  NAME        NOTES",
            "T-1  blocked  5    Orders      0/2 subtasks",
            "T-2  blocked  5    ├─ API      0/1 subtasks",
            "T-4  ready    2    │  └─ Auth  #web",
            "T-3  ready    5    └─ Fax      for ann",
            "T-5  blocked  5    Ship        needs T-1, T-3",
        ];
        assert_eq!(list.lines().take(6).collect::<Vec<_>>(), expected);
        assert_eq!(desk.keys("plan ready"), ["T-4", "T-3"]);
        assert_eq!(desk.keys("plan list --tag web"), ["T-4"]);
        assert_eq!(desk.keys("plan list --parent API"), ["T-4"]);
        assert_eq!(desk.keys("plan list --state blocked"), ["T-1", "T-2", "T-5"]);
        assert_eq!(desk.keys("plan list --search production"), ["T-5"]);
        let shown = desk.ok("plan show Ship");
        assert_says(
            &shown,
            &["T-5 Ship\n", "Blocked\n  needs T-1, T-3", "Criteria\n  It serves.", "Depends on\n  T-1"],
        );
    }
}

#[tokio::test]
async fn a_long_list_says_that_it_is_cut_and_a_limit_reaches_all_of_it() {
    for desk in Desk::both().await {
        desk.fill(230);
        desk.ok("plan claim T-2");

        assert_says(&desk.ok("plan list"), &["T-2   running", "These are 50 of 230. --limit 230 lists all."]);
        assert_eq!(desk.keys("plan list --limit 230"), Vec::from_iter((1..=230).map(|n| format!("T-{n}"))));
        assert_eq!(desk.keys("plan ready -n 120").len(), 120);
        let log = desk.ok("plan log -n 2");
        assert_says(&log, &["T-230  created", "T-2    started", "the last 2 of 231"]);
        assert_eq!(desk.data("plan log T-2 --json")["total"], 2);
    }
}

#[tokio::test]
async fn an_empty_plan_names_the_projects_that_have_tasks() {
    for desk in Desk::both().await {
        desk.ok("plan add Elsewhere --project other");

        assert_says(&desk.ok("plan ready"), &["has no tasks", "--project \"other\" has 1 tasks."]);
        assert_eq!(desk.keys("plan list"), [""; 0]);
    }
}

#[tokio::test]
async fn a_deferral_ends_though_no_service_runs() {
    let desk = Desk::local().await;
    desk.fill(1);
    desk.call("update_task", json!({"taskId": "T-1", "deferUntil": Clock::system().now() + Duration::from_secs(2)}));

    eventually("the task to be ready", async || (desk.keys("plan ready") == ["T-1"]).then_some(())).await;
}
