#!/bin/sh
# Process 1 of a lab's namespaces. When it ends, the kernel ends the lab's processes, mounts and network.
set -eu
folder=$1 cgroup=$2 address=$3 python=$4

read -r outer_pid _ </proc/self/stat
mount -t proc proc /proc
mount -t tmpfs -o mode=755 tmpfs /run
# Nodes see a plain cgroup v2 system, on a hybrid host too.
[ "$cgroup" = /sys/fs/cgroup ] || mount --bind "$cgroup" /sys/fs/cgroup

mount --bind "$folder/hosts" /etc/hosts
mount --bind "$folder/ssh_config" /etc/ssh/ssh_config
[ ! -d ~root/.ssh ] || mount -t tmpfs -o mode=700 tmpfs ~root/.ssh

ip link set lo up
ip link add bridge0 type bridge
ip address add "$address/24" dev bridge0
ip link set bridge0 up
"$python" -m http.server --bind "$address" --directory "$folder/www" 80 >"$folder/http.log" 2>&1 &
until [ -n "$(ss -Hltn 'sport = 80')" ]; do
    kill -0 $!
    sleep 0.02
done

echo "$outer_pid"
# The lab's owner holds the other end of this pipe, so it closes however the owner dies.
cat >/dev/null
