# shellcheck shell=bash
# The first process of a test cluster's namespaces; see cluster.py, which prepares the current
# folder. When its input closes it ends, and the kernel kills all that it started.
set -eu

ip link set lo up
# getaddrinfo, as SLURM calls it, finds nothing on a host whose only address is 127.0.0.1.
ip address add 127.0.0.2/8 dev lo
mount --bind hosts /etc/hosts
mount -t tmpfs shm /dev/shm # killed ranks leave their segments there
hostname login

# start NAME COMMAND...: the cluster is of no use once one daemon has gone.
start() {
    { "${@:2}" &>"$1.log" || echo "$1 ended: $(tail -n 1 "$1.log")"; } >>failures &
}

mungekey --create --keyfile=munge.key
# --force, because it wants a socket that all users can reach, and this folder is private.
start munged munged --foreground --force --key-file="$PWD/munge.key" --socket="$PWD/munge" \
    --pid-file="$PWD/munged.pid" --seed-file="$PWD/munged.seed"
until [[ -S munge || -s failures ]]; do sleep 0.01; done
start slurmctld slurmctld -D

# A node has a host name, a clock and a disk of its own.
offset=0
for node; do
    # shellcheck disable=SC2016 # the inner shell expands $1
    start "$node" unshare --uts --mount --time --monotonic $((offset += 1000)) --fork \
        sh -c 'hostname "$1" && mount --bind "$1/local" local && exec slurmd -D' - "$node"
done

echo started
read -r
