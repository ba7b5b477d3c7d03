//! Job specs.

use std::ffi::{OsStr, c_char};
use std::mem::MaybeUninit;
use std::os::unix::ffi::OsStrExt;

use slurmlink::JobSpec;

use crate::pointers::{array, give, os_str, required, words};
use crate::status::{run, slk_status};

/// A batch job to submit: a script or a command, and sbatch's options for it. It can be submitted
/// any number of times.
pub struct slk_spec(pub(crate) JobSpec);

/// Makes a spec with nothing set. Give it a command with the "wrap" option.
#[unsafe(no_mangle)]
pub extern "C" fn slk_spec_new(out: Option<&mut MaybeUninit<Box<slk_spec>>>) -> slk_status {
    run(|| give(out, || Ok(slk_spec(JobSpec::new()).into())))
}

/// Makes a spec from the `length` bytes of a batch script, with its directives.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn slk_spec_from_script(
    text: *const c_char,
    length: usize,
    out: Option<&mut MaybeUninit<Box<slk_spec>>>,
) -> slk_status {
    // SAFETY: the header's contract.
    let text = unsafe { array(text.cast::<u8>(), length, "text") };
    run(|| give(out, || Ok(slk_spec(JobSpec::from_script(text?)?).into())))
}

/// Makes a spec from the batch script in the file `path`, which is read now.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn slk_spec_from_file(
    path: *const c_char,
    out: Option<&mut MaybeUninit<Box<slk_spec>>>,
) -> slk_status {
    // SAFETY: the header's contract.
    let path = unsafe { os_str(path) };
    run(|| give(out, || Ok(slk_spec(JobSpec::from_file(required(path, "path")?)?).into())))
}

/// Makes the spec that `count` arguments of sbatch would: options, then a script and its arguments.
/// As with sbatch, with neither a script nor --wrap it reads standard input.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn slk_spec_from_args(
    arguments: *const *const c_char,
    count: usize,
    out: Option<&mut MaybeUninit<Box<slk_spec>>>,
) -> slk_status {
    // SAFETY: the header's contract.
    let arguments = unsafe { words(arguments, count) };
    run(|| give(out, || Ok(slk_spec(JobSpec::from_args(arguments?)?).into())))
}

/// Makes a spec that runs `program`, with no shell between its arguments and it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn slk_spec_from_program(
    program: *const c_char,
    out: Option<&mut MaybeUninit<Box<slk_spec>>>,
) -> slk_status {
    // SAFETY: the header's contract.
    let program = unsafe { os_str(program) };
    run(|| give(out, || Ok(slk_spec(JobSpec::program(required(program, "program")?)).into())))
}

/// Makes a spec that is like another, to be changed on its own.
#[unsafe(no_mangle)]
pub extern "C" fn slk_spec_copy(
    spec: Option<&slk_spec>,
    out: Option<&mut MaybeUninit<Box<slk_spec>>>,
) -> slk_status {
    run(|| give(out, || Ok(slk_spec(required(spec, "spec")?.0.clone()).into())))
}

/// Sets an option by sbatch's long name, such as "ntasks"; `value` is NULL for a flag. It overrides
/// SBATCH_* variables and the script. After an error the spec is as it was.
///
/// slurmlink adds five. With "key", repeating the submission from any process gives the first job.
/// "retry-for" is this spec's deadline, in seconds. "skip-cli-filter" submits at a site whose
/// cli_filter would have run inside sbatch. "job-type" is "single", or "multiple" or "mpi" to have
/// the launcher run the job once for each task; "mpi-flavour" then names one of the site's MPIs.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn slk_spec_set(
    spec: Option<&mut slk_spec>,
    option: *const c_char,
    value: *const c_char,
) -> slk_status {
    // SAFETY: the header's contract.
    let (option, value) = unsafe { (os_str(option), os_str(value)) };
    run(|| required(spec, "spec")?.0.set(&required(option, "option")?.to_string_lossy(), value))
}

/// Adds an argument for the script.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn slk_spec_add_argument(
    spec: Option<&mut slk_spec>,
    argument: *const c_char,
) -> slk_status {
    // SAFETY: the header's contract.
    let argument = unsafe { os_str(argument) };
    run(|| {
        required(spec, "spec")?.0.add_argument(required(argument, "argument")?);
        Ok(())
    })
}

/// Gives the job an environment variable, whatever "export" says.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn slk_spec_set_variable(
    spec: Option<&mut slk_spec>,
    name: *const c_char,
    value: *const c_char,
) -> slk_status {
    // SAFETY: the header's contract.
    let (name, value) = unsafe { (os_str(name), os_str(value)) };
    run(|| {
        required(spec, "spec")?.0.set_variable(required(name, "name")?, required(value, "value")?);
        Ok(())
    })
}

/// Makes the job heterogeneous: options that are set from now on are for a further component.
#[unsafe(no_mangle)]
pub extern "C" fn slk_spec_add_component(spec: Option<&mut slk_spec>) -> slk_status {
    run(|| required(spec, "spec").map(|spec| spec.0.add_component()))
}

/// Submits as if `variables` were the process's environment: "NAME=value" strings, then NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn slk_spec_set_environment(
    spec: Option<&mut slk_spec>,
    variables: *const *const c_char,
) -> slk_status {
    run(|| {
        required((!variables.is_null()).then_some(()), "variables")?;
        // SAFETY: the header's contract; reading stops at the NULL.
        let entries = (0..).map_while(|index| unsafe { os_str(*variables.add(index)) });
        let pairs = entries.map(|entry| {
            let mut halves =
                entry.as_bytes().splitn(2, |&byte| byte == b'=').map(OsStr::from_bytes);
            (halves.next().unwrap_or_default(), halves.next().unwrap_or_default())
        });
        required(spec, "spec")?.0.set_environment(pairs)
    })
}

/// Submits as if `directory` were the process's working directory.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn slk_spec_set_submit_directory(
    spec: Option<&mut slk_spec>,
    directory: *const c_char,
) -> slk_status {
    // SAFETY: the header's contract.
    let directory = unsafe { os_str(directory) };
    run(|| {
        required(spec, "spec")?.0.set_submit_directory(required(directory, "directory")?);
        Ok(())
    })
}

/// Releases a spec.
#[unsafe(no_mangle)]
pub extern "C" fn slk_spec_free(spec: Option<Box<slk_spec>>) {
    drop(spec);
}
