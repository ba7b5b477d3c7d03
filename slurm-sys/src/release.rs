//! Slurm's releases. The build script shares this file.

use std::fmt;

/// A Slurm release, identified by the number in libslurm's soname.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Release(pub u32);

macro_rules! releases {
    ($($constant:ident = $soname:literal, $name:literal;)*) => {
        impl Release {
            $(#[doc = concat!("Slurm ", $name, ".")] pub const $constant: Self = Self($soname);)*

            /// Every release that this source can be built for, oldest first.
            pub const KNOWN: &[(Self, &str)] = &[$((Self::$constant, $name)),*];
        }
    };
}

releases! {
    V22_05 = 38, "22.05";
    V23_02 = 39, "23.02";
    V23_11 = 40, "23.11";
    V24_05 = 41, "24.05";
    V24_11 = 42, "24.11";
    V25_05 = 43, "25.05";
    V25_11 = 44, "25.11";
    V26_05 = 45, "26.05";
}

impl Release {
    /// The name that Slurm gives the release, such as `24.11`, if it is a known one.
    pub fn name(self) -> Option<&'static str> {
        let known = Self::KNOWN.iter().find(|(release, _)| *release == self);
        known.map(|(_, name)| *name)
    }
}

impl fmt::Display for Release {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.name() {
            Some(name) => f.write_str(name),
            None => write!(f, "API version {}", self.0),
        }
    }
}
