#!/bin/sh
# remove-lab.sh DIR CGROUP: removes a lab when standard input closes, so also when the test runner is killed.
# Its mounts and pins go with its namespace, once no process is left there.
set -eu
dir=$1 cgroup=$2

cat >/dev/null
if [ -d "$cgroup" ]; then
  echo 1 >"$cgroup/cgroup.kill"
  while grep -q 'populated 1' "$cgroup/cgroup.events"; do sleep 0.02; done
  find "$cgroup" -depth -type d -exec rmdir {} +
fi
if mountpoint -q "$dir"; then umount -l "$dir"; fi
rm -rf --one-file-system "$dir"
