//! Reading options from a list of words, by the rules of `getopt_long`.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

use super::options::Options;
use super::table::{self, Takes};
use crate::values::{Error, Result};

/// Sets `options` from the leading options in `words`, and returns how many words they took.
/// An error comes with the index of the word at fault.
pub fn read(words: &[OsString], options: &mut Options) -> Result<usize, (usize, Error)> {
    let mut index = 0;
    while let Some(word) = words.get(index) {
        let next = words.get(index + 1).map(OsString::as_os_str);
        let took_next = match word.as_bytes() {
            b"--" => return Ok(index + 1),
            [b'-', b'-', long @ ..] => read_long(long, next, options),
            [b'-', letters @ ..] if !letters.is_empty() => read_letters(letters, next, options),
            _ => break,
        };
        index += 1 + usize::from(took_next.map_err(|error| (index, error))?);
    }
    Ok(index)
}

fn read_long(word: &[u8], next: Option<&OsStr>, options: &mut Options) -> Result<bool> {
    let mut halves = word.splitn(2, |&byte| byte == b'=');
    let entry = table::by_prefix(&String::from_utf8_lossy(halves.next().unwrap_or_default()))?;
    let joined = halves.next().map(OsStr::from_bytes);
    let takes_next = entry.takes == Takes::Value && joined.is_none();
    entry.apply(options, if takes_next { next } else { joined })?;
    Ok(takes_next)
}

fn read_letters(mut letters: &[u8], next: Option<&OsStr>, options: &mut Options) -> Result<bool> {
    while let [letter, rest @ ..] = letters {
        let entry = table::by_letter(char::from(*letter))?;
        if entry.takes != Takes::Flag {
            let joined = (!rest.is_empty()).then(|| OsStr::from_bytes(rest));
            let takes_next = entry.takes == Takes::Value && joined.is_none();
            entry.apply(options, if takes_next { next } else { joined })?;
            return Ok(takes_next);
        }
        entry.apply(options, None)?;
        letters = rest;
    }
    Ok(false)
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    fn parse(words: &[&str]) -> Result<(Options, usize), String> {
        let words: Vec<OsString> = words.iter().map(Into::into).collect();
        let mut options = Options::default();
        let used = read(&words, &mut options).map_err(|(_, error)| error.to_string())?;
        Ok((options, used))
    }

    #[test]
    fn reading_stops_at_the_script() {
        let (options, used) = parse(&["-Hn4", "job.sh", "-n5"]).unwrap();
        assert_eq!((options.hold, options.tasks, used), (Some(true), Some(4), 1));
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
        ] {
            let error = parse(&[word]).unwrap_err();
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
