# shellcheck shell=bash disable=SC2034,SC2154
# The Python package's all-reduce of ordinary CPU tensors on one machine, beside PyTorch's gloo. pip builds the package
# from the checkout.

needs_two_cores
alone_on_loopback true || skip "torchrun listens on every address, and no network namespace can be made for it"
environment=$(conda_forge python "${python_packages[@]}") || skip "PyTorch cannot be installed"
site=$PWD/site
(cd "$root" && install_python_package "$environment" "$site" -DRAILYARD_WITH_HIP=OFF -DRAILYARD_WITH_CUDA=OFF)
rounds=3

round() {
  alone_on_loopback env PYTHONPATH="$site" GLOO_SOCKET_IFNAME=lo OMP_NUM_THREADS=1 timeout 300 \
    "$environment/bin/torchrun" --nproc-per-node=2 --master-addr=127.0.0.1 "$root/bench/peers/all_reduce.py" >figures
  sed 's/$/ 2/' figures
}
