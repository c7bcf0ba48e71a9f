#!/bin/sh
set -eu
major=$(sed -n 's/^ *\([0-9]*\) gdrdrv$/\1/p' /proc/devices)
rm -f /dev/gdrdrv
mknod -m 666 /dev/gdrdrv c "$major" 0
