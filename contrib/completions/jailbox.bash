# shellcheck shell=bash
# Completion for the Jailbox programs. Commands and flags come from --help, so
# only the operands are described here.

# The commands that a help text, on standard input, offers after PATH.
_jailbox_commands() {
	sed -n -e '/^commands:$/,/^$/s/^  \([a-z][a-z-]*\)  .*/\1/p' \
		-e "s/^\(usage:\)\{0,1\} *$1 \([a-z][a-z-]*\)\( .*\)\{0,1\}\$/\2/p"
}

_jailbox_words() {
	mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen -W "$1" -- "$cur")
}

# -d for directories, -f for any file.
_jailbox_files() {
	compopt -o filenames 2>/dev/null
	mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen "$1" -- "$cur")
}

_jailbox_sessions() {
	_jailbox_words "$(jbx-audit list 2>/dev/null | grep -oE '^[0-9]{8}-[0-9a-f-]+')"
}

_jailbox_drafts() {
	_jailbox_words "$("$program" draft list 2>/dev/null | grep -oE '^[0-9a-f]{8}')"
}

_jailbox_boxes() {
	_jailbox_words "$("$program" box list 2>/dev/null | sed '1,/^RUNNING BOX /d; s/ .*//')"
}

# What a flag takes, as --help names it.
_jailbox_value_of() {
	sed -n "/^flags:\$/,\$s/^  $1 \([^ ][^ ]*\) .*/\1/p" <<<"$help"
}

_jailbox() {
	local cur=${COMP_WORDS[COMP_CWORD]} program=${1/#\~\//$HOME/}
	local path=${1##*/} help word value='' operands=0 words=()
	COMPREPLY=()
	[[ $path == j41-jailbox || $path == jbx-monitor ]] && path=jailbox
	help=$("$program" --help 2>/dev/null) || return

	for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
		if [[ $word == = ]]; then
			continue
		elif [[ $word == -- ]]; then
			_jailbox_files -f
			return
		elif [[ $word == --* ]]; then
			value=$(_jailbox_value_of "${word//[^a-z0-9-]/}")
		elif [[ $value ]]; then
			value=
		elif ((operands == 0)) && _jailbox_commands "$path" <<<"$help" | grep -qxF -- "$word"; then
			words+=("$word")
			path+=" $word"
			help=$("$program" "${words[@]}" --help 2>/dev/null)
		else
			((++operands))
		fi
	done
	[[ $cur == = ]] && cur=

	if [[ $cur == -* ]]; then
		_jailbox_words "$(sed -n '/^flags:$/,$s/^  \(--[a-z0-9-]*\).*/\1/p' <<<"$help")"
		return
	fi
	case $value in
	'') ;;
	DIR | LIST) _jailbox_files -d; return ;;
	FILE | GLOB | PATH) _jailbox_files -f; return ;;
	'[ID]') _jailbox_drafts; return ;;
	*) return ;;
	esac

	((operands > 0)) || _jailbox_words "$(_jailbox_commands "$path" <<<"$help")"
	case $path:$operands in
	jailbox:0 | *' box:0' | *' call:0' | *' mcp:0' | *' scan:0' | *' explain:0')
		_jailbox_files -d
		;;
	'jailbox run:0')
		_jailbox_words "$("$program" run 2>/dev/null | sed '1d; /^$/,$d; s/ .*//')"
		;;
	'jailbox run:1')
		_jailbox_files -d
		;;
	*' box exec:0' | *' box allow:0')
		_jailbox_boxes
		;;
	*' call:1')
		_jailbox_words 'create_directory delete_file directory_tree edit_file
		    find_files get_file_info list_directory move_file read_file
		    search_files write_file'
		;;
	*' draft diff:0' | *' draft apply:0')
		_jailbox_drafts
		_jailbox_files -f
		;;
	*' draft diff:'* | *' draft apply:'*)
		_jailbox_files -f
		;;
	*' draft drop:0' | *' draft finish:0' | *' draft review:0')
		_jailbox_drafts
		;;
	*' undo:0' | *' attest:0' | *' export:0' | *' diff:0' | *'audit show:0' | *'audit verify:0')
		_jailbox_sessions
		_jailbox_files -f
		;;
	*' undo:'* | *' attest:1' | *' export:1' | *'audit verify:1')
		_jailbox_files -f
		;;
	esac
}

complete -F _jailbox jailbox j41-jailbox jbx-monitor jbx-audit jbx-relayd
