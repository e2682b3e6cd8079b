#!/guest/busybox sh
# The systemd guest's first process. It mounts the disk, adds the unit that the tests talk to, and starts systemd.
set -e

mkdir -p /proc /dev /new
# Busybox starts its own commands through /proc/self/exe.
/guest/busybox mount -t proc proc /proc
for module in /guest/modules/*; do insmod "$module"; done
mount -t devtmpfs dev /dev
mount -t ext4 /dev/vda /new
mount -t 9p -o trans=virtio,version=9p2000.L,ro,cache=loose,msize=512000 shared /new/mnt
mount -t tmpfs -o mode=755 run /new/run

cd /new/run
cp /guest/serve-shell.sh .
mkdir -p systemd/system.conf.d systemd/system/multi-user.target.wants
# Emulation on a busy host can outlast any limit. With no udev, a console's login would wait for its device for ever.
printf '[Manager]\nDefaultTimeoutStartSec=infinity\nDefaultTimeoutStopSec=infinity\n' >systemd/system.conf.d/slow.conf
ln -s /dev/null systemd/system/getty.target

cat >systemd/system/shell.service <<UNIT
[Unit]
After=systemd-user-sessions.service
[Service]
ExecStart=/bin/sh /run/serve-shell.sh
UNIT
ln -s ../shell.service systemd/system/multi-user.target.wants

exec switch_root /new /sbin/init
