//! Where bytes become text: files as editors, shells and spreadsheets save them.

use std::{
    fs,
    io::{self, Read},
    path::Path,
};

use encoding_rs::{Encoding, UTF_16BE, UTF_16LE};
use encoding_rs_io::DecodeReaderBytesBuilder;

pub const BYTE_ORDER_MARK: &str = "\u{feff}";

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line} is not valid {encoding} text. Save the file as UTF-8.")]
pub struct NotText {
    line: usize,
    encoding: &'static str,
}

/// The one decoder. It gives UTF-8 with no mark, from UTF-8 or from UTF-16 that is marked or is `unmarked`.
fn decoder(input: impl Read, unmarked: Option<&'static Encoding>) -> impl Read {
    DecodeReaderBytesBuilder::new().encoding(unmarked).utf8_passthru(true).strip_bom(true).build(input)
}

/// The text of a stream that may be too large to hold.
pub fn text_stream(input: impl Read) -> impl Read {
    decoder(input, None)
}

/// Decodes UTF-8 or UTF-16, with or without a byte order mark. Any other encoding could only be guessed at, and
/// a wrong guess would store the wrong names, so it is refused.
pub fn decode_text(bytes: &[u8]) -> Result<String, NotText> {
    let encoding = Encoding::for_bom(bytes).map(|(marked, _)| marked).or_else(|| unmarked_utf16(bytes));
    let wide = encoding.filter(|encoding| *encoding != encoding.output_encoding());
    let refuse = |before: &[u8]| NotText {
        line: before.split(|byte| *byte == b'\n').count(),
        encoding: wide.map_or("UTF-8", Encoding::name),
    };
    let mut utf8 = Vec::with_capacity(bytes.len());
    decoder(bytes, wide).read_to_end(&mut utf8).map_err(|_| refuse(&[]))?;
    let text = str::from_utf8(&utf8).map_err(|error| refuse(&utf8[..error.valid_up_to()]))?;
    // Broken UTF-16 comes out as replacement characters that the file does not have.
    let written = || bytes.chunks(2).filter(|unit| matches!(unit, [0xfd, 0xff] | [0xff, 0xfd])).count();
    match wide.and_then(|_| text.match_indices(char::REPLACEMENT_CHARACTER).nth(written())) {
        Some((at, _)) => Err(refuse(&utf8[..at])),
        // A file that went through two tools may have been marked twice.
        None => Ok(text.trim_start_matches(BYTE_ORDER_MARK).to_owned()),
    }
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

/// In UTF-16, one byte of each ASCII character is zero.
fn unmarked_utf16(bytes: &[u8]) -> Option<&'static Encoding> {
    let start = &bytes[..bytes.len().min(4096)];
    let zeros = |side| start.iter().skip(side).step_by(2).filter(|byte| **byte == 0).count();
    match (zeros(0), zeros(1)) {
        (even, odd) if even.max(odd) * 16 <= start.len() => None,
        (even, odd) if even > odd => Some(UTF_16BE),
        _ => Some(UTF_16LE),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_unicode_form_gives_the_same_text() {
        let text = "id,name\r\nlobby,1F大堂 é 🧹";
        for saved in [text.to_owned(), format!("\u{feff}{text}")] {
            let little = saved.encode_utf16().flat_map(u16::to_le_bytes).collect();
            let big = saved.encode_utf16().flat_map(u16::to_be_bytes).collect();
            for bytes in [saved.into_bytes(), little, big] {
                assert_eq!(decode_text(&bytes).as_deref(), Ok(text));
            }
        }
    }

    #[test]
    fn broken_utf16_is_refused_by_line_and_a_written_replacement_character_is_not() {
        let mut bytes: Vec<u8> = "\u{feff}id\nca\u{fffd}\nx".encode_utf16().flat_map(u16::to_le_bytes).collect();
        assert_eq!(decode_text(&bytes).as_deref(), Ok("id\nca\u{fffd}\nx"));
        bytes.extend([0x00, 0xd8, b'y', 0]);
        assert_eq!(decode_text(&bytes), Err(NotText { line: 3, encoding: "UTF-16LE" }));
    }

    #[test]
    fn a_legacy_encoding_is_refused_by_line() {
        assert_eq!(decode_text(b"id,name\ncafe,Caf\xe9\n"), Err(NotText { line: 2, encoding: "UTF-8" }));
    }
}
