//! Named jobs that depend on each other.

use std::collections::HashMap;
use std::fmt::Write;

use super::setting::Origin;
use super::{After, JobSpec};
use crate::values::{Error, Result};

/// Named steps, each a job, and which must wait for which.
///
/// ```
/// use slurmlink::{After, Graph, JobSpec};
///
/// let mut graph = Graph::new();
/// graph.add("mesh", JobSpec::wrap("./mesh"))?;
/// graph.add("solve", JobSpec::wrap("./solve").tasks(64))?;
/// graph.depend("solve", After::Success, "mesh")?;
/// # Ok::<(), slurmlink::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Graph {
    pub(crate) steps: Vec<GraphStep>,
    by_name: HashMap<String, usize>,
}

#[derive(Clone, Debug)]
pub struct GraphStep {
    pub name: String,
    pub spec: JobSpec,
    /// With the index of each step that it waits for.
    pub after: Vec<(After, usize)>,
}

impl GraphStep {
    pub fn blame(&self, error: Error) -> Error {
        blame(&self.name, &self.spec.origin, error)
    }
}

pub fn blame(step: &str, origin: &Origin, error: Error) -> Error {
    origin.blame(error.at(format_args!("step {step}")))
}

impl Graph {
    /// A graph with no steps.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a step. Its job has the step's name, unless it has one of its own.
    pub fn add(&mut self, name: &str, mut spec: JobSpec) -> Result<()> {
        if name.is_empty() || name.contains(char::is_control) {
            return Err(Error::invalid(format!("{name:?} cannot be a step's name")));
        }
        if self.by_name.contains_key(name) {
            return Err(Error::invalid(format!("there is already a step {name}")));
        }
        spec.default_name = Some(name.into());
        self.by_name.insert(name.into(), self.steps.len());
        self.steps.push(GraphStep { name: name.into(), spec, after: Vec::new() });
        Ok(())
    }

    /// Makes the step `name` wait for the step `earlier`. Both must have been added.
    pub fn depend(&mut self, name: &str, condition: After, earlier: &str) -> Result<()> {
        let (step, earlier) = (self.find(name)?, self.find(earlier)?);
        self.steps[step].after.push((condition, earlier));
        Ok(())
    }

    /// The steps' names, in the order in which they were added.
    pub fn names(&self) -> impl ExactSizeIterator<Item = &str> {
        self.steps.iter().map(|step| &*step.name)
    }

    /// The graph in Graphviz's language. It fails if there is a cycle.
    pub fn to_dot(&self) -> Result<String> {
        self.levels()?;
        let id = |step: &GraphStep| step.name.replace('\\', "\\\\").replace('"', "\\\"");
        let mut text = String::from("digraph {\n");
        for step in &self.steps {
            let _ = writeln!(text, "    \"{}\";", id(step));
            for &(condition, earlier) in &step.after {
                let style = match condition {
                    After::Success => String::new(),
                    other => format!(" [style=dashed, label={}]", other.slurm_name()),
                };
                let _ = writeln!(
                    text,
                    "    \"{}\" -> \"{}\"{style};",
                    id(&self.steps[earlier]),
                    id(step)
                );
            }
        }
        Ok(text + "}\n")
    }

    /// The steps' indices in groups, each of which waits only for steps of earlier groups.
    pub(crate) fn levels(&self) -> Result<Vec<Vec<usize>>> {
        let mut waits: Vec<usize> = self.steps.iter().map(|step| step.after.len()).collect();
        let mut later = vec![Vec::new(); waits.len()];
        for (index, step) in self.steps.iter().enumerate() {
            step.after.iter().for_each(|&(_, earlier)| later[earlier].push(index));
        }
        let mut levels = Vec::new();
        let mut level: Vec<usize> = (0..waits.len()).filter(|&step| waits[step] == 0).collect();
        while !level.is_empty() {
            let followers = level.iter().flat_map(|&step| &later[step]).copied();
            let is_freed = |&step: &usize| {
                waits[step] -= 1;
                waits[step] == 0
            };
            let next = followers.filter(is_freed).collect();
            levels.push(std::mem::replace(&mut level, next));
        }
        waits
            .iter()
            .position(|&left| left > 0)
            .map_or(Ok(levels), |step| Err(self.cycle(step, &waits)))
    }

    /// Every step that still `waits` does so for another such step, so following them goes round.
    fn cycle(&self, mut step: usize, waits: &[usize]) -> Error {
        const SHOWN: usize = 10;
        let next = |step: usize| {
            let mut earlier = self.steps[step].after.iter().map(|&(_, earlier)| earlier);
            earlier.find(|&earlier| waits[earlier] > 0).expect("it waits for something")
        };
        let mut seen = vec![false; waits.len()];
        while !std::mem::replace(&mut seen[step], true) {
            step = next(step);
        }
        let round = std::iter::successors(Some(next(step)), |&at| (at != step).then(|| next(at)));
        let mut names: Vec<_> = round.take(SHOWN + 1).map(|at| &*self.steps[at].name).collect();
        names.get_mut(SHOWN).into_iter().for_each(|name| *name = "more");
        let path = names.join(", which waits for ");
        self.steps[step].blame(Error::invalid(format!("there is a cycle: it waits for {path}")))
    }

    fn find(&self, name: &str) -> Result<usize> {
        self.by_name.get(name).copied().ok_or_else(|| {
            let distance = |known: &&str| strsim::damerau_levenshtein(known, name);
            let near = self.names().min_by_key(distance).filter(|near| distance(near) <= 2);
            let hint = near.map(|near| format!("; did you mean {near}?")).unwrap_or_default();
            Error::invalid(format!("there is no step {name:?}{hint}"))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(crate::values::seeded())]

        #[test]
        fn steps_come_after_what_they_wait_for_unless_there_is_a_cycle(edges in prop::collection::vec((0..7usize, 0..7usize), 0..9)) {
            let mut graph = Graph::new();
            (0..7).for_each(|step| graph.add(&step.to_string(), JobSpec::new()).unwrap());
            let mut reaches = [[false; 7]; 7];
            for &(step, earlier) in &edges {
                graph.depend(&step.to_string(), After::End, &earlier.to_string()).unwrap();
                reaches[step][earlier] = true;
            }
            for (via, from, to) in (0..343).map(|n| (n / 49, n / 7 % 7, n % 7)) {
                reaches[from][to] |= reaches[from][via] && reaches[via][to];
            }
            let levels = graph.levels();
            prop_assert_eq!(levels.is_err(), (0..7).any(|step| reaches[step][step]));
            if let Ok(levels) = levels {
                let level = |step| levels.iter().position(|level| level.contains(&step)).unwrap();
                prop_assert_eq!(levels.concat().len(), 7);
                prop_assert!(edges.iter().all(|&(step, earlier)| level(earlier) < level(step)));
            }
        }
    }
}
