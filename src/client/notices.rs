//! The controller's notice that a job has ended.
//!
//! A job that names a host and port makes the controller connect there when it ends, as it does
//! for srun. Nothing is read from the connection and nothing is believed: it only wakes the
//! process's watchers, which then ask.

use std::collections::HashSet;
use std::io::Read;
use std::net::{IpAddr, TcpListener, TcpStream, UdpSocket};
use std::ops::RangeInclusive;
use std::os::fd::AsFd;
use std::path::PathBuf;
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError, Weak};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use nix::poll::{PollFd, PollFlags, poll};
use nix::sys::eventfd::EventFd;

use super::Client;

/// How long a submitter that said it would wait has to begin.
const PROMISE: Duration = Duration::from_secs(10);
/// How long it is remembered that notices do not arrive.
const DISTRUST: Duration = Duration::from_secs(24 * 3600);
const MOST_EXPECTED: usize = 10_000;
const MOST_CONNECTIONS: usize = 64;

#[derive(Default)]
struct State {
    /// A forked child has none of its parent's threads, so it starts afresh.
    process: u32,
    watchers: Vec<Weak<EventFd>>,
    promised_until: Option<Instant>,
    listening: Option<(String, u16)>,
    /// Jobs that were submitted with the present address.
    expected: HashSet<u32>,
    heard: bool,
    off_until: Option<Instant>,
}

fn state() -> MutexGuard<'static, State> {
    static STATE: LazyLock<Mutex<State>> = LazyLock::new(Mutex::default);
    let mut state = STATE.lock().unwrap_or_else(PoisonError::into_inner);
    if state.process != std::process::id() {
        *state = State { process: std::process::id(), ..State::default() };
    }
    state
}

impl State {
    fn is_wanted(&mut self) -> bool {
        self.watchers.retain(|watcher| watcher.strong_count() > 0);
        !self.watchers.is_empty() || self.promised_until.is_some_and(|until| Instant::now() < until)
    }
}

/// Rings `bell` at every notice, for as long as it exists.
pub fn subscribe(bell: &Arc<EventFd>) {
    let mut state = state();
    state.is_wanted();
    state.watchers.push(Arc::downgrade(bell));
}

/// Where the notice for a job that is submitted now should go, if anything waits for one.
pub fn address(client: &Client, will_wait: bool) -> Option<(String, u16)> {
    let mut state = state();
    if will_wait {
        state.promised_until = Some(Instant::now() + PROMISE);
    }
    let off = state.off_until.is_some_and(|until| Instant::now() < until);
    if !state.is_wanted() || !client.site.notices || off {
        return None;
    }
    if state.listening.is_none() {
        let marked = distrust_file(client)
            .and_then(|file| fs::metadata(file).ok()?.modified().ok()?.elapsed().ok());
        state.listening =
            if marked.is_some_and(|age| age < DISTRUST) { None } else { listen(client) };
        state.off_until =
            state.listening.is_none().then(|| Instant::now() + Duration::from_secs(600));
    }
    state.listening.clone()
}

pub fn expect(number: u32) {
    let mut state = state();
    if state.expected.len() < MOST_EXPECTED {
        state.expected.insert(number);
    }
}

/// A watcher has learned that a job ran and ended. If a notice for it was due and none has ever
/// come, something is in the way, and asking would only cost the controller connections.
pub fn note_end(client: &Client, number: u32) {
    if !state().expected.remove(&number) {
        return;
    }
    // The poll that saw the end may have been a little quicker than the notice.
    let began = Instant::now();
    while !state().heard {
        if began.elapsed() > Duration::from_millis(200) {
            tracing::info!("the controller's notices do not reach this host; relying on polling");
            let mut state = state();
            state.off_until = Some(Instant::now() + DISTRUST);
            state.expected.clear();
            if let Some(file) = distrust_file(client) {
                let _ = file.parent().map(fs::create_dir_all);
                let _ = fs::write(file, "");
            }
            return;
        }
        thread::sleep(Duration::from_millis(2));
    }
}

/// Each `submit --wait` is a new process, so the lesson is kept in the user's cache.
fn distrust_file(client: &Client) -> Option<PathBuf> {
    let cache = env::var_os("XDG_CACHE_HOME")
        .map(PathBuf::from)
        .or(env::home_dir().map(|home| home.join(".cache")))?;
    let host = nix::unistd::gethostname().ok()?;
    let name = format!("no-notices.{}.{}", host.display(), client.slurm.config.controller);
    Some(cache.join("slurmlink").join(name.replace('/', "_")))
}

fn listen(client: &Client) -> Option<(String, u16)> {
    let config = &client.slurm.config;
    let own = own_address(&config.controller_address)?;
    // A job keeps the port after this process is gone. Before Slurm 23.11, an srun that was later
    // given the same port would take the notice for its own and abort.
    let avoid = [ephemeral_ports()?, config.srun_ports.clone()];
    let (first, last) = client.site.notice_ports.unwrap_or((20_000, u16::MAX));
    let ports = (0..500).filter_map(|_| fastrand::choice(first..=last));
    let mut ports = ports.filter(|port| !avoid.iter().any(|range| range.contains(port)));
    let (listener, port) =
        ports.find_map(|port| Some((TcpListener::bind((own, port)).ok()?, port)))?;
    listener.set_nonblocking(true).ok()?;

    crate::kernel::in_background(move || answer(&listener)).ok()?;
    Some((client.site.notice_host.clone().unwrap_or(own.to_string()), port))
}

/// The address that this host would send from. Connecting a UDP socket sends nothing.
fn own_address(controller: &str) -> Option<IpAddr> {
    ["0.0.0.0:0", "[::]:0"].iter().find_map(|any| {
        let socket = UdpSocket::bind(any).ok()?;
        socket.connect((controller, 1)).ok()?;
        Some(socket.local_addr().ok()?.ip())
    })
}

fn ephemeral_ports() -> Option<RangeInclusive<u16>> {
    let text = fs::read_to_string("/proc/sys/net/ipv4/ip_local_port_range").ok()?;
    let mut ends = text.split_whitespace().flat_map(str::parse);
    Some(ends.next()?..=ends.next()?)
}

/// The controller waits for each connection to close, and logs an error if it is reset; so each
/// is read to its end, or for a second.
fn answer(listener: &TcpListener) {
    let mut open: Vec<(TcpStream, Instant)> = Vec::new();
    loop {
        let files = open.iter().map(|(stream, _)| stream.as_fd()).chain([listener.as_fd()]);
        let _ = poll(
            &mut files.map(|file| PollFd::new(file, PollFlags::POLLIN)).collect::<Vec<_>>(),
            1000u16,
        );
        let arrived =
            listener.accept().and_then(|(stream, _)| stream.set_nonblocking(true).map(|()| stream));
        let rang = arrived.is_ok();
        match arrived {
            Ok(stream) if open.len() < MOST_CONNECTIONS => open.push((stream, Instant::now())),
            // Out of descriptors, the listener would stay readable and this loop would spin.
            Err(error) if error.kind() != std::io::ErrorKind::WouldBlock => {
                thread::sleep(Duration::from_millis(50))
            }
            _ => {}
        }
        open.retain_mut(|(stream, since)| {
            let ended = matches!(stream.read(&mut [0; 4096]), Ok(0));
            !ended && since.elapsed() < Duration::from_secs(1)
        });

        let mut state = state();
        if rang {
            state.heard = true;
            state.watchers.iter().filter_map(Weak::upgrade).for_each(|bell| _ = bell.write(1));
        }
        if !state.is_wanted() {
            state.listening = None;
            state.expected.clear();
            return;
        }
    }
}
