//! `#PBS` and `#BSUB` directives, as the settings that sbatch makes of them.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

use slurm_sys::Release;

use super::options::Options;
use super::setting::{Origin, Setting};
use crate::values::{Error, Result};

/// The words of all of a script's directives of one kind, with where each came from.
#[derive(Clone, Debug)]
pub struct Foreign {
    pub is_pbs: bool,
    pub words: Vec<(OsString, Origin)>,
}

/// Each letter's long name, and whether it takes a value.
const PBS: [(u8, &str, bool); 27] = [
    (b'a', "start_time", true),
    (b'A', "account", true),
    (b'c', "checkpoint", true),
    (b'C', "working_dir", true),
    (b'd', "", true),
    (b'e', "error", true),
    (b'h', "hold", false),
    (b'I', "interactive", false),
    (b'j', "join", true),
    (b'J', "job_array", true),
    (b'k', "keep", true),
    (b'l', "resource_list", true),
    (b'm', "mail_options", true),
    (b'M', "mail_user_list", true),
    (b'N', "job_name", true),
    (b'o', "out", true),
    (b'p', "priority", true),
    (b'q', "destination", true),
    (b'r', "rerunable", true),
    (b'S', "script_path", true),
    (b't', "array", true),
    (b'u', "running_user", true),
    (b'v', "variable_list", true),
    (b'V', "all_env", false),
    (b'w', "", true),
    (b'W', "attributes", true),
    (b'z', "no_std", false),
];
const BSUB: [(u8, &str, bool); 10] = [
    (b'c', "cwd", true),
    (b'e', "error_file", true),
    (b'J', "job_name", true),
    (b'm', "hostname", true),
    (b'M', "memory_limit", true),
    (b'n', "", true),
    (b'o', "output_file", true),
    (b'q', "queue_name", true),
    (b'W', "time", true),
    (b'x', "exclusive", false),
];

struct Translation<'a> {
    settings: Vec<Setting>,
    origin: Origin,
    /// What the `#SBATCH` lines have set; a few directives add to it.
    so_far: &'a mut Options,
}

impl Foreign {
    pub fn translate(&self, so_far: &mut Options, release: Release) -> Result<Vec<Setting>> {
        let mut translation = Translation { settings: Vec::new(), origin: Origin::Caller, so_far };
        let (kind, table) = if self.is_pbs { ("#PBS", &PBS[..]) } else { ("#BSUB", &BSUB[..]) };
        let mut words = self.words.iter();
        while let Some((word, origin)) = words.next() {
            translation.origin = origin.clone();
            let unknown = || {
                origin.blame(Error::invalid(format!(
                    "sbatch knows no {kind} option {}",
                    word.display()
                )))
            };
            let mut rest = match word.as_bytes() {
                b"-cwd" if !self.is_pbs => b"c".to_vec(),
                [b'-', b'-', long @ ..] => {
                    let mut halves = long.splitn(2, |&byte| byte == b'=');
                    let name = halves.next().filter(|name| !name.is_empty()).ok_or_else(unknown)?;
                    let (letter, ..) = table
                        .iter()
                        .find(|(_, known, _)| known.as_bytes().starts_with(name))
                        .ok_or_else(unknown)?;
                    [&[*letter], halves.next().unwrap_or_default()].concat()
                }
                [b'-', letters @ ..] if !letters.is_empty() => letters.to_vec(),
                _ => return Err(unknown()),
            };
            while !rest.is_empty() {
                let letter = rest.remove(0);
                let known = |entry: &&(u8, &str, bool)| {
                    entry.0 == letter && (release >= Release::V23_02 || !b"dw".contains(&letter))
                };
                let value = match table.iter().find(known).ok_or_else(unknown)? {
                    (.., false) => OsString::new(),
                    _ if rest.is_empty() => words
                        .next()
                        .ok_or_else(|| {
                            origin
                                .blame(Error::invalid(format!("{} needs a value", word.display())))
                        })?
                        .0
                        .clone(),
                    _ => OsStr::from_bytes(&std::mem::take(&mut rest)).into(),
                };
                if self.is_pbs {
                    translation.pbs(letter, &value)
                } else {
                    translation.bsub(letter, &value)
                }
            }
        }
        Ok(translation.settings)
    }
}

