#!/usr/bin/env bash
# usage: commands.sh, with railyard on the PATH and a scratch folder as the working directory
set -euxo pipefail
snapshot=$(dirname "$0")/snapshot.json

exits_with() {
  local status=0
  "${@:2}" || status=$?
  ((status == $1))
}

railyard --help
railyard --version
railyard topo
for format in text csv json nccl svg; do railyard topo --input "$snapshot" --format $format; done
railyard topo -i "$snapshot" -f nccl >machine.xml
exits_with 2 railyard topo --input absent.json

for format in text json paths; do railyard plan --input "$snapshot" --nodes 2 --pes 4 --pe 1 --format $format; done
railyard plan -i machine.xml -i machine.xml -f json
for library in nccl rccl rocshmem nvshmem; do railyard plan -i "$snapshot" --nodes 2 --export $library; done
RAILYARD_TRANSPORTS=p2p exits_with 1 railyard plan -i "$snapshot" --nodes 2
railyard explain 0 3 --input "$snapshot" --nodes 2 --pes 2

railyard diff "$snapshot" "$snapshot" --format csv
exits_with 1 railyard diff -i "$snapshot" --input machine.xml -f text
railyard doctor --input "$snapshot" --format json --ignore locked-memory --alone
railyard doctor -i "$snapshot" -f text
for format in text json markdown; do railyard env --format $format; done
for format in resource layout; do railyard affinity --format $format; done
for shell in bash zsh fish; do railyard completion $shell; done

railyard run -n 2 --pretend-hosts 2 --placement round-robin true
exits_with 1 railyard run --pes 2 --placement block false
railyard bench --pes 2 --target cpu --route direct --tests pairs --format csv --output bench.json
railyard bench -n 2 --route direct --tests pairs --full --format text -o bench.svg
