#!/bin/bash
# Moves the nodes of the sandbox that it runs in to hosts with their own names, addresses and
# shared memory, and then runs its arguments. It needs a network and mounts of its own.
set -eu
PATH=$PATH:/usr/sbin
cd "$SLURMLINK_SANDBOX"
mount -t tmpfs run /run
ip link add name cluster type bridge
ip address add 10.9.0.100/24 dev cluster
ip link set cluster up
sed -i -E 's/^(SlurmctldHost=[^(]*).*/\1(10.9.0.100)/
    s/^(NodeName=n([0-9]+)) NodeHostname=[^ ]+ NodeAddr=[^ ]+/\1 NodeHostname=host\2 NodeAddr=10.9.0.\2/' slurm.conf
for file in slurmctld.pid n*/slurmd.pid; do
    daemon=$(<"$file")
    kill -KILL "$daemon"
    while [[ -n $(tr -d '\0' 2>/dev/null <"/proc/$daemon/cmdline") ]]; do sleep 0.01; done 2>/dev/null
done
setsid -f slurmctld -D -c &>/dev/null
for node in n[0-9]*; do
    ip netns add "$node"
    ip link add name "$node" master cluster up type veth peer name eth0 netns "$node"
    nsenter --net="/run/netns/$node" setsid -f unshare --uts --ipc --mount sh -ec "
        hostname host${node#n}; mount -t tmpfs shm /dev/shm
        ip link set lo up; ip link set eth0 up; ip address add 10.9.0.${node#n}/24 dev eth0
        exec slurmd -D -N $node" &>/dev/null
done
cd "$OLDPWD"
"$@"
