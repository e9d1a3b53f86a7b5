#!/bin/sh
# Runs the agent among the host's own mounts, so that it has the host's disks, NVIDIA's tools and systemd.
set -eu
umask 077

folder=/var/lib/gpumend-agent/pod
mkdir -p "$folder"
install -m 700 "$(command -v gpumend-agent)" "$folder"
cp /etc/gpumend/agent.yaml /etc/gpumend/ca.crt /etc/gpumend/enrol.token "$folder"

# The host does not know the cluster's names.
address=$(getent ahosts "$GPUMEND_SERVICE" | awk 'NR == 1 { print /:/ ? "[" $1 "]" : $1 }')
exec nsenter --target 1 --mount -- "$folder/gpumend-agent" run --node "$GPUMEND_NODE" \
  --server "https://${address:?cannot find $GPUMEND_SERVICE}:7740" --server-name "$GPUMEND_SERVICE" \
  --ca-file "$folder/ca.crt" --token-file "$folder/enrol.token" --config "$folder/agent.yaml"
