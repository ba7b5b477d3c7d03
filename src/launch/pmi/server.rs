//! Answering one rank's PMI requests.

use std::cell::Cell;

use bstr::ByteSlice;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::UnixStream;

use super::exchange::Exchange;
use super::wire::{Message, Version};
use crate::launch::message::Failure;

/// How far a rank has come.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Progress {
    #[default]
    Silent,
    Initialized,
    Finalized,
}

enum Step {
    Reply(Message),
    Abort(Failure),
    /// One line of a request of several.
    Nothing,
}

struct Session<'a> {
    exchange: &'a Exchange,
    rank: u32,
    program: usize,
    progress: &'a Cell<Progress>,
    version: Version,
}

/// Serves `rank` until it closes the socket or ends the launch.
pub async fn serve(
    socket: UnixStream,
    rank: u32,
    program: usize,
    exchange: &Exchange,
    progress: &Cell<Progress>,
) -> Option<Failure> {
    let mut socket = BufReader::new(socket);
    let mut session = Session { exchange, rank, program, progress, version: Version::One };
    loop {
        // The reply to a request for version 2 is still in version 1.
        let version = session.version;
        let step = match Message::read(&mut socket, version).await.transpose()? {
            Ok(request) if request.get("mcmd").is_some() => refuse_spawn(&mut socket).await,
            Ok(request) if version == Version::One => session.answer_one(&request).await,
            Ok(request) => session.answer_two(&request).await,
            Err(why) => Err(why),
        };
        match step {
            Ok(Step::Reply(reply)) => socket.write_all(&reply.encode(version)).await.ok()?,
            Ok(Step::Nothing) => {}
            Ok(Step::Abort(abort)) => return Some(abort),
            Err(why) => return Some(Failure::new(1, format!("sent a bad PMI request: {why}"))),
        }
    }
}

/// A spawn is one block of lines for each program, and only the last block is answered.
async fn refuse_spawn(socket: &mut BufReader<UnixStream>) -> Result<Step, String> {
    let mut lines = socket.take(1 << 20).split(b'\n');
    let (mut total, mut so_far) = (None, None);
    loop {
        let line = lines.next_segment().await.ok().flatten().ok_or("a spawn has no endcmd")?;
        match line.trim_ascii().split_once_str("=") {
            Some((b"totspawns", count)) => total = Some(count.to_vec()),
            Some((b"spawnssofar", count)) => so_far = Some(count.to_vec()),
            None if line.trim_ascii() == b"endcmd" => break,
            _ => {}
        }
    }
    Ok(if total == so_far { Step::Reply(unsupported("spawn_result")) } else { Step::Nothing })
}

fn unsupported(reply: &str) -> Message {
    Message::new(reply).with("rc", "1").with("msg", "not_supported_by_slurmlink")
}

fn abort(request: &Message) -> Step {
    let code = request.get("exitcode").and_then(|code| code.to_str().ok()?.parse().ok());
    Step::Abort(code.map_or_else(
        || {
            Failure::new(
                1,
                format!("aborted: {}", request.get("msg").unwrap_or_default().as_bstr()),
            )
        },
        Failure::abort,
    ))
}

impl Session<'_> {
    async fn answer_one(&mut self, request: &Message) -> Result<Step, String> {
        let exchange = self.exchange;
        let ok = |reply: &str| Message::new(reply).with("rc", "0");
        Ok(Step::Reply(match request.require("cmd")? {
            b"init" => {
                self.progress.set(Progress::Initialized);
                exchange.join(false);
                let two = request.get("pmi_version") == Some(b"2");
                self.version = if two { Version::Two } else { Version::One };
                let (major, minor) = if two { ("2", "0") } else { ("1", "1") };
                ok("response_to_init").with("pmi_version", major).with("pmi_subversion", minor)
            }
            b"get_maxes" => ok("maxes")
                .with("kvsname_max", "64")
                .with("keylen_max", "64")
                .with("vallen_max", "1024"),
            b"get_appnum" => ok("appnum").with("appnum", self.program.to_string()),
            b"get_my_kvsname" => ok("my_kvsname").with("kvsname", &exchange.name),
            b"get_universe_size" => ok("universe_size").with("size", exchange.size.to_string()),
            b"put" => {
                exchange.put(request.require("key")?, request.require("value")?)?;
                ok("put_result")
            }
            b"get" => match exchange.get(request.require("key")?) {
                Some(value) => ok("get_result").with("value", value),
                None => Message::new("get_result").with("rc", "-1").with("msg", "key_not_found"),
            },
            b"barrier_in" => {
                exchange.fence().await;
                ok("barrier_out")
            }
            b"finalize" => {
                self.progress.set(Progress::Finalized);
                ok("finalize_ack")
            }
            b"abort" => return Ok(abort(request)),
            b"publish_name" => unsupported("publish_result"),
            b"unpublish_name" => unsupported("unpublish_result"),
            b"lookup_name" => unsupported("lookup_result"),
            other => return Err(format!("there is no command {:?}", other.as_bstr())),
        }))
    }

    async fn answer_two(&self, request: &Message) -> Result<Step, String> {
        let exchange = self.exchange;
        let command = request.require("cmd")?;
        let mut reply = Message::new([command, b"-response"].concat());
        if let Some(thread) = request.get("thrid") {
            reply = reply.with("thrid", thread);
        }
        let found = |reply: Message, value: Option<Vec<u8>>| match value {
            Some(value) => reply.with("found", "TRUE").with("value", value),
            None => reply.with("found", "FALSE"),
        };
        let reply = match command {
            b"fullinit" => reply
                .with("pmi-version", "2")
                .with("pmi-subversion", "0")
                .with("rank", self.rank.to_string())
                .with("size", exchange.size.to_string())
                .with("appnum", self.program.to_string())
                .with("debugged", "FALSE")
                .with("pmiverbose", "FALSE"),
            b"job-getid" => reply.with("jobid", &exchange.name),
            b"kvs-put" => {
                exchange.put(request.require("key")?, request.require("value")?).map(|()| reply)?
            }
            b"kvs-get" => found(reply, exchange.get(request.require("key")?)),
            b"kvs-fence" => {
                exchange.fence().await;
                reply
            }
            b"info-putnodeattr" => exchange
                .put_for_node(request.require("key")?, request.require("value")?)
                .map(|()| reply)?,
            b"info-getnodeattr" => {
                let wait =
                    request.get("wait").is_some_and(|wait| wait.eq_ignore_ascii_case(b"TRUE"));
                found(reply, exchange.get_for_node(request.require("key")?, wait).await)
            }
            b"info-getjobattr" => match request.require("key")? {
                b"universeSize" => found(reply, Some(exchange.size.to_string().into())),
                key @ b"PMI_process_mapping" => found(reply, exchange.get(key)),
                _ => found(reply, None),
            },
            b"finalize" => {
                self.progress.set(Progress::Finalized);
                reply
            }
            b"abort" => return Ok(abort(request)),
            _ => {
                return Ok(Step::Reply(
                    reply.with("rc", "1").with("errmsg", "not supported by slurmlink"),
                ));
            }
        };
        Ok(Step::Reply(reply.with("rc", "0")))
    }
}
