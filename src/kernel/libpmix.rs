//! The server side of libpmix, loaded at run time.
//!
//! The layouts, numbers and names here are fixed by the PMIx standard's ABI.

use std::ffi::{CStr, CString, OsStr, c_char, c_int, c_void};
use std::ptr::{null, null_mut};
use std::sync::{OnceLock, mpsc};
use std::{slice, time::Duration};

use slurm_sys::libloading::os::unix::{Library, RTLD_GLOBAL, RTLD_LAZY};

const SUCCESS: c_int = 0;
const NOT_SUPPORTED: c_int = -47;
/// Success, and no callback will follow.
const DONE: c_int = -157;
const EVERY_RANK: u32 = u32::MAX - 1;

/// A value for libpmix to hand to ranks.
pub enum Value {
    Flag(bool),
    Text(String),
    Short(u16),
    Number(u32),
    Rank(u32),
    List(Vec<(&'static str, Value)>),
}

/// What a rank has done. These arrive on libpmix's own thread.
pub enum Call {
    Connected,
    Finalized,
    /// The rank is left waiting, to be ended with all the others.
    Abort(i32),
    /// All of the node's ranks are in a fence of the whole job, with this data.
    Fence(Vec<u8>, Release),
}

/// Lets the ranks out of a fence.
pub struct Release(ModexCallback, usize);

#[repr(C)]
struct Process {
    namespace: [c_char; 256],
    rank: u32,
}

#[repr(C)]
struct Info {
    key: [c_char; 512],
    flags: u32,
    _align: [usize; 0],
    kind: u16,
    data: [usize; 3],
}

#[repr(C)]
struct Array {
    kind: u16,
    size: usize,
    items: *const Info,
}

type Callback = Option<unsafe extern "C" fn(c_int, *mut c_void)>;
type ModexCallback = unsafe extern "C" fn(
    c_int,
    *const u8,
    usize,
    *mut c_void,
    Option<unsafe extern "C" fn(*mut c_void)>,
    *mut c_void,
);
type Listener = Box<dyn Fn(&str, u32, Call) + Send + Sync>;

static LISTENER: OnceLock<Listener> = OnceLock::new();

/// A started server. A process can have only one, and it is never stopped.
pub struct Server(Library);

fn fixed<const N: usize>(text: &str) -> [c_char; N] {
    std::array::from_fn(|at| {
        text.as_bytes().get(at).filter(|_| at + 1 < N).map_or(0, |&byte| byte as c_char)
    })
}

/// Owns what a list of `Info` points at.
#[derive(Default)]
struct Infos {
    texts: Vec<CString>,
    lists: Vec<(Vec<Info>, Box<Array>)>,
}

impl Infos {
    fn convert(&mut self, pairs: Vec<(&str, Value)>) -> Vec<Info> {
        // The union's members all start at its first byte.
        let word = |bytes: &[u8]| {
            usize::from_ne_bytes(std::array::from_fn(|at| bytes.get(at).copied().unwrap_or(0)))
        };
        let convert = |(key, value)| {
            let (kind, first) = match value {
                Value::Flag(flag) => (1, word(&[u8::from(flag)])),
                Value::Short(number) => (13, word(&number.to_ne_bytes())),
                Value::Number(number) => (14, word(&number.to_ne_bytes())),
                Value::Rank(rank) => (40, word(&rank.to_ne_bytes())),
                Value::Text(text) => {
                    self.texts.push(CString::new(text).unwrap_or_default());
                    (3, self.texts[self.texts.len() - 1].as_ptr() as usize)
                }
                Value::List(pairs) => {
                    let items = self.convert(pairs);
                    let array =
                        Box::new(Array { kind: 24, size: items.len(), items: items.as_ptr() });
                    self.lists.push((items, array));
                    (39, &raw const *self.lists[self.lists.len() - 1].1 as usize)
                }
            };
            Info { key: fixed(key), flags: 0, _align: [], kind, data: [first, 0, 0] }
        };
        pairs.into_iter().map(convert).collect()
    }
}

/// Calls the function of libpmix that has this name, with these types of argument.
macro_rules! call {
    ($server:expr, $name:literal($($argument:expr => $type:ty),*)) => {
        $server.0.get::<unsafe extern "C" fn($($type),*) -> c_int>($name.as_bytes())
            .map(|function| function($($argument),*))
            .map_err(|error| error.to_string())
    };
}

fn checked(name: &str, status: c_int) -> Result<(), String> {
    if matches!(status, SUCCESS | DONE) {
        Ok(())
    } else {
        Err(format!("libpmix's {name} failed with status {status}"))
    }
}

/// Makes a call that answers through a callback, and waits for that.
fn and_wait(
    name: &str,
    call: impl FnOnce(Callback, *mut c_void) -> Result<c_int, String>,
) -> Result<(), String> {
    unsafe extern "C" fn answer(status: c_int, sender: *mut c_void) {
        // SAFETY: this is the box made below, and libpmix calls back once.
        let _ = unsafe { Box::from_raw(sender.cast::<mpsc::Sender<c_int>>()) }.send(status);
    }
    let (sender, answered) = mpsc::channel::<c_int>();
    let sender = Box::into_raw(Box::new(sender));
    match call(Some(answer), sender.cast())? {
        SUCCESS => checked(name, answered.recv_timeout(Duration::from_secs(30)).unwrap_or(-1)),
        status => {
            // SAFETY: with any other status there is no callback, so the box is still ours.
            drop(unsafe { Box::from_raw(sender) });
            checked(name, status)
        }
    }
}

impl Server {
    pub fn start(
        library: &OsStr,
        settings: Vec<(&str, Value)>,
        listener: Listener,
    ) -> Result<Self, String> {
        // SAFETY: libpmix's initialisers do nothing of note. Its plugins need its symbols global.
        let server = Self(
            unsafe { Library::open(Some(library), RTLD_GLOBAL | RTLD_LAZY) }
                .map_err(|error| error.to_string())?,
        );
        LISTENER.set(listener).map_err(|_| "libpmix has already failed to start")?;
        // The callbacks that are left null make libpmix answer "not supported". Newer versions
        // have more of them, so there is room to spare.
        let module = Box::leak(Box::new([null::<()>(); 64]));
        module[..4].copy_from_slice(&[connected as _, finalized as _, abort as _, fence as _]);
        let mut infos = Infos::default();
        let settings = infos.convert(settings);
        // SAFETY: the types are the standard's, and what the arguments point at outlives the call.
        let status = unsafe {
            call!(server, "PMIx_server_init"(module.as_ptr() => *const *const (), settings.as_ptr() => *const Info, settings.len() => usize))
        };
        checked("start", status?).map(|()| server)
    }

    pub fn add_job(
        &self,
        name: &str,
        local_ranks: usize,
        facts: Vec<(&str, Value)>,
    ) -> Result<(), String> {
        let mut infos = Infos::default();
        let (name, facts) = (fixed::<256>(name), infos.convert(facts));
        // SAFETY: as in `start`; the arguments live until the answer.
        and_wait("registration", |answer, context| unsafe {
            call!(self, "PMIx_server_register_nspace"(name.as_ptr() => *const c_char, local_ranks as c_int => c_int, facts.as_ptr() => *const Info, facts.len() => usize, answer => Callback, context => *mut c_void))
        })
    }

    /// Returns the `NAME=value` strings through which the rank finds the server.
    pub fn add_rank(&self, job: &str, rank: u32) -> Result<Vec<Vec<u8>>, String> {
        let process = Process { namespace: fixed(job), rank };
        let (user, group) = (nix::unistd::geteuid().as_raw(), nix::unistd::getegid().as_raw());
        // SAFETY: as in `start`; the arguments live until the answer.
        and_wait("registration", |answer, context| unsafe {
            call!(self, "PMIx_server_register_client"(&process => *const Process, user => u32, group => u32, null_mut() => *mut c_void, answer => Callback, context => *mut c_void))
        })?;
        let mut array: *mut *mut c_char = null_mut();
        // SAFETY: as in `start`. The call stores a null-terminated array of strings, all from malloc.
        unsafe {
            checked(
                "set-up",
                call!(self, "PMIx_server_setup_fork"(&process => *const Process, &mut array => *mut *mut *mut c_char))?,
            )?;
            let entries = (0..)
                .take_while(|_| !array.is_null())
                .map(|at| *array.add(at))
                .take_while(|entry| !entry.is_null());
            let variables = entries
                .map(|entry| {
                    (CStr::from_ptr(entry).to_bytes().to_vec(), libc::free(entry.cast())).0
                })
                .collect();
            libc::free(array.cast());
            Ok(variables)
        }
    }

    pub fn remove_job(&self, name: &str) {
        let name = fixed::<256>(name);
        // SAFETY: as in `start`. The function returns nothing, and always calls back.
        let _ = and_wait("removal", |answer, context| unsafe {
            let function =
                self.0.get::<unsafe extern "C" fn(*const c_char, Callback, *mut c_void)>(
                    b"PMIx_server_deregister_nspace",
                );
            function
                .map(|function| (function(name.as_ptr(), answer, context), SUCCESS).1)
                .map_err(|error| error.to_string())
        });
    }
}

impl Release {
    /// `data` is that of every node, one after another.
    pub fn with(self, data: Vec<u8>) {
        unsafe extern "C" fn free(data: *mut c_void) {
            // SAFETY: this is the box made below, and libpmix is done with it.
            drop(unsafe { Box::from_raw(data.cast::<Vec<u8>>()) });
        }
        let (bytes, length) = (data.as_ptr(), data.len());
        // SAFETY: libpmix gave this callback and context together, and the data lives until `free`.
        unsafe {
            self.0(
                SUCCESS,
                bytes,
                length,
                self.1 as *mut c_void,
                Some(free),
                Box::into_raw(Box::new(data)).cast(),
            )
        };
    }
}

/// # Safety
/// `process` must be one that libpmix passed to a callback.
unsafe fn tell(process: *const Process, call: Call) {
    // SAFETY: the caller's promise; a namespace ends in NUL.
    let (name, rank) = unsafe { (CStr::from_ptr((*process).namespace.as_ptr()), (*process).rank) };
    LISTENER
        .get()
        .into_iter()
        .zip([call])
        .for_each(|(listener, call)| listener(&name.to_string_lossy(), rank, call));
}

unsafe extern "C" fn connected(process: *const Process, _: usize, _: Callback, _: usize) -> c_int {
    // SAFETY: libpmix passed it.
    unsafe { tell(process, Call::Connected) };
    DONE
}

unsafe extern "C" fn finalized(process: *const Process, _: usize, _: Callback, _: usize) -> c_int {
    // SAFETY: libpmix passed it.
    unsafe { tell(process, Call::Finalized) };
    DONE
}

unsafe extern "C" fn abort(
    process: *const Process,
    _: usize,
    status: c_int,
    _: usize,
    _: usize,
    _: usize,
    _: Callback,
    _: usize,
) -> c_int {
    // SAFETY: libpmix passed it.
    unsafe { tell(process, Call::Abort(status)) };
    SUCCESS
}

unsafe extern "C" fn fence(
    members: *const Process,
    count: usize,
    _: usize,
    _: usize,
    data: *const u8,
    length: usize,
    release: ModexCallback,
    context: usize,
) -> c_int {
    // SAFETY: libpmix passed `count` members and `length` bytes.
    unsafe {
        // A fence of only some ranks on several nodes would need a barrier of its own.
        if count != 1 || (*members).rank != EVERY_RANK {
            return NOT_SUPPORTED;
        }
        let data =
            if data.is_null() { Vec::new() } else { slice::from_raw_parts(data, length).to_vec() };
        tell(members, Call::Fence(data, Release(release, context)));
    }
    SUCCESS
}
