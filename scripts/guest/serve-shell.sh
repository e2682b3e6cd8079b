# Says "booted" on the serial port once logins are open. Then runs each line from it, a script in base64, as root, and
# answers with the status and the output in base64.
set -- /dev/vport*
exec 3<>"$1"
echo booted >&3
while read -r script <&3; do
	HOME=/root sh -ec "$(echo "$script" | base64 -d)" >/run/shell.output 2>&1 </dev/null 3>&-
	echo "$? $(base64 -w0 /run/shell.output)" >&3
done
