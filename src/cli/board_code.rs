//! Signing in to `taskyard board`. Its link is an argument of the browser's process, which other users can read, so the link
//! holds no token. It holds a code, which the page exchanges for the token once.

use std::sync::Arc;

use aws_lc_rs::constant_time::verify_slices_are_equal;
use axum::{Router, extract::State, routing::post};
use http::StatusCode;
use parking_lot::Mutex;
use tokio::sync::Notify;

struct Offer {
    code: String,
    token: String,
}

/// Holds one code at a time.
#[derive(Default)]
pub(super) struct Codes {
    offer: Mutex<Option<Offer>>,
    used: Notify,
}

impl Codes {
    /// A new code for `token`.
    pub(crate) fn offer(&self, token: &str) -> String {
        let code = uuid::Uuid::new_v4().simple().to_string();
        *self.offer.lock() = Some(Offer { code: code.clone(), token: token.into() });
        code
    }

    /// Resolves once the code has been used.
    pub(crate) async fn used(&self) {
        self.used.notified().await;
    }

    pub(crate) fn route(self: &Arc<Self>) -> Router {
        Router::new().route("/sign-in", post(exchange)).with_state(self.clone())
    }
}

async fn exchange(State(codes): State<Arc<Codes>>, code: String) -> Result<String, StatusCode> {
    let matches = |offer: &mut Offer| verify_slices_are_equal(offer.code.as_bytes(), code.as_bytes()).is_ok();
    let offer = codes.offer.lock().take_if(matches).ok_or(StatusCode::FORBIDDEN)?;
    codes.used.notify_one();
    Ok(offer.token)
}
