#!/guest/busybox sh
# The guest's first process. It lays a throwaway layer over the host's read-only root and moves into it.
set -e
. /guest/job

mkdir -p /proc /host /layer /new
# Busybox starts its own commands through /proc/self/exe.
/guest/busybox mount -t proc proc /proc
for module in /guest/modules/*; do insmod "$module"; done

mount -t 9p -o trans=virtio,version=9p2000.L,ro,cache=loose,msize=512000 root /host
mount -t tmpfs -o mode=755 layer /layer
mkdir /layer/tmp /layer/run

# cover FOLDER PLACE
cover() {
	mkdir -p "/layer$2/upper" "/layer$2/work" "$2"
	mount -t overlay -o "lowerdir=$1,upperdir=/layer$2/upper,workdir=/layer$2/work" root "$2"
}

# show PATHS ROOT: makes each of the host's paths visible below ROOT.
show() {
	echo "$1" | while IFS= read -r path; do
		[ -n "$path" ] || continue
		if [ -d "$files$path" ]; then mkdir -p "$2$path"; else touch "$2$path"; fi
		mount --bind "$files$path" "$2$path"
	done
}

files=/new
[ -z "$system" ] || files=/files
cover /host $files
# A guest of another architecture has a system of its own, and finds its own build in build/.
if [ -n "$system" ]; then
	ln -s "/host$system" /system
	cover /system /new
	find "$files$cross_build" -maxdepth 1 -type f -exec cp -p {} "$files$cross_build/.." ';'
	show "$added" /new
fi

mount -t tmpfs tmp /layer/tmp
mount -t tmpfs -o mode=755 run /layer/run
show "$kept" /layer
mount --move /layer/tmp /new/tmp
mount --move /layer/run /new/run

cd /new
mount -t proc proc proc
mount -t sysfs sysfs sys
mount -t cgroup2 cgroup2 sys/fs/cgroup
mount -t bpf bpf sys/fs/bpf
mount -t securityfs securityfs sys/kernel/security
mount -t tracefs tracefs sys/kernel/tracing
mount -t devtmpfs dev dev
mkdir -p dev/pts dev/shm dev/net
mount -t devpts -o gid=5,mode=620,ptmxmode=666 devpts dev/pts
mount -t tmpfs shm dev/shm
ln -s /proc/self/fd dev/fd
ln -s fd/0 dev/stdin
ln -s fd/1 dev/stdout
ln -s fd/2 dev/stderr
# Opening one of these loads its module.
mknod -m 666 dev/net/tun c 10 200
[ -e dev/fuse ] || mknod -m 666 dev/fuse c 10 229
mknod -m 600 dev/loop-control c 10 237

mkdir run/guest
cp /guest/busybox /guest/job /guest/run-job.sh run/guest
exec switch_root /new /run/guest/busybox sh /run/guest/run-job.sh
