#!/bin/sh
# The monitor holds none of the code that edits, compares or decodes content.
set -eu

if ! command -v nm >/dev/null; then
	echo "nm is not installed"
	exit 77
fi

defines() {
	nm --defined-only "$JBX_BUILDDIR/$1" | grep -qw "$2"
}

# One function from each file. Link-time optimisation can inline them away.
status=0
for name in edits_apply diff_compute align_lines encoding_detect text_decode; do
	if ! defines jbx-sandbox/jbx-differ $name; then
		echo "not even the differ has a symbol $name"
		exit 77
	elif defines jbx-monitor/jbx-monitor $name; then
		echo "the monitor links $name"
		status=1
	fi
done
exit $status
