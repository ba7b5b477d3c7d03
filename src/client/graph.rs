//! Submitting a graph, all of it or none.

use std::ffi::{OsStr, OsString};
use std::fmt::Write;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::Client;
use super::batch::{Batch, Member};
use super::crew::Crew;
use crate::spec::{After, Graph, GraphStep, Request, Submitter};
use crate::values::key::Fingerprint;
use crate::values::{Error, ErrorKind, JobId, Result};

impl Client {
    /// Submits every step with Slurm's own dependencies, and returns their ids in the graph's order.
    ///
    /// No step starts until all are in, and if one is refused the others are cancelled. Slurm
    /// cancels a step that can no longer run. If this is interrupted, the steps stay held; a repeat
    /// with the same `key` finishes the graph. `progress` gets the share of the work that is done.
    pub fn submit_graph(
        &self,
        graph: &Graph,
        key: Option<&OsStr>,
        progress: impl Fn(f64) + Sync,
    ) -> Result<Vec<JobId>> {
        let levels = graph.levels()?;
        let (batch, submitter, done) =
            (Batch::new(self, key, true)?, Submitter::now(), AtomicUsize::new(1));
        let advance =
            || progress(done.fetch_add(1, Relaxed) as f64 / (2 * graph.steps.len()) as f64);
        let request = |step: &GraphStep, id_of: &dyn Fn(usize) -> u32| {
            let mut request = Request::new(&step.spec, &self.slurm.config.site, &submitter)?;
            request.depend_on(&conditions(step, id_of))?;
            Ok::<_, Error>(request)
        };
        let unfinished = |error: Error| {
            let key = batch.key_text.display();
            let message = format!(
                "{error}. Some steps may be left held; to finish the graph, repeat this with --key={key}"
            );
            Error::new(ErrorKind::OutcomeUnknown, message).with_key(&batch.key_text)
        };

        let entered: Vec<OnceLock<Member>> = graph.steps.iter().map(|_| OnceLock::new()).collect();
        let refusal = OnceLock::new();
        for level in &levels {
            let indices = level.iter().take_while(|_| refusal.get().is_none());
            batch.crew.each(
                indices,
                |_| false,
                |&index| {
                    let step = &graph.steps[index];
                    let member = request(step, &|earlier| entered[earlier].wait().id.number)
                        .and_then(|request| batch.enter(index, fingerprint(step), request));
                    match member {
                        Ok(member) => _ = entered[index].set(member),
                        Err(error) => _ = refusal.set(step.blame(error)),
                    }
                    advance();
                },
            );
        }
        if let Some(error) = refusal.into_inner() {
            return Err(if batch.withdraw().is_ok() { error } else { unfinished(error) });
        }

        let mut members: Vec<Member> =
            entered.into_iter().filter_map(OnceLock::into_inner).collect();
        let losers =
            batch.elect(members.iter_mut()).map_err(|error| match error.is_retryable() {
                true => unfinished(error),
                false => error,
            })?;
        // The first steps go last, so that nothing runs unless all the rest can follow.
        let (first, later) = levels
            .split_first()
            .map_or((&[][..], Vec::new()), |(first, later)| (first, later.concat()));
        let crew = Crew::new();
        for indices in [&later, first] {
            let released = crew.map(indices, |&index| {
                let step = &graph.steps[index];
                // A winner may wait for the losing copy of an earlier step.
                let dependency: Option<OsString> = match losers.is_empty() {
                    true => None,
                    false => request(step, &|earlier| members[earlier].id.number)?
                        .options()
                        .dependency
                        .clone(),
                };
                batch
                    .release(&crew, &members[index], dependency)
                    .map_err(|error| step.blame(error))?;
                advance();
                Ok(())
            });
            released.into_iter().collect::<Result<()>>().map_err(unfinished)?;
        }
        self.dismiss(&losers);
        Ok(members.iter().map(|member| member.id).collect())
    }
}

/// In Slurm's syntax, such as `afterok:4:5,afterany:6`.
fn conditions(step: &GraphStep, id_of: &dyn Fn(usize) -> u32) -> String {
    let list = |alike: &[(After, usize)]| {
        let mut list = String::from(alike[0].0.slurm_name());
        alike.iter().for_each(|&(_, earlier)| _ = write!(list, ":{}", id_of(earlier)));
        list
    };
    step.after.chunk_by(|a, b| a.0 == b.0).map(list).collect::<Vec<_>>().join(",")
}

fn fingerprint(step: &GraphStep) -> u64 {
    let mut fingerprint = Fingerprint::default();
    fingerprint.add(&step.name).add(conditions(step, &|earlier| earlier as u32));
    fingerprint.add(step.spec.fingerprint().to_le_bytes()).finish()
}
