#pragma once

#include <array>

#include "transport/local_buffer.hpp"
#include "transport/verbs/device.hpp"

namespace railyard::verbs {

/// How a peer's NIC names a symmetric buffer. Those of all slots fit in one datagram.
struct BufferKey {
  std::uint64_t address;
  std::uint32_t key;
  std::uint32_t slot;
};

/// A NIC's registrations of the program's buffers. The queues share each, so that its pages are pinned once, and it
/// ends with the last of their references. Any thread may call.
class NicBuffers {
 public:
  explicit NicBuffers(const Device& device) : device_(device) {}

  /// Throws a system error if the NIC refuses the buffer.
  std::shared_ptr<ibv_mr> region_of(const LocalBuffer& buffer);

 private:
  Region register_by_address(const LocalBuffer& buffer) const;
  Region register_on_gpu(const LocalBuffer& buffer) const;

  const Device& device_;
  std::mutex mutex_;
  std::array<std::weak_ptr<ibv_mr>, detail::kMostBuffers> regions_;
};

}  // namespace railyard::verbs
