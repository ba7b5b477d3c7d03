//! One node's copy of a launch's keys and values.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;

use tokio::sync::watch;

use super::mapping;
use crate::launch::message::{Pair, Report, Start};

/// How much one node's ranks may put. MPI libraries put about 1 KiB each.
const MOST_BYTES: usize = 256 << 20;

type Values = HashMap<Vec<u8>, Vec<u8>>;

pub struct Exchange {
    pub name: String,
    pub size: usize,
    local_ranks: usize,
    report: Box<dyn Fn(Report)>,
    values: RefCell<Values>,
    /// Put on this node since the last fence.
    fresh: RefCell<Vec<Pair>>,
    bytes_put: Cell<usize>,
    joined: Cell<bool>,
    at_fence: Cell<usize>,
    fence_done: watch::Sender<()>,
    node_values: watch::Sender<Values>,
}

impl Exchange {
    pub fn new(start: &Start, local_ranks: usize, report: impl Fn(Report) + 'static) -> Self {
        let mapping = mapping::describe(&start.node_of_rank);
        let values = mapping.map(|mapping| ("PMI_process_mapping".into(), mapping.into()));
        Self {
            name: start.name.clone(),
            size: start.node_of_rank.len(),
            local_ranks,
            report: Box::new(report),
            values: RefCell::new(values.into_iter().collect()),
            fresh: RefCell::default(),
            bytes_put: Cell::new(0),
            joined: Cell::new(false),
            at_fence: Cell::new(0),
            fence_done: watch::Sender::new(()),
            node_values: watch::Sender::default(),
        }
    }

    /// A rank has initialised MPI.
    pub fn join(&self, through_pmix: bool) {
        if !self.joined.replace(true) {
            (self.report)(Report::Joined { through_pmix });
        }
    }

    pub fn get(&self, key: &[u8]) -> Option<Vec<u8>> {
        self.values.borrow().get(key).cloned()
    }

    /// Other nodes see the value after the next fence.
    pub fn put(&self, key: &[u8], value: &[u8]) -> Result<(), String> {
        self.count(key, value)?;
        self.values.borrow_mut().insert(key.into(), value.into());
        self.fresh.borrow_mut().push((key.to_vec().into(), value.to_vec().into()));
        Ok(())
    }

    /// Returns once every rank of the launch has called it.
    pub async fn fence(&self) {
        let mut done = self.fence_done.subscribe();
        self.at_fence.set(self.at_fence.get() + 1);
        if self.at_fence.get() == 1 {
            (self.report)(Report::FenceBegun);
        }
        if self.at_fence.get() == self.local_ranks {
            (self.report)(Report::Fence(self.fresh.take()));
        }
        let _ = done.changed().await;
    }

    pub fn finish_fence(&self, pairs: Vec<Pair>) {
        self.values
            .borrow_mut()
            .extend(pairs.into_iter().map(|(key, value)| (key.into_vec(), value.into_vec())));
        self.at_fence.set(0);
        self.fence_done.send_replace(());
    }

    pub fn put_for_node(&self, key: &[u8], value: &[u8]) -> Result<(), String> {
        self.count(key, value)?;
        self.node_values.send_modify(|values| drop(values.insert(key.into(), value.into())));
        Ok(())
    }

    pub async fn get_for_node(&self, key: &[u8], wait: bool) -> Option<Vec<u8>> {
        let mut values = self.node_values.subscribe();
        values.wait_for(|values| !wait || values.contains_key(key)).await.ok()?.get(key).cloned()
    }

    fn count(&self, key: &[u8], value: &[u8]) -> Result<(), String> {
        const OVERHEAD: usize = 128;
        self.bytes_put.set(self.bytes_put.get() + key.len() + value.len() + OVERHEAD);
        if self.bytes_put.get() > MOST_BYTES {
            Err("the node's ranks have put more than 256 MiB".into())
        } else {
            Ok(())
        }
    }
}
