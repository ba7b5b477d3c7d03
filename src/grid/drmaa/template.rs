//! A job template, and the job that it describes.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use super::{Code, Result, times};
use crate::client::Client;
use crate::spec::setting::{Origin, Setting};
use crate::spec::{JobSpec, literal, words};

pub const ATTRIBUTES: [&str; 15] = [
    "drmaa_remote_command",
    "drmaa_js_state",
    "drmaa_wd",
    "drmaa_job_category",
    "drmaa_native_specification",
    "drmaa_block_email",
    "drmaa_start_time",
    "drmaa_job_name",
    "drmaa_input_path",
    "drmaa_output_path",
    "drmaa_error_path",
    "drmaa_join_files",
    "drmaa_deadline_time",
    "drmaa_wct_hlimit",
    "drmaa_duration_hlimit",
];
pub const VECTOR_ATTRIBUTES: [&str; 3] = ["drmaa_v_argv", "drmaa_v_env", "drmaa_v_email"];

const INDEX: &str = "$drmaa_incr_ph$";
const HOME: &[u8] = b"$drmaa_hd_ph$";
const DIRECTORY: &[u8] = b"$drmaa_wd_ph$";

/// Takes how many pieces the directory's name has, those, and then the command.
const IN_OWN_DIRECTORY: &str = r#"#!/bin/sh
slurmlink_left=$1 slurmlink_path=$2; shift 2
while [ $((slurmlink_left -= 1)) -gt 0 ]; do slurmlink_path=$slurmlink_path$SLURM_ARRAY_TASK_ID$1; shift; done
cd "$slurmlink_path" && exec "$@"
"#;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Template(BTreeMap<&'static str, Vec<Vec<u8>>>);

