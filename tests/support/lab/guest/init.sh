#!/bin/sh
# Process 1 of a virtual machine: take the lab's files and address, then start systemd.
set -eu
export PATH=/usr/sbin:/usr/bin
mount -t devtmpfs -o mode=755 udev /dev
mount -t ext2 /dev/vdb /boot
mount --mkdir -t 9p -o trans=virtio,version=9p2000.L,msize=262144 lab /run/lab
if [ -e /run/lab/first-boot.tar ]; then
    tar -xmf /run/lab/first-boot.tar --numeric-owner -C /
    sync
    rm /run/lab/first-boot.tar
fi
# The kernel passes on the words of its command line that it does not know.
# shellcheck disable=SC2154
printf '%s\n' 'link set eth0 name lab0' "address add $lab_address/24 dev lab0" 'link set lab0 up' | ip -batch -
exec /sbin/init
