//! A stream of messages between a launcher and an agent.
//!
//! Over a network it is a Noise session (`NNpsk0`): each side proves that it has the launch's
//! secret, and everything after is encrypted with keys that the secret alone does not reveal.

use std::io::{self, ErrorKind};
use std::ops::Range;
use std::rc::Rc;

use serde::Serialize;
use serde::de::DeserializeOwned;
use snow::StatelessTransportState as Keys;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::net::{TcpStream, UnixStream};
use tokio::sync::mpsc;

const PATTERN: &str = "Noise_NNpsk0_25519_AESGCM_SHA256";
/// An ephemeral key and a tag. Both handshake messages have this size, so a stranger can make the
/// other side read no more.
const HANDSHAKE: usize = 48;
const TAG: usize = 16;
const RECORD: usize = u16::MAX as usize - TAG;
const LARGEST_MESSAGE: usize = 1 << 30;

pub type Secret = [u8; 32];

/// A message ready to send, to any number of links.
#[derive(Clone)]
pub struct Frame(Rc<Vec<u8>>);

impl Frame {
    pub fn new(message: &impl Serialize) -> Self {
        let mut bytes = postcard::to_extend(message, vec![0; 4]).expect("messages are plain data");
        let length = (bytes.len() - 4) as u32;
        bytes[..4].copy_from_slice(&length.to_be_bytes());
        Self(bytes.into())
    }
}

/// Queues messages. The link's sending side closes when the last clone is dropped.
#[derive(Clone)]
pub struct Sender(mpsc::UnboundedSender<Frame>);

impl Sender {
    /// A broken link is noticed by its receiver, so this cannot fail.
    pub fn send(&self, frame: Frame) {
        let _ = self.0.send(frame);
    }
}

pub struct Receiver {
    stream: BufReader<Box<dyn AsyncRead + Unpin>>,
    cipher: Option<Cipher>,
    plain: Vec<u8>,
    /// The part of `plain` that has been decrypted and not yet returned.
    unread: Range<usize>,
}

/// One direction of a session.
struct Cipher {
    keys: Rc<Keys>,
    nonce: u64,
    /// Room for one record as it is on the wire.
    record: Vec<u8>,
}

impl Cipher {
    fn next_nonce(&mut self) -> u64 {
        self.nonce += 1;
        self.nonce - 1
    }

    /// The length and the encrypted form of `plain`.
    fn seal(&mut self, plain: &[u8]) -> io::Result<&[u8]> {
        let (nonce, length) = (self.next_nonce(), plain.len() + TAG);
        let record = room(&mut self.record, 0..2 + length);
        record[..2].copy_from_slice(&(length as u16).to_be_bytes());
        self.keys.write_message(nonce, plain, &mut record[2..]).map_err(invalid)?;
        Ok(record)
    }
}

/// A part of a buffer that only grows, so that it is not cleared for every use.
fn room(buffer: &mut Vec<u8>, part: Range<usize>) -> &mut [u8] {
    buffer.resize(buffer.len().max(part.end), 0);
    &mut buffer[part]
}

/// A link to a process on this machine, over a socket that nobody else can reach.
pub fn private(stream: UnixStream) -> (Sender, Receiver) {
    let (reader, writer) = stream.into_split();
    open(Box::new(reader), writer, None)
}

/// A link over a network. One side must be the `initiator`.
pub async fn secure(
    mut stream: TcpStream,
    secret: &Secret,
    initiator: bool,
) -> io::Result<(Sender, Receiver)> {
    stream.set_nodelay(true)?;
    let builder =
        snow::Builder::new(PATTERN.parse().map_err(invalid)?).psk(0, secret).map_err(invalid)?;
    let noise = if initiator { builder.build_initiator() } else { builder.build_responder() };
    let mut noise = noise.map_err(invalid)?;
    while !noise.is_handshake_finished() {
        let mut message = [0; HANDSHAKE + TAG];
        if noise.is_my_turn() {
            noise.write_message(&[], &mut message).map_err(invalid)?;
            stream.write_all(&message[..HANDSHAKE]).await?;
        } else {
            stream.read_exact(&mut message[..HANDSHAKE]).await?;
            noise.read_message(&message[..HANDSHAKE], &mut []).map_err(invalid)?;
        }
    }
    let keys = noise.into_stateless_transport_mode().map_err(invalid)?;
    let (reader, writer) = stream.into_split();
    Ok(open(Box::new(reader), writer, Some(keys.into())))
}

fn open(
    reader: Box<dyn AsyncRead + Unpin>,
    writer: impl AsyncWrite + Unpin + 'static,
    keys: Option<Rc<Keys>>,
) -> (Sender, Receiver) {
    let cipher = || keys.clone().map(|keys| Cipher { keys, nonce: 0, record: Vec::new() });
    let (queue, queued) = mpsc::unbounded_channel();
    tokio::task::spawn_local(write_frames(queued, writer, cipher()));
    let receiver = Receiver {
        stream: BufReader::new(reader),
        cipher: cipher(),
        plain: Vec::new(),
        unread: 0..0,
    };
    (Sender(queue), receiver)
}

