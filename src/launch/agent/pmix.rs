//! Serving PMIx, which is what Open MPI speaks.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use bstr::ByteSlice;
use tokio::sync::mpsc;

use super::environment::{Environment, set};
use super::scratch::Scratch;
use crate::kernel::libpmix::{Call, Server, Value};
use crate::launch::message::Start;

type Jobs = Arc<Mutex<HashMap<String, mpsc::UnboundedSender<(u32, Call)>>>>;

/// An agent's PMIx server, which is started when a launch first needs it.
pub struct Host {
    server: OnceCell<Result<Server, String>>,
    jobs: Jobs,
    /// The directory for the server's files and the ranks' shared memory.
    scratch: Scratch,
}

/// One launch's part in the server. It is withdrawn on drop.
pub struct Job<'a> {
    host: &'a Host,
    server: &'a Server,
    name: String,
    directory: PathBuf,
    pub calls: mpsc::UnboundedReceiver<(u32, Call)>,
}

impl Host {
    pub fn new(scratch: Scratch) -> Self {
        Self { server: OnceCell::new(), jobs: Jobs::default(), scratch }
    }

    pub fn admit(&self, start: &Start, node: usize, local: &[u32]) -> Result<Job<'_>, String> {
        let server = self.server.get_or_init(|| self.start_server(start, node)).as_ref()?;
        let directory = self.scratch.path().join(&start.name);
        fs::create_dir(&directory).map_err(|error| error.to_string())?;
        let (sender, calls) = mpsc::unbounded_channel();
        self.jobs.lock().expect("no holder panics").insert(start.name.clone(), sender);
        let job = Job { host: self, server, name: start.name.clone(), directory, calls };
        server
            .add_job(&start.name, local.len(), facts(start, node, local, &job.directory))
            .map(|()| job)
    }

    fn start_server(&self, start: &Start, node: usize) -> Result<Server, String> {
        let path = self.scratch.path().display().to_string();
        self.scratch.create().map_err(|error| format!("{path}: {error}"))?;
        let settings = vec![
            ("pmix.srvr.tmpdir", Value::Text(path.clone())),
            ("pmix.sys.tmpdir", Value::Text(path)),
            ("pmix.srv.nspace", Value::Text(format!("{}-agents", start.name))),
            ("pmix.srv.rank", Value::Rank(start.members[node].agent)),
            ("pmix.hname", Value::Text(start.members[node].node.name.clone())),
        ];
        let jobs = self.jobs.clone();
        let listener = move |job: &str, rank, call| {
            drop(jobs.lock().map(|jobs| jobs.get(job).map(|job| job.send((rank, call)))))
        };
        Server::start(
            start.protocol.library.as_deref().unwrap_or(OsStr::new("libpmix.so.2")),
            settings,
            Box::new(listener),
        )
    }
}

impl Job<'_> {
    /// The variables that lead one rank to the server.
    pub fn add_rank(&self, rank: u32, environment: &mut Environment) -> Result<(), String> {
        for entry in self.server.add_rank(&self.name, rank)? {
            let (name, value) = entry.split_once_str("=").unwrap_or((&entry, &[]));
            environment.insert(OsStr::from_bytes(name).into(), OsStr::from_bytes(value).into());
        }
        Ok(())
    }

    /// What Open MPI's own launcher would have told it. The user's settings stand.
    pub fn advise(&self, environment: &mut Environment, crowded: bool) {
        let key = self.name.rsplit('-').next().unwrap_or_default();
        let directory = self.directory.display().to_string();
        let advice = [
            // Without a step, Open MPI 4 decides that it was not launched and runs alone.
            ("SLURM_STEP_ID", "0"),
            ("OMPI_MCA_hwloc_base_binding_policy", "none"),
            ("OMPI_MCA_btl_vader_backing_directory", &directory),
            ("OMPI_MCA_btl_sm_backing_directory", &directory),
            ("OMPI_MCA_osc_sm_backing_directory", &directory),
            ("OMPI_MCA_orte_precondition_transports", &format!("{key}-{key}")),
            ("OMPI_MCA_mpi_yield_when_idle", if crowded { "1" } else { "0" }),
        ];
        for (name, value) in advice
            .into_iter()
            .filter(|(name, _)| !environment.contains_key(OsStr::new(name)))
            .collect::<Vec<_>>()
        {
            set(environment, name, value);
        }
    }
}

impl Drop for Job<'_> {
    fn drop(&mut self) {
        self.server.remove_job(&self.name);
        let _ = self.host.jobs.lock().map(|mut jobs| jobs.remove(&self.name));
        let _ = fs::remove_dir_all(&self.directory);
    }
}

/// What the PMIx standard asks a host to say about a job.
fn facts(
    start: &Start,
    node: usize,
    local: &[u32],
    directory: &Path,
) -> Vec<(&'static str, Value)> {
    use Value::{Flag, List, Number, Rank, Short, Text};
    let size = start.node_of_rank.len() as u32;
    let mut on_node = vec![Vec::new(); start.members.len()];
    let mut ranks = Vec::new();
    for (rank, &at) in (0..).zip(&start.node_of_rank) {
        let (program, first) = start.program_of(rank);
        let local_rank = on_node[at as usize].len() as u16;
        on_node[at as usize].push(rank.to_string());
        ranks.push((
            "pmix.pdata",
            List(vec![
                ("pmix.rank", Rank(rank)),
                ("pmix.grank", Rank(rank)),
                ("pmix.apprank", Rank(rank - first)),
                ("pmix.appnum", Number(program as u32)),
                ("pmix.nodeid", Number(at)),
                ("pmix.lrank", Short(local_rank)),
                ("pmix.nrank", Short(local_rank)),
                ("pmix.hname", Text(start.members[at as usize].node.name.clone())),
            ]),
        ));
    }
    let names: Vec<_> = start.members.iter().map(|member| &*member.node.name).collect();
    let lists: Vec<_> = on_node.iter().map(|ranks| ranks.join(",")).collect();
    let directory = directory.display().to_string();
    let mut facts = vec![
        ("pmix.jobid", Text(start.name.clone())),
        ("pmix.job.size", Number(size)),
        ("pmix.univ.size", Number(size)),
        ("pmix.max.size", Number(size)),
        ("pmix.job.napps", Number(start.programs.len() as u32)),
        ("pmix.num.nodes", Number(names.len() as u32)),
        ("pmix.nmap", Text(format!("pmix[{}]", names.join(",")))),
        ("pmix.pmap", Text(format!("pmix[{}]", lists.join(";")))),
        ("pmix.tmpdir", Text(directory.clone())),
        ("pmix.nsdir", Text(directory)),
        ("pmix.tdir.rmclean", Flag(true)),
        ("pmix.local.size", Number(local.len() as u32)),
        ("pmix.node.size", Number(local.len() as u32)),
        ("pmix.lpeers", Text(lists[node].clone())),
        ("pmix.lldr", Rank(local[0])),
    ];
    let mut first = 0;
    for (program, index) in start.programs.iter().zip(0..) {
        facts.push((
            "pmix.app.arr",
            List(vec![
                ("pmix.appnum", Number(index)),
                ("pmix.app.size", Number(program.ranks)),
                ("pmix.aldr", Rank(first)),
            ]),
        ));
        first += program.ranks;
    }
    facts.extend(ranks);
    facts
}
