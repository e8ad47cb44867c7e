#pragma once

#include <bit>
#include <deque>
#include <map>

#include "gpu/accelerator.hpp"
#include "transport/connection/connection.hpp"
#include "transport/doorbell/direct_nic.hpp"
#include "transport/verbs/pair_link.hpp"

namespace railyard::verbs {

/// The host's side of a send queue. It follows a connection of the proxy's, which has proved the path and holds the
/// keys; so the lock of that connection's queue guards it.
struct KernelPair {
  unsigned index;
  int pe;
  unsigned rail;
  const Connection& connection;
  const PairLink& link;  ///< That connection's.
  std::string path;      ///< Both ends, for messages.
  DirectNic& nic;
  std::unique_ptr<DirectPair> pair;
  std::uint64_t rung = 0;  ///< The last doorbell that the host has passed on.
};

/// All of a PE's send queues: their memory, their NICs, and what kernels are told of them. The memory is taken at init,
/// since a GPU's runtime may not allocate while a kernel waits for a connection. Any thread may call.
class SendQueues {
 public:
  struct Parts {
    Accelerator& accelerator;
    const Settings& settings;
    SendQueueSizes sizes;
    detail::DeviceState* state;  ///< In GPU memory, with room for the send queues behind it.
    int pe_count;
    std::optional<int> node;
  };

  /// Throws if kernels cannot use the first of the NICs. Others that they cannot use are left out.
  SendQueues(const Parts& parts, const std::vector<std::shared_ptr<Nic>>& nics);

  /// Throws if the GPU may not map the doorbells. Until this call, a host thread must ring.
  void let_kernels_ring();
  void let_host_ring();
  bool host_rings() const { return host_rings_; }

  const SendQueueSizes& sizes() const { return parts_.sizes; }
  bool serves(const PairLink& link) const { return nics_.contains(link.queue().device().name()); }

  /// The pairs for one peer, in the order of railyard_via. Empty if too few are left.
  std::vector<KernelPair*> make_pairs(int pe, std::span<const Connection* const> rails);

  void connect(KernelPair& pair, const QueuePairAddress& responder, unsigned rails, bool is_mapped);

  /// Tells kernels of a PE's route, and with it of the pairs that it names.
  void offer(int pe, detail::RouteBackends via) const {
    __atomic_store_n(&offers()[pe], std::bit_cast<std::uint64_t>(via), __ATOMIC_RELEASE);
  }

  /// At init. Kernels fetch the pairs that connect later themselves.
  void upload_connected() const;

  void refresh_keys(const KernelPair& pair) const;

  /// Passes on the doorbell that a kernel has left for the host. False if there is no new one.
  bool ring(KernelPair& pair) const {
    const std::uint64_t value = __atomic_load_n(&host_doorbells()[pair.index], __ATOMIC_ACQUIRE);
    if (std::exchange(pair.rung, value) == value) return false;
    __atomic_store_n(pair.nic.doorbell(), value, __ATOMIC_RELEASE);
    return true;
  }

  /// For each PE, as in DoorbellState.
  std::span<std::uint64_t> offers() const {
    return {host_doorbells() + sizes().count, static_cast<std::size_t>(parts_.pe_count)};
  }
  std::uint8_t* wanted() const { return reinterpret_cast<std::uint8_t*>(std::to_address(offers().end())); }

  unsigned used() const;
  const KernelPair& pair(unsigned index) const;

  /// These two read the pair's error completion.
  ibv_wc_status cause_of(const KernelPair& pair) const;
  Error failure_of(const KernelPair& pair) const;

  /// How many requests kernels have posted to each pair.
  std::vector<std::uint64_t> requests() const;

 private:
  struct OpenNic {
    std::shared_ptr<Nic> nic;
    NicFamily family;
    Region results;
    std::unique_ptr<DirectNic> direct;
    MemoryBlock mapped_page;
  };

  OpenNic open(const std::shared_ptr<Nic>& nic);
  const OpenNic& nic_of(const KernelPair& pair) const { return nics_.at(pair.link.queue().device().name()); }
  RingSlot slot_of(unsigned index, NicFamily family) const;
  std::uint64_t* doorbell_for_kernels(const KernelPair& pair) const;
  std::uint64_t* host_doorbells() const { return reinterpret_cast<std::uint64_t*>(offered(sizes().count)); }
  detail::SendQueue* offered(unsigned index) const {
    return reinterpret_cast<detail::SendQueue*>(pinned_.data()) + index;
  }
  detail::SendQueue* on_gpu(unsigned index) const {
    return reinterpret_cast<detail::SendQueue*>(parts_.state + 1) + index;
  }

  template <class T>
  void upload(T* to, const T& value) const {
    parts_.accelerator.copy(static_cast<void*>(to), static_cast<const void*>(&value), sizeof(T));
  }

  Parts parts_;
  std::size_t slot_bytes_;
  std::unique_ptr<HeapMemory> rings_;  ///< The result slots, then a RingSlot for each pair.
  MemoryBlock pinned_;                 ///< In this order: offered(), host_doorbells(), offers() and wanted().
  std::map<std::string, OpenNic> nics_;
  bool host_rings_ = true;
  mutable std::mutex mutex_;
  std::deque<KernelPair> pairs_;
};

}  // namespace railyard::verbs
