//! Reading a graph from TOML.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::Path;
use std::sync::Arc;

use serde::Deserialize;
use toml::Spanned;

use super::command_line::Scripts;
use super::graph::blame;
use super::script::Script;
use super::setting::Origin;
use super::{After, Graph, JobSpec};
use crate::values::{Error, Result, text_file};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    steps: BTreeMap<Spanned<String>, Step>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Step {
    script: Option<String>,
    args: Vec<String>,
    wrap: Option<String>,
    options: Vec<String>,
    after: Vec<String>,
    after_any: Vec<String>,
    after_failure: Vec<String>,
}

impl Graph {
    /// Reads the TOML file `path`, or with `-` standard input, and the scripts that it names.
    pub fn from_file(path: impl AsRef<Path>) -> Result<Self> {
        let (name, text) = text_file::read(path.as_ref())?;
        Self::from_toml(&name, &text)
    }

    /// Reads TOML from `text`, which messages call `name`.
    pub fn from_toml(name: &str, text: &str) -> Result<Self> {
        let mut steps = Vec::from_iter(text_file::parse_toml::<File>(name, text)?.steps);
        steps.sort_by_key(|(name, _)| name.span().start);
        let line_ends: Vec<_> = text.match_indices('\n').map(|(offset, _)| offset).collect();
        let (mut graph, mut scripts, file) =
            (Self::new(), Scripts::default(), Arc::<str>::from(name));
        for (name, step) in &steps {
            let line = 1 + line_ends.partition_point(|&end| end < name.span().start);
            let origin = Origin::Line(file.clone(), line);
            let added = step.spec(&mut scripts).and_then(|spec| {
                graph.add(name.get_ref(), JobSpec { origin: origin.clone(), ..spec })
            });
            added.map_err(|error| blame(name.get_ref(), &origin, error))?;
        }
        for (index, (name, step)) in steps.iter().enumerate() {
            for (condition, list) in [
                (After::Success, &step.after),
                (After::End, &step.after_any),
                (After::Failure, &step.after_failure),
            ] {
                let added = list
                    .iter()
                    .try_for_each(|earlier| graph.depend(name.get_ref(), condition, earlier));
                added.map_err(|error| graph.steps[index].blame(error))?;
            }
        }
        Ok(graph)
    }
}

impl Step {
    fn spec(&self, scripts: &mut Scripts) -> Result<JobSpec> {
        let wrap = self.wrap.iter().map(|command| format!("--wrap={command}"));
        let words: Vec<OsString> =
            wrap.chain(self.options.iter().cloned()).map(Into::into).collect();
        let (mut spec, rest) = JobSpec::from_options(&words)?;
        if let Some(word) = rest.first() {
            return Err(Error::invalid(format!("{word:?} in `options` is not an option")));
        }
        spec.script = match (&self.script, &self.wrap) {
            (Some(text), None) if text.starts_with("#!") => {
                Some(Script::parse(text.as_bytes(), None)?.into())
            }
            (Some(name), None) => Some(scripts.get(name.as_ref(), &spec)?),
            (None, Some(_)) => None,
            _ => return Err(Error::invalid("it needs either `script` or `wrap`")),
        };
        spec.arguments = self.args.iter().map(Into::into).collect();
        spec.among_many()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    #[test]
    fn errors_name_the_line_and_the_step() {
        for (second, message) in [
            (
                "wrap = 'x'\nafter = ['frist']",
                "g, line 3: step b: there is no step \"frist\"; did you mean first?",
            ),
            ("wrap = 'x'\nafter = ['b']", "g, line 3: step b: there is a cycle: it waits for b"),
            ("wrap = 'x'\noptions = ['--mem=lots']", "g, line 3: step b: --mem"),
            ("options = []", "g, line 3: step b: it needs either"),
            ("wrap = 'x'\naftr = []", "g, line 5: unknown field `aftr`"),
        ] {
            let graph =
                Graph::from_toml("g", &format!("[steps.first]\nwrap = 'x'\n[steps.b]\n{second}"));
            let error = graph.and_then(|graph| graph.to_dot()).unwrap_err().to_string();
            assert!(error.starts_with(message), "{error}");
        }
    }

    proptest! {
        #![proptest_config(crate::values::seeded())]

        #[test]
        fn steps_keep_their_order_however_the_file_is_saved(
            names in prop::collection::hash_set("[a-zé\" ]{1,4}", 1..5), mark in "\u{feff}?", end in "\n|\r\n|\n\n",
        ) {
            let tables = names.iter().map(|name| format!("[steps.'{name}']{end}wrap = 'true'{end}"));
            let graph = Graph::from_toml("g", &(mark + &tables.collect::<String>())).unwrap();
            prop_assert!(graph.names().eq(&names));
        }
    }
}
