//! The manual's chart, which is drawn from the first table of its page.

use std::{env, fs};

use crate::fixture::*;

const ROW: usize = 24;
/// Where a ratio of 1 is, and how far off one of 10.
const ORIGIN: f64 = 430.0;
const DECADE: f64 = 120.0;

fn bar(index: usize, row: &str) -> String {
    let cells: Vec<_> = row.split('|').map(|cell| cell.trim().replace('`', "")).collect();
    let [_, work, peer, _, _, ratio, ..] = &cells[..] else { panic!("too few cells in {row}") };
    let length = ratio.parse::<f64>().expect(row).log10() * DECADE;
    let (top, left, width) = (36 + index * ROW, ORIGIN + length.min(0.0), length.abs());
    let (line, after) = (top + 13, left + width + 5.0);
    format!(
        r##"<text x="385" y="{line}" text-anchor="end">{work} <tspan fill="#666">/ {peer}</tspan></text>
<rect x="{left:.0}" y="{top}" width="{width:.0}" height="17" fill="#2a6fb0"/>
<text x="{after:.0}" y="{line}">{ratio}</text>
"##
    )
}

#[test]
fn the_chart_shows_the_figures() {
    let page = read(source("docs/performance.md"));
    let is_row = |line: &&str| line.starts_with('|');
    let rows = page.lines().skip_while(|line| !is_row(line)).take_while(is_row).skip(2);
    let bars: Vec<_> = rows.enumerate().map(|(index, row)| bar(index, row)).collect();
    let height = 40 + bars.len() * ROW;
    let scale = (0..4).map(|power| {
        let (x, times) = (ORIGIN + DECADE * f64::from(power), 10u32.pow(power));
        format!(
            r##"<path d="M{x} 28V{height}" stroke="#ccc"/><text x="{x}" y="20" text-anchor="middle">{times}×</text>
"##
        )
    });
    let chart = format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" width="830" height="{height}" font-family="sans-serif" font-size="13">
<rect width="100%" height="100%" fill="white"/>
<text x="385" y="20" text-anchor="end" font-weight="bold">Times as fast as the peer</text>
{}</svg>
"#,
        scale.chain(bars).collect::<String>()
    );
    if env::var_os("SLURMLINK_GENERATE").is_some() {
        fs::write(source("docs/speed.svg"), &chart).unwrap();
    }
    assert!(read(source("docs/speed.svg")) == chart, "the chart is stale: run ./dev generate");
}
