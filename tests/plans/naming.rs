//! Keys, and the other ways to name a task.

use serde_json::json;

use crate::plans::steps::*;

#[tokio::test]
async fn keys_follow_on_and_are_never_given_twice() {
    let (_yard, acme) = yard().await;
    acme.add([task("a", &[]), task("b", &[])]).await;
    acme.ok("clear_all_tasks", json!({"confirm": true})).await;
    let data = acme.ok("split_tasks", split("append", [task("c", &[])])).await;
    assert_says(&data, &["c `T-3`"]);
    acme.ok("restore_tasks", json!({})).await;
    assert_eq!(each(&acme.all().await, "key"), ["T-1", "T-2", "T-3"]);
}

#[tokio::test]
async fn an_id_a_key_a_name_or_the_start_of_an_id_works_wherever_a_task_is_named() {
    let (_yard, acme) = yard().await;
    for way in 0..5 {
        let acme = acme.in_project(&way.to_string());
        let [id, gone] = acme.add([task("Base work", &[]), task("Gone", &[])]).await;
        let name = |id: &str, key: &str, name: &str| {
            [id.into(), key.into(), name.into(), id[..8].into(), id[..8].to_uppercase()][way].clone()
        };
        let (base, archived): (String, String) = (name(&id, "T-1", "Base work"), name(&gone, "t-2", "Gone"));

        assert_eq!(acme.next(json!({"parent": base})).await, "Base work");
        acme.finish(&base).await;
        assert_eq!(acme.change(&base, json!({"comment": "Done"})).await["id"], id);
        acme.ok("delete_task", json!({"taskId": archived})).await;
        for (given, id) in [(&base, &id), (&archived, &gone)] {
            assert_eq!(&acme.detail(given).await["id"], id);
            assert_eq!(each(&acme.ok("query_task", json!({"query": given, "isId": true})).await, "id"), [&**id]);
            assert_eq!(&each(&acme.ok("query_task", json!({"query": given})).await, "id")[0], id);
        }
        assert_eq!(each(&acme.ok("restore_tasks", json!({"taskIds": [archived]})).await, "id"), [gone]);
        let [top] = acme.add([with(task("top", &[&base]), json!({"discoveredFrom": base}))]).await;
        let top = acme.ok("get_task_detail", json!({"taskId": top})).await;
        assert_eq!(top["task"]["dependencies"], json!([{"taskId": id}]));
        assert_says(&top, &["Discovered from Base work `T-1`"]);
        assert_says(
            &acme.ok("get_task_detail", json!({"taskId": base})).await,
            &["Started by tester", "Finished by tester"],
        );
        assert_refused(acme.err("execute_task", json!({"taskId": id[..7]})).await, "NOT_FOUND", "no task");
    }
}

#[tokio::test]
async fn a_repeated_name_is_warned_of_and_then_names_neither() {
    let (_yard, acme) = yard().await;
    acme.add([task("twin", &[])]).await;
    let data = acme.ok("split_tasks", split("append", [task("twin", &[])])).await;
    assert_eq!(data["namesakes"], json!(["T-1"]));
    assert_says(&data, &["both would be done", "twin `T-1`"]);

    assert_refused(acme.err("execute_task", json!({"taskId": "twin"})).await, "INVALID_PARAM", "T-2");
    acme.finish("T-1").await;
    acme.finish("twin").await;
    assert_refused(acme.err("get_task_detail", json!({"taskId": "twin"})).await, "INVALID_PARAM", "ambiguous");
}
