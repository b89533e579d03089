//! A file's text as a model might get it. A check for hidden text or secrets can't trust the
//! file's name, nor that it is valid in any one encoding.

/// How much of a file's start tells that it isn't UTF-16 or UTF-32.
const SAMPLE: usize = 4096;
/// A file with a greater share of bytes that no text has is taken as binary.
const MAX_ODD_PERCENT: usize = 10;

/// The text of a file in UTF-16 or UTF-32. With no byte order mark, ASCII's zeros give it away.
pub(crate) fn wide_text(bytes: &[u8]) -> Option<String> {
    let sample = &bytes[..bytes.len().min(SAMPLE)];
    if !sample.contains(&0) && !matches!(sample, [0xff, 0xfe, ..] | [0xfe, 0xff, ..]) {
        return None;
    }
    for (width, is_big_endian) in [(4, false), (4, true), (2, false), (2, true)] {
        let unit = |bytes: &[u8]| {
            let push = |unit: u32, byte: &u8| unit << 8 | u32::from(*byte);
            if is_big_endian {
                bytes.iter().fold(0, push)
            } else {
                bytes.iter().rev().fold(0, push)
            }
        };
        let is_mostly_ascii = |bytes: &[u8]| {
            let units = bytes.chunks_exact(width).map(unit);
            let ascii = units.filter(|unit| matches!(unit, 9 | 10 | 13 | 32..127)).count();
            ascii * 2 > bytes.len() / width
        };
        let has_mark = sample.chunks_exact(width).next().map(unit) == Some(0xfeff);
        // A font starts with a table of names in UTF-16, so the whole file must agree.
        if !(has_mark || (is_mostly_ascii(sample) && is_mostly_ascii(bytes))) {
            continue;
        }
        let units = bytes.chunks_exact(width).map(unit);
        let or_mark = |c: Option<char>| c.unwrap_or(char::REPLACEMENT_CHARACTER);
        return Some(match width {
            2 => {
                char::decode_utf16(units.map(|unit| unit as u16)).map(|c| or_mark(c.ok())).collect()
            }
            _ => units.map(|unit| or_mark(char::from_u32(unit))).collect(),
        });
    }
    None
}

/// Whether `bytes`, which aren't valid UTF-8, are still mostly text.
pub(crate) fn is_mostly_text(bytes: &[u8]) -> bool {
    let is_control = |byte: &u8| byte.is_ascii_control() && !byte.is_ascii_whitespace();
    let sample = &bytes[..bytes.len().min(16 * SAMPLE)];
    let mut odd = 0;
    for chunk in sample.utf8_chunks() {
        odd += chunk.invalid().len() + chunk.valid().bytes().filter(is_control).count();
    }
    odd <= sample.len() * MAX_ODD_PERCENT / 100 + 4
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_binary_that_starts_with_wide_text_is_none() {
        let names = b"\0A".repeat(SAMPLE);
        assert!(wide_text(&names).is_some());
        assert_eq!(wide_text(&[names, b"\x20\x2e".repeat(2 * SAMPLE)].concat()), None);
    }
}
