#!/bin/sh
# Gates a temporary copy of this example twice, and fails unless the first passes and the second is blocked.
set -eu

example=$(cd "$(dirname "$0")" && pwd)
copy=$(mktemp -d)
trap 'rm -rf "$copy"' EXIT
cp -R "$example/." "$copy"
cd "$copy"
rm -rf eval-runs

commit() {
  git add --all
  git -c user.name=Demo -c user.email=demo@example.com -c commit.gpgsign=false commit --quiet --no-verify -m "$1"
  printf '\n== %s\n\n' "$1"
}

check_exits() {
  echo '$ casegate check'
  status=0
  casegate check || status=$?
  if [ "$status" != "$1" ]; then
    echo "The demo failed: casegate exited $status, not $1." >&2
    exit 1
  fi
}

git init --quiet --initial-branch=main
commit "Add the agent, its evals and their baseline" >/dev/null

git checkout --quiet -b gift-cards
printf '\n## Gift cards\nGift cards never expire.\n' >>policy.md
commit "A harmless change: the policy gains a section on gift cards"
check_exits 0

git checkout --quiet -b shorter-replies main
sed 's/^MAX_SENTENCES = 2/MAX_SENTENCES = 1/' "$example/agent.py" >agent.py
commit "A worse agent: replies are cut to one sentence"
check_exits 1

printf '\nThe harmless change passed, and the worse agent was blocked.\n'
