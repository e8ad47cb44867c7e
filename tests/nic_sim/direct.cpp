// Queues whose memory the program has laid out itself.

#include <dlfcn.h>

#include "doorbell_trap.hpp"
#include "nic.hpp"

namespace nic_sim {

std::uint32_t Nic::add_collapsed_queue(const std::shared_ptr<Context>& context, std::byte* entry, std::uint32_t bytes) {
  completion_queues_[++last_handle_] = {
      context, 0, {.entries = entry, .depth = 1, .stride = bytes, .is_collapsed = true}};
  return last_handle_;
}

/// 0 if there are too many.
std::uint32_t Nic::add_direct_pair(const std::shared_ptr<Context>& context, std::uint32_t domain, std::uint32_t queue,
                                   RingPlace place) {
  QueuePair* const pair = add_pair(context, {.pd_handle = domain, .send_cq_handle = queue, .recv_cq_handle = queue});
  if (pair == nullptr) return 0;
  pair->rings.send = family().make_direct_ring(place, pair->number);
  return pair->number;
}

void* Nic::map_doorbell_page() {
  static void* const page =
      nic_sim::map_doorbell_page(4096, reinterpret_cast<SetAction>(dlsym(RTLD_NEXT, "sigaction")));
  return page;
}

std::uint32_t Nic::make_collapsed_queue(int descriptor, std::byte* entry, std::uint32_t bytes) {
  const std::lock_guard lock(mutex_);
  return add_collapsed_queue(contexts_.at(descriptor), entry, bytes);
}

void Nic::collapse(std::uint32_t queue) {
  const std::lock_guard lock(mutex_);
  completion_queues_.at(queue).ring.is_collapsed = true;
}

int Nic::destroy_queue(std::uint32_t queue) {
  const std::lock_guard lock(mutex_);
  return destroy_completion_queue(queue);
}

std::uint32_t Nic::make_direct_pair(int descriptor, std::uint32_t domain, std::uint32_t queue, RingPlace place) {
  const std::lock_guard lock(mutex_);
  return add_direct_pair(contexts_.at(descriptor), domain, queue, place);
}

int Nic::modify_direct_pair(std::uint32_t pair, const ibv_qp_attr& attributes, int mask) {
  const std::lock_guard lock(mutex_);
  return change(pairs_.at(pair), attributes, mask);
}

void Nic::destroy_direct_pair(std::uint32_t pair) {
  const std::lock_guard lock(mutex_);
  destroy_pair(pair);
}

ibv_qp_state Nic::state_of(std::uint32_t pair) {
  const std::lock_guard lock(mutex_);
  return pairs_.at(pair).attributes.qp_state;
}

RingPlace Nic::ring_of(std::uint32_t pair) {
  const std::lock_guard lock(mutex_);
  return pairs_.at(pair).rings.send->place();
}

std::uint64_t Nic::last_doorbell_of(std::uint32_t pair) {
  const std::lock_guard lock(mutex_);
  return pairs_.at(pair).last_doorbell;
}

}  // namespace nic_sim
