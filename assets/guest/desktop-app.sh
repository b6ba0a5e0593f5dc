#!/bin/sh
# Starts an app of the desktop by its short name, or any program. It ends with 127, in silence, if there is none.
# Usage: desktop-app.sh APP [ARGUMENT...], or through a link that has the app's name.
app=${0##*/}
if [ "$app" = desktop-app.sh ]; then
  app=$1
  shift
  [ ! -e /run/desktop-env ] || . /run/desktop-env
fi

# With this library a browser draws its keys from the kernel. Chromium gets it from its own settings.
kernel_random=/.rigyard/rt/lib/browser-random.so

case $app in
  [Tt]erminal) programs='lxterminal x-terminal-emulator' ;;
  [Ff]iles) programs='pcmanfm thunar nautilus dolphin' ;;
  [Ee]ditor) programs='l3afpad mousepad gedit gnome-text-editor kate' ;;
  [Cc]hromium | [Cc]hrome) programs=chromium ;;
  [Ff]irefox | firefox-esr)
    # By its name alone, the first would be a link to this script.
    programs='/usr/bin/firefox-esr firefox'
    export LD_PRELOAD=$kernel_random
    ;;
  [Ww]eb[Kk]it)
    programs=$(echo /usr/lib/*/webkit2gtk-4.?/MiniBrowser)
    export LD_PRELOAD=$kernel_random
    # Its own first page is on the web.
    [ $# -gt 0 ] || set -- about:blank
    ;;
  *)
    command -v "$app" >/dev/null && exec "$app" "$@"
    exit 127
    ;;
esac
for program in $programs; do
  command -v "$program" >/dev/null && exec "$program" "$@"
done
exit 127
