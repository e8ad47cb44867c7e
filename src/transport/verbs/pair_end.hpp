#pragma once

#include "transport/verbs/device.hpp"
#include "transport/verbs/path.hpp"

namespace railyard::verbs {

/// One end of a reliable connection, from a port and a row of its GID table: its address, and the changes of state that
/// connect it. A subclass makes the queue pair, by verbs or by a vendor's own calls.
class PairEnd {
 public:
  PairEnd(const PairEnd&) = delete;
  PairEnd& operator=(const PairEnd&) = delete;
  virtual ~PairEnd() = default;

  const QueuePairAddress& address() const { return address_; }
  const Source& source() const { return source_; }
  int port() const { return source_.port; }
  std::size_t largest_transfer() const { return port_.max_msg_sz; }

  void connect(const QueuePairAddress& peer);

  /// The path's, once it is connected.
  ibv_mtu mtu() const { return mtu_; }

  /// The port no longer has the GID, LID or P_Key that it had.
  bool has_lost_its_address() const;

  /// As in "mlx5_0:1, GID 3 (::ffff:192.0.2.1)".
  std::string describe() const;

 protected:
  PairEnd(const Device& device, Source source, const Settings& settings);

  const Device& device() const { return device_; }

  /// The subclass's constructor calls this once it has made the queue pair.
  void initialise(std::uint32_t number);

  /// As ibv_modify_qp().
  virtual int change(ibv_qp_attr& attributes, int mask) = 0;

 private:
  void find_pkey();
  void modify(ibv_qp_attr attributes, int mask, const char* action);

  const Device& device_;
  Source source_;
  const Settings& settings_;
  ibv_port_attr port_{};
  std::uint16_t pkey_index_ = 0;
  QueuePairAddress address_{};
  ibv_mtu mtu_ = IBV_MTU_256;
};

}  // namespace railyard::verbs
