#!/bin/sh
# The firmware and boot loader of a virtual machine: each boot takes the initramfs that is on its disk now.
set -eu
cd "$1"
disks=$2 number=$3 address=$4
options="root=/dev/vda rootfstype=ext4 rw init=/usr/sbin/lab-init lab_address=$address console=ttyS0 quiet panic=-1
    mitigations=off nokaslr cryptomgr.notests no_timer_check tsc=reliable init_on_alloc=0 audit=0 apparmor=0
    net.ifnames=0 noresume fsck.mode=skip"

while :; do
    echo boot >>boots
    initrd=$(debugfs -R 'ls -p' boot.img 2>/dev/null | grep -o 'initrd\.img-[^/]*-amd64/')
    debugfs -R "cat ${initrd%/}" boot.img >initrd.img 2>/dev/null
    # Never KVM: under some hypervisors it opens, and then hangs.
    # shellcheck disable=SC2086,SC2116
    qemu-system-x86_64 -accel tcg -cpu qemu64,+rdrand -m 1536 -nodefaults -display none -no-reboot \
        -pidfile qemu.pid -serial stdio -kernel "$disks/vmlinux" -initrd initrd.img -append "$(echo $options)" \
        -drive file=root.qcow2,format=qcow2,if=virtio,cache=unsafe \
        -drive file=boot.img,format=raw,if=virtio,cache=unsafe \
        -virtfs local,path=lab,mount_tag=lab,security_model=none \
        -netdev "tap,id=lab,ifname=tap$number,script=no,downscript=no" \
        -device "virtio-net-pci,netdev=lab,romfile=,mac=52:54:00:00:00:$(printf %02x "$number")"
    tail -n 3 console | grep -q 'reboot: Restarting system' || break
done
