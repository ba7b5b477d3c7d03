//! Job types, queue features and site-info.

use std::fs;

use slurmlink::{JobSpec, JobType};

use crate::fixture::*;

const SITE: &[&str] = &[
    "--set=PartitionName=serial Nodes=n1 Default=YES MaxTime=60",
    "--set=PartitionName=wide Nodes=n[2-4] MinNodes=2",
    "--set=PartitionName=parallel Nodes=ALL",
    "--set=PartitionName=private Nodes=ALL",
];

const FEATURES: &str = "\u{feff}default_mpi = 'system'\r
[mpi.system]
[mpi.other]
prefix = '/opt/other'
[queues.serial]
features = ['single']
[queues.parallel]
features = ['mpi']
mpi = ['other']
[queues.private]
users = ['<some&one>']
";

#[test]
fn each_type_runs_as_it_says_on_every_release() {
    in_cluster(&[], || {
        let ran = |spec: JobSpec, job_type| {
            let job = client().run(&spec.tasks(3).job_type(job_type).output("out")).unwrap();
            (job.exit_code, sh("sort out | grep -v slurmlink:").ok())
        };
        let copies = || {
            JobSpec::from_script("#!/bin/bash\n[ $SLURM_PROCID = 1 ] && exit 5; sleep 0.3; echo \"$*\" $SLURM_PROCID $PMI_RANK").unwrap().arg(":").arg("$(x)")
        };
        assert_eq!(ran(copies(), JobType::Single), (Some(0), ": $(x) 0".into()));
        assert_eq!(ran(copies(), JobType::Multiple), (Some(5), ": $(x) 0\n: $(x) 2".into()));
        for spec in
            [JobSpec::program(mpi_program("mpi.openmpi")), JobSpec::wrap(mpi_program("mpi.mpich"))]
        {
            assert_eq!(ran(spec, JobType::Mpi).1.matches("of 3 sum 3").count(), 3);
        }
    });
}

#[test]
fn a_job_gets_a_queue_that_takes_it_or_the_reason_why_none_does_on_every_release() {
    in_cluster(SITE, || {
        let features = || {
            sh("slurmlink queues --json")
                .json()
                .iter()
                .map(|it| it["features"].to_string())
                .collect::<Vec<_>>()
        };
        assert_eq!(features()[..2], [r#"["single","multiple","mpi"]"#, r#"["multiple","mpi"]"#]);
        fs::write(home().join("slurmlink.toml"), FEATURES).unwrap();
        assert_eq!(features()[..3], [r#"["single"]"#, r#"["multiple","mpi"]"#, r#"["mpi"]"#]);

        let submit = |options: &str| {
            sh(&format!(
                "id=$(slurmlink submit --parsable -H {options} --wrap true) && squeue -h -o %P -j $id"
            ))
        };
        for (options, queue) in [
            ("", "serial"),
            ("--job-type=single", "serial"),
            ("--job-type=multiple -n2", "wide"),
            ("--job-type=mpi -N1 -n2", "parallel"),
            ("-p serial,parallel", "serial"),
        ] {
            assert_eq!(submit(options).ok(), queue, "{options}");
        }
        submit("-p parallel")
            .fails(1, "queue parallel does not take a job of one task; its types are [mpi]");
        submit("-n2").fails(1, "queue serial does not take a job of several tasks");
        submit("-p private").fails(1, "queue private is not open to");
        submit("--job-type=single -t61")
            .fails(1, "queue serial allows less time. queue wide does not take");
        submit("--job-type=mpi -n2 -p parallel --mpi-flavour=system")
            .fails(1, "has no MPI \"system\"; it has [other]");
        let path = |options| {
            sh(&format!("slurmlink submit -QW -o out --job-type=mpi -n2 {options} --wrap 'echo ${{PATH%%:*}}'; uniq out")).ok()
        };
        assert!(
            path("-p parallel") == "/opt/other/bin"
                && path("--mpi-flavour=other") == "/opt/other/bin"
                && path("") != "/opt/other/bin"
        );

        let matching = client()
            .matching_queues(&JobSpec::wrap("true").job_type(JobType::Mpi).tasks(8))
            .unwrap();
        assert_eq!(
            matching.iter().map(|queue| &*queue.name).collect::<Vec<_>>(),
            ["wide", "parallel"]
        );
        let open_to = |group: &str| {
            let settings = format!("{FEATURES}groups = [{group:?}]\n");
            fs::write(home().join("slurmlink.toml"), settings).unwrap();
            submit("-p private")
        };
        open_to("strangers").fails(1, "queue private is not open to");
        assert_eq!(open_to(&sh("id -gn").ok()).ok(), "private");

        let _running = Allocation::new("-n1");
        let serial = sh("slurmlink queues --json").json().remove(0);
        assert_eq!(
            ["running_jobs", "pending_jobs", "free_cores", "max_time_minutes"]
                .map(|it| serial[it].as_u64().unwrap()),
            [1, 3, 3, 60]
        );
        fs::write(home().join("slurmlink.toml"), "[queues.a]\nfeatures = ['serial']").unwrap();
        submit("").fails(1, "slurmlink.toml, line 2: unknown variant `serial`");
    });
}

#[test]
fn the_queues_are_published_updated_and_matched_on_the_host() {
    in_cluster(SITE, || {
        sh("slurmlink site-info --host a.example | sed 's|<ACL>|&<!-- kept -->|' > a.xml; chmod 664 a.xml").ok();
        fs::write(home().join("slurmlink.toml"), FEATURES).unwrap();
        sh("slurmlink site-info --host b.example > b.xml; slurmlink site-info --update a.xml").ok();
        let valid = |file| {
            sh(&format!(
                "xmllint --noout --schema {} {file}",
                source("src/grid/files/site-info.xsd").display()
            ))
            .status
                == 0
        };
        assert!(valid("a.xml b.xml") && !valid("<(sed s/multiple/many/ b.xml)"));
        assert_eq!(sh("grep -c kept a.xml; stat -c %a a.xml; diff <(grep Feature a.xml) <(grep Feature b.xml)").ok(), "4\n664");

        let matching = |job: &str| {
            sh(&format!("slurmlink site-info {job} --match a.xml b.xml"))
                .out
                .replace(".example", "")
                .replace('\n', " ")
        };
        assert_eq!(matching("--job-type single --user nobody"), "a/serial a/private b/serial ");
        assert_eq!(
            matching("--job-type mpi --mpi-flavour system --user '<some&one>'"),
            "b/wide b/private "
        );
        sh("slurmlink site-info --mpi-flavour none --match b.xml").fails(1, "");
        sh("sed -i s/multiple/many/ b.xml; slurmlink site-info --match b.xml")
            .fails(1, "b.xml: line 10: \"many\" is not");
    });
}
