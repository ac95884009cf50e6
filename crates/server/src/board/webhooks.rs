//! The routes under `/api/webhooks`.

use axum::{Extension, body::Bytes, extract::State};
use http::Method;
use taskyard_service::{
    Service,
    webhooks::{NewWebhook, Replay, Webhook, WebhookList},
};

use super::{
    api::{Segment, Who, text},
    routes::{Route, data},
    wire::{Answer, body},
};

/// A route that calls a use case with the webhook in its path.
macro_rules! on_one {
    ($method:ident $path:literal, $use_case:ident, $summary:literal) => {
        Route::new(
            (Method::$method, $path),
            (stringify!($use_case), $summary),
            data::<Webhook>(),
            async |State(service): State<Service>, Extension(caller): Who, id: Segment| {
                Ok::<_, Answer>(Answer::from(service.$use_case(&caller, &text(id)?).await))
            },
        )
    };
}

pub(super) fn routes() -> Vec<Route> {
    vec![
        Route::new(
            (Method::GET, "/api/webhooks"),
            ("list_webhooks", "List the webhooks."),
            data::<WebhookList>(),
            list,
        ),
        Route::new(
            (Method::POST, "/api/webhooks"),
            ("add_webhook", "Add a webhook, and get its secret."),
            data::<Webhook>(),
            add,
        )
        .body::<NewWebhook>(),
        on_one!(GET "/api/webhooks/{id}", show_webhook, "Show a webhook, with its recent attempts."),
        on_one!(DELETE "/api/webhooks/{id}", delete_webhook, "Delete a webhook."),
        on_one!(POST "/api/webhooks/{id}/test", test_webhook, "Send a test message now. It is the first of the attempts."),
        on_one!(POST "/api/webhooks/{id}/rotate", rotate_webhook, "Get a new secret. The old one also signs for a day."),
        on_one!(POST "/api/webhooks/{id}/disable", disable_webhook, "Stop sending."),
        on_one!(POST "/api/webhooks/{id}/enable", enable_webhook, "Go on at once from where it stopped."),
        Route::new(
            (Method::POST, "/api/webhooks/{id}/replay"),
            ("replay_webhook", "Send the events from a time on."),
            data::<Webhook>(),
            replay,
        )
        .body::<Replay>(),
    ]
}

async fn list(State(service): State<Service>, Extension(caller): Who) -> Answer {
    service.list_webhooks(&caller).await.into()
}

async fn add(State(service): State<Service>, Extension(caller): Who, given: Bytes) -> Result<Answer, Answer> {
    Ok(service.add_webhook(&caller, body(&given)?).await.into())
}

async fn replay(
    State(service): State<Service>,
    Extension(caller): Who,
    id: Segment,
    given: Bytes,
) -> Result<Answer, Answer> {
    Ok(service.replay_webhook(&caller, &text(id)?, body(&given)?).await.into())
}
