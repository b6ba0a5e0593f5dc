# Completes rigyard's commands, flags and live rigs in fish.
function __rigyard_find
    set -l words (commandline -opc)
    set -l current (commandline -ct)
    set -l program (string replace -r '^~' $HOME -- $words[1])
    set -e words[1]
    set -g __rigyard_found ($program completion words -- $words "$current" 2>/dev/null)
    set -q __rigyard_found[1]
end
complete -c rigyard -f -n __rigyard_find -a '$__rigyard_found'
