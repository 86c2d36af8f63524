# Bash completion for bitmill. It reads the commands, options and choices from --help.
# shellcheck shell=bash

_bitmill() {
    local program=$1 word=$2 previous=$3 commands command='' earlier help argument choices
    commands=$("$program" --help 2>/dev/null | sed -n '/^Commands:/,/^$/s/^  \([a-z]*\) .*/\1/p')
    for earlier in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
        [[ -z $command ]] && grep -qxF -- "$earlier" <<<"$commands" && command=$earlier
    done
    help=$("$program" ${command:+"$command"} --help 2>/dev/null)
    # One space parts an option from its argument, and several from its meaning.
    [[ $help =~ \ "$previous"(,\ --[a-z-]+)?\ ([^ ]+)\ \  && $previous == -* ]] &&
        argument=${BASH_REMATCH[2]}

    if [[ $word == -* ]]; then
        choices=$(sed -n 's/^ *\(-., \)\?\(--[a-z-]*\) .*/\2/p' <<<"$help")
    elif [[ $previous == --device ]]; then
        choices="cpu gpu"
    elif [[ $previous == --devices ]]; then
        choices="all cpu gpu"
    elif [[ $argument == *'|'* ]]; then
        choices=${argument//|/ }
    elif [[ $argument ]]; then
        choices='' # file names, by default
    elif [[ -z $command ]]; then
        choices=$commands
    elif [[ $command == index && $previous != index ]]; then
        choices='' # file names, after the action
    else
        choices=$(sed -n 's/^Operations: \(.*\)\.$/\1/p' <<<"$help")
    fi
    mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}

complete -o default -F _bitmill bitmill
