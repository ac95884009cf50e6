//! Reads messages from a pipe, within the limits that HTTP has too.

use std::io;

use bytes::Bytes;
use serde_json::Value;
use taskyard_core::{Error, Limits, Result, without_mark};
use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt};

/// The next line, or why it is refused. No more of it than the limit is ever held.
pub(crate) async fn next(
    input: &mut (impl AsyncBufRead + Unpin),
    limits: &Limits,
) -> io::Result<Option<Result<Bytes>>> {
    let (most, mut line, mut too_long) = (limits.body_bytes, Vec::new(), false);
    while input.take(most as u64 + 1).read_until(b'\n', &mut line).await? > most && !line.ends_with(b"\n") {
        too_long = true;
        line.clear();
    }
    if too_long {
        return Ok(Some(Err(Error::limit("body_bytes", most, "The message is too long."))));
    }
    if line.is_empty() {
        return Ok(None);
    }
    let line = Bytes::from(line);
    let line = line.slice_ref(without_mark(&line));
    let may_be_deep = line.iter().filter(|byte| matches!(byte, b'[' | b'{')).count() > limits.json_depth;
    if may_be_deep && serde_json::from_slice(&line).is_ok_and(|message| depth(&message) > limits.json_depth) {
        return Ok(Some(Err(Error::limit("json_depth", limits.json_depth, "The message is nested too deeply."))));
    }
    Ok(Some(Ok(line)))
}

/// The parser bounds this recursion.
fn depth(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
        Value::Object(fields) => 1 + fields.values().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}
