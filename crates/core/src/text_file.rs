//! Where bytes become text: files as editors, shells and spreadsheets save them.

use std::{
    fs,
    io::{self, Read},
    path::Path,
};

use encoding_rs::UTF_8;
use encoding_rs_io::DecodeReaderBytesBuilder;

pub const BYTE_ORDER_MARK: &str = "\u{feff}";

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line} is not valid {encoding} text. Save the file as UTF-8.")]
pub struct NotText {
    line: usize,
    encoding: &'static str,
}

/// What [`decode_text`] does, for a stream that may be too large to hold.
pub fn text_stream(input: impl Read) -> impl Read {
    DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(input)
}

/// Decodes UTF-8, or UTF-16 that has a byte order mark. Any other encoding could only be guessed at, and a wrong guess
/// would store the wrong names, so it is refused.
pub fn decode_text(bytes: &[u8]) -> Result<String, NotText> {
    let (text, encoding, is_broken) = UTF_8.decode(bytes);
    // UTF-16 with no mark can pass for UTF-8 in which every other byte is zero.
    if is_broken || text.bytes().take(2).any(|byte| byte == 0) {
        let sound = text.split(['\0', char::REPLACEMENT_CHARACTER]).next().unwrap_or_default();
        return Err(NotText { line: sound.split('\n').count(), encoding: encoding.name() });
    }
    // A file that went through two tools may have been marked twice.
    Ok(text.trim_start_matches(BYTE_ORDER_MARK).to_owned())
}

pub fn read_text(path: impl AsRef<Path>) -> io::Result<String> {
    decode_text(&fs::read(path)?).map_err(|error| io::Error::new(io::ErrorKind::InvalidData, error))
}

/// JSON from a socket or a pipe, which is always UTF-8, without the mark that Windows tools put before it.
pub fn without_mark(json: &[u8]) -> &[u8] {
    json.strip_prefix(BYTE_ORDER_MARK.as_bytes()).unwrap_or(json)
}

/// Pasted text without the spaces, and the marks of no width, around it.
pub fn trim_unseen(text: &str) -> &str {
    text.trim_matches(|c: char| c.is_whitespace() || matches!(c, '\u{200b}' | '\u{feff}'))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn utf16(text: &str) -> [Vec<u8>; 2] {
        [u16::to_le_bytes, u16::to_be_bytes].map(|order| text.encode_utf16().flat_map(order).collect())
    }

    #[test]
    fn every_unicode_form_gives_the_same_text() {
        let text = "id,name\r\nlobby,1F大堂 é 🧹 \u{fffd}";
        let marked = format!("\u{feff}{text}");
        for bytes in utf16(&marked).into_iter().chain([text.into(), marked.into()]) {
            assert_eq!(decode_text(&bytes).as_deref(), Ok(text));
        }
    }

    #[test]
    fn utf16_with_no_mark_is_refused() {
        for bytes in ["id,name\nlobby,Lobby", "区域编号,名称"].into_iter().flat_map(utf16) {
            assert_eq!(decode_text(&bytes), Err(NotText { line: 1, encoding: "UTF-8" }));
        }
    }

    #[test]
    fn broken_utf16_is_refused_by_line() {
        let [mut bytes, _] = utf16("\u{feff}id\ncafe\nx");
        bytes.extend([0x00, 0xd8, b'y', 0]);
        assert_eq!(decode_text(&bytes), Err(NotText { line: 3, encoding: "UTF-16LE" }));
    }

    #[test]
    fn a_legacy_encoding_is_refused_by_line() {
        assert_eq!(decode_text(b"id,name\ncafe,Caf\xe9\n"), Err(NotText { line: 2, encoding: "UTF-8" }));
    }
}
