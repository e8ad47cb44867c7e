#include "transport/verbs/nic_buffers.hpp"

#include "base/error.hpp"

namespace railyard::verbs {

std::shared_ptr<ibv_mr> NicBuffers::region_of(const LocalBuffer& buffer) {
  const std::lock_guard lock(mutex_);
  std::shared_ptr<ibv_mr> region = regions_.at(buffer.slot).lock();
  if (region) return region;
  region = buffer.gpu != nullptr ? register_on_gpu(buffer) : register_by_address(buffer);
  regions_.at(buffer.slot) = region;
  return region;
}

Region NicBuffers::register_by_address(const LocalBuffer& buffer) const {
  return buffer.is_symmetric ? device_.register_remote(buffer.bytes, 0) : device_.register_local(buffer.bytes);
}

/// As for the heap, dma-buf and peer memory are tried in turn.
Region NicBuffers::register_on_gpu(const LocalBuffer& buffer) const {
  try {
    const DmaBuf dmabuf = buffer.gpu->export_dmabuf(buffer.bytes);
    return buffer.is_symmetric ? device_.register_remote(buffer.bytes, dmabuf, 0)
                               : device_.register_local(buffer.bytes, dmabuf);
  } catch (const Error& by_dmabuf) {
    try {
      return register_by_address(buffer);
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
