//! The same input through sbatch and through slurmlink must give the same job, or the same refusal.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::{BufRead, BufReader};

use crate::fixture::*;

const SITE: &[&str] = &[
    "--gpus=4",
    "--set=Licenses=solver:4",
    "--set=SlurmctldDebug=debug3",
    "--set=AllowSpecResourcesUsage=yes",
    "--set=PartitionName=work Nodes=ALL Default=YES",
    "--set=PartitionName=other Nodes=ALL",
];

/// Every option, in the forms that differ. Those that a release lacks must be refused by both.
const OPTIONS: &str = r#"
-Aproj --acctg-freq=task=9,energy=8 --acctg-freq=15 --acctg-freq=often -a1-9:2,20%2 --array=3-1 --batch=odd
--bb=x --bbf=buffer -b2031-02-03T04:05 --begin=whenever -D/tmp -Dsub --cluster-constraint=big -Msandbox --cluster=x
--comment='a#b=c' --consolidate-segments -Codd -C'odd|even' -Cgolden --container=/img --container-id=c1
--container-type=oci --context=ctx --contiguous -S1 --cores-per-socket=2 --cpu-freq=high --cpu-freq=low-2400000:perf
--cpu-freq=ondemand --cpu-freq=powersave --cpu-freq=fast --cpu-freq=low-high --cpu-freq=low-high:user
--cpus-per-gpu=2 -c2 -c0 --deadline=2033-01-01 --delay-boot=3
-dafterok:1 -dafterany:1?afternotok:1 -dafter:1+5 -daftercorr:1 -dsingleton -dafterwards -mcyclic -mblock:fcyclic
-m'*:*:*' -mcyclic:block,pack -mplane=2 -marbitrary -msideways -eerr -enone -xn4 -x./hosts --exclusive --exclusive=user
--exclusive=mcs --exclusive=topo --exclusive=all --export=NONE --export=NIL --export=ALL --export=ALL,A=1
--export=HOME,A=1,ABSENT --export-file=variables --external --extra=1 -B1:2 -B'*:2:1' -Bx --get-user-env --gid=daemon
--gpu-bind=closest --gpu-bind=map_gpu:0,1 --gpu-bind=far --gpu-freq=high,memory=low --gpu-freq=warp -G2 -G9999
--gpus-per-node=2 --gpus-per-socket=1 --gpus-per-task=1 --gres=gpu:2 --gres=gpu --gres=none --gres=fpga:1
--gres-flags=enforce-binding --gres-flags=disable-binding --gres-flags=one-task-per-sharing --gres-flags=x
--hint=nomultithread --hint=multithread --hint=compute_bound --hint=memory_bound --hint=x --ignore-pbs -iin -inone
-J'two-words' --kill-on-invalid-dep=yes --kill-on-invalid-dep=no --kill-on-invalid-dep=maybe -Lsolver:2 -Lnone:1
--mail-type=end,fail --mail-type=ALL --mail-type=TIME_LIMIT_80,ARRAY_TASKS --mail-type=none --mail-type=often
--mail-user=someone@example.org --mcs-label=m --mem=1GB --mem=100k --mem=0 --mem=1.5G --mem-bind=local
--mem-bind=v,map_mem:0*2,1 --mem-bind=x --mem-per-cpu=300M --mem-per-gpu=1G --mem-update=20@10 --mincpus=3
--network=n --nice --nice=50 --nice=-5 -k --no-kill=off --no-requeue -Fhosts -wn1 -wn3,n[1-2],n1 -w./hosts -wn9
-N2 -N1-3 -N3-1 -N1,3 -N2-4:2 -N9 -n1 -n4 -n6 --ntasks-per-core=1 --ntasks-per-gpu=2 --ntasks-per-node=2
--ntasks-per-node=3 --ntasks-per-socket=2 --ntasks-per-tres=2 --oom-kill-step --oom-kill-step=0 --open-mode=append
--open-mode=truncate --open-mode=x -o%x-%u.log -onone -O -s -pother -pwork,other -pnowhere --power=level --prefer=even
--priority=77 --priority=TOP --profile=task,energy --profile=all --profile=none --profile=x --propagate
--propagate=STACK,CORE --propagate=NONE --propagate=MOOD -qnormal --reboot --requeue --requeue=expedite
--reservation=none --resources=solver:1 --resv-ports=2 --segment=2 --signal=B:USR1@30 --signal=10 --signal=R:TERM@5
--signal=LOUD --sockets-per-node=2 --spread-job --spread-segments --stepmgr --switches=1 --switches=2@10
--tasks-per-node=2 --thread-spec=1 --threads-per-core=1 -t5 -t1-2:03:04 -t0 -tsoon --time-min=1 --tmp=10
--tres-bind=gres/gpu:closest --tres-per-task=cpu=2 --tres-per-task=gres/gpu:1 --tres-per-task=mem=1 --use-min-nodes
--wait-all-nodes=1 --wait-all-nodes=2 --wckey=w --part=other --ntasks-per-n=2 --no --ext=1 --cons=odd -HOkn2
"#;

