#pragma once

#include <list>
#include <mutex>
#include <unordered_set>

#include "transport/verbs/nic_buffers.hpp"
#include "transport/verbs/nic_heap.hpp"

namespace railyard::verbs {

/// What all of a PE's queues share of one NIC: the open device, the heap's registration, the device's events and
/// whether it has failed. Any thread may call.
class Nic final : public UpdatingNic {
 public:
  /// One queue's entry. Only the Nic touches its members.
  struct User {
    std::vector<ibv_async_event> events;
    std::unordered_set<QueuePair*> pairs;
    std::string failure;  ///< Until the queue has taken it.
    bool is_cut_off = false;
  };

  Nic(const CandidatePath& path, const TransportParts& parts);

  const Device& device() const { return device_; }

  /// Its keys change only in expose().
  const NicHeap& heap() const { return heap_; }
  void expose(std::size_t bytes);

  NicBuffers& buffers() { return buffers_; }

  User& add_user();

  /// The pair is stopped if the NIC fails. If it has failed and cannot be revived, this throws.
  void add_pair(User& user, QueuePair& pair);
  void remove_pair(User& user, QueuePair& pair);

  /// The events that this user has not seen yet. `is_cut_off`: all its links have failed on ports that are down.
  std::vector<ibv_async_event> take_events(User& user, bool is_cut_off);

  /// Empty unless the whole device has failed since this user last asked.
  std::string take_failure(User& user);
  void fail(const std::string& cause);

  /// A NIC that has failed hands that job to the proxy for good.
  bool is_updater() const;
  std::optional<std::uint64_t> update(std::uint64_t offset, WordUpdate update) override;

  /// As Transport::flush_inbound(). False if the NIC has failed.
  bool flush_inbound();

 private:
  void handle(const ibv_async_event& event);
  void fail_locked(const std::string& cause, bool is_final = true);
  bool flush_locked();

  Device device_;
  NicHeap heap_;
  NicBuffers buffers_{device_};
  bool heap_is_on_gpu_;
  mutable std::mutex mutex_;
  std::list<User> users_;
  std::string failure_;
  bool failure_is_final_ = false;
  bool has_ever_failed_ = false;
};

}  // namespace railyard::verbs
