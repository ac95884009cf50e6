//! The routes under `/api/tokens`.

use http::Method;
use taskyard_service::tokens::NewToken;

use super::{route::Route, wire::Call};

pub(super) fn routes() -> [Route; 3] {
    let (all, one) = ("/api/tokens", "/api/tokens/{id}");
    [
        Route::new((Method::GET, all, "list_tokens", "The tokens that admins have issued."), async |call: Call| {
            call.service.list_tokens(&call.caller).await
        }),
        Route::new((Method::POST, all, "issue_token", "Issue a token for an agent or a robot."), async |call: Call| {
            call.service.issue_token(&call.caller, call.body()?).await
        })
        .body::<NewToken>(),
        Route::new((Method::DELETE, one, "revoke_token", "Revoke an issued token."), async |call: Call| {
            call.service.revoke_token(&call.caller, call.segment()?).await
        }),
    ]
}
