//! Submitting many jobs in one call, and graphs.

use std::ffi::{CString, c_char};
use std::mem::MaybeUninit;

use slurmlink::{After, BulkOptions, Graph, JobId, Result};

use crate::client::{inner, slk_client};
use crate::job_id::slk_job_id;
use crate::pointers::{array, c_string, give, invalid, os_str, required, sized, text};
use crate::spec::slk_spec;
use crate::status::{run, slk_status};

/// How a call went for each of many jobs.
pub struct slk_results(pub(crate) Vec<Result<JobId>>);

/// How slk_submit_many goes about it. Zero all of it, set `size`, then set what you need.
#[repr(C)]
pub struct slk_bulk_options {
    /// sizeof(slk_bulk_options), so that the struct can grow.
    pub size: usize,
    /// With a key, a repeat submits only the jobs that Slurm does not have, and none runs twice.
    pub key: *const c_char,
    /// If not 0, jobs that ask for the same resources travel as job arrays, and get tasks' ids.
    pub fold: i64,
}

/// Named steps, each a job, and which must wait for which.
pub struct slk_graph {
    graph: Graph,
    names: Vec<CString>,
    dot: CString,
}

/// For slk_graph_depend: the earlier step must have completed.
pub const SLK_AFTER_SUCCESS: i32 = 0;
/// For slk_graph_depend: it must have ended without completing.
pub const SLK_AFTER_FAILURE: i32 = 1;
/// For slk_graph_depend: it must have ended in any way.
pub const SLK_AFTER_END: i32 = 2;
/// For slk_graph_depend: it must have started.
pub const SLK_AFTER_START: i32 = 3;

/// Submits `count` jobs over a few connections, on threads that end before it returns. SLK_OK means
/// that there is a result for each, in their order; one that fails does not stop the others.
/// `options` may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn slk_submit_many(
    client: Option<&slk_client>,
    specs: *const Option<&slk_spec>,
    count: usize,
    options: *const slk_bulk_options,
    out: Option<&mut MaybeUninit<Box<slk_results>>>,
) -> slk_status {
    let submit = || {
        let mut settings = BulkOptions::default();
        // SAFETY: the header's contract; zero is valid for every member.
        let specs = unsafe {
            let options = sized(options)?;
            (settings.key, settings.fold) =
                (os_str(options.key).map(Into::into), options.fold != 0);
            array(specs, count, "specs")?
        };
        let mut results = Vec::with_capacity(specs.len());
        let specs = specs.iter().map(|&spec| Ok(required(spec, "specs[i]")?.0.clone()));
        inner(client)?.submit_many(specs, &settings, |result| results.push(result))?;
        Ok(slk_results(results).into())
    };
    run(|| give(out, submit))
}

/// How many results there are.
#[unsafe(no_mangle)]
pub extern "C" fn slk_results_count(results: Option<&slk_results>) -> usize {
    results.map_or(0, |results| results.0.len())
}

/// Gets the id of the job at `index`, counting from 0; or fails as a call for that job alone would
/// have, with slk_last_error and slk_last_error_key.
#[unsafe(no_mangle)]
pub extern "C" fn slk_results_get(
    results: Option<&slk_results>,
    index: usize,
    out: Option<&mut MaybeUninit<slk_job_id>>,
) -> slk_status {
    let result = || {
        required(results, "results")?.0.get(index).ok_or_else(|| invalid("`index` is past the end"))
    };
    run(|| give(out, || result()?.clone().map(Into::into)))
}

/// Releases results.
#[unsafe(no_mangle)]
pub extern "C" fn slk_results_free(results: Option<Box<slk_results>>) {
    drop(results);
}

fn handle(graph: Graph) -> Box<slk_graph> {
    slk_graph { names: graph.names().map(c_string).collect(), graph, dot: CString::default() }
        .into()
}

/// Makes a graph with no steps.
#[unsafe(no_mangle)]
pub extern "C" fn slk_graph_new(out: Option<&mut MaybeUninit<Box<slk_graph>>>) -> slk_status {
    run(|| give(out, || Ok(handle(Graph::new()))))
}

