# Removes a folder once its input ends, as that does when whoever holds the other end dies in any way.
# Usage: sweep-folder.sh FOLDER
read -r _
# A program of the dead one's may still be writing there.
sleep 1
rm -rf -- "$1"
