//! A route is declared once, with its handler and its types. The router and the OpenAPI document both come from that.

use std::sync::Arc;

use axum::{
    Extension,
    body::Bytes,
    extract::{Path, State, rejection::PathRejection},
    routing::{MethodFilter, MethodRouter, on},
};
use futures::future::BoxFuture;
use http::{Method, Uri};
use schemars::JsonSchema;
use serde::{Serialize, de::DeserializeOwned};
use taskyard_core::Result;
use taskyard_service::{
    Service,
    tools::{Object, UseCase, schema},
};

use super::wire::{Answer, Call};

type Handler = Arc<dyn Fn(Call) -> BoxFuture<'static, Result<Answer>> + Send + Sync>;

/// A route's method, path, `operationId` and summary.
pub(super) type Heading = (Method, &'static str, &'static str, &'static str);

/// Schemas are made only when the document is asked for.
type Schema = fn() -> Object;

pub(super) enum Gives {
    Json(Schema),
    /// Of this media type.
    Text(&'static str),
}

pub(super) struct Route {
    pub method: Method,
    pub path: &'static str,
    /// Its `operationId`.
    pub name: &'static str,
    pub summary: &'static str,
    pub query: Option<Schema>,
    pub body: Option<Schema>,
    pub gives: Gives,
    pub handler: MethodRouter<Service>,
}

impl Route {
    /// One that answers with an `R` in the envelope.
    pub(crate) fn new<R, F>(heading: Heading, handler: impl Fn(Call) -> F + Copy + Send + Sync + 'static) -> Self
    where
        R: Serialize + JsonSchema,
        F: Future<Output = Result<R>> + Send + 'static,
    {
        let enveloped: Handler = Arc::new(move |call| Box::pin(async move { Answer::success(&handler(call).await?) }));
        Self::assemble(heading, data::<R>(), enveloped)
    }

    /// One that gives its query string to a use case.
    pub(crate) fn view<A, R, F>(heading: Heading, use_case: F) -> Self
    where
        A: DeserializeOwned + JsonSchema + Send + 'static,
        R: Serialize + JsonSchema + 'static,
        F: for<'a> UseCase<'a, A, R> + Copy + Send + Sync + 'static,
    {
        let handler = move |call: Call| async move {
            let query = call.query()?;
            use_case(&call.service, &call.caller, query).await
        };
        Self::new(heading, handler).query::<A>()
    }

    /// One that makes its own answer.
    pub(crate) fn raw<F>(heading: Heading, gives: Gives, handler: fn(Call) -> F) -> Self
    where
        F: Future<Output = Result<Answer>> + Send + 'static,
    {
        Self::assemble(heading, gives, Arc::new(move |call| Box::pin(handler(call))))
    }

    fn assemble((method, path, name, summary): Heading, gives: Gives, handler: Handler) -> Self {
        Self { handler: serve(method.clone(), handler), method, path, name, summary, query: None, body: None, gives }
    }

    pub(crate) fn query<T: JsonSchema>(self) -> Self {
        Self { query: Some(|| schema::published(schema::of_arguments::<T>())), ..self }
    }

    pub(crate) fn body<T: JsonSchema>(self) -> Self {
        Self { body: Some(|| schema::published(schema::of_arguments::<T>())), ..self }
    }
}

/// The envelope around a `T`.
pub(super) fn data<T: JsonSchema>() -> Gives {
    Gives::Json(schema::of_reply::<T>)
}

pub(super) fn serve(method: Method, handler: Handler) -> MethodRouter<Service> {
    let filter = MethodFilter::try_from(method).expect("it is an ordinary method");
    type Segment = Result<Path<String>, PathRejection>;
    on(filter, move |State(service), Extension(caller), Extension(tools), uri: Uri, segment: Segment, bytes: Bytes| {
        let answer = handler(Call { service, caller, tools, uri, segment: segment.ok().map(|Path(text)| text), bytes });
        async move { answer.await.unwrap_or_else(Answer::failure) }
    })
}
