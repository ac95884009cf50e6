use std::{collections::BTreeSet, sync::Arc};

use nix::sys::signal::Signal;

use crate::{
    faults::{
        checker::{Call, Event, Fault, History, Seen, check},
        cluster,
        cluster::Cluster,
        proxy::{Proxy, Wire},
        workload::Workload,
    },
    support::{Server, TestDatabase, eventually},
};

async fn until_ready(replica: &Server) {
    let last_words = || Vec::from_iter(replica.log().lines().rev().take(20)).join("\n");
    let is_ready = async || {
        let reply = replica.request("GET", "/ready").try_send().await;
        (reply.unwrap_or_else(|error| panic!("{error}. The replica's log, latest first:\n{}", last_words())).status
            == 200)
            .then_some(())
    };
    eventually("readiness", is_ready).await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL's server programs"]
async fn three_replicas_keep_every_promise_while_things_break() {
    let database = Cluster::started();
    let (mut proxies, mut replicas) = (Vec::new(), Vec::new());
    for index in 0..3 {
        proxies.push(Proxy::to(database.port).await);
        replicas.push(cluster::replica(&cluster::url(proxies[index].port)).await);
    }
    let load = Workload::start(&replicas, 64).await;

    for (replica, proxy) in replicas.iter_mut().zip(&proxies) {
        load.answer(400).await;
        replica.kill();
        load.answer(200).await;
        replica.restart().await;

        load.answer(400).await;
        replica.signal(Signal::SIGSTOP);
        load.answer(200).await;
        replica.signal(Signal::SIGCONT);

        for fault in [Wire::Cut, Wire::Silent, Wire::LosesCommitReply] {
            load.answer(400).await;
            proxy.set(fault);
            load.answer(200).await;
            proxy.set(Wire::Whole);
        }

        load.answer(400).await;
        tokio::task::block_in_place(|| {
            database.crash();
            database.start();
        });
    }
    for replica in &replicas {
        until_ready(replica).await;
    }
    load.answer(400).await;
    let history = load.finish().await;

    assert_eq!(check(&history), BTreeSet::new());
    assert_each_planted_fault_is_caught(&history);
    println!("{} answered calls, {} tasks", history.events.len(), history.stored.len());
}

#[tokio::test(flavor = "multi_thread")]
async fn processes_on_one_database_keep_every_promise_across_a_kill() {
    let database = Arc::new(TestDatabase::new().await);
    let start = async || Server::on(database.clone(), &[("rate_limit", "0")]).await;
    let mut replicas = [start().await, start().await];
    let load = Workload::start(&replicas, 16).await;

    load.answer(600).await;
    replicas[1].restart().await;
    load.answer(600).await;
    let history = load.finish().await;

    assert_eq!(check(&history), BTreeSet::new());
    assert_each_planted_fault_is_caught(&history);
}

/// Spoils a clean history in each way that the checker is there to see.
fn assert_each_planted_fault_is_caught(clean: &History) {
    let first = |call: Call| {
        let event = clean.events.iter().find(|event| event.call == call && !event.tasks.is_empty());
        event.unwrap_or_else(|| panic!("the run had no {call:?}")).clone()
    };
    let (claim, generate, advance) = (first(Call::Claim), first(Call::Generate), first(Call::Advance));
    let caught = |fault, spoil: &dyn Fn(&mut History)| {
        let mut history = clean.clone();
        spoil(&mut history);
        assert_eq!(check(&history).into_iter().map(|(fault, _)| fault).collect::<BTreeSet<_>>(), [fault].into());
    };
    let task = &advance.tasks[0];
    let later_read =
        |tasks| Event { call: Call::Get(task.id.clone()), sent: u64::MAX - 1, answered: u64::MAX, tasks, ..advance };

    caught(Fault::LostWrite, &|history| history.stored.retain(|stored| stored.id != task.id));
    caught(Fault::LostWrite, &|history| history.stored.iter_mut().filter(|t| t.id == task.id).for_each(|t| t.step = 1));
    caught(Fault::DoubleClaim, &|history| {
        let tasks = vec![Seen { robot: Some("a second robot".into()), ..claim.tasks[0].clone() }];
        history.events.push(Event { tasks, ..claim.clone() });
    });
    caught(Fault::DoubleGeneration, &|history| {
        history.stored.push(Seen { id: "twin".into(), ..generate.tasks[0].clone() })
    });
    caught(Fault::DoubleGeneration, &|history| history.events.push(generate.clone()));
    caught(Fault::StaleRead, &|history| history.events.push(later_read(vec![Seen { step: 1, ..task.clone() }])));
    caught(Fault::StaleRead, &|history| history.events.push(later_read(Vec::new())));
    caught(Fault::CrossTenant, &|history| {
        history.events.push(Event { tenant: advance.tenant + 1, ..later_read(vec![task.clone()]) });
    });
}
