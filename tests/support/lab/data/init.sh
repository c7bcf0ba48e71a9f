#!/bin/sh
# Process 1 of a node: cover the host's hardware with the simulated machine's, then start systemd.
set -eu
mount --mkdir -t sysfs -o ro sysfs /run/lab/real
if [ ! -d /sys/module ]; then
    mount -o remount,bind,rw /sys
    mkdir /sys/module
    mount -o remount,bind,ro /sys
fi
for simulated in sys/bus sys/class sys/devices sys/module proc/driver; do
    mount --bind "/run/lab/machine/$simulated" "/$simulated"
done
exec /sbin/init
