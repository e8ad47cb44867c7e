#pragma once

#include "transport/link.hpp"
#include "transport/verbs/device.hpp"
#include "transport/verbs/path.hpp"

namespace railyard::verbs {

/// One end of a reliable connection, from a port and a row of its GID table.
class QueuePair {
 public:
  struct Shape {
    Source source;
    unsigned depth;
    ibv_cq* completions;
    unsigned inline_bytes = 0;  ///< It may get less.
    ibv_srq* shared_receives = nullptr;
    unsigned own_receives = 1;
  };

  QueuePair(const Device& device, const Shape& shape, const Settings& settings);

  const QueuePairAddress& address() const { return address_; }
  int port() const { return shape_.source.port; }
  ibv_qp* get() const { return pair_.get(); }

  void connect(const QueuePairAddress& peer);

  /// Returns an errno value.
  int post(ibv_send_wr& chain);

  /// Moves it to the error state, in which it neither sends nor takes anything.
  void stop();

  /// The port no longer has the GID, LID or P_Key that it had.
  bool has_lost_its_address() const;

  std::size_t inline_bytes() const { return inline_bytes_; }
  std::size_t largest_transfer() const { return port_.max_msg_sz; }

  /// As in "mlx5_0:1, GID 3 (::ffff:192.0.2.1)".
  std::string describe() const;

 private:
  void find_pkey();
  void create();
  void modify(ibv_qp_attr attributes, int mask, const char* action);

  const Device& device_;
  Shape shape_;
  const Settings& settings_;
  ibv_port_attr port_{};
  std::uint16_t pkey_index_ = 0;
  std::unique_ptr<ibv_qp, Deleter<ibv_destroy_qp>> pair_;
  QueuePairAddress address_{};
  std::size_t inline_bytes_ = 0;
};

/// Fills in the opcode and the operands of an update that is_nic_atomic() accepts.
void set_atomic(ibv_send_wr& request, std::uint64_t address, std::uint32_t key, WordUpdate update);

}  // namespace railyard::verbs