async fn write_frames(
    mut queued: mpsc::UnboundedReceiver<Frame>,
    mut stream: impl AsyncWrite + Unpin,
    mut cipher: Option<Cipher>,
) -> io::Result<()> {
    let (mut frames, mut plain) = (Vec::new(), Vec::new());
    while queued.recv_many(&mut frames, 64).await > 0 {
        let mut frames = frames.drain(..).peekable();
        while let Some(first) = frames.next() {
            // Small frames share a write. A large one is not worth copying.
            let is_small = |frame: &Frame| frame.0.len() < 16 << 10;
            let bytes = if is_small(&first) {
                plain.clone_from(&*first.0);
                while let Some(frame) = frames.next_if(is_small) {
                    plain.extend_from_slice(&frame.0);
                }
                &plain
            } else {
                &*first.0
            };
            match &mut cipher {
                None => stream.write_all(bytes).await?,
                Some(cipher) => {
                    for chunk in bytes.chunks(RECORD) {
                        stream.write_all(cipher.seal(chunk)?).await?;
                    }
                }
            }
        }
    }
    Ok(())
}

impl Receiver {
    /// The next message. The end of the link is an error. Dropping the future may lose data.
    pub async fn receive<T: DeserializeOwned>(&mut self) -> io::Result<T> {
        let header = self.take(4).await?;
        let length = u32::from_be_bytes(header.try_into().expect("four bytes")) as usize;
        if length > LARGEST_MESSAGE {
            return Err(invalid("the message is too large"));
        }
        postcard::from_bytes(self.take(length).await?).map_err(invalid)
    }

    async fn take(&mut self, count: usize) -> io::Result<&[u8]> {
        if self.unread.len() < count {
            self.plain.copy_within(self.unread.clone(), 0);
            self.unread = 0..self.unread.len();
        }
        while self.unread.len() < count {
            let end = self.unread.end;
            self.unread.end += match &mut self.cipher {
                None => self.stream.read_exact(room(&mut self.plain, end..count)).await?,
                Some(cipher) => {
                    let (nonce, length) = (cipher.next_nonce(), self.stream.read_u16().await?);
                    let record = room(&mut cipher.record, 0..length.into());
                    self.stream.read_exact(record).await?;
                    let plain = room(&mut self.plain, end..end + record.len());
                    cipher.keys.read_message(nonce, record, plain).map_err(invalid)?
                }
            };
        }
        self.unread.start += count;
        Ok(&self.plain[self.unread.start - count..self.unread.start])
    }
}

fn invalid(cause: impl ToString) -> io::Error {
    io::Error::new(ErrorKind::InvalidData, cause.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;
    use tokio::net::TcpListener;

    async fn connected() -> (TcpStream, TcpStream) {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let near = TcpStream::connect(listener.local_addr().unwrap()).await.unwrap();
        (near, listener.accept().await.unwrap().0)
    }

    fn run(test: impl Future<Output = ()>) {
        crate::launch::on_runtime(async {
            test.await;
            Ok(())
        })
        .unwrap();
    }

    #[test]
    fn messages_of_any_size_arrive_and_cannot_be_read_on_the_wire() {
        run(async {
            let ((agent, mut tap_in), (mut tap_out, launcher)) =
                (connected().await, connected().await);
            let tap = tokio::task::spawn_local(async move {
                let ((mut from, mut back_to), (mut back_from, mut to)) =
                    (tap_in.split(), tap_out.split());
                let mut seen = Vec::new();
                let forward = async {
                    while from.read_buf(&mut seen).await.unwrap() > 0 && seen.len() < HANDSHAKE {}
                    to.write_all(&seen).await.unwrap();
                    from.read_to_end(&mut seen).await.unwrap();
                    to.write_all(&seen[HANDSHAKE..]).await.unwrap();
                };
                tokio::select! { () = forward => {}, _ = tokio::io::copy(&mut back_from, &mut back_to) => {} }
                seen
            });
            let (agent, launcher) =
                tokio::join!(secure(agent, &[7; 32], true), secure(launcher, &[7; 32], false));
            let ((sender, _), (_open, mut receiver)) = (agent.unwrap(), launcher.unwrap());
            let messages = [0, 1, RECORD / 8, 20_000, 2].map(|times| "password".repeat(times));
            messages.iter().for_each(|message| sender.send(Frame::new(message)));
            drop(sender);
            for message in messages {
                assert_eq!(receiver.receive::<String>().await.unwrap(), message);
            }
            let seen = tap.await.unwrap();
            assert!(seen.len() > 200_000 && !seen.windows(8).any(|bytes| bytes == b"password"));
        });
    }

    #[test]
    fn neither_side_accepts_the_wrong_secret() {
        run(async {
            let (agent, launcher) = connected().await;
            let (agent, launcher) =
                tokio::join!(secure(agent, &[1; 32], true), secure(launcher, &[2; 32], false));
            assert!(agent.is_err() && launcher.is_err());

            let (agent, mut impostor) = connected().await;
            impostor.write_all(&[9; HANDSHAKE]).await.unwrap();
            assert!(secure(agent, &[1; 32], true).await.is_err());
        });
    }
}
