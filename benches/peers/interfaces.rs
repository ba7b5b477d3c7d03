//! One piece of work as a whole program through each interface, beside a peer.

use std::process::Command;

use crate::measure::*;

pub struct Work<'a> {
    name: String,
    /// In the order of `INTERFACES`.
    lines: [String; 4],
    /// Does what must come before each turn, untimed, and makes the line a command.
    prepare: &'a dyn Fn(&str) -> Command,
    units: usize,
}

impl<'a> Work<'a> {
    /// `arguments` are the command's, and `call` those of the `once_` programs.
    pub fn new(name: &str, arguments: &str, call: &str) -> Self {
        let once = |language| format!("once_{language} {call}");
        let lines = [format!("slurmlink {arguments}"), once("c"), once("fortran"), once("rust")];
        Self { name: name.into(), lines, prepare: &command, units: 1 }
    }

    pub fn prepared_by(self, prepare: &'a dyn Fn(&str) -> Command) -> Self {
        Self { prepare, ..self }
    }

    /// Times are for one of so many jobs or tasks.
    pub fn each_of(self, units: usize) -> Self {
        Self { units, ..self }
    }

    pub fn seconds(&self, line: &str) -> f64 {
        time_command(&mut (self.prepare)(line)) / self.units as f64
    }

    /// The median time of each interface, and then of each of `peers`.
    pub fn times(&self, rounds: usize, peers: &[Contender]) -> Vec<f64> {
        let ours = self.lines.each_ref().map(|line| || self.seconds(line));
        let ours = ours.iter().map(|timer| timer as Contender);
        medians(rounds, &ours.chain(peers.iter().copied()).collect::<Vec<_>>())
    }

    /// A row for each interface. The peer has the last of `times`.
    pub fn print_times(&self, times: &[f64], peer: &str, target: Option<f64>) {
        rows(&self.name, &INTERFACES, times, peer, target);
    }

    pub fn print_peaks(&self, peer: Option<(&str, &str)>) {
        let peak = |(name, line): (&str, &str)| {
            format!("{name} {} KiB", output(&mut (self.prepare)(&format!("peak {line}"))))
        };
        let ours = INTERFACES.into_iter().zip(self.lines.iter().map(String::as_str)).map(peak);
        let (ours, theirs) = (ours.collect::<Vec<_>>().join(", "), peer.map(peak));
        println!("| {}, peak memory | {ours} | {} | | |", self.name, theirs.unwrap_or_default());
    }

    /// Times and peak memory, beside a peer that is the program `line`.
    pub fn race(&self, rounds: usize, peer: &str, line: &str, target: Option<f64>) {
        self.print_times(&self.times(rounds, &[&|| self.seconds(line)]), peer, target);
        self.print_peaks(Some((peer, line)));
    }
}
