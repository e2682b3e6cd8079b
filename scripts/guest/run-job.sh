# Runs the job as root, relays its output and status to the host, and powers off.
set -e
. /run/guest/job
cd /run/guest

port() {
	until found=$(grep -lx "$1" /sys/class/virtio-ports/*/name 2>/dev/null); do sleep 0.1; done
	found=${found%/name}
	echo "/dev/${found##*/}"
}

# A link into the checkout would break in a mount namespace that hides it, as one with a private /tmp does.
mkdir -p "/lib/modules/${modules##*/}"
mount --bind "$modules" "/lib/modules/${modules##*/}"
ip link set lo up
hostname localhost

mkfifo -m 666 stdout stderr never
exec 3>"$(port status)"
# Waiting with `read` starts no process, so the job sees no background noise.
while echo alive >&3; do read -r -t 5 _ <>never || true; done &
cat stdout >"$(port stdout)" &
stdout_relay=$!
cat stderr >"$(port stderr)" &
stderr_relay=$!

set +e
(
	exec </dev/null >stdout 2>stderr 3>&-
	cd "$directory" || exit 125
	exec /usr/bin/env -i PATH="$search_path" HOME=/root USER=root LANG=C.UTF-8 AGENTKNOX_GUEST=1 "$@"
)
status=$?

# Whatever the job left running would hold its output open.
for process in /proc/[0-9]*; do
	case ${process#/proc/} in
	1 | "$stdout_relay" | "$stderr_relay") ;;
	*) kill -9 "${process#/proc/}" 2>/dev/null ;;
	esac
done
wait "$stdout_relay" "$stderr_relay"
echo "exit $status" >&3
poweroff -f
