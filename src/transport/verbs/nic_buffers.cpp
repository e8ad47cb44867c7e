#include "transport/verbs/nic_buffers.hpp"

#include "base/error.hpp"

namespace railyard::verbs {

std::shared_ptr<ibv_mr> NicBuffers::region_of(const LocalBuffer& buffer) {
  const std::lock_guard lock(mutex_);
  std::shared_ptr<ibv_mr> region = regions_.at(buffer.slot).lock();
  if (region) return region;
  region = buffer.gpu != nullptr ? register_on_gpu(buffer) : device_.register_local(buffer.bytes);
  regions_.at(buffer.slot) = region;
  return region;
}

/// As for the heap, dma-buf and peer memory are tried in turn.
Region NicBuffers::register_on_gpu(const LocalBuffer& buffer) const {
  try {
    return device_.register_local(buffer.bytes, buffer.gpu->export_dmabuf(buffer.bytes));
  } catch (const Error& by_dmabuf) {
    try {
      return device_.register_local(buffer.bytes);
    } catch (const Error& by_peer_memory) {
      fail(
          ErrorKind::system,
          "{} cannot reach it; register a part of one hipMalloc or cudaMalloc allocation on this PE's GPU. By dma-buf: "
          "{}. By peer memory: {}",
          device_.name(), by_dmabuf.what(), by_peer_memory.what());
    }
  }
}

}  // namespace railyard::verbs
