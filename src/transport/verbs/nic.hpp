#pragma once

#include <list>
#include <mutex>

#include "transport/verbs/nic_heap.hpp"

namespace railyard::verbs {

/// What all of a PE's queues share of one NIC: the open device, the heap's registration, the device's events and
/// whether it has failed. Any thread may call.
class Nic final : public UpdatingNic {
 public:
  /// One queue's entry. Only the Nic touches its members.
  struct User {
    std::vector<ibv_async_event> events;
    std::vector<QueuePair*> pairs;
    bool is_cut_off = false;
  };

  Nic(const CandidatePath& path, const TransportParts& parts);

  const Device& device() const { return device_; }

  /// Its keys change only in expose().
  const NicHeap& heap() const { return heap_; }
  void expose(std::size_t bytes) { heap_.expose(bytes); }

  User& add_user();

  /// The pair is stopped if the NIC fails. Throws if it already has.
  void add_pair(User& user, QueuePair& pair);

  /// The events that this user has not seen yet. `is_cut_off`: all its links have failed on ports that are down.
  std::vector<ibv_async_event> take_events(User& user, bool is_cut_off);

  /// Empty until the whole device has failed.
  std::string failure() const;
  void fail(const std::string& cause);

  bool is_updater() const { return heap_.passed_atomics_probe() && failure().empty(); }
  std::optional<std::uint64_t> update(std::uint64_t offset, WordUpdate update) override;

  /// As Transport::flush_inbound(). False if the NIC has failed.
  bool flush_inbound();

 private:
  void handle(const ibv_async_event& event);
  void fail_locked(const std::string& cause);
  bool flush_locked();

  Device device_;
  NicHeap heap_;
  bool heap_is_on_gpu_;
  mutable std::mutex mutex_;
  std::list<User> users_;
  std::string failure_;
};

}  // namespace railyard::verbs
