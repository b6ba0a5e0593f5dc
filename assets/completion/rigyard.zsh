#compdef rigyard
# Completes rigyard's commands, flags and live rigs in zsh.
_rigyard() {
  local -a found
  found=(${(f)"$(${(Q)~words[1]} completion words -- "${(@Q)words[2,CURRENT]}" 2>/dev/null)"})
  if (( $#found )); then
    found=("${(@)found/$'\t'/:}")
    _describe rigyard found
  else
    _files
  fi
}
# As a file in $fpath, this is the body of the function.
if [[ $funcstack[1] == _rigyard ]]; then _rigyard "$@"; else compdef _rigyard rigyard; fi
