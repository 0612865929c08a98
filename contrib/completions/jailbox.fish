# Completion for the Jailbox programs. Commands and flags come from --help, so
# only the operands are described here.

# The commands that the lines of a help text offer after NAME.
function __jailbox_commands --argument-names name
    printf '%s\n' $argv[2..] | sed -n \
        -e '/^commands:$/,/^$/s/^  \([a-z][a-z-]*\)   *\(.*\)/\1\t\2/p' \
        -e 's/^\(usage:\)\{0,1\} *'$name' \([a-z][a-z-]*\)\( .*\)\{0,1\}$/\2/p'
end

function __jailbox_complete
    set -l words (commandline -opc)
    set -l current (commandline -ct)
    set -l program (string replace -r '^~/' $HOME/ -- $words[1])
    set -l name (string replace -r '.*/' '' -- $program |
        string replace -r '^(j41-jailbox|jbx-monitor)$' jailbox)
    set -l chosen
    set -l value
    set -l operands 0
    command -q $program; or return
    set -l help (command $program --help 2>/dev/null)

    for word in $words[2..]
        if test $word = --
            __fish_complete_path $current
            return
        else if string match -q -- '--*' $word
            set value (string replace -rf -- \
                '^  '(string escape --style=regex -- $word)' (\S+) .*' '$1' $help)
        else if test -n "$value"
            set value
        else if test $operands = 0
            and contains -- $word (__jailbox_commands $name $help | cut -f1)
            set -a chosen $word
            set name "$name $word"
            set help (command $program $chosen --help 2>/dev/null)
        else
            set operands (math $operands + 1)
        end
    end

    if string match -q -- '-*' $current
        string replace -rf -- '^  (--[a-z0-9-]+) \S* +(.*)' '$1\t$2' $help
        return
    end
    switch "$value"
        case DIR LIST
            __fish_complete_directories $current
        case FILE GLOB PATH
            __fish_complete_path $current
        case '[ID]'
            command $program draft list 2>/dev/null | string match -r '^[0-9a-f]{8}'
    end
    test -z "$value"; or return

    test $operands = 0; and __jailbox_commands $name $help
    switch $name:$operands
        case jailbox:0 'jailbox '{box,call,mcp,scan,'config explain'}:0
            __fish_complete_directories $current
        case 'jailbox box '{allow,exec}:0
            command $program box list 2>/dev/null | sed '1,/^RUNNING BOX /d; s/ .*//'
        case 'jailbox run:0'
            command $program run 2>/dev/null | sed '1d; /^$/,$d; s/ .*//'
        case 'jailbox run:1'
            __fish_complete_directories $current
        case 'jailbox call:1'
            printf '%s\n' create_directory delete_file directory_tree edit_file \
                find_files get_file_info list_directory move_file read_file \
                search_files write_file
        case 'jailbox draft '{apply,diff,drop,finish,review}:0
            command $program draft list 2>/dev/null | string match -r '^[0-9a-f]{8}'
            string match -qr 'apply|diff' $name; and __fish_complete_path $current
        case 'jailbox undo:0' 'jbx-audit '{attest,diff,export,show,verify}:0
            command -q jbx-audit
            and jbx-audit list 2>/dev/null | string match -r '^\d{8}-[0-9a-f-]+'
            __fish_complete_path $current
        case 'jailbox '{undo,'draft apply','draft diff'}':*' 'jbx-audit '{attest,export,verify}:1
            __fish_complete_path $current
    end
end

# Fish loads this file once under the name of each program.
for __jailbox_program in jailbox j41-jailbox jbx-monitor jbx-audit jbx-relayd
    complete --erase --command $__jailbox_program
    complete --command $__jailbox_program --no-files --arguments '(__jailbox_complete)'
end
set --erase __jailbox_program
