//! A shell's quoting, without any of its expansions.

use std::ffi::OsString;
use std::io::Write;
use std::os::unix::ffi::OsStringExt;

use crate::values::{Error, Result};

/// Splits a line as a shell would, with `'…'`, `"…"`, `$'…'`, backslashes and `#` comments.
pub fn split(line: &[u8]) -> Result<Vec<OsString>> {
    let mut words = Vec::new();
    let mut rest = line.trim_ascii_start();
    while rest.first().is_some_and(|&first| first != b'#') {
        let mut word = Vec::new();
        loop {
            rest = match rest {
                [b'$', b'\'', inner @ ..] => quoted(inner, b'\'', &mut word, c_escape)?,
                [b'\'', inner @ ..] => quoted(inner, b'\'', &mut word, |_| None)?,
                [b'"', inner @ ..] => quoted(inner, b'"', &mut word, |after| match after {
                    [byte @ (b'"' | b'\\' | b'$' | b'`'), ..] => Some((*byte, 1)),
                    _ => None,
                })?,
                [b'\\'] => return Err(Error::invalid("a job cannot go on in the next line")),
                [] | [b' ' | b'\t', ..] => break,
                [b'\\', byte, rest @ ..] | [byte, rest @ ..] => {
                    word.push(*byte);
                    rest
                }
            };
        }
        words.push(OsString::from_vec(word));
        rest = rest.trim_ascii_start();
    }
    Ok(words)
}

/// Adds the text before `close` to `word`, and returns what follows. `escape` reads what comes
/// after a backslash: the byte that it stands for, and its length.
fn quoted<'a>(
    mut text: &'a [u8],
    close: u8,
    word: &mut Vec<u8>,
    escape: impl Fn(&[u8]) -> Option<(u8, usize)>,
) -> Result<&'a [u8]> {
    while let Some((&byte, rest)) = text.split_first() {
        if byte == close {
            return Ok(rest);
        }
        let escaped = if byte == b'\\' { escape(rest) } else { None };
        let (byte, length) = escaped.unwrap_or((byte, 0));
        word.push(byte);
        text = &rest[length..];
    }
    Err(Error::invalid(format!("the quote {} is never closed", char::from(close))))
}

fn c_escape(after: &[u8]) -> Option<(u8, usize)> {
    let number = |skip: usize, radix: u32, most: usize| {
        let digits = after[skip..].iter().take(most).map_while(|&c| char::from(c).to_digit(radix));
        let (value, count) = digits.fold((0, 0), |(sum, n), digit| (sum * radix + digit, n + 1));
        (count > 0).then_some((value as u8, skip + count))
    };
    match after.first()? {
        b'x' => number(1, 16, 2),
        b'0'..=b'7' => number(0, 8, 3),
        letter => {
            let at = b"abeEfnrtv\\'\"?".iter().position(|known| known == letter)?;
            Some((b"\x07\x08\x1b\x1b\x0c\n\r\t\x0b\\'\"?"[at], 1))
        }
    }
}

/// Adds `text` to `line` as one word for bash. It is all printable ASCII, so no locale misreads it.
pub fn quote(text: &[u8], line: &mut Vec<u8>) {
    line.extend(b"$'");
    for &byte in text {
        match byte {
            b'\'' | b'\\' => line.extend([b'\\', byte]),
            b'\n' => line.extend(b"\\n"),
            b' '..=b'~' => line.push(byte),
            _ => _ = write!(line, "\\x{byte:02x}"),
        }
    }
    line.push(b'\'');
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    #[test]
    fn nothing_is_expanded() {
        let line = br#"a\ b "$(c) \"\d" '\'$e* $'\n\303\251' '' f#g # h"#;
        assert_eq!(split(line).unwrap(), ["a b", r#"$(c) "\d"#, r"\$e*", "\né", "", "f#g"]);
        assert!(split(b"a 'b").is_err() && split(b"a \\").is_err());
    }

    proptest! {
        #![proptest_config(crate::values::seeded())]

        #[test]
        fn quoted_words_come_back_whole(words: Vec<Vec<u8>>) {
            let mut line = Vec::new();
            for word in &words {
                quote(word, &mut line);
                line.push(b' ');
            }
            prop_assert_eq!(split(&line).unwrap(), words.into_iter().map(OsString::from_vec).collect::<Vec<_>>());
        }

        #[test]
        fn any_line_is_split_or_refused(line in r#"[a $'"\\x7#]{0,12}"#) {
            prop_assert!(split(line.as_bytes()).map_or(true, |words| words.len() <= line.len()));
        }
    }
}
