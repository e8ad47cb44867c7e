#pragma once

#include <rdma/ib_user_ioctl_cmds.h>
#include <rdma/ib_user_verbs.h>
#include <rdma/rdma_user_ioctl_cmds.h>

#include <algorithm>
#include <memory>
#include <span>

#include "rings.hpp"

namespace nic_sim {

/// One call of libibverbs into the kernel. Structures grow with versions, so each side sees the part that it knows.
class Call {
 public:
  explicit Call(ib_uverbs_ioctl_hdr& header) : header_(header) {}

  bool is(unsigned object, unsigned method) const { return header_.object_id == object && header_.method_id == method; }

  template <class T>
  T in(unsigned id) const {
    T value{};
    if (const ib_uverbs_attr* const attribute = find(id)) {
      const void* const data = attribute->len <= sizeof attribute->data
                                   ? static_cast<const void*>(&attribute->data)
                                   : reinterpret_cast<const void*>(attribute->data);
      std::memcpy(&value, data, std::min<std::size_t>(attribute->len, sizeof value));
    }
    return value;
  }

  template <class T>
  void out(unsigned id, const T& value) const {
    ib_uverbs_attr* const attribute = find(id);
    if (attribute == nullptr) return;
    auto* const data = reinterpret_cast<std::byte*>(attribute->data);
    std::fill_n(data, attribute->len, std::byte{});
    std::memcpy(data, &value, std::min<std::size_t>(attribute->len, sizeof value));
    attribute->flags |= UVERBS_ATTR_F_VALID_OUTPUT;
  }

  template <class T>
  T driver_in() const {
    return in<T>(UVERBS_ATTR_UHW_IN);
  }

  void driver_out(const auto& value) const { out(UVERBS_ATTR_UHW_OUT, value); }

  ib_uverbs_attr* find(unsigned id) const {
    const std::span attributes(static_cast<ib_uverbs_attr*>(header_.attrs), header_.num_attrs);
    const auto found = std::ranges::find(attributes, id, &ib_uverbs_attr::attr_id);
    return found != attributes.end() ? &*found : nullptr;
  }

 private:
  ib_uverbs_ioctl_hdr& header_;
};

struct Doorbell {
  enum class Ring : std::uint8_t { send, receive, shared_receive, completion, other } ring;
  std::uint32_t number = 0;
  std::uint32_t index = 0;
  std::uint64_t value = 0;
};

/// The offset at which providers map a doorbell page. Any other is plain memory.
inline constexpr std::uint64_t kDoorbellOffset = 1 << 20;

/// What one vendor's driver and NIC do differently: limits, the driver's part of each call, and the rings' formats.
class Family {
 public:
  struct Rings {
    std::unique_ptr<SendRing> send;
    std::unique_ptr<ReceiveRing> receive;
  };

  virtual ~Family() = default;

  virtual void open_context(const Call& call) = 0;
  virtual void allocate_domain(const Call& /*call*/, std::uint32_t /*number*/) {}
  virtual CompletionRing make_completion_ring(const Call& call, std::uint32_t number, std::uint32_t entries) = 0;
  virtual Rings make_rings(const Call& call, std::uint32_t number, const ib_uverbs_ex_create_qp& pair) = 0;
  virtual std::unique_ptr<ReceiveRing> make_shared_ring(const Call& /*call*/, std::uint32_t /*number*/,
                                                        const ib_uverbs_create_srq& /*queue*/) {
    return nullptr;
  }

  /// For a queue pair that direct verbs make. `record` is as in RingPlace.
  virtual std::unique_ptr<SendRing> make_direct_ring(RingPlace /*place*/, std::uint32_t /*number*/) { return nullptr; }

  /// `offset` is within the page.
  virtual Doorbell decode(std::size_t offset, std::uint64_t value) const = 0;

  std::string device_prefix;
  std::uint32_t driver_id = 0;
  bool has_roce_v1 = true;
  ib_uverbs_query_device_resp limits{};
};

std::unique_ptr<Family> make_mlx5();
std::unique_ptr<Family> make_bnxt();
std::unique_ptr<Family> make_ionic();

}  // namespace nic_sim
