//! What a waiting call and its transport tell each other.

use std::sync::Arc;

use taskyard_core::{Code, Error};
use tokio::sync::Notify;

/// Tells the transport that a call has begun to wait.
#[derive(Clone, Default)]
pub(crate) struct Parked(Arc<Notify>);

impl Parked {
    pub(crate) fn tell(&self) {
        self.0.notify_one();
    }

    pub(crate) async fn wait(&self) {
        self.0.notified().await;
    }
}

pub(crate) fn cancelled() -> Error {
    Error::new(Code::InvalidState, "The call was cancelled.")
}
