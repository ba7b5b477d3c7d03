//! Submission keys, and how a job carries one.
//!
//! Slurm has no field to spare for this, and the user's name and comment are the user's. So every
//! job gets a 31-bit tag in place of its submitter's session id, and a keyed job gets 48 bits more
//! in the spelling of its standard input's path: `/.//./dev/null` names the same file as `/dev/null`.
//! Jobs in a queue outlive an upgrade of slurmlink, so none of this may change.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

use sha2::{Digest, Sha256};

use super::{Error, Result};

/// Above any real session id. Tags also stay below what tools would print as negative.
const LOWEST_TAG: u32 = 1 << 23;
const SPELLED_BITS: u32 = 48;
const PLACES: u64 = (1 << 24) - 1;
const BATCH_TAG: u32 = 0x3ff << 20;
const LOST: &str = "slurmlink-lost-";

/// A hashed key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key {
    pub tag: u32,
    bits: u64,
}

pub fn tag_from(random: u32) -> u32 {
    LOWEST_TAG + random % (i32::MAX as u32 - LOWEST_TAG)
}

/// Whether slurmlink gave a job this tag; otherwise it is a session id.
pub fn is_own_tag(tag: u32) -> bool {
    tag >= LOWEST_TAG
}

/// Accounting does not keep the tag, but it keeps the submit line, which ends with this.
pub fn submit_line_suffix(tag: u32) -> String {
    format!(" #slurmlink:{tag:08x}")
}

pub fn tag_in_submit_line(line: &str) -> Option<u32> {
    u32::from_str_radix(line.rsplit_once(" #slurmlink:")?.1, 16).ok()
}

impl Key {
    pub fn new(text: &OsStr) -> Result<Self> {
        if text.is_empty() {
            return Err(Error::invalid("a key cannot be empty"));
        }
        let digest = Sha256::digest(text.as_bytes());
        let word = |at: usize| u64::from_be_bytes(digest[at..at + 8].try_into().expect("8 bytes"));
        let tag = Self::lost_tag(text).unwrap_or(tag_from(word(0) as u32));
        Ok(Self { tag, bits: word(8) >> (64 - SPELLED_BITS) })
    }

    /// The key of the job at `place` in the batch that has this key. 34 of its bits say which batch,
    /// 24 are the place, and 20 come from the job's fingerprint.
    pub fn member(self, place: usize, fingerprint: u64) -> Result<Self> {
        if place as u64 > PLACES {
            return Err(Error::invalid(format!("a key covers at most {PLACES} jobs")));
        }
        let own = Fingerprint::default()
            .add(fingerprint.to_le_bytes())
            .add((place as u64).to_le_bytes())
            .finish();
        let tag = 1 << 30 | (self.tag & BATCH_TAG) | (own % ((1 << 20) - 1)) as u32;
        Ok(Self { tag, bits: self.bits & !PLACES | place as u64 })
    }

    pub fn is_member_of(self, batch: Self) -> bool {
        (self.tag ^ batch.tag) & BATCH_TAG == 0
            && (self.bits ^ batch.bits) & !PLACES == 0
            && self != batch
    }

    pub fn place(self) -> u32 {
        (self.bits & PLACES) as u32
    }

    /// A key for a submission that had none, and got no reply. `salt` makes it unique.
    pub fn text_for_lost(tag: u32, salt: u64) -> String {
        format!("{LOST}{tag:08x}-{salt:016x}")
    }

    /// The tag of the unkeyed submission that this key stands for, if it is such a key.
    pub fn lost_tag(text: &OsStr) -> Option<u32> {
        let tag = text.to_str()?.strip_prefix(LOST)?.split_once('-')?.0;
        u32::from_str_radix(tag, 16).ok().filter(|&tag| tag < i32::MAX as u32 && is_own_tag(tag))
    }

    /// Another spelling of the absolute path `input`, which holds the key.
    pub fn spell(self, input: &OsStr) -> OsString {
        let symbols =
            (0..SPELLED_BITS).map(|bit| if self.bits >> bit & 1 == 1 { "./" } else { "/" });
        let mut path = OsString::from(format!("/{}.", symbols.collect::<String>()));
        path.push(input);
        path
    }

    /// The key of a job with this tag and standard input, if it has one.
    pub fn read(tag: u32, input: &[u8]) -> Option<Self> {
        let mut rest = input.strip_prefix(b"/")?;
        let mut bits = 0;
        for bit in 0..SPELLED_BITS {
            bits |= u64::from(rest.starts_with(b"./")) << bit;
            rest = rest.strip_prefix(b"./").or(rest.strip_prefix(b"/"))?;
        }
        rest.starts_with(b"./").then_some(Self { tag, bits })
    }
}

/// A hash of some fields that is the same in every version.
#[derive(Default)]
pub struct Fingerprint(Sha256);

impl Fingerprint {
    pub fn add(&mut self, field: impl AsRef<[u8]>) -> &mut Self {
        self.0.update((field.as_ref().len() as u64).to_le_bytes());
        self.0.update(field);
        self
    }

    pub fn finish(&mut self) -> u64 {
        u64::from_be_bytes(self.0.finalize_reset()[..8].try_into().expect("8 bytes"))
    }
}

/// A keyed job that is held until one is chosen. It says so in its mail address, because one
/// request can both release a job and change that. A later hold by the user is then told apart.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Candidate {
    /// Whether the user asked for a hold.
    pub stays_held: bool,
    /// The user's own `--priority`.
    pub priority: Option<u32>,
    /// The user's own `--mail-user`, or nothing.
    pub mail_user: String,
}

impl Candidate {
    pub fn write(&self) -> String {
        let unheld = self.priority.map_or("run".into(), |priority| priority.to_string());
        format!(
            "slurmlink-candidate.{}.{}",
            if self.stays_held { "hold" } else { &unheld },
            self.mail_user
        )
    }

    pub fn read(address: &[u8]) -> Option<Self> {
        let rest = String::from_utf8_lossy(address.strip_prefix(b"slurmlink-candidate.")?);
        let (then, mail_user) = rest.split_once('.')?;
        Some(Self {
            stays_held: then == "hold",
            priority: then.parse().ok(),
            mail_user: mail_user.into(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use std::path::Path;

    #[test]
    fn a_key_is_carried_as_it_always_was() {
        let key = Key::new(OsStr::new("order-17")).unwrap();
        assert_eq!(
            format!("{} {}", key.tag, key.spell(OsStr::new("/dev/null")).display()),
            "1535860177 //./././//.//.////././//./././//.///././././/.////././././/././././/././///./dev/null"
        );
    }

    #[test]
    fn a_batchs_keys_are_as_they_always_were() {
        let batch = Key::new(OsStr::new("order-17")).unwrap();
        let member = batch.member(5, Fingerprint::default().add("a").add("bc").finish()).unwrap();
        assert_eq!((member.tag, member.bits), (0x5b8b3f9c, 0x1bde2f000005));
    }

    proptest! {
        #![proptest_config(crate::values::seeded())]

        #[test]
        fn the_spelled_path_is_the_same_file_and_gives_the_key_back(text in ".+", input in "(/[a-z.]{0,3})+") {
            let key = Key::new(OsStr::new(&text)).unwrap();
            let spelled = key.spell(OsStr::new(&input));
            prop_assert_eq!(Path::new(&spelled), Path::new(&input));
            prop_assert_eq!(Key::read(key.tag, spelled.as_bytes()), Some(key));
            prop_assert_eq!(Key::read(key.tag, input.as_bytes()), None);
        }
    }
}
