//! Reading a batch script and its `#SBATCH` directives.

use std::ffi::{CString, OsString};
use std::fs::File;
use std::io::Read;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bstr::ByteSlice;

use super::arguments;
use super::foreign::Foreign;
use super::setting::{Origin, Setting};
use crate::values::{Error, Result, lines};

/// The most that any site's `max_script_size` can be.
const LARGEST: usize = 512 << 20;

#[derive(Clone, Debug)]
pub struct Script {
    /// As it will be stored: without a byte order mark, and with Unix line ends.
    pub text: Arc<CString>,
    pub path: Option<PathBuf>,
    /// The directives of each component; there is at least one list.
    pub components: Vec<Vec<Setting>>,
    /// Its `#BSUB` directives, or else its `#PBS` ones.
    pub foreign: Option<Foreign>,
}

impl Script {
    pub fn read(path: &Path) -> Result<Self> {
        let unreadable = |error| Error::invalid(format!("cannot read {}: {error}", path.display()));
        Self::from_reader(File::open(path).map_err(unreadable)?, Some(path))
    }

    pub fn from_reader(reader: impl Read, path: Option<&Path>) -> Result<Self> {
        let mut text = Vec::new();
        match reader.take(LARGEST as u64 + 1).read_to_end(&mut text) {
            Ok(_) => Self::parse(&text, path),
            Err(error) => Err(Error::invalid(format!("cannot read {}: {error}", label(path)))),
        }
    }

    pub fn parse(text: &[u8], path: Option<&Path>) -> Result<Self> {
        let label: Arc<str> = label(path).into();
        let text =
            clean(text).map_err(|(line, error)| Origin::Line(label.clone(), line).blame(error))?;
        let components = directives(text.as_bytes(), &label)?;
        let foreign = foreign_directives(text.as_bytes(), &label);
        Ok(Self { text: text.into(), path: path.map(Into::into), components, foreign })
    }
}

fn label(path: Option<&Path>) -> String {
    path.map_or("the script".into(), |path| path.display().to_string())
}

fn line_at(text: &[u8], offset: usize) -> usize {
    1 + text[..offset].find_iter("\n").count()
}

/// Undoes what editors on other systems do to a file, and checks that the rest is a script.
fn clean(text: &[u8]) -> Result<CString, (usize, Error)> {
    let wrong = |line, what: &str| (line, Error::invalid(what));
    if text.len() > LARGEST {
        return Err(wrong(1, "it is larger than 512 MiB, the most that Slurm takes"));
    }
    if lines::is_utf16(text) {
        return Err(wrong(1, "it is saved as UTF-16; save it as UTF-8"));
    }
    let text = lines::without_mark(text);
    if !text.starts_with(b"#!") {
        return Err(wrong(
            1,
            "a batch script must start with #! and an interpreter, as in #!/bin/sh",
        ));
    }
    let text = match text.contains(&b'\r').then(|| text.find("\r\n")).flatten() {
        None if !text.contains(&b'\n') => text.replace("\r", "\n"),
        None => text.to_vec(),
        Some(_) if text.find_iter("\r\n").count() == text.find_iter("\n").count() => {
            text.replace("\r\n", "\n")
        }
        Some(offset) => {
            let what = "this line ends in CR LF and others do not, so the CR may be meant; save \
                        the file with one kind of line end";
            return Err(wrong(line_at(text, offset), what));
        }
    };
    CString::new(text).map_err(|error| {
        let offset = error.nul_position();
        wrong(line_at(&error.into_vec(), offset), "a script cannot hold a NUL byte")
    })
}

fn directives(text: &[u8], label: &Arc<str>) -> Result<Vec<Vec<Setting>>> {
    // A component's lines make one list of words: an option's value may be on the next line.
    let mut components = vec![(Vec::new(), Vec::new())];
    let mut commands_began = false;
    for (line, number) in text.lines().zip(1..) {
        let trimmed = line.trim_ascii_start();
        let directive = trimmed.strip_prefix(b"#SBATCH").or(trimmed.strip_prefix(b"#SLURM"));
        let ignored =
            |why: &str| tracing::warn!("{label}, line {number}: ignored, as by sbatch: {why}");
        match directive {
            None => commands_began |= !trimmed.is_empty() && !trimmed.starts_with(b"#"),
            Some(_) if commands_began => ignored("this directive comes after the first command"),
            Some(_) if trimmed.len() < line.len() => ignored("this directive is indented"),
            Some(rest) => {
                let more = split(rest)
                    .map_err(|error| Origin::Line(label.clone(), number).blame(error))?;
                if more.first().is_some_and(|word| {
                    ["hetjob", "packjob"]
                        .iter()
                        .any(|separator| word.eq_ignore_ascii_case(separator))
                }) {
                    more[1..].iter().take(1).for_each(|_| ignored("what follows the separator"));
                    components.push(Default::default());
                    continue;
                }
                let (words, lines) = components.last_mut().expect("there is a component");
                words.extend(more);
                lines.resize(words.len(), number);
            }
        }
    }
    let read = |(words, lines): (Vec<OsString>, Vec<usize>)| {
        let origin = |index: usize| Origin::Line(label.clone(), lines[index]);
        let mut settings = Vec::new();
        let used = arguments::read(&words, origin, &mut settings)?;
        words.get(used).map_or(Ok(settings), |word| {
            Err(origin(used).blame(Error::invalid(format!("{word:?} is not an option"))))
        })
    };
    components.into_iter().map(read).collect()
}

