//! A route is declared once, with its handler and its types. The router and the OpenAPI document both come from that.

use axum::{
    handler::Handler,
    routing::{MethodFilter, MethodRouter, on},
};
use http::Method;
use schemars::JsonSchema;
use taskyard_service::{
    Service,
    tools::{Object, schema},
};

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
    pub fn new<T: 'static>(
        (method, path): (Method, &'static str),
        (name, summary): (&'static str, &'static str),
        gives: Gives,
        handler: impl Handler<T, Service>,
    ) -> Self {
        let filter = MethodFilter::try_from(method.clone()).expect("it is an ordinary method");
        Self { method, path, name, summary, query: None, body: None, gives, handler: on(filter, handler) }
    }

    pub fn query<T: JsonSchema>(self) -> Self {
        Self { query: Some(|| schema::published(schema::of_arguments::<T>())), ..self }
    }

    pub fn body<T: JsonSchema>(self) -> Self {
        Self { body: Some(|| schema::published(schema::of_arguments::<T>())), ..self }
    }
}

/// The envelope around a `T`.
pub(super) fn data<T: JsonSchema>() -> Gives {
    Gives::Json(schema::of_reply::<T>)
}