impl Translation<'_> {
    fn set(&mut self, option: &str, value: impl Into<OsString>) {
        self.settings.push(Setting::new(option, Some(value.into()), self.origin.clone()));
    }

    fn flag(&mut self, option: &str) {
        self.settings.push(Setting::new(option, None, self.origin.clone()));
    }

    fn ignore(&self, what: &str) {
        tracing::warn!(
            "{}",
            self.origin.blame(Error::invalid(format!("ignored, as by sbatch: {what}")))
        );
    }

    fn bsub(&mut self, letter: u8, value: &OsStr) {
        let text = value.to_string_lossy();
        match letter {
            b'c' => self.set("chdir", value),
            b'e' => self.set("error", value),
            b'J' => self.set("job-name", value),
            b'm' => self.set("nodelist", text.replace(' ', ",")),
            b'M' => self.set(
                "mem-per-cpu",
                text.to_string()
                    + if text.ends_with(|c: char| c.is_ascii_digit()) { "K" } else { "" },
            ),
            b'n' => self.set("ntasks", text.split_once(',').map_or(&*text, |(_, most)| most)),
            b'o' => self.set("output", value),
            b'q' => self.set("partition", value),
            b'W' => self.set("time", value),
            _ => self.flag("exclusive"),
        }
    }

    fn pbs(&mut self, letter: u8, value: &OsStr) {
        let text = value.to_string_lossy();
        match letter {
            b'a' => self.set("begin", value),
            b'A' => self.set("account", value),
            b'd' | b'w' => self.set("chdir", value),
            b'e' => self.set("error", value),
            b'h' => self.flag("hold"),
            b'J' | b't' => self.set("array", value),
            b'l' => self.resources(&text),
            b'm' if text.contains(['n', 'N']) => self.set("mail-type", "NONE"),
            b'm' => {
                let events = [('b', "BEGIN"), ('e', "END"), ('a', "FAIL")];
                let events =
                    events.iter().filter(|(letter, _)| text.to_ascii_lowercase().contains(*letter));
                self.set(
                    "mail-type",
                    events.map(|(_, event)| *event).collect::<Vec<_>>().join(","),
                );
            }
            b'M' => self.set("mail-user", value),
            b'N' => self.set("job-name", value),
            b'o' => self.set("output", value),
            b'p' => self.set("nice", value),
            b'q' => self.set("partition", value),
            b'v' => {
                let list = self
                    .so_far
                    .export
                    .take()
                    .into_iter()
                    .chain([value.into()])
                    .collect::<Vec<_>>()
                    .join(OsStr::new(","));
                self.so_far.export = Some(list.clone());
                self.set("export", list);
            }
            b'W' => match text.split_once('=') {
                Some((name, mask)) if name.eq_ignore_ascii_case("umask") => self.set("umask", mask),
                Some((name, list)) if name.eq_ignore_ascii_case("depend") => {
                    self.set("dependency", list)
                }
                _ => self.ignore(&format!("-W {text}")),
            },
            // The whole environment is what a job gets anyway.
            b'V' => {}
            _ => self.ignore(&format!("-{}", char::from(letter))),
        }
    }

    /// `-l`: a list with commas, in which PBS Pro's `select` has its own list with colons.
    fn resources(&mut self, list: &str) {
        let (mut gpus, mut selects, mut cpus, mut ranks) = (None, false, None, None);
        let mut rest = list;
        while !rest.is_empty() {
            let (name, after) = rest.split_at(rest.find(['=', ',', ':']).unwrap_or(rest.len()));
            let name = name.to_ascii_lowercase();
            let to_comma = ["cput", "pcput", "walltime", "nodes"].contains(&&*name);
            let value = after.strip_prefix('=').unwrap_or(after);
            let (value, after) =
                value.split_once(|c| c == ',' || (c == ':' && !to_comma)).unwrap_or((value, ""));
            rest = after;
            match &*name {
                "accelerator" if value.eq_ignore_ascii_case("true") => gpus = gpus.or(Some("1")),
                "naccelerators" => gpus = Some(value),
                "cput" | "pcput" | "walltime" => self.set("time", value),
                "file" => self.set("tmp", value.trim_end_matches(['b', 'B'])),
                "mem" => self.set("mem", value.trim_end_matches(['b', 'B'])),
                "nice" => self.set("nice", value),
                "nodes" => self.nodes(value),
                "proc" => {
                    let mut features = OsString::from(value);
                    self.so_far
                        .constraint
                        .iter()
                        .for_each(|earlier| features.extend([OsStr::new(","), earlier]));
                    self.set("constraint", features);
                }
                "select" => {
                    selects = true;
                    self.set("nodes", value);
                }
                "ncpus" => {
                    cpus = value.parse::<u32>().ok();
                    self.set("mincpus", value);
                }
                "mpiprocs" => {
                    ranks = value.parse::<u32>().ok();
                    self.set("ntasks-per-node", value);
                }
                _ => self.ignore(&format!("the resource {name}")),
            }
        }
        if let (true, Some(cpus), Some(ranks @ 1..)) = (selects, cpus, ranks)
            && cpus > ranks
        {
            self.set("cpus-per-task", (cpus / ranks).to_string());
        }
        if let Some(gpus) = gpus {
            let earlier =
                self.so_far.gres.as_ref().map(|gres| format!("{gres},")).unwrap_or_default();
            self.set("gres", format!("{earlier}gpu:{gpus}"));
        }
    }

    /// Such as `2:ppn=4+n7`.
    fn nodes(&mut self, list: &str) {
        let (mut nodes, mut per_node, mut hosts) = (0u64, 0u64, Vec::new());
        for part in list.split([':', '+']).filter(|part| !part.is_empty()) {
            match (part.split_once('='), part.parse::<u32>()) {
                (Some(("gpus", count)), _) => self.set("gpus-per-node", count),
                (Some(("ppn", count)), _) => {
                    per_node += u64::from(count.parse::<u32>().unwrap_or(0))
                }
                (_, Ok(count)) => nodes += u64::from(count),
                _ => hosts.push(part),
            }
        }
        if nodes > 0 {
            self.set("nodes", nodes.to_string());
        }
        if per_node > 0 {
            self.set("ntasks", per_node.saturating_mul(nodes.max(1)).to_string());
        }
        if !hosts.is_empty() {
            self.set("nodelist", hosts.join(","));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(crate::values::seeded())]

        #[test]
        fn tasks_are_nodes_times_ppn_whatever_else_is_listed(nodes in 1..99u32, ppn in 1..99u32, other in "[a-k=:é]{0,8}") {
            let list = format!("x{other},nodes={nodes}:ppn={ppn},walltime=1:00:00");
            let foreign = Foreign { is_pbs: true, words: vec![("-l".into(), Origin::Caller), (list.into(), Origin::Caller)] };
            let settings = foreign.translate(&mut Options::default(), Release::V22_05).unwrap();
            let options = crate::spec::setting::add_up(&Vec::from_iter(&settings), Release::V22_05).unwrap();
            prop_assert_eq!((options.tasks, options.time_limit.unwrap().minutes()), (Some(nodes * ppn), Some(60)));
        }
    }
}