/// These may come after commands, up to the hundredth line that is not a comment. They are not
/// checked yet, since `--ignore-pbs` may make them plain comments.
fn foreign_directives(text: &[u8], label: &Arc<str>) -> Option<Foreign> {
    [("#BSUB", false), ("#PBS", true)].into_iter().find_map(|(marker, is_pbs)| {
        let mut commands = 0;
        let early = text.lines().zip(1..).take_while(|(line, _)| {
            commands += usize::from(!line.starts_with(b"#"));
            commands <= 100
        });
        let mut lines = early
            .filter_map(|(line, number)| Some((line.strip_prefix(marker.as_bytes())?, number)))
            .peekable();
        lines.peek()?;
        let words = lines.flat_map(|(rest, number)| {
            let words =
                split(rest).unwrap_or_else(|_| vec![OsString::from_vec(rest.trim_ascii().into())]);
            words.into_iter().map(move |word| (word, Origin::Line(label.clone(), number)))
        });
        Some(Foreign { is_pbs, words: words.collect() })
    })
}

/// Splits a directive into words. Quotes group, a backslash protects the next byte, and `#` starts
/// a comment; nothing is expanded. An empty word ends the line.
fn split(line: &[u8]) -> Result<Vec<OsString>> {
    let mut words = Vec::new();
    let mut rest = line;
    loop {
        let mut bytes = rest.trim_ascii_start().iter();
        let (mut word, mut quote) = (Vec::new(), None);
        while let Some(&byte) = bytes.next() {
            match (byte, quote) {
                (b'\\', _) => word.extend(bytes.next()),
                (_, Some(open)) if byte == open => quote = None,
                (b'"' | b'\'', None) => quote = Some(byte),
                (b'#', None) => bytes = [].iter(),
                (_, None) if byte.is_ascii_whitespace() => break,
                _ => word.push(byte),
            }
        }
        if let Some(open) = quote {
            return Err(Error::invalid(format!("the quote {} is never closed", char::from(open))));
        }
        if word.is_empty() {
            return Ok(words);
        }
        words.push(OsString::from_vec(word));
        rest = bytes.as_slice();
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    fn options(script: &Script) -> crate::spec::Options {
        crate::spec::setting::add_up(
            &Vec::from_iter(&script.components[0]),
            slurm_sys::Release::V22_05,
        )
        .unwrap()
    }

    fn parse(text: &str) -> Result<Script> {
        Script::parse(text.as_bytes(), None)
    }

    #[test]
    fn only_unindented_directives_before_the_first_command_count() {
        let text = "#!/bin/sh\n\n#SBATCH-N2 -J # año\n# note\n#SBATCH 'a # b'\n #SBATCH -n3\n\
                    ##SBATCH -n4\ntrue\n#SBATCH -n5\n";
        let options = options(&parse(text).unwrap());
        assert_eq!(
            (options.nodes.unwrap().most, options.name, options.tasks),
            (2, Some("a # b".into()), None)
        );
    }

    #[test]
    fn errors_name_the_line() {
        for (text, message) in [
            ("", "line 1: a batch script must start with #!"),
            ("\n#!/bin/sh\n", "line 1: a batch script must start with #!"),
            ("#!/bin/sh\n\n#SBATCH --mem=lots\n", "line 3: --mem: \"lots\""),
            ("#!/bin/sh\n#SBATCH -J a b\n", "line 2: \"b\" is not an option"),
            ("#!/bin/sh\n#SBATCH -J 'a\n", "line 2: the quote ' is never closed"),
            ("#!/bin/sh\na\r\n", "line 2: this line ends in CR LF"),
            ("#!/bin/sh\n\n\0", "line 3: a script cannot hold a NUL"),
        ] {
            let error = parse(text).unwrap_err().to_string();
            assert!(error.contains(message), "{error}");
        }
    }

    proptest! {
        #![proptest_config(crate::values::seeded())]

        #[test]
        fn a_quoted_value_arrives_whole_however_the_file_is_saved(
            name in "\\PC+", quote in "['\"]", bom: bool, end in "\n|\r\n|\r",
        ) {
            let escaped = name.replace('\\', "\\\\").replace(&quote, &format!("\\{quote}"));
            let clean = format!("#!/bin/sh\n\n#SBATCH -J {quote}{escaped}{quote} # c\ntrue\n");
            let saved = format!("{}{}", if bom { "\u{feff}" } else { "" }, clean.replace('\n', &end));
            let script = parse(&saved).unwrap();
            prop_assert_eq!(options(&script).name, Some(name.into()));
            prop_assert_eq!(script.text.as_bytes(), clean.as_bytes());
        }

        #[test]
        fn any_directive_is_read_or_refused_by_line(line in "[-nNJH=12 '\"#\\\\a:é]{0,14}") {
            if let Err(error) = parse(&format!("#!/bin/sh\n#SBATCH {line}\n")) {
                prop_assert!(error.to_string().starts_with("the script, line 2: "));
            }
        }
    }
}
