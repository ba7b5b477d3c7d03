//! Aligned tables for people.

use std::fmt::{Display, Write as _};
use std::io::{self, Write};

use slurmlink::diagnostics::printable;

pub struct Table {
    widths: Vec<usize>,
    /// Each cell followed by a tab, which no cell can hold.
    cells: String,
}

impl Table {
    pub fn new(headings: &[&str]) -> Self {
        let mut table = Self { widths: vec![0; headings.len()], cells: String::new() };
        table.row(&headings.iter().map(|heading| heading as _).collect::<Vec<_>>());
        table
    }

    pub fn row(&mut self, cells: &[&dyn Display]) {
        let mut text = String::new();
        for (cell, width) in cells.iter().zip(&mut self.widths) {
            text.clear();
            let _ = write!(text, "{cell}");
            let text = printable(&text);
            *width = text.chars().count().max(*width);
            self.cells.extend([&*text, "\t"]);
        }
    }

    pub fn print(&self) -> io::Result<()> {
        let mut out = io::BufWriter::with_capacity(1 << 16, io::stdout().lock());
        let mut cells = self.cells.split_terminator('\t').peekable();
        let mut line = String::new();
        while cells.peek().is_some() {
            line.clear();
            for (width, cell) in self.widths.iter().zip(&mut cells) {
                line.push_str(cell);
                line.extend(std::iter::repeat_n(' ', width + 2 - cell.chars().count()));
            }
            writeln!(out, "{}", line.trim_end())?;
        }
        out.flush()
    }
}
