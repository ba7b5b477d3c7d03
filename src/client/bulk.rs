//! Submitting any number of separate jobs.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::sync::Mutex;

use super::Client;
use super::batch::{Batch, Member};
use super::crew::{Crew, lock};
use crate::spec::setting::Origin;
use crate::spec::{Folder, JobSpec, Request, Submitter};
use crate::values::{JobId, Result};

/// Jobs are folded this many at a time, or as many as take this much memory.
const FOLD_JOBS: usize = 10_000;
const FOLD_BYTES: usize = 32 << 20;

/// How [`Client::submit_many`] goes about it.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct BulkOptions {
    /// Whether jobs that ask for the same resources travel as job arrays. Their ids are then
    /// tasks'; `docs/many.md` lists what else differs.
    pub fold: bool,
    /// A repeat with the same key and the same jobs submits only those that Slurm does not have,
    /// and no job ever runs twice. No job starts, and no result comes, until all are submitted.
    pub key: Option<OsString>,
}

/// A job's place in the input.
struct Place {
    index: usize,
    origin: Origin,
    fingerprint: u64,
}

/// What one request carries: a job, or an array with a task for each place.
struct Parcel {
    places: Vec<Place>,
    content: Content,
}

enum Content {
    Unread(Result<Box<JobSpec>>),
    Ready(Box<Request>),
}

/// Hands results on in the order of the input.
struct InOrder<F> {
    report: F,
    next: usize,
    early: BTreeMap<usize, Result<JobId>>,
}

impl<F: FnMut(Result<JobId>)> InOrder<F> {
    fn deliver(&mut self, places: &[Place], result: &Result<JobId>) {
        for (place, task) in places.iter().zip(0..) {
            let mut result = Some(match result {
                Ok(id) if places.len() > 1 => Ok(id.task(task).canonical()),
                result => result.clone().map_err(|error| place.origin.blame(error)),
            });
            if place.index != self.next {
                self.early.extend(result.take().map(|result| (place.index, result)));
            }
            while let Some(ready) = result {
                (self.report)(ready);
                self.next += 1;
                result = self.early.remove(&self.next);
            }
        }
    }
}

impl Client {
    /// Submits each of `specs`, and calls `report` once for each, in their order.
    ///
    /// Specs are taken as they are needed and sent over a few connections, so `report` and the
    /// iterator are called from several threads, one at a time. A job that fails does not stop the
    /// others. If the controller stays busy or away until a job's deadline, the rest are not sent,
    /// and their errors say so.
    pub fn submit_many(
        &self,
        specs: impl IntoIterator<Item = Result<JobSpec>, IntoIter: Send>,
        options: &BulkOptions,
        report: impl FnMut(Result<JobId>) + Send,
    ) -> Result<()> {
        let submitter = Submitter::now();
        let parcels = self.parcels(specs.into_iter(), options, &submitter);
        let results = Mutex::new(InOrder { report, next: 0, early: BTreeMap::new() });
        let deliver = |places: &[Place], result| lock(&results).deliver(places, &result);
        let request = |content| match content {
            Content::Unread(spec) => Request::new(&*spec?, &self.slurm.config.site, &submitter),
            Content::Ready(request) => Ok(*request),
        };
        let goes_alone = |parcel: &Parcel| matches!(&parcel.content, Content::Unread(Ok(spec)) if spec.minds_its_order());

        let Some(key) = &options.key else {
            let crew = Crew::new();
            crew.each(parcels, goes_alone, |Parcel { places, content }| {
                let sent = request(content).and_then(|request| {
                    let deadline = request.options().retry_for.or(self.deadline);
                    crew.request(deadline, |patience| self.submit_request(request, patience))
                });
                deliver(&places, sent)
            });
            return Ok(());
        };
        let (batch, entered) = (Batch::new(self, Some(key), false)?, Mutex::new(Vec::new()));
        batch.crew.each(parcels, goes_alone, |Parcel { places, content }| {
            let fingerprint = places
                .iter()
                .fold(0, |all: u64, it| all.rotate_left(1).wrapping_add(it.fingerprint));
            let member =
                request(content).and_then(|it| batch.enter(places[0].index, fingerprint, it));
            lock(&entered).push((places, member));
        });
        let mut entered: Vec<(Vec<Place>, Result<Member>)> = std::mem::take(&mut lock(&entered));
        entered.sort_by_key(|(places, _)| places[0].index);
        let losers =
            batch.elect(entered.iter_mut().filter_map(|(_, member)| member.as_mut().ok()))?;
        // Also when the queue was too full for all, those that are in must run to make room.
        let crew = Crew::new();
        crew.each(
            entered.into_iter(),
            |_| false,
            |(places, member)| {
                deliver(
                    &places,
                    member.and_then(|it| batch.release(&crew, &it, None).map(|()| it.id)),
                )
            },
        );
        self.dismiss(&losers);
        Ok(())
    }

    fn parcels<'a>(
        &'a self,
        specs: impl Iterator<Item = Result<JobSpec>> + Send + 'a,
        options: &'a BulkOptions,
        submitter: &'a Submitter,
    ) -> impl Iterator<Item = Parcel> + Send + 'a {
        let mut specs = specs.fuse().enumerate().map(|(index, spec)| {
            let origin = spec.as_ref().map_or(Origin::Caller, |spec| spec.origin.clone());
            let keyed = spec.as_ref().ok().filter(|_| options.key.is_some());
            (Place { index, origin, fingerprint: keyed.map_or(0, JobSpec::fingerprint) }, spec)
        });
        let single = |place, spec: Result<JobSpec>| Parcel {
            places: vec![place],
            content: Content::Unread(spec.map(Box::new)),
        };
        let next_few = move || {
            if !options.fold {
                return specs.next().map(|(place, spec)| vec![single(place, spec)]);
            }
            let (mut folder, mut parcels) =
                (Folder::new(&self.slurm.config.site, submitter), Vec::new());
            let mut single_bytes = 0;
            for (place, spec) in specs.by_ref().take(FOLD_JOBS) {
                let left = match &spec {
                    Ok(spec) => folder.add(spec, place),
                    Err(_) => Some(place),
                };
                if let Some(place) = left {
                    single_bytes += spec.as_ref().map_or(0, JobSpec::script_size);
                    parcels.push(single(place, spec));
                }
                if folder.bytes() + single_bytes > FOLD_BYTES {
                    break;
                }
            }
            let array =
                |(places, request)| Parcel { places, content: Content::Ready(Box::new(request)) };
            parcels.extend(folder.finish().map(array));
            parcels.sort_by_key(|parcel| parcel.places[0].index);
            (!parcels.is_empty()).then_some(parcels)
        };
        std::iter::from_fn(next_few).flatten()
    }
}