fn known(name: &str, among: &[&'static str]) -> Result<&'static str> {
    let found = among.iter().find(|known| **known == name).map(|known| &known["drmaa_".len()..]);
    found.ok_or_else(|| {
        Code::InvalidArgument.because(format_args!("there is no such attribute as {name:?}"))
    })
}

fn os(bytes: &[u8]) -> &OsStr {
    OsStr::from_bytes(bytes)
}

impl Template {
    /// The native specification is checked only when the job is submitted.
    pub fn set(&mut self, name: &str, value: &[u8]) -> Result<()> {
        let (name, text) = (known(name, &ATTRIBUTES)?, value.to_str_lossy());
        let (code, fits) = match name {
            _ if value.is_empty() => (Code::InvalidValue, true),
            "js_state" => (Code::InvalidValue, ["drmaa_hold", "drmaa_active"].contains(&&*text)),
            "block_email" => (Code::InvalidValue, ["0", "1"].contains(&&*text)),
            "join_files" => (Code::InvalidValue, ["y", "n"].contains(&&*text)),
            "start_time" | "deadline_time" => {
                (Code::InvalidFormat, times::moment(&text, &jiff::Zoned::now()).is_some())
            }
            "wct_hlimit" | "duration_hlimit" => {
                (Code::InvalidFormat, times::duration(&text).is_some())
            }
            _ => (Code::InvalidValue, true),
        };
        if !fits {
            return Err(code.because(format_args!("drmaa_{name} cannot be {text:?}")));
        }
        self.0.insert(name, vec![value.into()]);
        Ok(())
    }

    pub fn get(&self, name: &str) -> Result<&[u8]> {
        Ok(self.value(known(name, &ATTRIBUTES)?).unwrap_or_default())
    }

    pub fn set_vector(&mut self, name: &str, values: Vec<Vec<u8>>) -> Result<()> {
        let name = known(name, &VECTOR_ATTRIBUTES)?;
        if let Some(entry) =
            values.iter().find(|entry| name == "v_env" && entry.find("=").is_none_or(|at| at == 0))
        {
            return Err(Code::InvalidFormat
                .because(format_args!("{:?} is not NAME=value", entry.as_bstr())));
        }
        self.0.insert(name, values);
        Ok(())
    }

    pub fn get_vector(&self, name: &str) -> Result<&[Vec<u8>]> {
        Ok(self.values(known(name, &VECTOR_ATTRIBUTES)?))
    }

    fn values(&self, name: &str) -> &[Vec<u8>] {
        self.0.get(name).map_or(&[], Vec::as_slice)
    }

    fn value(&self, name: &str) -> Option<&[u8]> {
        self.values(name).first().map(Vec::as_slice).filter(|value| !value.is_empty())
    }

    /// The category's options come first, then the attributes, then the native specification.
    pub(super) fn spec(&self, client: &Client, is_bulk: bool) -> Result<JobSpec> {
        let program = self
            .value("remote_command")
            .ok_or_else(|| Code::InvalidValue.because("drmaa_remote_command is not set"))?;
        let directory = self
            .value("wd")
            .map(|path| std::path::absolute(rooted(path, None)).unwrap_or_default());
        let pieces: Vec<_> = directory
            .iter()
            .flat_map(|path| path.as_os_str().as_bytes().split_str(INDEX))
            .collect();
        let mut spec = match pieces[..] {
            [] => JobSpec::program(os(program)),
            [whole] => JobSpec::program(os(program)).directory(os(whole)),
            _ if !is_bulk => {
                return Err(
                    Code::InvalidValue.because(format_args!("{INDEX} is only for bulk jobs"))
                );
            }
            _ => {
                let name = Path::new(os(program)).file_name().unwrap_or_default();
                let spec = JobSpec::from_script(IN_OWN_DIRECTORY)?
                    .name(name)
                    .arg(pieces.len().to_string());
                pieces.iter().chain([&program]).fold(spec, |spec, word| spec.arg(os(word)))
            }
        };
        self.values("v_argv").iter().for_each(|argument| spec.add_argument(os(argument)));
        let variables = self.values("v_env").iter().filter_map(|entry| entry.split_once_str("="));
        variables.for_each(|(name, value)| spec.set_variable(os(name), os(value)));

        let category = self.value("job_category").map(|name| name.to_str_lossy());
        match (client.job_category(category.as_deref().unwrap_or("default")), category) {
            (None, Some(name)) => {
                return Err(Code::InvalidValue
                    .because(format_args!("this site has no job category {name:?}")));
            }
            (options, _) => add_native(&mut spec, options.unwrap_or_default().as_bytes())?,
        }
        let text = |name| self.value(name).map(|value| value.to_str_lossy());
        let moment =
            |name| Some(format!("uts{}", times::moment(&text(name)?, &jiff::Zoned::now())?).into());
        let limit =
            text("wct_hlimit").or(text("duration_hlimit")).and_then(|text| times::duration(&text));
        let file = |name| {
            self.value(name)
                .map(|path| file_pattern(path, directory.as_deref(), is_bulk, name != "input_path"))
        };
        let mail = Some(self.values("v_email"))
            .filter(|to| !to.is_empty() && self.value("block_email") != Some(b"1"));
        let options = [
            ("job-name", self.value("job_name").map(|name| os(name).into())),
            ("begin", moment("start_time")),
            ("deadline", moment("deadline_time")),
            ("time", limit.map(|seconds| seconds.div_ceil(60).to_string().into())),
            ("input", file("input_path")),
            ("output", file("output_path")),
            ("error", file("error_path").filter(|_| self.value("join_files") != Some(b"y"))),
            ("mail-user", mail.map(|to| OsString::from_vec(to.join(&b',')))),
            ("mail-type", mail.map(|_| "END,FAIL".into())),
        ];
        for (option, value) in options.into_iter().filter(|(_, value)| value.is_some()) {
            spec.set(option, value)?;
        }
        if self.value("js_state") == Some(b"drmaa_hold") {
            spec = spec.hold(true);
        }
        add_native(&mut spec, self.value("native_specification").unwrap_or_default())?;
        // DRMAA cannot say that a job is stuck, so it would be waited for in vain.
        if spec.given("dependency").is_some() && spec.given("kill-on-invalid-dep").is_none() {
            spec.set("kill-on-invalid-dep", Some("yes"))?;
        }
        Ok(spec)
    }
}

/// `path` with the placeholder at its start filled in.
fn rooted(path: &[u8], directory: Option<&Path>) -> PathBuf {
    let (root, rest) = match (path.strip_prefix(HOME), path.strip_prefix(DIRECTORY)) {
        (Some(rest), _) => (std::env::home_dir(), rest.trim_start_with(|c| c == '/')),
        (_, Some(rest)) => (directory.map(Into::into), rest.trim_start_with(|c| c == '/')),
        _ => (directory.map(Into::into), path),
    };
    root.unwrap_or(".".into()).join(os(rest))
}

/// `[host]:path` as a pattern for Slurm. Output for a directory goes to a file in it.
fn file_pattern(
    given: &[u8],
    directory: Option<&Path>,
    is_bulk: bool,
    is_output: bool,
) -> OsString {
    let path = given
        .split_once_str(":")
        .filter(|(host, _)| !host.contains(&b'/'))
        .map_or(given, |(_, path)| path);
    let path = rooted(path, directory);
    let mut pattern = literal(path.as_os_str().as_bytes());
    if is_output && path.is_dir() {
        pattern.extend(if is_bulk { &b"/slurm-%A_%a.out"[..] } else { b"/slurm-%j.out" });
    }
    OsString::from_vec(if is_bulk { pattern.replace(INDEX, "%a") } else { pattern })
}

/// sbatch's options, and two forms that mean something else to slurm-drmaa: `--share`, and a time
/// of `hours:minutes`.
fn add_native(spec: &mut JobSpec, line: &[u8]) -> Result<()> {
    let blame = |error: crate::Error| error.at("the native specification");
    let words = words::split(&line.replace("\n", " ")).map_err(blame)?;
    let words: Vec<_> = words
        .into_iter()
        .map(|word| if word == "--share" { "--oversubscribe".into() } else { word })
        .collect();
    let (native, rest) = JobSpec::from_options(&words).map_err(blame)?;
    if let Some(word) = rest.first() {
        return Err(Code::InvalidValue
            .because(format_args!("{word:?} in the native specification is not an option")));
    }
    for (index, settings) in native.settings.into_iter().enumerate() {
        if index > 0 {
            spec.add_component();
        }
        for setting in settings {
            let value =
                setting.value.as_ref().map(|value| value.to_string_lossy()).unwrap_or_default();
            spec.push(match setting.entry.name == "time" && value.matches([':', '-']).eq([":"]) {
                true => Setting::new("time", Some(format!("{value}:00").into()), Origin::Caller),
                false => setting,
            });
        }
    }
    Ok(())
}
