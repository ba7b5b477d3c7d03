//! Many jobs under one key: the election of `keyed`, held once for all of them.
//!
//! One look finds the jobs that earlier runs made. The rest are submitted held. If any were, a
//! second look shows whether another run made twins meanwhile, and then the winners are released.

use std::collections::hash_map::Entry;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::ffi::{OsStr, OsString};
use std::sync::Mutex;
use std::time::Instant;

use super::Client;
use super::crew::{Crew, lock};
use super::keyed::Election;
use crate::native::Selection;
use crate::spec::Request;
use crate::values::key::{Candidate, Key};
use crate::values::{Error, ErrorKind, JobId, Result};

pub struct Batch<'a> {
    client: &'a Client,
    pub crew: Crew,
    pub key_text: OsString,
    key: Key,
    /// Whether the key was made up just now, so that no other run has it.
    is_private: bool,
    /// Whether no job is released unless all are in.
    is_whole: bool,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// The batch's jobs at the last look, for each user that it has jobs for.
    seen: HashMap<u32, HashMap<Key, Election>>,
    /// Their places in the input.
    places: HashSet<u32>,
    claimed: HashSet<Key>,
    made: Vec<JobId>,
    lost_a_reply: bool,
    /// Whether an earlier run had begun to release its jobs.
    was_released: bool,
    has_other_input: bool,
}

/// One job of a batch.
pub struct Member {
    pub id: JobId,
    /// `None` if it has been released.
    pub candidate: Option<Candidate>,
    user: u32,
    key: Key,
}

fn other_input() -> Error {
    Error::invalid(
        "Slurm has jobs with this key that came from other input; give the same input and options \
         to finish that run, or use another key",
    )
}

impl<'a> Batch<'a> {
    pub fn new(client: &'a Client, key: Option<&OsStr>, is_whole: bool) -> Result<Self> {
        let random =
            getrandom::u64().map_err(|error| Error::system("get a random number", error))?;
        let key_text =
            key.map_or_else(|| format!("slurmlink-{random:016x}").into(), OsString::from);
        let (is_private, key) = (key.is_none(), Key::new(&key_text)?);
        Ok(Self {
            client,
            crew: Crew::new(),
            key_text,
            key,
            is_private,
            is_whole,
            state: Mutex::default(),
        })
    }

    /// Finds the job at `place` in the input, or else submits it held.
    pub fn enter(&self, place: usize, fingerprint: u64, mut request: Request) -> Result<Member> {
        let options = request.options();
        if options.key.is_some() || options.clusters.is_some() {
            return Err(Error::invalid(
                "a job of a graph or keyed batch can have no --key or --clusters",
            ));
        }
        self.client.prepare(&mut request)?;
        let (key, user) = (self.key.member(place, fingerprint)?, request.user);
        request.stand_as_candidate(key);

        let mut state = lock(&self.state);
        let State { seen, places, claimed, was_released, has_other_input, .. } = &mut *state;
        claimed.insert(key);
        let seen = match seen.entry(user) {
            Entry::Occupied(seen) => seen.into_mut(),
            Entry::Vacant(unseen) if self.is_private => unseen.insert(HashMap::new()),
            Entry::Vacant(unseen) => {
                let seen = unseen.insert(self.crew.halted().map_or_else(|| self.look(user), Err)?);
                places.extend(seen.keys().map(|key| key.place()));
                *was_released |= seen.values().any(|it| matches!(it.winner, Some((_, None))));
                seen
            }
        };
        if let Some((number, candidate)) = seen.get(&key).and_then(|it| it.winner.clone()) {
            return Ok(Member { id: request.id(number), candidate, user, key });
        }
        if places.contains(&key.place()) {
            *has_other_input = true;
            self.crew.halt(other_input());
        } else if self.is_whole && *was_released {
            let what =
                "it is not in the graph that has run with this key, or Slurm has forgotten it";
            return Err(Error::new(ErrorKind::NoSuchJob, what));
        }
        drop(state);

        let deadline = request.options().retry_for.or(self.client.deadline);
        let id = self.crew.request(deadline, |patience| {
            loop {
                let began = Instant::now();
                match self.client.send(&request, patience) {
                    // A twin would be held too, and lose the election.
                    Err(error) if error.kind() == ErrorKind::NoReply => {
                        lock(&self.state).lost_a_reply = true;
                        patience.pause_after(error, began)?
                    }
                    sent => return sent,
                }
            }
        })?;
        lock(&self.state).made.push(JobId::new(id.number));
        Ok(Member { id, candidate: request.candidate, user, key })
    }

