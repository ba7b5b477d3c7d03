//! Reading a pack's commands a little ahead, on a thread, since the file may be a slow pipe.

use tokio::sync::mpsc;

use super::log::{Earlier, MOST_LINES, State};
use crate::kernel::in_background;
use crate::values::{Error, Lines, Result};

pub const READ_AHEAD: usize = 256;

pub enum Item {
    /// A line's number and its text.
    Command(u32, Vec<u8>),
    /// A command that an earlier run has finished.
    Settled(State),
    /// Nothing follows it.
    Fault(Error),
}

pub fn start(lines: Lines, earlier: Earlier) -> Result<mpsc::Receiver<Item>> {
    let (sender, items) = mpsc::channel(READ_AHEAD);
    let reader = in_background(move || {
        let send = |item| sender.blocking_send(item).is_ok();
        sift(lines, &earlier, send).unwrap_or_else(|error| _ = send(Item::Fault(error)))
    });
    reader.map(|()| items).map_err(|error| Error::system("read the commands", error))
}

fn sift(lines: Lines, earlier: &Earlier, send: impl Fn(Item) -> bool) -> Result<()> {
    let (file, mut ready) = (lines.name(), Vec::new());
    for line in lines {
        let (number, command) = line?;
        let at = |error: Error| error.at(format_args!("{file}, line {number}"));
        let line = u32::try_from(number).ok().filter(|&line| line < MOST_LINES);
        let line = line.ok_or_else(|| at(Error::invalid("a pack can have no more lines")))?;
        match earlier.settled(line, &command).map_err(at)? {
            Some(state) => _ = send(Item::Settled(state)),
            None => ready.push(Item::Command(line, command)),
        }
        // If lines have moved since they were logged, one that seems new may have run.
        if !earlier.goes_past(line) && !ready.drain(..).all(&send) {
            break;
        }
    }
    ready.into_iter().all(send);
    Ok(())
}
