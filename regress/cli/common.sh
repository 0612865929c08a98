#!/bin/sh
# For the tests here, which hold the manual and the completions to what the
# installed programs say in --help.
set -eu

export LC_ALL=C PATH="$JBX_BINDIR:$PATH"
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# Completion offers files and sessions too, so there must be none.
mkdir "$scratch/empty" "$scratch/home"
export HOME="$scratch/home"
unset XDG_STATE_HOME XDG_CONFIG_HOME XDG_DATA_HOME
cd "$scratch/empty"

# A command is given as one word: "jailbox config set".
help_of() {
	# shellcheck disable=SC2086
	$1 --help </dev/null
}

flags_of() {
	help_of "$1" | awk '/^flags:$/ { on = 1 } on && /^  --/ { print $1 }'
}

# They are in a list, or else each has a line of the usage.
subcommands_of() {
	help_of "$1" | awk -v command="$1" '
		/^commands:$/ { list = 1; next }
		/^$/ { list = 0; past_usage = 1 }
		list && /^  [a-z]/ { print $1 }
		!past_usage && sub("^(usage:)? *" command " ", "") && /^[a-z]/ { print $1 }'
}

commands_from() {
	echo "$1"
	for subcommand in $(subcommands_of "$1"); do
		(commands_from "$1 $subcommand")
	done
}

# Every command of every program, once under the name that its help uses.
all_commands() {
	for program in "$JBX_BINDIR"/*; do
		"$program" --help | awk 'NR == 1 { print $2 }'
	done | sort -u | while read -r program; do
		commands_from "$program"
	done
}

one_a_line() {
	awk '{ for (i = 1; i <= NF; i++) print $i }'
}

# same WHAT WANTED FOUND: compare two lists of words as sets.
same() {
	echo "$2" | one_a_line | sort -u >"$scratch/wanted"
	echo "$3" | one_a_line | sort -u >"$scratch/found"
	if cmp -s "$scratch/wanted" "$scratch/found"; then
		echo "ok: $1"
	else
		echo "FAIL: $1"
		comm -23 "$scratch/wanted" "$scratch/found" | sed 's/^/  missing: /'
		comm -13 "$scratch/wanted" "$scratch/found" | sed 's/^/  unknown: /'
		: >"$scratch/failed"
	fi
}

finish() {
	[ ! -e "$scratch/failed" ]
}

# check_completion SHELL: with the test's own offers(), which prints what the
# shell offers at the end of a line.
check_completion() {
	if ! command -v "$1" >/dev/null; then
		echo "$1 is not installed"
		exit 77
	fi
	all_commands >"$scratch/commands"
	grep -qx 'jailbox config set' "$scratch/commands"
	while read -r command; do
		same "flags of $command" "$(flags_of "$command")" "$(offers "$command --")"
		words=$(subcommands_of "$command")
		[ "$command" != 'jailbox run' ] || words=$(ls "$JBX_HELPERDIR/agents")
		same "commands of $command" "$words" \
			"$(offers "$command " | sed '/^-/d')"
	done <"$scratch/commands"
	for program in "$JBX_BINDIR"/*; do
		same "flags of $program" "$(flags_of "$program")" "$(offers "${program##*/} --")"
	done

	mkdir project
	: >profile
	same 'a project' project "$(offers 'jailbox mcp --max-reads 5 pro' | tr -d /)"
	same "an agent's project" project "$(offers 'jailbox run shell pro' | tr -d /)"
	same 'a path' 'profile project' "$(offers 'jbx-audit show --path pro' | tr -d /)"
	same 'a number' '' "$(offers 'jailbox project --max-reads pro')"
	same tools "$(sed -n 's/.*\[TOOL_[A-Z_]*\] = { "\([a-z]*_[a-z_]*\)",.*/\1/p' \
		"$JBX_SRCDIR/common/protocol/tools.c")" "$(offers 'jailbox call project ')"

	mkdir -p "$HOME/.local/state"
	cp -RT "$JBX_SRCDIR/regress/fixtures/state-1" "$HOME/.local/state/jailbox"
	chmod -R u+w,go= "$HOME/.local"
	same sessions "$(ls "$HOME/.local/state/jailbox/sessions")" "$(offers 'jailbox undo 2')"

	# Only a box that listens on its control socket is running.
	mkdir -p "$HOME/.local/state/jailbox/running" "$HOME/.local/state/jailbox/boxes/idle"
	listener=$(cd "$HOME/.local/state/jailbox/running" && perl -MIO::Socket::UNIX -e '
		@s = map { IO::Socket::UNIX->new(Local => $_, Listen => 9) } qw(api+1 web+1 web+2);
		if ($pid = fork) { print $pid } else { close STDOUT; sleep 600 }')
	for command in exec allow; do
		same "boxes to $command" 'api web+1 web+2' "$(offers "jailbox box $command " | sed '/^-/d')"
	done
	kill "$listener"
	finish
}
