//! A webhook's receiver on a loopback port of its own.

use std::sync::Arc;

use axum::{Router, response::IntoResponse};
use http::{HeaderMap, StatusCode, Uri};
use parking_lot::Mutex;
use serde_json::Value;
use tokio::{net::TcpListener, sync::watch, task::JoinHandle};

/// The setting that lets a service reach a receiver.
pub const LOOPBACK_ALLOWED: (&str, &str) = ("webhooks.allowed_hosts", "127.0.0.1");

#[derive(Clone, Copy, PartialEq)]
pub enum Mood {
    /// Every answer has a `Location` on the receiver itself.
    Answers(u16),
    /// With 429, and this `Retry-After`.
    Busy(u32),
    /// Until its mood changes, and then it fails.
    Hangs,
}

#[derive(Clone, Debug)]
pub struct Arrival {
    pub path: String,
    pub headers: HeaderMap,
    pub text: String,
    pub body: Value,
    pub accepted: bool,
}

impl Arrival {
    pub fn header(&self, name: &str) -> &str {
        self.headers[name].to_str().unwrap()
    }
}

pub struct Receiver {
    pub port: u16,
    mood: watch::Sender<Mood>,
    arrivals: Arc<Mutex<Vec<Arrival>>>,
    serving: JoinHandle<()>,
}

impl Receiver {
    pub async fn start() -> Self {
        let (mood, moods) = watch::channel(Mood::Answers(200));
        let (arrivals, listener) = (Arc::<Mutex<Vec<_>>>::default(), TcpListener::bind("127.0.0.1:0").await.unwrap());
        let (port, kept) = (listener.local_addr().unwrap().port(), arrivals.clone());
        let receive = async move |uri: Uri, headers: HeaderMap, text: String| {
            let (mood, body) = (*moods.borrow(), serde_json::from_str(&text).unwrap());
            let accepted = matches!(mood, Mood::Answers(200..300));
            kept.lock().push(Arrival { path: uri.path().into(), headers, text, body, accepted });
            match mood {
                Mood::Answers(status) => {
                    (StatusCode::from_u16(status).unwrap(), [("location", "/moved")], "words ".repeat(50))
                        .into_response()
                }
                Mood::Busy(seconds) => (StatusCode::TOO_MANY_REQUESTS, [("retry-after", seconds)]).into_response(),
                Mood::Hangs => {
                    let _ = moods.clone().wait_for(|mood| *mood != Mood::Hangs).await;
                    StatusCode::BAD_GATEWAY.into_response()
                }
            }
        };
        let serving = tokio::spawn(async { axum::serve(listener, Router::new().fallback(receive)).await.unwrap() });
        Self { port, mood, arrivals, serving }
    }

    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}/hook", self.port)
    }

    pub fn set(&self, mood: Mood) {
        self.mood.send_replace(mood);
    }

    pub fn count(&self) -> usize {
        self.arrivals.lock().len()
    }

    /// What has come since the last call.
    pub fn take(&self) -> Vec<Arrival> {
        std::mem::take(&mut self.arrivals.lock())
    }
}

impl Drop for Receiver {
    fn drop(&mut self) {
        self.serving.abort();
    }
}
