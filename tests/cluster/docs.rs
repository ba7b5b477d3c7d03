//! The manual's examples.

use std::fs;
use std::path::PathBuf;

use crate::fixture::*;

fn files(directory: &str) -> impl Iterator<Item = PathBuf> {
    fs::read_dir(source(directory))
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.is_file())
}

/// Every fenced block in `language`.
fn blocks(language: &str) -> Vec<String> {
    let pages = files("docs").chain([source("README.md")]).map(read);
    let fenced = |page: String| {
        let blocks = page.split("```").skip(1).step_by(2);
        blocks
            .filter_map(|block| Some(block.strip_prefix(language)?.strip_prefix('\n')?.into()))
            .collect::<Vec<_>>()
    };
    let blocks: Vec<String> = pages.flat_map(fenced).collect();
    assert!(!blocks.is_empty(), "no {language} examples");
    blocks
}

#[test]
fn the_shell_examples_run() {
    let start = |block: String| {
        let work = scratch();
        let mut sandbox =
            command(SLURMLINK, &["sandbox", "bash", "-e", "-o", "pipefail", "-c", &block]);
        (Running::start(sandbox.current_dir(&work)), block, work)
    };
    for (running, block, _work) in blocks("sh").into_iter().map(start).collect::<Vec<_>>() {
        let ran = running.finish();
        assert_eq!(ran.status, 0, "{block}{ran:#?}");
    }
}

#[test]
fn the_code_in_the_manual_is_from_the_examples() {
    let examples: Vec<_> = files("examples").map(read).collect();
    for block in ["c", "fortran", "rust"].into_iter().flat_map(blocks) {
        assert!(examples.iter().any(|example| example.contains(&block)), "{block}");
    }
}

#[test]
fn the_rust_examples_run() {
    in_cluster(&[], || {
        let said = run(&mut command(built("examples/hello"), &[])).ok();
        assert_eq!(said, "job 1 is COMPLETED with exit code Some(0)");
        let said = run(&mut command(built("examples/high_rate"), &[])).ok();
        assert_eq!(said, "submitted 5000 jobs and cancelled 5000");
    });
}

#[test]
fn each_layer_uses_only_those_below_it() {
    const LAYERS: [&str; 8] =
        ["kernel", "values", "spec", "native", "client", "launch", "grid", "sandbox"];
    for (index, layer) in LAYERS.iter().enumerate() {
        let used =
            run(command("grep", &["-rhE", "crate::|slurm_sys::"]).arg(source("src").join(layer)))
                .out;
        let above = LAYERS[index + 1..].iter().map(|name| format!("crate::{name}"));
        // Only the client and `native` itself may know of libslurm.
        let past_the_client = (index > 4).then(|| "crate::native".into());
        assert_eq!(
            above.chain(past_the_client).find(|path| used.contains(path)),
            None,
            "in {layer}"
        );
    }
}

#[test]
fn every_link_leads_somewhere() {
    for page in files("docs").chain([source("README.md")]) {
        let text = read(&page);
        let links = text.split("](").skip(1).filter_map(|rest| Some(rest.split_once(')')?.0));
        for link in links.filter(|link| !link.starts_with("http")) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target =
                read(if file.is_empty() { page.clone() } else { page.with_file_name(file) });
            let mut headings =
                target.lines().filter_map(|line| Some(line.strip_prefix('#')?.split_once(' ')?.1));
            let is_named = |heading: &str| heading.to_lowercase().replace(' ', "-") == anchor;
            assert!(anchor.is_empty() || headings.any(is_named), "{}: {link}", page.display());
        }
    }
}
