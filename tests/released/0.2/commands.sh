#!/usr/bin/env bash
# usage: commands.sh, with railyard on the PATH and a scratch folder as the working directory
set -euxo pipefail

cat >matrix.txt <<'END'
	GPU0	GPU1	NIC0	CPU Affinity	NUMA Affinity
GPU0	 X 	NV4	PIX	0-7	0
GPU1	NV4	 X 	PHB	0-7	0
NIC0	PIX	PHB	 X

NIC Legend:

  NIC0: mlx5_0
END
railyard plan --input matrix.txt --nodes 2
railyard bench -n 2 --route direct --tests tail,traffic,experts --format json

RAILYARD_TRACE=trace.json railyard bench -n 2 --route direct --tests experts
railyard trace trace.json --format csv
railyard status --help
