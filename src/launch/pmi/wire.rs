//! Reading and writing PMI messages.
//!
//! Version 1 is a line of `key=value` fields. Version 2 is a length in six characters, then
//! `key=value;` fields in which a semicolon is doubled.

use bstr::ByteSlice;
use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt};

/// Far above the 1 KiB values that clients are told to keep to.
const LARGEST: usize = 64 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Version {
    One,
    Two,
}

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Message(Vec<(Vec<u8>, Vec<u8>)>);

impl Message {
    pub fn new(command: impl AsRef<[u8]>) -> Self {
        Self::default().with("cmd", command)
    }

    pub fn with(mut self, key: &str, value: impl AsRef<[u8]>) -> Self {
        self.0.push((key.into(), value.as_ref().into()));
        self
    }

    pub fn get(&self, key: &str) -> Option<&[u8]> {
        self.0.iter().find(|(name, _)| name == key.as_bytes()).map(|(_, value)| &**value)
    }

    pub fn require(&self, key: &str) -> Result<&[u8], String> {
        self.get(key).ok_or_else(|| format!("it has no {key}"))
    }

    /// The next message, or `None` if the stream has ended.
    pub async fn read(
        stream: &mut (impl AsyncBufRead + Unpin),
        version: Version,
    ) -> Result<Option<Self>, String> {
        let mut bytes = Vec::new();
        if version == Version::One {
            let _ = stream.take(LARGEST as u64).read_until(b'\n', &mut bytes).await;
            return match bytes.strip_suffix(b"\n") {
                Some(line) => parse_line(line).map(Some),
                None if bytes.len() == LARGEST => Err("it is longer than 64 KiB".into()),
                None => Ok(None),
            };
        }
        let mut header = [0; 6];
        if stream.read_exact(&mut header).await.is_err() {
            return Ok(None);
        }
        let length = header.trim_ascii().to_str().ok().and_then(crate::values::digits::<usize>);
        bytes.resize(
            length
                .filter(|&length| length <= LARGEST)
                .ok_or("its length is not a number up to 64 KiB")?,
            0,
        );
        if stream.read_exact(&mut bytes).await.is_err() {
            return Ok(None);
        }
        parse_fields(&bytes).map(Some)
    }

    pub fn encode(&self, version: Version) -> Vec<u8> {
        let fields = self.0.iter().map(|(key, value)| match version {
            Version::One => [key, &b"="[..], value].concat(),
            Version::Two => [key, &b"="[..], &value.replace(";", ";;"), b";"].concat(),
        });
        match version {
            Version::One => [bstr::join(" ", fields), "\n".into()].concat(),
            Version::Two => {
                let body = bstr::concat(fields);
                [format!("{:<6}", body.len()).into(), body].concat()
            }
        }
    }
}

fn parse_line(line: &[u8]) -> Result<Message, String> {
    let mut message = Message::default();
    let mut rest = line.trim_ascii_start();
    while !rest.is_empty() {
        let (key, after) = rest.split_once_str("=").ok_or("a field has no =")?;
        // These come last, and may hold spaces.
        let to_the_end = matches!(key, b"value" | b"message" | b"error_msg");
        let (value, after) =
            after.split_once_str(" ").filter(|_| !to_the_end).unwrap_or((after, &[]));
        message.0.push((key.into(), value.into()));
        rest = after.trim_ascii_start();
    }
    Ok(message)
}

fn parse_fields(mut rest: &[u8]) -> Result<Message, String> {
    let mut message = Message::default();
    while !rest.is_empty() {
        let (key, mut after) = rest.split_once_str("=").ok_or("a field has no =")?;
        let mut value = Vec::new();
        rest = loop {
            let (piece, next) = after.split_once_str(";").ok_or("a field does not end in ;")?;
            value.extend_from_slice(piece);
            let Some(next) = next.strip_prefix(b";") else { break next };
            value.push(b';');
            after = next;
        };
        message.0.push((key.into(), value));
    }
    Ok(message)
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    fn read(mut bytes: &[u8], version: Version) -> Result<Option<Message>, String> {
        let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
        runtime.block_on(Message::read(&mut bytes, version))
    }

    #[test]
    fn a_length_may_be_padded_on_either_side() {
        for bytes in [b"     6cmd=a;", b"6     cmd=a;"] {
            assert_eq!(read(bytes, Version::Two), Ok(Some(Message::new("a"))));
        }
    }

    #[test]
    fn oversized_and_malformed_messages_are_refused() {
        assert!(read(&vec![b'x'; LARGEST + 1], Version::One).is_err());
        assert!(read(b"hello\n", Version::One).is_err());
        assert!(read(b"999999", Version::Two).is_err());
        assert!(read(b"5     cmd=a", Version::Two).is_err());
    }

    proptest! {
        #![proptest_config(crate::values::seeded())]

        #[test]
        fn messages_round_trip(key in "[a-z=-]{1,20}", value in "[ -~]{0,60}") {
            let message = Message::new("put").with("key", key).with("value", value);
            for version in [Version::One, Version::Two] {
                let back = read(&message.encode(version), version).unwrap().unwrap();
                prop_assert_eq!(&back, &message);
            }
        }

        #[test]
        fn whatever_parses_encodes_to_the_same(body in "[a=; ]{0,12}") {
            if let Ok(message) = parse_fields(body.as_bytes()) {
                prop_assert_eq!(&message.encode(Version::Two)[6..], body.as_bytes());
            }
        }
    }
}
