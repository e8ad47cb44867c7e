#pragma once

#include <infiniband/verbs.h>

#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "memory/heap_memory.hpp"

namespace railyard::verbs {

template <auto Destroy>
struct Deleter {
  void operator()(auto* object) const { Destroy(object); }
};

using CompletionQueue = std::unique_ptr<ibv_cq, Deleter<ibv_destroy_cq>>;
using ReceiveQueue = std::unique_ptr<ibv_srq, Deleter<ibv_destroy_srq>>;
using Region = std::unique_ptr<ibv_mr, Deleter<ibv_dereg_mr>>;

/// An open NIC with its protection domain. Any thread may call. Failures are system errors that name it.
class Device {
 public:
  explicit Device(std::string name);

  const std::string& name() const { return name_; }
  ibv_context* context() const { return context_.get(); }
  ibv_pd* domain() const { return domain_.get(); }
  const ibv_device_attr& limits() const { return limits_; }
  bool has_atomics() const { return limits_.atomic_cap != IBV_ATOMIC_NONE; }

  /// Soft-RoCE drops a packet that comes early. Of real NICs, verbs does not say whether they place it.
  bool places_writes_in_order() const { return limits_.vendor_id == kSoftRoceVendor; }

  /// Broadcom's provider in rdma-core 44 crashes when a queue pair that shares its receives stops.
  bool shares_receives() const { return limits_.max_srq != 0 && limits_.vendor_id != kBroadcomVendor; }

  ibv_port_attr port(int number) const;

  /// As port(), but throws unless it is active.
  ibv_port_attr require_active(int number) const;

  /// In host order. Each key costs a system call, so the table is read once.
  std::vector<std::uint16_t> pkeys(int port) const;

  /// Does not wait. The event has been acknowledged, so the objects that it names may only be compared.
  std::optional<ibv_async_event> next_event() const;

  CompletionQueue make_completion_queue(int entries) const;
  ReceiveQueue make_receive_queue(unsigned entries) const;

  /// The rights that peers get, on regions and queue pairs alike.
  unsigned remote_access() const;

  Region register_local(std::span<std::byte> memory) const;
  Region register_local(std::span<std::byte> memory, const DmaBuf& dmabuf) const;
  Region register_remote(std::span<std::byte> memory, unsigned more_access = 0) const;
  Region register_remote(std::span<std::byte> memory, const DmaBuf& dmabuf, unsigned more_access = 0) const;

  [[noreturn]] void fail(const std::string& action, int code) const;

 private:
  static constexpr std::uint32_t kSoftRoceVendor = 0xffffff;
  static constexpr std::uint32_t kBroadcomVendor = 0x14e4;

  Region register_dmabuf(std::span<std::byte> memory, const DmaBuf& dmabuf, unsigned access) const;
  Region checked(ibv_mr* region, std::size_t bytes) const;

  std::string name_;
  std::unique_ptr<ibv_context, Deleter<ibv_close_device>> context_;
  std::unique_ptr<ibv_pd, Deleter<ibv_dealloc_pd>> domain_;
  ibv_device_attr limits_{};
  mutable std::mutex pkeys_mutex_;
  mutable std::map<int, std::vector<std::uint16_t>> pkeys_;
};

}  // namespace railyard::verbs
