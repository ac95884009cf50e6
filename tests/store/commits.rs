//! The commit path, driven below the tools with a record of the tests' own.

use std::{
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
        mpsc,
    },
    time::Duration,
};

use futures::{FutureExt, future::join_all};
use serde::{Deserialize, Serialize, Serializer, ser};
use taskyard_core::{Code, Error, Record, Result, Timestamp};
use taskyard_service::{Scan, Service, Tx, auth::Caller};

use crate::support::{TestYard, eventually};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Note {
    key: String,
    #[serde(serialize_with = "refuse_thirteen")]
    count: u32,
    until: Option<Timestamp>,
}

/// A record that is fine to decide on and fails when the batch is written.
fn refuse_thirteen<S: Serializer>(count: &u32, serializer: S) -> Result<S::Ok, S::Error> {
    if *count == 13_000 { Err(ser::Error::custom("unlucky")) } else { count.serialize(serializer) }
}

impl taskyard_core::Listed for Note {}

impl Record for Note {
    const KIND: &'static str = "note";

    fn key(&self) -> String {
        self.key.clone()
    }

    fn is_live(&self) -> bool {
        false
    }

    fn expires_at(&self) -> Option<Timestamp> {
        self.until
    }
}

fn note(key: &str, count: u32) -> Note {
    Note { key: key.into(), count, until: None }
}

fn put(note: Note) -> impl Fn(&mut Tx) -> Result<()> {
    move |tx| {
        tx.put_cold(note.clone());
        Ok(())
    }
}

async fn setup() -> (TestYard, Service, Caller) {
    let yard = TestYard::new().await;
    let (service, caller) = (yard.service(), yard.client("acme", "admin").await.caller());
    (yard, service, caller)
}

async fn keys(service: &Service, caller: &Caller, scan: Scan) -> Vec<String> {
    service.scan::<Note>(caller, scan).await.unwrap().into_iter().map(|note| note.key).collect()
}

/// Keeps the tenant's writer inside a transaction until the sender is dropped, so that what is sent meanwhile
/// lands in one batch.
async fn hold_writer(service: &Service, caller: &Caller) -> mpsc::Sender<()> {
    let (release, released) = mpsc::channel();
    let (entered, mut is_inside) = tokio::sync::mpsc::unbounded_channel();
    let (service, caller) = (service.clone(), caller.clone());
    tokio::spawn(async move {
        let hold = move |tx: &mut Tx| {
            tx.put_cold(note("held", 1));
            let _ = (entered.send(()), released.recv());
            Ok(())
        };
        service.write(&caller, hold).await.unwrap();
    });
    is_inside.recv().await;
    release
}

#[tokio::test]
async fn concurrent_writes_each_see_the_one_before() {
    let (yard, service, caller) = setup().await;
    let replica = yard.replica().await;
    let services = [service, replica.service()];
    let increment = |tx: &mut Tx| {
        let count = tx.get::<Note>("n")?.unwrap_or_default().count + 1;
        tx.put_cold(note("n", count));
        Ok(count)
    };

    let counts = join_all((0..200).map(|turn| services[turn % 2].write(&caller, increment))).await;

    let mut counts: Vec<u32> = counts.into_iter().map(Result::unwrap).collect();
    counts.sort();
    assert_eq!(counts, (1..=200).collect::<Vec<_>>());
}

#[tokio::test]
async fn a_command_that_fails_panics_or_cannot_be_written_fails_alone_and_whole() {
    let (_yard, service, caller) = setup().await;
    let hooks = Arc::new(AtomicUsize::new(0));
    let command = |key: &'static str| {
        let hooks = hooks.clone();
        service.write(&caller, move |tx| {
            tx.put_cold(note(&format!("k/{key}"), if key == "unwritable" { 13_000 } else { 1 }));
            let hooks = hooks.clone();
            tx.after_commit(move || _ = hooks.fetch_add(1, Ordering::SeqCst));
            assert_ne!(key, "panics", "this panic is part of the test");
            if key == "refused" { Err(Error::new(Code::Conflict, "no")) } else { Ok(()) }
        })
    };
    let release = hold_writer(&service, &caller).await;

    let batch = join_all(["first", "refused", "panics", "unwritable", "last"].map(command));
    let (outcomes, ()) = tokio::join!(biased; batch, async { drop(release) });

    let codes: Vec<_> = outcomes.into_iter().map(|outcome| outcome.err().map(|error| error.code)).collect();
    assert_eq!(codes, [None, Some(Code::Conflict), Some(Code::InternalError), Some(Code::InternalError), None]);
    assert_eq!(keys(&service, &caller, Scan::prefix("k/", 9)).await, ["k/first", "k/last"]);
    assert_eq!(hooks.load(Ordering::SeqCst), 2);
}

