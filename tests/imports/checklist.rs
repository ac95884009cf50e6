//! The `tasks.md` of Spec Kit and of Kiro.

use serde_json::json;

use crate::{
    imports::desk::{Desk, assert_has},
    support::assert_says,
};

const SPEC_KIT: &str = "# Tasks: Orders

- [P] marks work that can be done side by side

## Phase 1: Groundwork

- [x] T001 Make the crate
- [X] T002 [P] Add the linter
- [ ] T003 [P] Add the formatter

## Phase 2: Ordering

**Goal**: A customer can order a walrus.

### Models

- [ ] T004 [P] [US1] Add the order in src/order.rs
- [ ] T005 [P] [US1] Add the line item
  - [ ] with a quantity

### Service

- [ ] **T006** [US1] Place an order

## Before release

- [ ] 2.5 seconds is the slowest page
- [x] Legal has seen it

```md
- [ ] T999 An example
```
";

const KIRO: &str = "# Implementation Plan

- [x] 1. Set up
- [ ] 2. Store orders
  - [x] 2.1 Write the table
  - [ ]* 2.2 Test the table
  - [ ] 2.3 Write the queries
    - Use one transaction
    - _Requirements: 1.2, 3.1_

- [ ] 3. Serve orders
- [ ] 3.1 Add the route
  - Requires 2 replicas
- [-] 4. Write the manual
";

async fn imported(list: &str) -> (Desk, String) {
    let desk = Desk::new().await;
    desk.write("specs/001-orders/tasks.md", list);
    let summary = desk.import("checklist .");
    (desk, summary)
}

#[tokio::test]
async fn spec_kit_goes_phase_by_phase_and_parallel_tasks_start_together() {
    let (desk, _) = imported(SPEC_KIT).await;

    assert_eq!(desk.graph(), ["T001", "T002<T001", "T003<T001", "T004<T002,T003", "T005<T002,T003", "T006<T004,T005"]);
    let served = desk.serve().await;
    assert_eq!(served.ready().await, ["T003"]);
    served.finish("T003").await;
    assert_eq!(served.ready().await, ["T004", "T005"]);
    assert_has(
        &served.task("T005").await,
        json!({
            "name": "Add the line item", "description": "- [ ] with a quantity", "tags": ["US1", "parallel"],
            "notes": "From 001-orders > Tasks: Orders > Phase 2: Ordering > Models\n\n**Goal**: A customer can order a walrus.",
        }),
    );
}

#[tokio::test]
async fn a_checkbox_with_no_task_id_is_left_out() {
    let (_, summary) = imported(SPEC_KIT).await;

    assert_says(
        &summary,
        &[
            r#"line 28: "Legal has seen it" is left out: this checkbox has no task id."#,
            "line 31: \"An example\" is left out: it is in a code block",
            "Finished: 2.",
            "Read 9 items: 6 added, 0 already there, 3 left out.",
        ],
    );
}

#[tokio::test]
async fn kiro_nests_by_number_and_nothing_waits_for_an_optional_task() {
    let (desk, _) = imported(KIRO).await;

    assert_eq!(desk.graph(), ["1", "2", "2.1^2<1", "2.2^2<2.1", "2.3^2<2.1", "3", "3.1^3<2.3", "4<3.1"]);
    let served = desk.serve().await;
    assert_has(&served.task("2.2").await, json!({"tags": ["optional"], "priority": 7}));
    let texts = json!({"description": "- Use one transaction", "verificationCriteria": "Requirements: 1.2, 3.1"});
    assert_has(&served.task("2.3").await, texts);
    assert_eq!(served.task("4").await["status"], "in_progress");
    served.finish("2.3").await;
    assert_eq!(served.ready().await, ["3.1", "2.2"]);
}

#[tokio::test]
async fn a_task_that_was_skipped_still_comes_before_later_ones() {
    let (desk, _) = imported("- [ ] T1 Skipped\n- [x] T2 Done\n- [ ] T3 Next\n").await;
    assert_eq!(desk.graph(), ["T1", "T2", "T3<T2,T1"]);
}

#[tokio::test]
async fn dependencies_are_read_from_prose() {
    let list = "- [ ] T010 [P] Cart (depends on T012)
- [ ] T011 [P] Stock, which does not depend on T010
- [ ] T012 [P] Prices
- [ ] T013 [P] Tax
  - Blocked by T010-T012 and T077.
- [ ] T014 [P] Mail

## Dependencies
- T011 blocks T014
";
    let (desk, summary) = imported(list).await;

    assert_eq!(desk.graph(), ["T010<T012", "T011", "T012", "T013<T010,T011,T012", "T014<T011"]);
    assert_says(&summary, &[r#""001-orders/T077" is not in the tracker"#]);
}

#[tokio::test]
async fn features_with_the_same_ids_stay_apart_in_one_run_or_in_several() {
    let (desk, _) = imported("- [ ] T001 Orders\n- [ ] T002 More orders\n").await;
    desk.write(".kiro/specs/mail/tasks.md", "- [ ] 1. Mail\n");
    desk.write("specs/002-stock/tasks.md", "- [ ] T001 Stock\n");

    assert_says(&desk.import("checklist specs/002-stock/tasks.md"), &["1 added, 0 already there"]);
    assert_says(&desk.import("checklist ."), &["1 added, 3 already there"]);
    let served = desk.serve().await;
    assert_eq!(served.task("002-stock/T001").await["name"], "Stock");
    assert_says(&served.agent.err("execute_task", json!({"taskId": "T001"})).await.message, &["T-1", "T-3"]);
}
