#!/usr/bin/env bash
# Run a command beside a one-node Slurm. Call it under `unshare --net --mount`, so that the cluster
# has only its own loopback, and its configuration replaces the machine's for this command alone.
set -euo pipefail
state=$(mktemp -d /var/tmp/slurm.XXXXXX)
chmod 755 "$state"
mkdir "$state"/{etc,spool,saved}
daemons=()
trap 'kill "${daemons[@]}"; wait; rm -rf "$state"' EXIT

ip link set lo up
ip address add 127.0.0.2/8 dev lo # without a second address, glibc resolves no IPv4 name

cat > "$state/etc/slurm.conf" << CONF
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
AuthInfo=socket=$state/munge.socket
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0
SlurmdParameters=config_overrides
MailProg=/bin/true
StateSaveLocation=$state/saved
SlurmdSpoolDir=$state/spool
SlurmctldPidFile=$state/slurmctld.pid
SlurmdPidFile=$state/slurmd.pid
NodeName=localhost NodeAddr=127.0.0.1 CPUs=8 RealMemory=64000
PartitionName=main Nodes=localhost Default=YES MaxTime=INFINITE State=UP
CONF
mount --bind "$state/etc" /etc/slurm # SLURM_CONF would not reach the jobs

(umask 077 && head --bytes 128 /dev/urandom > "$state/munge.key")
munged --foreground --force --key-file "$state/munge.key" --socket "$state/munge.socket" \
    --pid-file "$state/munge.pid" --seed-file "$state/munge.seed" 2> "$state/munge.log" &
daemons+=($!)
sleep 1
slurmctld -D &> "$state/slurmctld.log" &
daemons+=($!)
slurmd -D -N localhost &> "$state/slurmd.log" &
daemons+=($!)

for _ in {1..60}; do
    if [[ $(sinfo --noheader --format %T 2> /dev/null) == idle ]]; then
        "$@"
        exit
    fi
    sleep 1
done
tail "$state"/*.log
exit 1
