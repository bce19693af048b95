//! The values of literal tokens.

use super::ast::Format;
use super::limits::MAX_FORMAT_WIDTH;
use crate::diagnostic::Diagnostic;
use crate::source::Span;

/// `after_minus` lets in the one decimal number that fits only when it is negated.
pub fn int(text: &str, span: Span, after_minus: bool) -> Result<i64, Diagnostic> {
    let (radix, digits) = match text.split_at_checked(2) {
        Some(("0x", digits)) => (16, digits),
        Some(("0b", digits)) => (2, digits),
        _ => (10, text),
    };
    let digits = digits.replace('_', "");
    if digits.is_empty() || !digits.chars().all(|digit| digit.is_digit(radix)) {
        return Err(malformed_number(span));
    }
    let largest = if radix == 10 { i64::MAX as u64 + u64::from(after_minus) } else { u64::MAX };
    match u64::from_str_radix(&digits, radix) {
        Ok(value) if value <= largest => Ok(value as i64),
        _ => Err(Diagnostic::error("this number is too large for an `int`")
            .label(span, format!("the largest is {}", i64::MAX))),
    }
}

pub fn float(text: &str, span: Span) -> Result<f64, Diagnostic> {
    match text.replace('_', "").parse::<f64>() {
        Ok(value) if value.is_finite() => Ok(value),
        Ok(_) => Err(Diagnostic::error("this number is too large for a `float`").label(span, "it would be infinite")),
        Err(_) => Err(malformed_number(span)),
    }
}

fn malformed_number(span: Span) -> Diagnostic {
    Diagnostic::error("malformed number")
        .label(span, "not an `int` or a `float`")
        .help("numbers look like 42, 1_000, 0xff, 0b101, 1.5 or 2e9, and have no suffix")
}

pub fn byte(text: &str, span: Span) -> Result<u8, Diagnostic> {
    let inside = &text[2..text.len() - 1];
    let value = match inside.as_bytes() {
        [b'\\', kind, ..] if *kind != b'u' => escape(inside).filter(|&(_, length)| length == inside.len()),
        &[byte] => Some((char::from(byte), 1)),
        _ => None,
    };
    value.map(|(character, _)| character as u8).ok_or_else(|| {
        Diagnostic::error("malformed byte")
            .label(span, "not one ASCII character or escape")
            .help("a byte looks like b'a', b'\\n' or b'\\xff'")
    })
}

/// The text between a string's quotes and insertions.
pub fn text(mut rest: &str, span: Span) -> Result<String, Diagnostic> {
    let mut value = String::with_capacity(rest.len());
    while let Some(at) = rest.find('\\') {
        value += &rest[..at];
        rest = &rest[at..];
        let start = span.end - rest.len() as u32;
        let Some((character, length)) = escape(rest) else {
            return Err(Diagnostic::error("unknown escape")
                .label(Span { start, end: start + 1, ..span }, "this backslash starts no escape")
                .help(r#"the escapes are \n \r \t \0 \\ \" \' \{ \} \xNN and \u{N}"#));
        };
        if rest.starts_with("\\x") && !character.is_ascii() {
            return Err(Diagnostic::error("this escape is not ASCII")
                .label(Span { start, end: start + 4, ..span }, "in a `str`, the largest is `\\x7f`")
                .help(format!("write `\\u{{{:x}}}`", character as u32)));
        }
        value.push(character);
        rest = &rest[length..];
    }
    Ok(value + rest)
}

/// The character that the escape at the start of `text` stands for, and the escape's length.
fn escape(text: &str) -> Option<(char, usize)> {
    let hexadecimal = |digits: &str| {
        let is_valid = digits.len() <= 6 && digits.bytes().all(|digit| digit.is_ascii_hexdigit());
        char::from_u32(u32::from_str_radix(digits, 16).ok().filter(|_| is_valid)?)
    };
    match text[1..].chars().next()? {
        'n' => Some(('\n', 2)),
        'r' => Some(('\r', 2)),
        't' => Some(('\t', 2)),
        '0' => Some(('\0', 2)),
        itself @ ('\\' | '"' | '\'' | '{' | '}') => Some((itself, 2)),
        'x' => Some((hexadecimal(text.get(2..4)?)?, 4)),
        'u' => {
            let (digits, _) = text[2..].strip_prefix('{')?.split_once('}')?;
            Some((hexadecimal(&digits.replace('_', ""))?, digits.len() + 4))
        }
        _ => None,
    }
}

/// `:>8`, `:<8`, `:.3` or `:>8.3`.
pub fn format(text: &str, span: Span) -> Result<Format, Diagnostic> {
    let malformed = || {
        Diagnostic::error("unknown format")
            .label(span, "not a width or a number of decimals")
            .help("the formats are {x}, {x:.3}, {x:>8}, {x:<8} and {x:>8.3}; any value prints with plain {x}")
    };
    let number = |digits: &str| match digits.parse::<u32>() {
        _ if digits.is_empty() || !digits.bytes().all(|digit| digit.is_ascii_digit()) => Err(malformed()),
        Ok(value) if value <= MAX_FORMAT_WIDTH => Ok(value),
        _ => Err(Diagnostic::error("this format is too wide").label(span, format!("the limit is {MAX_FORMAT_WIDTH}"))),
    };
    let (padding, decimals) = match text[1..].split_once('.') {
        Some((padding, decimals)) => (padding, Some(number(decimals)?)),
        None => (&text[1..], None),
    };
    let width = match padding.split_at_checked(1) {
        Some((">", digits)) => i64::from(number(digits)?),
        Some(("<", digits)) => -i64::from(number(digits)?),
        _ if padding.is_empty() && decimals.is_some() => 0,
        _ => return Err(malformed()),
    };
    Ok(Format { width, decimals })
}
