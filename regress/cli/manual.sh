#!/bin/sh
# The manual describes exactly the commands and flags that --help lists.
# shellcheck source=regress/cli/common.sh
. "$JBX_SRCDIR/regress/cli/common.sh"

# A command's own page, or else that of the command above it.
page_of() {
	for page in "$JBX_SRCDIR/man/$(echo "$1" | tr ' ' -)".[158]; do
		[ ! -f "$page" ] || { echo "$page"; return; }
	done
	case $1 in
	*' '*) page_of "${1% *}" ;;
	*) echo "FAIL: $1 has no page" >&2; return 1 ;;
	esac
}

# The synopsis of a page, a line for each form: its commands, then its flags.
# "*" stands for flags that it leaves to the text.
forms_of() {
	awk '
		function flush() { if (name != "") print name commands " :" flags }
		/^\.Sh/ { synopsis = /SYNOPSIS/ }
		/^\.Nm/ && first == "" { first = $2 }
		!synopsis { next }
		/^\.Nm/ { flush(); name = NF > 1 ? $2 : first; commands = flags = "" }
		/^\.(Cm|Nm .*Cm) / && flags == "" {
			commands = commands " " substr($0, index($0, "Cm ") + 3)
		}
		/Ar (flags|options)/ { flags = flags " *" }
		{ for (i = 1; i < NF; i++) if ($i ~ /^\.?Fl$/) flags = flags " -" $(i + 1) }
		END { flush() }' "$1"
}

# Every command has these, so a page need not say so.
own() {
	one_a_line | grep -vxE -- '--(help|version)' || true
}

all_commands >"$scratch/commands"
grep -qx 'jailbox config set' "$scratch/commands"
while read -r command; do
	page=$(page_of "$command")
	flags_of "$command" >>"$scratch/${page##*/}.flags"
	forms=$(forms_of "$page" | sed -n "s/^$command //p")

	same "commands of $command in ${page##*/}" "$(subcommands_of "$command")" \
		"$(echo "$forms" | sed 's/:.*//' | tr '|' '\n' | awk '{ print $1 }')"

	# Commands that share a help text are checked as one, under their parent.
	case $command in *' '*)
		[ "$(help_of "$command")" != "$(help_of "${command% *}")" ] || continue
		;;
	esac
	[ -z "$(subcommands_of "$command")" ] ||
		! help_of "$command" | grep -qx commands: ||
		forms=$(echo "$forms" | grep '^:' || true)
	case $forms in *'*'*) continue ;; esac
	same "synopsis of $command" "$(flags_of "$command" | own)" \
		"$(echo "$forms" | sed 's/.*://' | own)"
done <"$scratch/commands"

for list in "$scratch"/*.flags; do
	page=$(basename "$list" .flags)
	same "flags in $page" "$(own <"$list")" "$({
		forms_of "$JBX_SRCDIR/man/$page" | sed 's/.*://; s/\*//g'
		grep '^\.It Fl' "$JBX_SRCDIR/man/$page" | grep -o 'Fl -[a-z0-9-]*' | sed 's/Fl /-/'
	} | own)"
done

# Helpers and other names count as programs too.
for program in "$JBX_HELPERDIR"/* "$JBX_BINDIR"/*; do
	if [ -f "$program" ] && ! grep -qE "^\.Nm ${program##*/}( ,)?\$" "$JBX_SRCDIR"/man/*.[18]; then
		echo "FAIL: no page is named for ${program##*/}"
		exit 1
	fi
done

# install(1) refuses a page that is listed twice.
same 'pages that are installed, once' "$(cd "$JBX_SRCDIR" && ls man/*.[1-9])" \
	"$(awk '{ print $3 }' "$JBX_SRCDIR/man/local.mk" | sort | uniq -u)"
finish
