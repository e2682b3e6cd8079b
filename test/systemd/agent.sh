#!/bin/sh
# Run by a copy of dash that is named claude. For each line in the FIFO `ask`, it opens its user's private key and says
# in the FIFO `answer` how that went.
exec 3<>ask 4<>answer 2>/dev/null
while read -r _ <&3; do
	if true <.ssh/id_ed25519; then echo opened; else echo refused; fi >&4
done
