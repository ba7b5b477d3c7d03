//! Events from the controller or a log, written for another program to read.

mod daily;
mod format;
mod log;
mod log_lines;
mod tail;

use std::io::{self, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use nix::poll::{PollFd, PollFlags, PollTimeout, poll};

use crate::client::{Client, Cursor, Event, Owners, Watcher};
use crate::values::{Error, JobId, Result, stored};
use daily::DailyFiles;
pub use format::EventFormat;
use log::LogReader;

/// How many events are written at a time.
const BATCH: usize = 5000;
/// A place that has moved without an event is saved this often.
const SAVE_EVERY: Duration = Duration::from_secs(5);

/// What a [`Feed`] reads and where it writes.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct FeedOptions {
    /// How each event is written.
    pub format: EventFormat,
    /// Whose jobs to follow. The default is everybody's for the formats that serve a site, and
    /// otherwise one's own.
    pub owners: Option<Owners>,
    /// Only these jobs, until they have ended.
    pub ids: Vec<JobId>,
    /// slurmctld's log or the job completion file, to read in place of asking the controller.
    pub log: Option<PathBuf>,
    /// Where to write a file for each day. The feed keeps its place there too, so that not even a
    /// kill loses or repeats an event.
    pub directory: Option<PathBuf>,
    /// Without a directory, the file in which to keep its place.
    pub cursor: Option<PathBuf>,
    /// Whether to stop once it has written what there is now.
    pub once: bool,
}

/// A stream of events that can be stopped and started again.
pub struct Feed {
    options: FeedOptions,
    source: Source,
    files: Option<DailyFiles>,
}

enum Source {
    Controller(Box<Watcher>),
    Log(Box<LogReader>),
}

impl Feed {
    /// Goes on from the place that it has kept, if there is one.
    pub fn open(options: FeedOptions) -> Result<Self> {
        let files = options
            .directory
            .as_deref()
            .map(|it| DailyFiles::open(it, options.format))
            .transpose()?;
        let (files, place) = match (files, &options.cursor) {
            (Some((files, place)), _) => (Some(files), place),
            (None, file) => (None, file.as_deref().map(stored::load).transpose()?.flatten()),
        };
        let place = place.as_deref();
        let source = match &options.log {
            Some(path) => LogReader::open(path, place).map(|reader| Source::Log(reader.into())),
            None => watch(&options, place).map(|watcher| Source::Controller(watcher.into())),
        };
        let kept_in =
            options.directory.as_ref().or(options.cursor.as_ref()).filter(|_| place.is_some());
        let source = source
            .map_err(|error| kept_in.iter().fold(error, |error, path| error.at(path.display())))?;
        Ok(Self { options, source, files })
    }

    /// Writes events, to `out` if it has no directory, until there can be no more or `stop` is
    /// readable. The inner error is that of `out`.
    pub fn run(&mut self, mut out: impl Write, stop: BorrowedFd) -> Result<io::Result<()>> {
        let mut saved: Option<Instant> = None;
        loop {
            let (events, has_more) = self.source.drain()?;
            let is_done = !has_more && self.source.is_done(self.options.once);
            let lines = events.iter().filter(|_| self.files.is_none());
            let lines: String =
                lines.filter_map(|event| self.options.format.line(event, event.time)).collect();
            if let Err(error) = out.write_all(lines.as_bytes()).and_then(|()| out.flush()) {
                return Ok(Err(error));
            }
            if !events.is_empty() || is_done || saved.is_none_or(|at| at.elapsed() > SAVE_EVERY) {
                self.save(&events)?;
                saved = Some(Instant::now());
            }
            if is_done {
                return Ok(Ok(()));
            }
            if self.source.wait(stop, has_more) {
                return self.save(&[]).map(Ok);
            }
        }
    }

    fn save(&mut self, events: &[Event]) -> Result<()> {
        match (&mut self.files, &self.options.cursor) {
            (Some(files), _) => files.write(events, self.source.place()),
            (None, Some(file)) => stored::save(file, &self.source.place()),
            (None, None) => Ok(()),
        }
    }
}

fn watch(options: &FeedOptions, place: Option<&str>) -> Result<Watcher> {
    let owners = match (options.owners, options.format) {
        _ if !options.ids.is_empty() => Owners::Nobody,
        (Some(owners), _) => owners,
        (None, EventFormat::Json) => Owners::User(nix::unistd::getuid().as_raw()),
        (None, _) => Owners::Everybody,
    };
    let client = Client::open()?;
    let mut watcher = match place.map(str::parse::<Cursor>).transpose()? {
        Some(cursor) if cursor.owners() != owners => {
            return Err(Error::invalid("it follows other jobs than these; name another"));
        }
        Some(cursor) => client.resume(cursor)?,
        None => client.watch(owners)?,
    };
    let unseen: Vec<_> = options.ids.iter().filter(|&&id| !watcher.cursor().knows(id)).collect();
    unseen.into_iter().try_for_each(|&id| watcher.follow(id))?;
    Ok(watcher)
}

impl Source {
    /// Some events, and whether more are ready.
    fn drain(&mut self) -> Result<(Vec<Event>, bool)> {
        match self {
            Self::Log(reader) => reader.read(BATCH),
            Self::Controller(watcher) => {
                let ready = std::iter::from_fn(|| watcher.next(Some(Duration::ZERO)).transpose());
                let events: Vec<_> = ready.take(BATCH).collect::<Result<_>>()?;
                let has_more = events.len() == BATCH;
                Ok((events, has_more))
            }
        }
    }

    fn is_done(&self, once: bool) -> bool {
        match self {
            Self::Log(reader) => once && reader.is_caught_up(),
            Self::Controller(watcher) => watcher.is_done() || (once && watcher.is_caught_up()),
        }
    }

    fn place(&self) -> String {
        match self {
            Self::Log(reader) => reader.place(),
            Self::Controller(watcher) => watcher.cursor().to_string(),
        }
    }

    /// Returns when there may be more, and says whether it is to `stop`.
    fn wait(&self, stop: BorrowedFd, has_more: bool) -> bool {
        let (own, timeout) = match self {
            _ if has_more => (None, PollTimeout::ZERO),
            Self::Log(_) => (None, 200u8.into()),
            Self::Controller(watcher) => (Some(watcher.as_fd()), PollTimeout::NONE),
        };
        let mut ready: Vec<_> = [stop]
            .into_iter()
            .chain(own)
            .map(|file| PollFd::new(file, PollFlags::POLLIN))
            .collect();
        poll(&mut ready, timeout).is_ok() && ready[0].any() == Some(true)
    }
}
