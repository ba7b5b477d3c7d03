//! Reading options from a list of words, by the rules of `getopt_long`.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

use super::setting::{Origin, Setting, in_any_release};
use super::table::{self, Takes};
use crate::values::Result;

/// Adds the options at the start of `words` to `settings`, and returns how many words they took.
/// `origin` says where the word with an index came from.
pub fn read(
    words: &[OsString],
    origin: impl Fn(usize) -> Origin,
    settings: &mut Vec<Setting>,
) -> Result<usize> {
    let mut index = 0;
    while index < words.len() {
        if words[index] == "--" {
            return Ok(index + 1);
        }
        match read_one(&words[index..], &origin(index), settings)? {
            0 => break,
            taken => index += taken,
        }
    }
    Ok(index)
}

/// Reads the first of `words`, and its value if that is the second. 0 if it is not an option.
pub fn read_one(words: &[OsString], origin: &Origin, settings: &mut Vec<Setting>) -> Result<usize> {
    let mut add = |entry: &'static table::Entry, abbreviation, joined: Option<&[u8]>| {
        let takes_next = entry.takes == Takes::Value && joined.is_none();
        let value = if takes_next {
            words.get(1).cloned()
        } else {
            joined.map(|value| OsStr::from_bytes(value).into())
        };
        settings.push(Setting { entry, abbreviation, value, origin: origin.clone() }.checked()?);
        Ok(1 + usize::from(takes_next))
    };
    match words[0].as_bytes() {
        [b'-', b'-', long @ ..] => {
            let mut halves = long.splitn(2, |&byte| byte == b'=');
            let name = String::from_utf8_lossy(halves.next().unwrap_or_default());
            let entry = in_any_release(|release| table::by_prefix(&name, release))
                .map_err(|error| origin.blame(error))?;
            // A full name in one release may be an abbreviation in another.
            let depends = entry.name != name || !entry.is_in(slurm_sys::Release::V22_05);
            add(entry, depends.then(|| name.into_owned()), halves.next())
        }
        [b'-', letters @ ..] if !letters.is_empty() => {
            for (at, &letter) in letters.iter().enumerate() {
                let entry = table::by_letter(letter.into()).map_err(|error| origin.blame(error))?;
                if entry.takes != Takes::Flag {
                    return add(
                        entry,
                        None,
                        Some(&letters[at + 1..]).filter(|rest| !rest.is_empty()),
                    );
                }
                add(entry, None, None)?;
            }
            Ok(1)
        }
        _ => Ok(0),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::spec::options::Options;
    use proptest::prelude::*;

    fn parse(words: &[&str]) -> Result<(Options, usize)> {
        let words: Vec<OsString> = words.iter().map(Into::into).collect();
        let mut settings = Vec::new();
        let used = read(&words, |_| Origin::Caller, &mut settings)?;
        Ok((
            crate::spec::setting::add_up(&Vec::from_iter(&settings), slurm_sys::Release::V22_05)?,
            used,
        ))
    }

    #[test]
    fn reading_stops_at_the_script() {
        let (options, used) = parse(&["-Hn4", "job.sh", "-n5"]).unwrap();
        assert_eq!((options.hold, options.tasks, used), (true, Some(4), 1));
        assert_eq!(parse(&["-H", "--", "-odd.sh"]).unwrap().1, 2);
    }

    #[test]
    fn errors_name_the_option() {
        for (word, message) in [
            ("--partiton=a", "there is no option --partiton; did you mean --partition?"),
            ("--par", "--par could be --parsable or --partition"),
            ("--mem", "--mem needs a value"),
            ("--hold=yes", "--hold takes no value"),
            ("-n0", "--ntasks: \"0\" is not"),
            ("-Z", "there is no option -Z"),
            ("--stepmgr", "Slurm 22.05 has no option --stepmgr"),
        ] {
            let error = parse(&[word]).unwrap_err().to_string();
            assert!(error.starts_with(message), "{error}");
        }
    }

    proptest! {
        #![proptest_config(crate::values::seeded())]

        #[test]
        fn every_spelling_gives_the_same_value(name in "\\PC+", keep in 1..=8usize) {
            let long = format!("--{}", &"job-name"[..keep]);
            let (joined, short) = (format!("{long}={name}"), format!("-HJ{name}"));
            for words in [&[&*long, &name][..], &[&joined], &["-J", &name], &[&short]] {
                let (options, used) = parse(words).unwrap();
                prop_assert_eq!((options.name, used), (Some(name.clone().into()), words.len()));
            }
        }
    }
}