const LINES: &[&str] = &[
    "--wrap 'echo \"$x\"'",
    "plain.sh a 'b c'",
    "< plain.sh",
    "./plain.sh",
    "-D sub plain.sh",
    "-N3 -n2 plain.sh",
    "--cpu-freq=low-high plain.sh",
    "-F nodes plain.sh",
    "-F nodes -w n4 plain.sh",
    "--export-file=variables --export=ALL plain.sh",
    "-N2 -w n[1-3] plain.sh",
    "-n6 --ntasks-per-node=4 plain.sh",
    "-m arbitrary -w n2,n1,n2 plain.sh",
    "-n2 --gpus-per-task=1 -c2 --gpu-bind=closest plain.sh",
    "--mail-type=begin --mail-type=end plain.sh",
    "--uid=daemon --gid=daemon --export=ALL plain.sh",
    "-J first -n1 -t9 : -n2 -c2 -p other : -N2 plain.sh",
    "-n5 -J other --mem 100k short.sh",
    "--mem-per-cpu=1 short.sh",
    "-t7 pair.sh",
    "-n2 --ignore-pbs pbs.sh",
    "--array=1-2 pair.sh",
];

const VARIABLES: &[&str] = &[
    "SBATCH_JOB_NAME=v SBATCH_TIMELIMIT=7 SBATCH_PARTITION=other SBATCH_OUTPUT=o SBATCH_EXPORT=NONE",
    "SBATCH_MEM_PER_CPU=10 SBATCH_ARRAY_INX=1-2 SBATCH_SIGNAL=USR2@9 SBATCH_EXCLUSIVE=",
    "SBATCH_MEM_PER_NODE=10 SBATCH_REQ_SWITCH=1 SBATCH_WAIT4SWITCH=2 SBATCH_OVERCOMMIT=1 SBATCH_NO_KILL=",
    "SBATCH_NO_REQUEUE=no SBATCH_SPREAD_JOB=yes SLURM_HINT=nomultithread SBATCH_GPUS=1 SLURM_UMASK=0077",
    "SBATCH_REQUEUE=1",
    "SBATCH_MEM_BIND=local SBATCH_REQUEUE= SBATCH_IGNORE_PBS=1 SBATCH_DISTRIBUTION=cyclic",
    "SBATCH_MEM_PER_CPU=1 SBATCH_MEM_PER_GPU=1",
    "SLURM_HOSTFILE=hosts",
];

const SCRIPTS: &[(&str, &str)] = &[
    ("plain.sh", ""),
    (
        "short.sh",
        "#SBATCH -N2 -n4 -c 2 -J 'two words'\n#SBATCH -t 1-12:00 --mem=1GB --no-requeue\t# tab\n#SBATCH --comment=\"a # b\"\ntrue\n#SBATCH --nice=50",
    ),
    (
        "odd.sh",
        "#SBATCH-n2 -J\n\n# note; año\n#SLURM a\\'b\n  #SBATCH -t5\n##SBATCH -t6\n#SBATCH -t7 \"\" -t8#9",
    ),
    ("word.sh", "#SBATCH -n2 stray"),
    ("quote.sh", "#SBATCH -J 'open"),
    (
        "pair.sh",
        "#SBATCH --job-name=coupled --ntasks=1 --cpus-per-task=2 -A proj\n#SBATCH hetjob\n#SBATCH --ntasks=3 --mem-per-cpu=200",
    ),
    (
        "pbs.sh",
        "#SBATCH -n1 --export=HOME\n#PBS -N passport -q other -V\n#PBS -l walltime=1:00:00,mem=400mb,vmem=1gb\ntrue\n#PBS -l nodes=2:ppn=2\n#PBS -m abe -M a@example.org -o log -j oe -v A=1 -W umask=027 -p 5",
    ),
    (
        "pro.sh",
        "#PBS -l select=2:ncpus=4:mpiprocs=2\n#PBS -l file=1mb,nice=3,naccelerators=1 -J 1-3 -A proj -W depend=afterok:1 -h",
    ),
    ("hosts.sh", "#PBS -l nodes=n1+n2:gpus=1 -a 2031-01-01 -d /tmp"),
    ("unknown.sh", "#PBS -X"),
    (
        "lsf.sh",
        "#BSUB -J old-habit\n#BSUB -n 1,3\n#BSUB -W 90 -M 2048 -cwd /tmp -x -m 'n1 n2'\n#BSUB -q other -o o -e e\n#PBS -N ignored",
    ),
];

