#!/bin/sh
# Stands in for the Slurm command whose name it is linked under, and for every action. Its state is beside the link:
#   drained/NODE   the reason       jobs/NODE   the node's line of squeue      reserved/NODE   exists while it is
#   acts/NODE      an action for the simulated node to suffer                  nodes           a name on each line
set -eu
cd "${0%/*}"

# Prints the value of the argument that starts with $1.
value() {
  key=$1
  shift
  for each; do case $each in "$key"*) printf '%s\n' "${each#"$key"}" ;; esac done
}

put() {
  printf '%s\n' "$2" >".new.$$"
  mv ".new.$$" "$1"
}

case "${0##*/} $*" in
  "scontrol --all show node "*)
    if reason=$(cat "drained/$4" 2>/dev/null); then
      printf 'NodeName=%s\n   State=IDLE+DRAIN\n   Reason=%s\n' "$4" "$reason"
    else
      printf 'NodeName=%s\n   State=IDLE\n' "$4"
    fi
    ;;
  "scontrol update "*" state=drain "*) put "drained/${2#nodename=}" "${4#reason=}" ;;
  "scontrol update "*" state=resume") rm -f "drained/${2#nodename=}" ;;
  "scontrol --all --oneliner show partition") echo "PartitionName=gpu Nodes=$(paste -s -d , nodes)" ;;
  "scontrol requeue "*) grep -l "^$2|" jobs/* | xargs rm -f ;;
  "scontrol create reservation "*) put "reserved/$(value nodes= "$@")" "" ;;
  "scontrol delete "*) rm -f "reserved/${2#reservationname=gpumend-}" ;;
  "scontrol notify "* | "scancel "*) ;;
  "squeue "*--nodelist=*) cat "jobs/$(value --nodelist= "$@")" 2>/dev/null || true ;;
  "squeue "*) cat jobs/* 2>/dev/null | sort -u ;;
  "sinfo "*--Node*)
    while read -r node; do
      state=idle
      [ ! -e "reserved/$node" ] || state=reserved
      [ ! -e "jobs/$node" ] || state=allocated
      [ ! -e "drained/$node" ] || state=drained
      echo "$node|gpu|$state|up"
    done <nodes
    ;;
  "sinfo "*) sed 's/$/|gpu|idle|gpu:8|/' nodes ;;
  "srun "*) exec ./sweep "$(value --nodelist= "$@")" ;;
  "act "*) put "acts/$2" "$1" ;;
  *)
    echo "the stand-in for Slurm does not know: ${0##*/} $*" >&2
    exit 1
    ;;
esac
