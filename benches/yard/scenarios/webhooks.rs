//! One tenant's events to 20 endpoints: how many go in a second, and how soon after their commit.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::{Result, ensure};
use axum::Router;
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::json;
use taskyard_core::{Clock, Timestamp};
use tokio::net::TcpListener;

use crate::{
    Bench,
    load::{Budget, patiently},
    report::{Report, Target, Unit},
    yard::{TENANT, Yard, token},
};

const ENDPOINTS: usize = 20;
/// Between creates, for a little over 2,000 deliveries a second.
const STEADY: Duration = Duration::from_micros(9500);

#[derive(Deserialize)]
struct Payload {
    timestamp: Timestamp,
}

/// How long after its event each delivery came.
type Delays = Arc<Mutex<Vec<Duration>>>;

pub async fn run(bench: &Bench, report: &mut Report) -> Result<()> {
    let yard = Yard::owning(bench, bench.folder()?, &[("TASKYARD_WEBHOOKS_ALLOWED_HOSTS", "127.0.0.1")]).await?;
    let (delays, http) = (Delays::default(), reqwest::Client::builder().no_proxy().tls_certs_only([]).build()?);
    for _ in 0..ENDPOINTS {
        let endpoint = json!({"url": receiver(delays.clone()).await?, "types": ["task.created"]});
        let request = http.post(format!("http://{}/api/webhooks", yard.endpoint.address));
        request.bearer_auth(token(TENANT)?).json(&endpoint).send().await?.error_for_status()?;
    }

    let (events, began) = (bench.scaled(5000, 50), Instant::now());
    let create = async |connection: &mut crate::http::Connection, n| connection.create(&yard.client, n).await.map(drop);
    yard.endpoint.drive(8, Budget::count(events), create).await?;
    let rate = all(&delays, events).await?.len() as f64 / began.elapsed().as_secs_f64();
    report.ratio("A burst to 20 endpoints", Unit::PerSecond, rate, ("wanted", 2000.0), Target::AtLeast(1.0));

    let (events, began, mut connection) = (bench.scaled(2000, 50), Instant::now(), yard.endpoint.connection().await?);
    let mut beat = tokio::time::interval(STEADY);
    for n in 0..events {
        beat.tick().await;
        connection.create(&yard.client, n).await?;
    }
    let steady = all(&delays, events).await?;
    let rate = Unit::PerSecond.show(steady.len() as f64 / began.elapsed().as_secs_f64());
    let [p50, p99] = [50, 99].map(|percent| steady[steady.len() * percent / 100].as_secs_f64());
    report.under(&format!("From commit to receiver at {rate}: p50"), Unit::Seconds, p50, 0.1);
    report.note(format!("At that rate the 99th percentile is {}.", Unit::Seconds.show(p99)));
    Ok(())
}

/// Gives its URL.
async fn receiver(delays: Delays) -> Result<String> {
    let receive = async move |axum::Json(payload): axum::Json<Payload>| {
        delays.lock().push(Clock::system().now().since(payload.timestamp));
    };
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let url = format!("http://{}/", listener.local_addr()?);
    tokio::spawn(axum::serve(listener, Router::new().fallback(receive)).into_future());
    Ok(url)
}

/// Waits for the deliveries of so many events, and gives their delays in order.
async fn all(delays: &Delays, events: usize) -> Result<Vec<Duration>> {
    patiently(async {
        while delays.lock().len() < events * ENDPOINTS {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
        let mut all = std::mem::take(&mut *delays.lock());
        ensure!(all.len() == events * ENDPOINTS, "Some events came twice");
        all.sort();
        Ok(all)
    })
    .await
}