struct Comparison {
    log: BufReader<fs::File>,
    differences: BTreeMap<String, String>,
    accepted: usize,
}

impl Comparison {
    fn new() -> Self {
        for (name, directives) in SCRIPTS {
            fs::write(name, format!("#!/bin/sh\n{directives}\ntrue\n")).unwrap();
        }
        sh("printf 'n2*2\\n# note\\nn1\\n' > hosts; printf 'n3\\nn1*2\\n' > nodes
            printf 'A=1\\0HOSTNAME=h\\0' > variables; echo '#BB x' > buffer
            mkdir sub; (cat plain.sh; echo other) > sub/plain.sh; sbatch -H --wrap true")
        .ok();
        let log = BufReader::new(fs::File::open(home().join("slurmctld.log")).unwrap());
        Self { log, differences: BTreeMap::new(), accepted: 0 }
    }

    /// Everything that Slurm holds about the job, less what differs between any two submissions.
    fn submit(
        &mut self,
        variables: &str,
        submitter: &str,
        line: &str,
    ) -> Result<BTreeSet<String>, String> {
        const VOLATILE: &str = "JobId ArrayJobId HetJobId HetJobIdSet SLUID AllocNode:Sid SubmitTime LastSchedEval EligibleTime AccrueTime _";
        // The controller's dump of the request shows these, which scontrol does not.
        const UNSHOWN: &str = "acctg_freq open_mode overcommit mem_bind plane_size task_dist kill_on_node_fail wait_all_nodes \
            bitflags warn_signal warn_time warn_flags profile cpu_freq_min cpu_freq_max cpu_freq_gov mail_type argv";
        (&mut self.log).split(b'\n').for_each(drop);
        let ran = sh(&format!(
            "set -f; id=$({variables} {submitter} --parsable -H {line}) && echo $id && scontrol -d show job $id | grep -v SubmitLine="
        ));
        let number: u32 = ran.out.lines().next().and_then(|id| id.parse().ok()).ok_or(ran.err)?;
        let is = |names: &str, fact: &str| {
            names.split_whitespace().any(|name| fact.split('=').next() == Some(name))
        };

        let mut facts = BTreeSet::new();
        let mut component = 0;
        for fact in ran.out.split_whitespace().skip(1) {
            component += u32::from(fact.starts_with("JobId="));
            let own = number + component - 1;
            facts.extend((!is(VOLATILE, fact)).then(|| {
                format!("{component}:{}", fact.replace(&format!("slurm-{own}"), "slurm-ID"))
            }));
        }
        let dump: Vec<_> = (&mut self.log)
            .split(b'\n')
            .map(|line| String::from_utf8_lossy(&line.unwrap()).into_owned())
            .collect();
        facts.extend(
            dump.iter()
                .flat_map(|line| line.split_whitespace())
                .filter(|fact| is(UNSHOWN, fact))
                .map(Into::into),
        );
        let files = home().join(format!("state/hash.{}/job.{number}", number % 10));
        let environment = fs::read(files.join("environment")).unwrap_or(vec![0; 4]);
        facts.extend(
            String::from_utf8_lossy(&environment[4..])
                .split('\0')
                .filter(|fact| !is("_", fact))
                .map(Into::into),
        );
        facts.extend(fs::read_to_string(files.join("script")));
        Ok(facts)
    }

    fn compare(&mut self, variables: &str, line: &str) {
        let difference = match ["sbatch", "slurmlink submit"]
            .map(|submitter| self.submit(variables, submitter, line))
        {
            [Ok(theirs), Ok(ours)] if theirs == ours => return self.accepted += 1,
            [Err(_), Err(said)] if said.starts_with("slurmlink: ") => return,
            [Ok(theirs), Ok(ours)] => format!(
                "{:?} became {:?}",
                theirs.difference(&ours).collect::<Vec<_>>(),
                ours.difference(&theirs).collect::<Vec<_>>()
            ),
            [Err(said), Ok(_)] => format!("only sbatch refuses: {said}"),
            [_, Err(said)] => format!("slurmlink says: {said}"),
        };
        self.differences.entry(difference).or_insert(format!("{variables} {line}"));
    }

    fn finish(self, least_accepted: usize) {
        let report: Vec<_> = self
            .differences
            .iter()
            .map(|(what, line)| format!("{line} => {}", what.trim()))
            .collect();
        assert!(report.is_empty(), "{}", report.join("\n"));
        assert!(self.accepted >= least_accepted, "only {} jobs were compared", self.accepted);
    }
}

#[test]
fn every_option_gives_sbatchs_job_on_every_release() {
    in_cluster(SITE, || {
        let mut comparison = Comparison::new();
        OPTIONS
            .split_whitespace()
            .for_each(|option| comparison.compare("", &format!("{option} plain.sh")));
        comparison.finish(130);
    });
}

#[test]
fn the_comparison_covers_every_option() {
    // These change what the submitter does or prints, or are slurmlink's own; other tests have them.
    const ELSEWHERE: &str = "autocomplete help hold job-type key mpi-flavour parsable quiet retry-for skip-cli-filter test-only uid usage verbose version wait wrap";
    for (name, letter) in slurmlink::option_names()
        .filter(|(name, _)| !ELSEWHERE.split(' ').any(|other| other == *name))
    {
        let uses = |word: &str| {
            word.split('=').next() == Some(&format!("--{name}"))
                || letter.is_some_and(|letter| word.starts_with(&format!("-{letter}")))
        };
        assert!(OPTIONS.split_whitespace().any(uses), "--{name}");
    }
}

#[test]
fn scripts_and_variables_give_sbatchs_job_on_every_release() {
    in_cluster(&[SITE, &["--set=CpuFreqDef=Performance"]].concat(), || {
        let mut comparison = Comparison::new();
        LINES.iter().for_each(|line| comparison.compare("", line));
        SCRIPTS.iter().for_each(|(name, _)| comparison.compare("", name));
        for variables in VARIABLES {
            ["plain.sh", "short.sh", "-J argument --mem=5 -t3 pbs.sh"]
                .iter()
                .for_each(|line| comparison.compare(variables, line));
        }
        comparison.finish(30);
    });
}

#[test]
fn random_combinations_give_sbatchs_job_on_every_release() {
    in_cluster(SITE, || {
        let mut comparison = Comparison::new();
        // Options that are refused alone would only hide the others.
        let taken = |option: &&str| sh(&format!("set -f; sbatch -H {option} plain.sh")).status == 0;
        let usable: Vec<_> = OPTIONS.split_whitespace().filter(taken).collect();
        let counts = [
            "-N",
            "-n",
            "-c",
            "-w",
            "-m",
            "-B",
            "-G",
            "-O",
            "--ntasks",
            "--gpus",
            "--hint",
            "--sockets",
            "--mem",
        ];
        let counts: Vec<_> = usable
            .iter()
            .copied()
            .filter(|option| counts.iter().any(|start| option.starts_with(start)))
            .collect();
        let mut random = fastrand::Rng::with_seed(5);
        for round in 0..200 {
            let pool = if round % 2 == 0 { &usable } else { &counts };
            let options: Vec<_> =
                (0..random.usize(2..6)).map(|_| *random.choice(pool).unwrap()).collect();
            let (in_script, in_line) = options.split_at(random.usize(..options.len()));
            fs::write("random.sh", format!("#!/bin/sh\n#SBATCH {}\n", in_script.join(" ")))
                .unwrap();
            comparison.compare(
                &format!("IN_SCRIPT=\"{}\"", in_script.join(" ")),
                &format!("{} random.sh", in_line.join(" ")),
            );
        }
        comparison.finish(100);
    });
}
