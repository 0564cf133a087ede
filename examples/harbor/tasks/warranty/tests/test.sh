#!/bin/sh
# SANDBOX is set by the example's own environment; in a container it is empty.
reply="$SANDBOX/logs/agent/reply.txt"
if grep -q "12 months" "$reply"; then
  reward=1
else
  reward=0
  echo "The reply must state: 12 months."
fi
echo "$reward" > "$SANDBOX/logs/verifier/reward.txt"
