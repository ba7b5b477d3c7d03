//! The same input through sbatch and through slurmlink must give the same job.

use std::collections::BTreeSet;
use std::fs;

use crate::fixture::*;

/// Everything that Slurm holds about a job, less what differs between any two submissions.
fn stored(id: &str) -> BTreeSet<String> {
    const VOLATILE: [&str; 10] = [
        "JobId=",
        "ArrayJobId=",
        "SLUID=",
        "AllocNode:Sid=",
        "SubmitTime=",
        "LastSchedEval=",
        "SubmitLine=",
        "StdOut=",
        "StdErr=",
        "_=",
    ];
    let shown = sh(&format!("scontrol -d show job {id} | grep -v SubmitLine=")).ok();
    let mut facts: BTreeSet<_> = shown.split_whitespace().map(String::from).collect();
    let number: u32 = id.parse().unwrap();
    let files = home().join(format!("state/hash.{}/job.{number}", number % 10));
    let environment = fs::read(files.join("environment")).unwrap();
    facts.extend(String::from_utf8_lossy(&environment[4..]).split('\0').map(String::from));
    let streams =
        facts.iter().filter(|fact| fact.starts_with("StdOut=") || fact.starts_with("StdErr="));
    let streams: Vec<_> =
        streams.map(|fact| format!(" {}", fact.replace(&format!("-{id}"), "-ID"))).collect();
    facts.retain(|fact| !VOLATILE.iter().any(|name| fact.starts_with(name)));
    facts.extend(streams);
    facts.insert(read(files.join("script")));
    facts
}

#[test]
fn options_give_sbatchs_job_on_every_release() {
    in_cluster(&[], || {
        fs::write(
            "job.sh",
            "#!/bin/sh\n#SBATCH -n 3 --job-name='two words' # note\n#SBATCH --mem=1G\ntrue\n",
        )
        .unwrap();
        fs::write("plain.sh", "#!/bin/sh\ntrue\n").unwrap();
        sh("sbatch -H --wrap true").ok();
        let mut differences = std::collections::BTreeMap::new();
        for line in [
            "--wrap true",
            "plain.sh a 'b c'",
            "< plain.sh",
            "job.sh",
            "-n5 -J other --mem 100k job.sh",
            "-N2 plain.sh",
            "-N1-3 -n2 plain.sh",
            "-N3 -n2 plain.sh",
            "-N2 --ntasks-per-node=3 plain.sh",
            "-N1-2 --ntasks-per-node=3 plain.sh",
            "-n6 --ntasks-per-node=4 plain.sh",
            "--ntasks-per-node=2 -c2 plain.sh",
            "-N2 -c3 --mem-per-cpu=2G plain.sh",
            "-t 1-2:03:04 -p work -C odd --comment=note plain.sh",
            "-t0 -o out -e /tmp/err -D /tmp plain.sh",
            "-o none -D sub plain.sh",
            "-a 1-9:2,20%2 -d afterok:1 plain.sh",
            "--export=NONE plain.sh",
            "--export=NIL plain.sh",
            "--export=ALL,A=1 plain.sh",
            "--export=HOME,A=1,ABSENT plain.sh",
        ] {
            let [theirs, ours] = ["sbatch", "slurmlink submit"].map(|submit| {
                let ran = sh(&format!("{submit} --parsable -H {line}"));
                assert_eq!(ran.status, 0, "{line}: {ran:?}");
                stored(ran.out.trim())
            });
            let only =
                |one: &BTreeSet<String>, other| one.difference(other).cloned().collect::<Vec<_>>();
            if theirs != ours {
                let change =
                    format!("{:?} became {:?}", only(&theirs, &ours), only(&ours, &theirs));
                differences.entry(change).or_insert(line);
            }
        }
        assert!(differences.is_empty(), "{differences:#?}");
    });
}
