#!/bin/sh
# Git runs this when a server wants a credential and no helper has one. Its argument is git's prompt, which quotes the URL.
forge=${1#*://}
forge=${forge##*@}
forge=${forge%%[/\']*}
echo "Rigyard: the gate adds a credential only for this rig's own repositories, over HTTPS." >&2
echo "If this is one of them, the person runs \`rigyard forge login $forge\` on the host. Any other gets none." >&2
exit 1
