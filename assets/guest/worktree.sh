# The steps of a worktree that need git. It runs in the worktree.
# Usage: worktree.sh STEP [ARGUMENT...]
set -eu
step=$1
shift
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

commit_of() { git rev-parse -q --verify "$1^{commit}" || true; }
empty_tree() { git hash-object -t tree /dev/null; }
# An empty repository lends git's tools to a plain folder.
borrow_git() {
  git init -q --bare --template= "$scratch/git"
  export GIT_DIR="$scratch/git" GIT_WORK_TREE="$PWD"
}
# The rig's own index is left alone.
stage_apart() {
  index=$(git rev-parse --git-path index)
  if [ -e "$index" ]; then cp -p "$index" "$scratch/index"; fi
  export GIT_INDEX_FILE="$scratch/index"
  git add -A
}

case $step in
  clone) # URL [REF]
    export GIT_TERMINAL_PROMPT=0
    git clone -q ${2:+--no-checkout} -- "$1" .
    if [ $# = 2 ] && ! git checkout -q "$2" -- 2>/dev/null; then
      git fetch -q origin "$2"
      git checkout -q FETCH_HEAD
    fi
    ;;

  # Takes "OLD NEW BRANCH", where "-" is none, and a pack. Moves on to the host's commit unless the rig has its own.
  follow_head)
    read -r old new branch
    git index-pack --stdin >/dev/null
    git update-ref refs/remotes/host/HEAD "$new"
    head=$(commit_of HEAD)
    if [ "$head" = "$new" ]; then exit 0; fi
    tip=$(commit_of "$branch")
    if [ "${head:--}" != "$old" ] || { [ "${tip:-$head}" != "$head" ] && ! git merge-base --is-ancestor "$tip" "$new"; } ||
      ! git read-tree -i -m "${head:-$(empty_tree)}" "$new" 2>/dev/null; then
      echo apart
      exit 0
    fi
    if [ "$branch" = - ]; then
      git update-ref --no-deref HEAD "$new"
    else
      git update-ref "$branch" "$new"
      git symbolic-ref HEAD "$branch"
    fi
    ;;

  # Gives "ID NAME" for the head, each branch, and a commit of all that is uncommitted.
  snapshot)
    head=$(commit_of HEAD)
    stage_apart
    tree=$(git write-tree)
    if [ -n "$head" ]; then echo "$head head"; fi
    git for-each-ref --format='%(objectname) %(refname:lstrip=1)' refs/heads
    if [ "$tree" != "$(git rev-parse "${head:-$(empty_tree)}^{tree}")" ]; then
      id=$(git -c user.name=Rigyard -c user.email=rigyard@rigyard.invalid commit-tree ${head:+-p "$head"} -m 'Uncommitted work' "$tree")
      echo "$id uncommitted"
    fi
    ;;

  # Takes a line of the commits that are wanted, then one line for each object that the host has.
  pack)
    read -r wanted
    {
      printf '%s\n' $wanted
      git cat-file --batch-check='^%(objectname)' | grep '^\^' || true
    } | git pack-objects -q --revs --delta-base-offset --stdout
    ;;

  # Takes "NEW [OLD]".
  diff_git)
    read -r new old
    git diff-tree -r -p --binary "${old:-$(empty_tree)}" "$new"
    ;;

  # Takes the commit that the rig was given, or an empty line. Gives all that differs from it, and stores nothing.
  diff_work)
    read -r given
    [ -e .git ] || exit 0
    since=$(commit_of "$given")
    if [ -z "$since" ]; then since=$(git merge-base HEAD origin/HEAD 2>/dev/null || true); fi
    mkdir "$scratch/objects"
    GIT_ALTERNATE_OBJECT_DIRECTORIES=$(cd "$(git rev-parse --git-path objects)" && pwd)
    export GIT_ALTERNATE_OBJECT_DIRECTORIES GIT_OBJECT_DIRECTORY="$scratch/objects"
    stage_apart
    git -c core.quotePath=false diff-index --cached -p -M "${since:-$(empty_tree)}"
    ;;

  list_plain)
    borrow_git
    git ls-files -z --others --exclude-standard --exclude=node_modules/ --exclude=__pycache__/
    ;;

  # PATHS_FILE. Takes a tar of the host's versions of those paths.
  diff_plain)
    borrow_git
    mkdir "$scratch/host"
    tar -x -f - -C "$scratch/host"
    # The diff is of the bytes as they are.
    mkdir -p "$GIT_DIR/info"
    echo '* -text -filter -ident' >"$GIT_DIR/info/attributes"
    (cd "$scratch/host" && GIT_WORK_TREE=$PWD git add -A -f)
    tree=$(git write-tree)
    git update-index --add --remove --replace -z --stdin <"$1"
    git diff-index --cached -p --binary "$tree"
    ;;
esac
