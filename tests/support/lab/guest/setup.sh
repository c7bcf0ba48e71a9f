#!/bin/sh
# Runs once, in the image of a virtual machine. What it removes would cost seconds under emulation.
set -eu
kernel=$(ls /lib/modules)
driver=580.178.04
early="virtio_pci virtio_blk virtio_net crc32c_generic ext4 9p 9pnet_virtio"
later="rdma_rxe ib_uverbs ib_umad rdma_ucm crc32_generic autofs4 dummy"

install -m 755 /mnt/init.sh /usr/sbin/lab-init

# depmod reads every module, and DKMS runs it.
# shellcheck disable=SC2086
modprobe -S "$kernel" --all --show-depends $early $later | awk '$1 == "insmod" { print $2 }' >/run/kept
find "/lib/modules/$kernel/kernel" -name '*.ko' | grep -vxFf /run/kept | xargs rm
find "/lib/modules/$kernel/kernel" -type d -empty -delete

package=/run/package
mkdir -p $package/DEBIAN $package/usr/src
cp -r /mnt/nvidia $package/usr/src/nvidia-$driver
chmod -R u=rwX,go=rX $package
cat >$package/DEBIAN/control <<END
Package: nvidia-kernel-open-dkms
Version: $driver-1
Architecture: amd64
Maintainer: Lab <lab@example.org>
Depends: dkms
Description: stand-in for NVIDIA's kernel modules
END
dpkg-deb --build $package /run/nvidia.deb
dpkg --install /run/nvidia.deb
dkms install nvidia/$driver -k "$kernel"
depmod "$kernel"
# The kernel refuses a module that was built without the checksums of the symbols it uses.
modprobe --dump-modversions "/lib/modules/$kernel/updates/dkms/nvidia-peermem.ko" |
    awk '$2 ~ /^nvidia_/ { print $1 "\t" $2 "\tnvidia\tEXPORT_SYMBOL\t" }' >/usr/share/nvidia.symvers

# shellcheck disable=SC2086
printf '%s\n' $early nvidia >>/etc/initramfs-tools/modules
printf '%s\n' MODULES=list BUSYBOX=n COMPRESS=lz4 COMPRESSLEVEL=1 RESUME=none >/etc/initramfs-tools/conf.d/lab
cd /usr/share/initramfs-tools
rm -f hooks/udev hooks/fsck hooks/keymap hooks/resume hooks/thermal hooks/dmsetup
rm -f scripts/init-*/udev scripts/init-top/keymap scripts/local-premount/resume
update-initramfs -c -k "$kernel"

cd /etc/systemd
for unit in getty.target systemd-random-seed.service systemd-pstore.service systemd-binfmt.service \
    systemd-journal-flush.service systemd-update-utmp.service systemd-update-utmp-runlevel.service \
    systemd-sysusers.service systemd-firstboot.service systemd-journal-catalog-update.service ldconfig.service \
    systemd-remount-fs.service systemd-tmpfiles-setup-dev.service kmod-static-nodes.service modprobe@.service \
    dev-hugepages.mount dev-mqueue.mount sys-kernel-debug.mount sys-kernel-tracing.mount \
    sys-kernel-config.mount sys-fs-fuse-connections.mount proc-sys-fs-binfmt_misc.automount; do
    ln -sf /dev/null system/$unit
done
mkdir -p system-generators system/systemd-udev-trigger.service.d
for generator in /lib/systemd/system-generators/*; do
    [ "${generator##*/}" = systemd-sysv-generator ] || ln -s /dev/null "system-generators/${generator##*/}"
done
cat >system/systemd-udev-trigger.service.d/lab.conf <<END
[Service]
ExecStart=
ExecStart=-udevadm trigger --type=all --action=add --subsystem-match=module --sysname-match=nvidia* --sysname-match=gdr*
END
systemd-machine-id-setup
rm -f /etc/update-motd.d/*
echo 'HostKey /etc/ssh/ssh_host_ed25519_key' >/etc/ssh/sshd_config.d/lab.conf