/// Makes a graph from a TOML file such as `slurmlink graph` takes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn slk_graph_from_file(
    path: *const c_char,
    out: Option<&mut MaybeUninit<Box<slk_graph>>>,
) -> slk_status {
    // SAFETY: the header's contract.
    let path = unsafe { os_str(path) };
    run(|| give(out, || Graph::from_file(required(path, "path")?).map(handle)))
}

/// Adds a step with a copy of `spec`. A name that is taken is SLK_INVALID.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn slk_graph_add(
    graph: Option<&mut slk_graph>,
    name: *const c_char,
    spec: Option<&slk_spec>,
) -> slk_status {
    run(|| {
        // SAFETY: the header's contract.
        let (graph, name) = (required(graph, "graph")?, unsafe { text(name, "name") }?);
        graph.graph.add(name, required(spec, "spec")?.0.clone())?;
        graph.names.push(c_string(name));
        Ok(())
    })
}

/// Makes the step `name` wait for the step `earlier`, on one of the SLK_AFTER_ conditions. Both
/// must have been added.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn slk_graph_depend(
    graph: Option<&mut slk_graph>,
    name: *const c_char,
    condition: i32,
    earlier: *const c_char,
) -> slk_status {
    run(|| {
        let condition = match condition {
            SLK_AFTER_SUCCESS => After::Success,
            SLK_AFTER_FAILURE => After::Failure,
            SLK_AFTER_END => After::End,
            SLK_AFTER_START => After::Start,
            _ => return Err(invalid("`condition` is not one of the SLK_AFTER_ values")),
        };
        // SAFETY: the header's contract.
        let (name, earlier) = unsafe { (text(name, "name")?, text(earlier, "earlier")?) };
        required(graph, "graph")?.graph.depend(name, condition, earlier)
    })
}

/// How many steps it has.
#[unsafe(no_mangle)]
pub extern "C" fn slk_graph_count(graph: Option<&slk_graph>) -> usize {
    graph.map_or(0, |graph| graph.names.len())
}

/// The name of the step at `index`, counting from 0 in the order of adding; "" past the end.
#[unsafe(no_mangle)]
pub extern "C" fn slk_graph_name(graph: Option<&slk_graph>, index: usize) -> *const c_char {
    graph.and_then(|graph| Some(&**graph.names.get(index)?)).unwrap_or_default().as_ptr()
}

/// Gets the graph in Graphviz's language, borrowed until the next call of this function. A cycle is
/// SLK_INVALID.
#[unsafe(no_mangle)]
pub extern "C" fn slk_graph_to_dot(
    graph: Option<&mut slk_graph>,
    out: Option<&mut MaybeUninit<*const c_char>>,
) -> slk_status {
    let write = || {
        let graph = required(graph, "graph")?;
        graph.dot = c_string(graph.graph.to_dot()?);
        Ok(graph.dot.as_ptr())
    };
    run(|| give(out, write))
}

/// Releases a graph. Its jobs go on.
#[unsafe(no_mangle)]
pub extern "C" fn slk_graph_free(graph: Option<Box<slk_graph>>) {
    drop(graph);
}

/// Submits every step, and gets their ids in the graph's order. No step starts until all are in,
/// and after a refusal none is left. After SLK_OUTCOME_UNKNOWN or a crash some may be left held,
/// and a repeat with the same key finishes the graph. `key` may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn slk_submit_graph(
    client: Option<&slk_client>,
    graph: Option<&slk_graph>,
    key: *const c_char,
    out: Option<&mut MaybeUninit<Box<slk_results>>>,
) -> slk_status {
    // SAFETY: the header's contract.
    let key = unsafe { os_str(key) };
    let submit = || inner(client)?.submit_graph(&required(graph, "graph")?.graph, key, |_| {});
    run(|| give(out, || Ok(slk_results(submit()?.into_iter().map(Ok).collect()).into())))
}
