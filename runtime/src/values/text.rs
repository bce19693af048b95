//! The buffer in which a string with `{insertions}` is put together.

use std::fmt::{self, Write};

use super::{Heap, Str, pages};

/// A finished buffer is kept for the next string, unless it has grown past this.
const LARGEST_SPARE: usize = 16 << 10;
/// A float's exact value has no more decimals than this.
const MOST_DECIMALS: usize = 1074;

#[derive(Default)]
struct Text(String);

impl Text {
    fn reserve(&mut self, bytes: usize) {
        self.0.try_reserve(bytes).unwrap_or_else(|_| pages::out_of_memory());
    }

    fn push(&mut self, piece: &str) {
        self.reserve(piece.len());
        self.0.push_str(piece);
    }

    fn push_many(&mut self, character: char, times: usize) {
        self.reserve(times);
        self.0.extend(std::iter::repeat_n(character, times));
    }

    fn format(&mut self, arguments: fmt::Arguments) {
        // `write_str` never fails.
        _ = self.write_fmt(arguments);
    }

    fn push_decimals(&mut self, number: f64, decimals: usize) {
        self.format(format_args!("{number:.*}", decimals.min(MOST_DECIMALS)));
        if number.is_finite() {
            self.push_many('0', decimals.saturating_sub(MOST_DECIMALS));
        }
    }

    fn push_quoted(&mut self, string: &str) {
        self.push("\"");
        for character in string.chars() {
            match character {
                '"' | '\\' | '\n' | '\r' | '\t' | '\0' => self.format(format_args!("{}", character.escape_debug())),
                _ if character.is_control() => self.format(format_args!("{}", character.escape_unicode())),
                _ => self.push(character.encode_utf8(&mut [0; 4])),
            }
        }
        self.push("\"");
    }

    /// Pads what was added since `start`: on the left if `width` is positive, else on the right.
    fn pad(&mut self, start: usize, width: i64) {
        let missing = (width.unsigned_abs() as usize).saturating_sub(self.0[start..].chars().count());
        let moved = if width > 0 { self.0.split_off(start) } else { String::new() };
        self.push_many(' ', missing);
        self.push(&moved);
    }
}

impl Write for Text {
    fn write_str(&mut self, piece: &str) -> fmt::Result {
        self.push(piece);
        Ok(())
    }
}

#[unsafe(no_mangle)]
extern "C" fn fm_text_new(heap: &Heap) -> Box<Text> {
    match heap.spare_text.take() {
        0 => Box::default(),
        // SAFETY: `fm_text_finish` left this box here.
        spare => unsafe { Box::from_raw(spare as *mut Text) },
    }
}

#[unsafe(no_mangle)]
extern "C" fn fm_text_finish(heap: &Heap, mut text: Box<Text>) -> Str {
    let string = Str::new(heap, &text.0);
    if heap.spare_text.get() == 0 && text.0.capacity() <= LARGEST_SPARE {
        text.0.clear();
        heap.spare_text.set(Box::into_raw(text) as usize);
    }
    string
}

#[unsafe(no_mangle)]
extern "C" fn fm_text_push(text: &mut Text, string: Str) {
    text.push(string.text());
}

#[unsafe(no_mangle)]
extern "C" fn fm_text_quoted(text: &mut Text, string: Str) {
    text.push_quoted(string.text());
}

#[unsafe(no_mangle)]
extern "C" fn fm_text_int(text: &mut Text, number: i64) {
    text.format(format_args!("{number}"));
}

#[unsafe(no_mangle)]
extern "C" fn fm_text_float(text: &mut Text, number: f64) {
    text.format(format_args!("{number:?}"));
}

#[unsafe(no_mangle)]
extern "C" fn fm_text_decimals(text: &mut Text, number: f64, decimals: usize) {
    text.push_decimals(number, decimals);
}

#[unsafe(no_mangle)]
extern "C" fn fm_text_length(text: &Text) -> usize {
    text.0.len()
}

#[unsafe(no_mangle)]
extern "C" fn fm_text_pad(text: &mut Text, start: usize, width: i64) {
    text.pad(start, width);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quoting_escapes_control_characters_only() {
        let mut text = Text::default();
        text.push_quoted("\"\\\n\r\t\0\x1b\u{85}'é\u{301}");
        assert_eq!(text.0, "\"\\\"\\\\\\n\\r\\t\\0\\u{1b}\\u{85}'é\u{301}\"");
    }

    #[test]
    fn padding_counts_characters() {
        let mut text = Text("|größe".to_owned());
        text.pad(1, 7);
        text.pad(1, -9);
        text.pad(1, 2);
        assert_eq!(text.0, "|  größe  ");
    }

    #[test]
    fn any_number_of_decimals_works() {
        let mut text = Text::default();
        text.push_decimals(0.5, 100_000);
        assert_eq!((text.0.len(), text.0.trim_end_matches('0')), (100_002, "0.5"));
    }
}