#[tokio::test]
async fn waiting_writes_share_one_commit_and_readers_see_neither_before_it() {
    let (_yard, service, caller) = setup().await;
    let release = hold_writer(&service, &caller).await;
    let mut batch = Box::pin(join_all((0..50).map(|n| service.write(&caller, put(note(&format!("k{n}"), n))))));
    assert!((&mut batch).now_or_never().is_none());

    assert_eq!(service.read(&caller).await.unwrap().position.version, 0);
    assert_eq!(keys(&service, &caller, Scan::prefix("", 99)).await, [""; 0]);
    drop(release);
    assert!(batch.await.iter().all(Result::is_ok));

    assert_eq!(service.read(&caller).await.unwrap().position.version, 2);
    assert_eq!(keys(&service, &caller, Scan::prefix("", 99)).await.len(), 51);
}

#[tokio::test]
async fn a_caller_that_goes_away_does_not_cancel_its_commit() {
    let (_yard, service, caller) = setup().await;
    let release = hold_writer(&service, &caller).await;

    assert!(service.write(&caller, put(note("abandoned", 1))).now_or_never().is_none());
    drop(release);

    let stored = eventually("the commit", async || service.stored::<Note>(&caller, "abandoned").await.unwrap()).await;
    assert_eq!(stored, note("abandoned", 1));
}

#[tokio::test]
async fn a_full_queue_refuses_at_once_and_recovers() {
    let yard = TestYard::builder().set("limits.queued_writes", 4).start().await;
    let (service, caller) = (yard.service(), yard.client("acme", "admin").await.caller());
    let release = hold_writer(&service, &caller).await;

    let flood = join_all((0..6).map(|n| service.write(&caller, put(note(&format!("k{n}"), n)))));
    let (outcomes, ()) = tokio::join!(biased; flood, async { drop(release) });

    let refusals: Vec<_> = outcomes.into_iter().filter_map(Result::err).collect();
    assert_eq!(refusals.iter().map(|error| error.code).collect::<Vec<_>>(), [Code::LimitExceeded; 2]);
    assert!(refusals[0].message.contains("limits.queued_writes"), "{refusals:?}");
    service.write(&caller, put(note("after", 1))).await.unwrap();
}

#[tokio::test]
async fn a_scan_pages_in_byte_order_whatever_the_keys_hold() {
    let (_yard, service, caller) = setup().await;
    let inside = ["a/", "a/\0", "a/\0\0", "a/\u{1}", "a/%", "a/B", "a/_", "a/b", "a/é", "a/楼", "a/\u{10FFFF}"];
    for key in inside.into_iter().chain(["a", "a.", "a0", "A/b", "b"]) {
        service.write(&caller, put(note(key, 1))).await.unwrap();
    }

    for descending in [false, true] {
        let mut seen: Vec<String> = Vec::new();
        for _ in 0..inside.len() {
            let scan = Scan { prefix: "a/".into(), after: seen.last().cloned(), limit: 2, descending };
            seen.extend(keys(&service, &caller, scan).await);
        }
        if descending {
            seen.reverse();
        }
        assert_eq!(seen, inside);
    }
    assert_eq!(keys(&service, &caller, Scan::prefix("a/\0", 9)).await, ["a/\0", "a/\0\0"]);
}

#[tokio::test]
async fn a_scan_in_a_transaction_sees_its_own_writes() {
    let (_yard, service, caller) = setup().await;
    for key in ["a", "b", "d", "e"] {
        service.write(&caller, put(note(key, 1))).await.unwrap();
    }

    let page = service.write(&caller, |tx| {
        tx.jobs().delete_cold::<Note>("a".into());
        tx.put_cold(note("b", 2));
        tx.put_cold(note("c", 2));
        tx.scan::<Note>(Scan::prefix("", 3))
    });

    assert_eq!(page.await.unwrap(), [note("b", 2), note("c", 2), note("d", 1)]);

    let under_prefix = service.write(&caller, |tx| {
        ["a", "b/1", "b0"].into_iter().for_each(|key| tx.put_cold(note(key, 3)));
        tx.scan::<Note>(Scan::prefix("b/", 9))
    });
    assert_eq!(under_prefix.await.unwrap(), [note("b/1", 3)]);
}

#[tokio::test]
async fn an_expired_record_is_missing_and_then_purged() {
    let (yard, service, caller) = setup().await;
    let (start, minute) = (yard.now(), Duration::from_secs(60));
    service.write(&caller, put(Note { until: Some(start + minute), ..note("brief", 1) })).await.unwrap();
    let stored = async || service.stored::<Note>(&caller, "brief").await.unwrap().is_some();

    yard.clock().set(start + minute);
    assert!(!stored().await);
    yard.clock().set(start);
    assert!(stored().await, "it has not been purged yet");

    yard.advance(minute).await;
    yard.clock().set(start);
    assert!(!stored().await);
}

#[tokio::test]
async fn a_tenants_time_never_runs_backwards() {
    let (yard, service, caller) = setup().await;
    let start = yard.now();
    service.write(&caller, put(note("first", 1))).await.unwrap();

    yard.clock().set(start - Duration::from_secs(3600));

    assert_eq!(service.write(&caller, |tx| Ok(tx.now())).await.unwrap(), start);
}
