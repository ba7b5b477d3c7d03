//! The sandbox's `slurm.conf`.

use std::fmt::Write;
use std::path::Path;

use super::Sandbox;

/// Where and as whom the cluster runs.
pub struct Place<'a> {
    pub home: &'a Path,
    pub host: &'a str,
    pub user: &'a str,
    pub controller_port: u16,
    pub node_ports: &'a [u16],
}

pub fn slurm_conf(sandbox: &Sandbox, place: &Place) -> String {
    let Place { host, user, controller_port, .. } = place;
    let home = place.home.display();
    let defaults = format!(
        "ClusterName=sandbox
        SlurmctldHost={host}(127.0.0.1)
        SlurmctldPort={controller_port}
        SlurmUser={user}
        SlurmdUser={user}
        AuthType=auth/munge
        AuthInfo=socket={home}/munge.socket
        StateSaveLocation={home}/state
        SlurmctldPidFile={home}/slurmctld.pid
        SlurmctldLogFile={home}/slurmctld.log
        SlurmdSpoolDir={home}/%n/spool
        SlurmdPidFile={home}/%n/slurmd.pid
        SlurmdLogFile={home}/%n/slurmd.log
        TmpFS={home}/%n/tmp
        MailProg=/bin/true
        MpiDefault=none
        ProctrackType=proctrack/linuxproc
        TaskPlugin=task/none
        SelectType=select/cons_tres
        SelectTypeParameters=CR_Core
        SlurmdParameters=config_overrides
        SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,bf_interval=1
        ReturnToService=2
        MaxJobCount=200000
        MaxArraySize=100001"
    );
    let key = |line: &str| line.split('=').next().unwrap_or("").trim().to_ascii_lowercase();
    let given = |name: &str| sandbox.settings.iter().any(|line| key(line) == name);

    let mut text = String::new();
    for line in defaults.lines().filter(|line| !given(&key(line))) {
        let _ = writeln!(text, "{}", line.trim());
    }
    let sockets = if sandbox.cores.is_multiple_of(2) { 2 } else { 1 };
    let cores = sandbox.cores / sockets;
    let _ = writeln!(
        text,
        "NodeName=DEFAULT Sockets={sockets} CoresPerSocket={cores} ThreadsPerCore=1 RealMemory=16000 TmpDisk=1000"
    );
    if sandbox.gpus > 0 {
        let _ = writeln!(text, "GresTypes=gpu\nNodeName=DEFAULT Gres=gpu:{}", sandbox.gpus);
    }
    // A `NodeName=DEFAULT` among these must come before the nodes, and partitions after them.
    let (partitions, others): (Vec<_>, Vec<_>) =
        sandbox.settings.iter().partition(|line| key(line) == "partitionname");
    others.iter().for_each(|line| text.extend([line, "\n"]));
    for (port, number) in place.node_ports.iter().zip(1..) {
        let parity = if number % 2 == 1 { "odd" } else { "even" };
        let _ = writeln!(
            text,
            "NodeName=n{number} NodeHostname={host} NodeAddr=127.0.0.1 Port={port} Features={parity}"
        );
    }
    if partitions.is_empty() {
        text.push_str("PartitionName=work Nodes=ALL Default=YES\n");
    }
    partitions.iter().for_each(|line| text.extend([line, "\n"]));
    text
}

/// Slurm wants a device for each GPU, and any will do.
pub fn gres_conf(sandbox: &Sandbox) -> String {
    let devices = ["full", "null", "random", "zero"].iter().take(sandbox.gpus.into());
    devices.map(|device| format!("Name=gpu File=/dev/{device}\n")).collect()
}
