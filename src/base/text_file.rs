//! Text files as editors and spreadsheets save them.

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line} is not valid {encoding} text. Save the file as UTF-8.")]
pub struct NotText {
    line: usize,
    encoding: &'static str,
}

/// Decodes UTF-8 or UTF-16, with or without a byte order mark. Any other encoding could only be guessed at, and
/// a wrong guess would store the wrong names, so it is refused.
pub fn decode_text(bytes: &[u8]) -> Result<String, NotText> {
    let (encoding, mark) = Encoding::for_bom(bytes).unwrap_or_else(|| (unmarked_encoding(bytes), 0));
    let (text, malformed) = encoding.decode_without_bom_handling(&bytes[mark..]);
    if malformed {
        let line = 1 + text.chars().take_while(|c| *c != char::REPLACEMENT_CHARACTER).filter(|c| *c == '\n').count();
        return Err(NotText { line, encoding: encoding.name() });
    }
    // A file that went through two tools may have been marked twice.
    Ok(text.trim_start_matches('\u{feff}').to_owned())
}

/// In UTF-16, one byte of each ASCII character is zero.
fn unmarked_encoding(bytes: &[u8]) -> &'static Encoding {
    let start = &bytes[..bytes.len().min(4096)];
    let zeros = |side| start.iter().skip(side).step_by(2).filter(|byte| **byte == 0).count();
    match (zeros(0), zeros(1)) {
        (even, odd) if even.max(odd) * 16 <= start.len() => UTF_8,
        (even, odd) if even > odd => UTF_16BE,
        _ => UTF_16LE,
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
    fn a_legacy_encoding_is_refused_by_line() {
        assert_eq!(decode_text(b"id,name\ncafe,Caf\xe9\n"), Err(NotText { line: 2, encoding: "UTF-8" }));
    }
}
