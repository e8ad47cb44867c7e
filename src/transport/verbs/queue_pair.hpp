#pragma once

#include "transport/transport.hpp"
#include "transport/verbs/device.hpp"

namespace railyard::verbs {

/// What the other end needs to connect to a queue pair.
struct QueuePairAddress {
  ibv_gid gid;
  std::uint32_t number;
  std::uint32_t first_sequence;
  ibv_mtu mtu;
  std::uint16_t lid;
  std::uint8_t reads_served;
  bool needs_global_route;
};

/// One end of a reliable connection, from a port and a row of its GID table.
class QueuePair {
 public:
  struct Shape {
    int port;
    int gid_index;
    unsigned depth;
    ibv_cq* completions;
    ibv_srq* receives;  ///< Null for one that takes no packets.
  };

  QueuePair(const Device& device, const Shape& shape);

  const QueuePairAddress& address() const { return address_; }
  void connect(const QueuePairAddress& peer);

  void post(ibv_send_wr& chain);

  std::size_t inline_bytes() const { return inline_bytes_; }
  std::size_t largest_transfer() const { return port_.max_msg_sz; }

  /// As in "mlx5_0:1, GID 3 (::ffff:192.0.2.1)".
  std::string describe() const;

 private:
  void create();
  void modify(ibv_qp_attr attributes, int mask, const char* action);

  const Device& device_;
  Shape shape_;
  ibv_port_attr port_{};
  std::unique_ptr<ibv_qp, Deleter<ibv_destroy_qp>> pair_;
  QueuePairAddress address_{};
  std::size_t inline_bytes_ = 0;
};

std::string to_string(const ibv_gid& gid);

/// Fills in the opcode and the operands of an update that is_nic_atomic() accepts.
void set_atomic(ibv_send_wr& request, std::uint64_t address, std::uint32_t key, WordUpdate update);

}  // namespace railyard::verbs
