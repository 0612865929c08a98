#!/bin/sh
# The newcomer's first minute, without a terminal.
set -eu

dir=$(mktemp -d)
trap 'rm -rf "$dir"' EXIT

PATH=$JBX_BINDIR:$PATH XDG_RUNTIME_DIR=$dir "$JBX_SRCDIR/contrib/demo" "$dir" \
	>"$dir/out" 2>&1 </dev/null || { cat "$dir/out"; exit 1; }
cat "$dir/out"

grep -qx 'DATABASE_PASSWORD=' "$dir/out"
grep -qx '+assert total(\[\]) == 0' "$dir/out"
grep -q '^2 applied' "$dir/out"
grep -q '^2 undone' "$dir/out"
test -s "$(echo "$dir"/*/shop/NOTES)"

grep -q 'def total' "$dir/out"
grep -q '\.env: excluded' "$dir/out"
grep -q 'Pending approval: write to src/cart.py' "$dir/out"
grep -q 'item.quantity' "$dir"/*/shop/src/cart.py
test -s "$(echo "$dir"/*/session-state/jailbox/sessions/*/attestation.json)"
test "$(grep -c swordfish "$dir/out")" = 0
