//! Reads a request's body within the limits on size, time, nesting and memory, and accounts for a response's.

use std::time::Duration;

use axum::{
    body::{Body, HttpBody},
    response::Response,
};
use bytes::{Bytes, BytesMut};
use http_body_util::BodyExt;
use taskyard_core::{Held, without_mark};
use taskyard_service::config::Settings;

use super::{admission::Permit, refusal::Refusal};

/// A body that needs less memory than this is not counted, so that large ones never crowd out ordinary calls.
const UNCOUNTED_BYTES: usize = 32 * 1024;
/// About what one JSON value costs while it is parsed, however short it is as text. A list or object costs two more.
const BYTES_PER_VALUE: usize = 256;
/// However small the budget for bodies is set, one that is alone may parse to this, if the process has the memory.
const ALWAYS_PARSED_BYTES: usize = 256 * 1024 * 1024;

/// What can be told of JSON without parsing it.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Shape {
    depth: usize,
    values: usize,
    /// More than one in a JSON-RPC batch.
    pub messages: u32,
}

pub(crate) async fn read(body: Body, settings: &Settings, permit: &mut Permit) -> Result<(Bytes, Shape), Refusal> {
    let seconds = settings.http.body_timeout_seconds;
    let reading = tokio::time::timeout(Duration::from_secs(seconds), collect(body, settings.limits.body_bytes, permit));
    let bytes = reading.await.map_err(|_| Refusal::SlowBody(seconds))??;
    let bytes = bytes.slice_ref(without_mark(&bytes));
    let shape = Shape::of(&bytes);
    if shape.depth > settings.limits.json_depth {
        return Err(Refusal::Depth(settings.limits.json_depth));
    }
    Ok((bytes, shape))
}

/// Reserves what the body will take once it is parsed.
pub(crate) fn make_room(body: &[u8], shape: &Shape, settings: &Settings, permit: &mut Permit) -> Result<(), Refusal> {
    let most = settings.http.buffered_bytes.max(ALWAYS_PARSED_BYTES.min(settings.memory.shares().total / 4));
    if shape.parsed_bytes() > most {
        return Err(Refusal::Values(most));
    }
    reserve(permit, body.len() + shape.parsed_bytes())
}

/// Keeps `held` until the last of the response's bytes has been sent.
pub(crate) async fn holding(response: Response, held: Held) -> Response {
    struct Sending(Bytes, #[expect(dead_code)] Held);

    impl AsRef<[u8]> for Sending {
        fn as_ref(&self) -> &[u8] {
            &self.0
        }
    }

    // Its size is known, so it is in memory already.
    let (head, body) = response.into_parts();
    let bytes = body.collect().await.unwrap_or_default().to_bytes();
    Response::from_parts(head, Bytes::from_owner(Sending(bytes, held)).into())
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
    pub(crate) fn parsed_bytes(&self) -> usize {
        self.values.saturating_mul(BYTES_PER_VALUE)
    }

    fn of(json: &[u8]) -> Self {
        let batch = json.trim_ascii_start().starts_with(b"[");
        let (mut shape, mut depth) = (Self { depth: 0, values: 1, messages: 1 }, 0_usize);
        let mut bytes = json.iter();
        while let Some(byte) = bytes.next() {
            match byte {
                b'"' => {
                    let onward = bytes.as_slice();
                    while bytes.find(|byte| matches!(byte, b'"' | b'\\')) == Some(&b'\\') {
                        bytes.next();
                    }
                    shape.values += values_in_text(&onward[..onward.len() - bytes.len()]);
                }
                b'[' | b'{' => {
                    depth += 1;
                    shape.values += 2;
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

/// A tool reads a list or an object that was sent as a string too. That is parsed once and not twice, so it costs half.
fn values_in_text(text: &[u8]) -> usize {
    let is_space = |byte: &&u8| byte.is_ascii_whitespace() || b"\\nrt".contains(byte);
    if text.len() < UNCOUNTED_BYTES || !matches!(text.iter().find(|byte| !is_space(byte)), Some(b'[' | b'{')) {
        return 0;
    }
    text.iter().map(|byte| usize::from(*byte == b',') + 2 * usize::from(b"[{".contains(byte))).sum::<usize>() / 2
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn brackets_and_commas_in_text_do_not_count() {
        assert_eq!(Shape::of(br#"{"a": "[[[,\"[[\\", "b": [1]}"#), Shape { depth: 2, values: 6, messages: 1 });
    }

    #[test]
    fn a_batch_has_one_message_for_each_item() {
        assert_eq!(Shape::of(br#" [{"a": 1, "b": 2}, {}, {}]"#).messages, 3);
    }
}
