#include "transport/connection/probe.hpp"

#include <railyard/detail/protocol.hpp>

#include "transport/active_messages/packet.hpp"

namespace railyard {

bool Probe::advance() {
  while (step_ != Step::wait && try_step()) step_ = static_cast<Step>(static_cast<int>(step_) + 1);
  return step_ == Step::wait && link_->done == link_->issued;
}

bool Probe::try_step() {
  using detail::HeapHeader;
  using detail::kProbeBytes;
  const std::uint64_t target = offsetof(HeapHeader, probe_data) + buffers_.peer_queue * kProbeBytes;
  if (step_ == Step::packet) {
    const std::span<std::byte> buffer = link_->take_packet();
    if (!buffer.empty()) link_->send(packet::bare_put(buffer, me_, target, kProbeBytes).whole);
    return !buffer.empty();
  }
  if (!link_->limits.one_sided) return true;
  if (!link_->has_room()) return false;
  if (step_ == Step::write) link_->write(target, Local::at(buffers_.data), kProbeBytes);
  if (step_ == Step::read) link_->read(target, Local::at(buffers_.data), kProbeBytes);
  if (step_ == Step::atomic && link_->limits.atomics) {
    link_->atomic(offsetof(HeapHeader, probe_word), {WordOp::add, sizeof(std::uint64_t), 1, 0},
                  Local::at(buffers_.word));
  }
  return true;
}

}  // namespace railyard
