//! Reads a request's body within the limits on size, time, nesting and memory.

use std::time::Duration;

use axum::body::{Body, HttpBody};
use bytes::{Bytes, BytesMut};
use http_body_util::BodyExt;

use super::{admission::Permit, refusal::Refusal};
use crate::{base::without_mark, config::Settings};

/// A body that needs less memory than this is not counted, so that large ones never crowd out ordinary calls.
const UNCOUNTED_BYTES: usize = 32 * 1024;
/// About what one parsed JSON value costs, however short it is as text.
const BYTES_PER_VALUE: usize = 128;

/// What can be told of JSON without parsing it.
#[derive(Debug, PartialEq, Eq)]
pub struct Shape {
    depth: usize,
    values: usize,
    /// More than one in a JSON-RPC batch.
    pub messages: u32,
}

pub async fn read(body: Body, settings: &Settings, permit: &mut Permit) -> Result<(Bytes, Shape), Refusal> {
    let seconds = settings.http.body_timeout_seconds;
    let reading = tokio::time::timeout(Duration::from_secs(seconds), collect(body, settings.limits.body_bytes, permit));
    let bytes = reading.await.map_err(|_| Refusal::SlowBody(seconds))??;
    let bytes = bytes.slice_ref(without_mark(&bytes));
    let shape = Shape::of(&bytes);
    if shape.depth > settings.limits.json_depth {
        return Err(Refusal::Depth(settings.limits.json_depth));
    }
    reserve(permit, bytes.len() + shape.values * BYTES_PER_VALUE)?;
    Ok((bytes, shape))
}

async fn collect(mut body: Body, limit: usize, permit: &mut Permit) -> Result<Bytes, Refusal> {
    if body.size_hint().lower() > limit as u64 {
        return Err(Refusal::BodySize(limit));
    }
    let mut all = BytesMut::new();
    while let Some(frame) = body.frame().await {
        let Ok(chunk) = frame.map_err(|_| Refusal::BrokenBody)?.into_data() else { continue };
        let length = all.len() + chunk.len();
        if length > limit {
            return Err(Refusal::BodySize(limit));
        }
        if all.is_empty() && body.is_end_stream() {
            return Ok(chunk);
        }
        reserve(permit, length)?;
        all.extend_from_slice(&chunk);
    }
    Ok(all.freeze())
}

fn reserve(permit: &mut Permit, bytes: usize) -> Result<(), Refusal> {
    if bytes > UNCOUNTED_BYTES { permit.reserve(bytes) } else { Ok(()) }
}

impl Shape {
    fn of(json: &[u8]) -> Self {
        let batch = json.trim_ascii_start().starts_with(b"[");
        let (mut shape, mut depth) = (Self { depth: 0, values: 1, messages: 1 }, 0_usize);
        let mut bytes = json.iter();
        while let Some(byte) = bytes.next() {
            match byte {
                b'"' => {
                    while bytes.find(|byte| matches!(byte, b'"' | b'\\')) == Some(&b'\\') {
                        bytes.next();
                    }
                }
                b'[' | b'{' => {
                    depth += 1;
                    shape.values += 1;
                    shape.depth = shape.depth.max(depth);
                }
                b']' | b'}' => depth = depth.saturating_sub(1),
                b',' => {
                    shape.values += 1;
                    shape.messages += u32::from(batch && depth == 1);
                }
                _ => {}
            }
        }
        shape
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn brackets_and_commas_in_text_do_not_count() {
        assert_eq!(Shape::of(br#"{"a": "[[[,\"[[\\", "b": [1]}"#), Shape { depth: 2, values: 4, messages: 1 });
    }

    #[test]
    fn a_batch_has_one_message_for_each_item() {
        assert_eq!(Shape::of(br#" [{"a": 1, "b": 2}, {}, {}]"#).messages, 3);
    }
}
