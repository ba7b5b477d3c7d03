//! `slurmlink doctor`.

use std::io::{self, Write};

use slurmlink::{ClientOptions, Health};

use crate::Status;

pub fn run() -> Status {
    let findings = slurmlink::diagnose(&ClientOptions::default());
    for finding in &findings {
        let mark = match finding.health {
            Health::Good => "ok",
            Health::Note => "note",
            Health::Fault => "FAULT",
        };
        let detail = finding.detail.replace('\n', &format!("\n{:18}", ""));
        writeln!(io::stdout(), "{mark:6}{:12}{detail}", finding.topic)?;
    }
    Ok(findings.iter().any(|finding| finding.health == Health::Fault).into())
}