    /// Once every job has been entered, settles which copy of each is to run. Returns the others.
    pub fn elect<'m>(&self, members: impl Iterator<Item = &'m mut Member>) -> Result<Vec<JobId>> {
        let mut state = lock(&self.state);
        if !state.lost_a_reply && self.is_private {
            return Ok(Vec::new());
        }
        self.look_again(&mut state)?;
        let (mut verdict, mut losers) = (Ok(()), BTreeSet::new());
        for member in members {
            let winner = state.seen[&member.user].get(&member.key).and_then(|it| it.winner.clone());
            match winner {
                Some((number, candidate)) if number != member.id.number => {
                    losers.insert(std::mem::replace(&mut member.id.number, number));
                    member.candidate = candidate;
                }
                None if member.candidate.is_some() => {
                    let (id, rewrites) =
                        (member.id, "this site rewrites standard input, which carries the key");
                    verdict = Err(Error::new(
                        ErrorKind::Rejected,
                        format!("job {id} was cancelled while it was held, or {rewrites}"),
                    ));
                }
                _ => {}
            }
        }
        let elections = || state.seen.values().flatten();
        if elections().any(|(key, _)| !state.claimed.contains(key)) {
            verdict = Err(other_input());
        }
        if verdict.is_err() {
            let _ = self.client.cancel_many(&state.made);
        }
        losers.extend(elections().flat_map(|(_, election)| &election.losers));
        verdict.map(|()| losers.into_iter().map(JobId::new).collect())
    }

    /// Lets a job run. A `dependency` replaces its own.
    pub fn release(
        &self,
        crew: &Crew,
        member: &Member,
        dependency: Option<OsString>,
    ) -> Result<()> {
        let Some(candidate) = member.candidate.clone() else { return Ok(()) };
        crew.request(self.client.deadline, |patience| {
            self.client.confirm(member.id.number, Some(candidate), dependency, patience)
        })
    }

    /// Cancels the jobs that this run made, and those of an earlier run that it was to finish.
    pub fn withdraw(&self) -> Result<()> {
        let mut state = lock(&self.state);
        if state.lost_a_reply {
            self.look_again(&mut state)?;
        }
        let mut ids = state.made.clone();
        let is_ours = !state.has_other_input && !state.was_released;
        for (_, election) in state.seen.values().flatten().filter(|_| is_ours) {
            let held = election.winner.iter().filter(|(_, candidate)| candidate.is_some());
            ids.extend(
                held.map(|(number, _)| number).chain(&election.losers).map(|&it| JobId::new(it)),
            );
        }
        ids.sort();
        ids.dedup();
        self.client.cancel_many(&ids)?.into_iter().collect()
    }

    fn look_again(&self, state: &mut State) -> Result<()> {
        if state.lost_a_reply || !state.made.is_empty() {
            for (&user, seen) in &mut state.seen {
                *seen = self.look(user)?;
            }
        }
        Ok(())
    }

    fn look(&self, user: u32) -> Result<HashMap<Key, Election>> {
        let jobs =
            self.client.ask(&mut self.client.patience(), |abi| abi.jobs(Selection::User(user)));
        let mut elections =
            Election::of_all(&jobs.inspect_err(|error| self.crew.halt(error.clone()))?);
        elections.retain(|key, election| key.is_member_of(self.key) && election.winner.is_some());
        Ok(elections)
    }
}
