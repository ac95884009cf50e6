//! One tenant's work on the writer does not keep another's waiting. No test here is timed: each looks at the order.

use std::{
    sync::{Arc, mpsc},
    time::Duration,
};

use futures::{FutureExt, future::join_all};
use parking_lot::Mutex;
use serde_json::json;
use taskyard_fleet as fleet;
use taskyard_fleet::{Actor, Tz};
use taskyard_service::{Service, Tx};

use crate::support::{
    TestYard,
    sample::{create_task, task_count},
};

fn add_tasks(service: &Service, count: usize) -> impl Fn(&mut Tx) -> taskyard_core::Result<()> + use<> {
    let (limits, task) = (service.limits().clone(), json!({"zone_id": "hall", "task_type": "spot"}));
    let task: fleet::CreateTask = serde_json::from_value(task).unwrap();
    move |tx| {
        (0..count).try_for_each(|_| {
            fleet::create_task(&mut tx.fleet(), &limits, &Tz::UTC, &Actor::system(), task.clone()).map(drop)
        })
    }
}

#[tokio::test]
async fn a_neighbour_does_not_wait_for_all_of_a_tenants_slow_commands() {
    let yard = TestYard::builder().set("database.writers", 1).set("database.lock_timeout_seconds", 60).start().await;
    let service = yard.service();
    let [loud, quiet] = [yard.client("loud", "admin").await.caller(), yard.client("quiet", "admin").await.caller()];
    service.read(&loud).await.and(service.read(&quiet).await).unwrap();
    let (order, (release, released)) = (Arc::new(Mutex::new(Vec::new())), mpsc::channel::<()>());
    let (entered, mut is_inside) = tokio::sync::mpsc::unbounded_channel();
    let mut first = Box::pin(service.write(&loud, move |_| Ok(entered.send(()).is_ok() && released.recv().is_ok())));
    assert!((&mut first).now_or_never().is_none());
    is_inside.recv().await;
    let command = |caller, name| {
        let order = order.clone();
        service.write(caller, move |_| {
            // Longer than a turn, however fast the machine.
            std::thread::sleep(Duration::from_millis(if name == "loud" { 30 } else { 0 }));
            order.lock().push(name);
            Ok(())
        })
    };

    let commands = join_all(
        [[(&loud, "loud"); 6].as_slice(), &[(&quiet, "quiet")]].concat().into_iter().map(|(c, n)| command(c, n)),
    );
    let (outcomes, ()) = tokio::join!(biased; commands, async { drop(release) });

    assert!(outcomes.iter().all(Result::is_ok));
    let order = order.lock();
    assert!(order.len() == 7 && order[..2].contains(&"quiet"), "{order:?}");
}

#[tokio::test]
async fn large_commands_do_not_share_one_commit() {
    let yard = TestYard::builder().set("database.lock_timeout_seconds", 60).start().await;
    let (service, acme) = (yard.service(), yard.client("acme", "admin").await);
    let caller = acme.caller();
    service.read(&caller).await.unwrap();

    let outcomes = join_all((0..3).map(|_| service.write(&caller, add_tasks(&service, 2001)))).await;

    assert!(outcomes.iter().all(Result::is_ok));
    assert_eq!(service.read(&caller).await.unwrap().position.version, 3);
    assert_eq!(task_count(&acme).await, 6003);
}

#[tokio::test]
async fn a_replica_follows_a_large_commit_off_its_writer_and_without_a_reload() {
    let builder = TestYard::builder().set("database.writers", 1).set("database.lock_timeout_seconds", 60);
    let yard = builder.start().await;
    let replica = yard.replica().await;
    let (follower, quiet) = (replica.client("acme", "admin").await, replica.client("quiet", "admin").await.caller());
    let (caller, service) = (follower.caller(), replica.service());
    let id = create_task(&follower, "lobby").await.parse().unwrap();
    let held = service.read(&caller).await.unwrap().fleet.task(id).unwrap().clone();
    service.read(&quiet).await.unwrap();
    yard.service().write(&caller, add_tasks(&yard.service(), 10_001)).await.unwrap();
    let order = Arc::new(Mutex::new(Vec::new()));
    let command = |caller, name| {
        let order = order.clone();
        service.write(caller, move |_| {
            order.lock().push(name);
            Ok(())
        })
    };
    let (release, released) = mpsc::channel::<()>();
    let mut first = Box::pin(service.write(&quiet, move |_| Ok(released.recv().is_ok())));
    assert!((&mut first).now_or_never().is_none());

    let (behind, neighbour, ()) =
        tokio::join!(biased; command(&caller, "behind"), command(&quiet, "quiet"), async { drop(release) });

    assert_eq!((behind, neighbour, &order.lock()[..]), (Ok(()), Ok(()), &["quiet", "behind"][..]));
    assert!(Arc::ptr_eq(service.read(&caller).await.unwrap().fleet.task(id).unwrap(), &held));
    assert_eq!(task_count(&follower).await, 10_002);
}
