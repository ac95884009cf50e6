//! The routes under `/api/tokens`.

use axum::{Extension, body::Bytes, extract::State};
use http::Method;
use taskyard_runtime::tokens::IssuedToken;
use taskyard_service::{
    Service,
    tokens::{Issued, NewToken, TokenList},
};

use super::{
    api::{Segment, Who, text},
    routes::{Route, data},
    wire::{Answer, body},
};

pub(super) fn routes() -> [Route; 3] {
    let (all, one) = ("/api/tokens", "/api/tokens/{id}");
    [
        Route::new(
            (Method::GET, all),
            ("list_tokens", "The tokens that admins have issued."),
            data::<TokenList>(),
            list,
        ),
        Route::new(
            (Method::POST, all),
            ("issue_token", "Issue a token for an agent or a robot."),
            data::<Issued>(),
            issue,
        )
        .body::<NewToken>(),
        Route::new((Method::DELETE, one), ("revoke_token", "Revoke an issued token."), data::<IssuedToken>(), revoke),
    ]
}

async fn list(State(service): State<Service>, Extension(caller): Who) -> Answer {
    service.list_tokens(&caller).await.into()
}

async fn issue(State(service): State<Service>, Extension(caller): Who, given: Bytes) -> Result<Answer, Answer> {
    Ok(service.issue_token(&caller, body(&given)?).await.into())
}

async fn revoke(State(service): State<Service>, Extension(caller): Who, id: Segment) -> Result<Answer, Answer> {
    Ok(service.revoke_token(&caller, &text(id)?).await.into())
}
