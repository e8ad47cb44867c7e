#pragma once

// The fields of the mlx5 firmware's commands that we use. rdma-core installs no header for them. The names are those of
// Linux's mlx5_ifc.h, against which a test checks the places.

#include <cstddef>
#include <cstdint>
#include <span>

namespace railyard::verbs::mlx5 {

/// Bits count from the top of a command's first byte, and values are big-endian.
struct Field {
  unsigned at;
  unsigned bits;
};

inline void set(std::span<std::uint8_t> command, Field field, std::uint64_t value) {
  for (unsigned bit = field.at + field.bits; bit-- > field.at; value >>= 1)
    command[bit / 8] |= (value & 1) << (7 - bit % 8);
}

inline std::uint64_t get(std::span<const std::uint8_t> command, Field field) {
  std::uint64_t value = 0;
  for (unsigned bit = field.at; bit < field.at + field.bits; ++bit)
    value = value << 1 | (command[bit / 8] >> (7 - bit % 8) & 1);
  return value;
}

enum Opcode : std::uint16_t {
  kCreateCq = 0x400,
  kCreateQp = 0x500,
  kResetToInit = 0x502,
  kInitToRtr = 0x503,
  kRtrToRts = 0x504,
  kQueryQp = 0x50b,
};

/// Of each command that has a context, and of a query's answer. The others have only a header.
inline constexpr std::size_t kCommandBytes = 0x110;
inline constexpr std::size_t kHeaderBytes = 0x10;

// NOLINTBEGIN(readability-identifier-naming): the firmware's names
namespace header {
inline constexpr Field opcode{0, 16};
inline constexpr Field syndrome{0x20, 32};
inline constexpr Field number{0x48, 24};  ///< qpn or cqn
}  // namespace header

namespace create_cq {
inline constexpr Field cq_umem_offset{0x280, 64};
inline constexpr Field cq_umem_id{0x2c0, 32};
inline constexpr Field cq_umem_valid{0x2e0, 1};
}  // namespace create_cq

namespace cqc {
inline constexpr unsigned kAt = 0x80;
inline constexpr Field dbr_umem_valid{kAt + 0x6, 1};
inline constexpr Field cc{kAt + 0xb, 1};  ///< Collapsed: each completion overwrites the first entry.
inline constexpr Field oi{kAt + 0xe, 1};  ///< Overrun is ignored.
inline constexpr Field dbr_umem_id{kAt + 0x20, 32};
inline constexpr Field log_cq_size{kAt + 0x63, 5};
inline constexpr Field uar_page{kAt + 0x68, 24};
inline constexpr Field c_eqn{kAt + 0xa0, 32};
inline constexpr Field dbr_addr{kAt + 0x1c0, 64};
}  // namespace cqc

namespace create_qp {
inline constexpr Field wq_umem_offset{0x800, 64};
inline constexpr Field wq_umem_id{0x840, 32};
inline constexpr Field wq_umem_valid{0x860, 1};
}  // namespace create_qp

namespace qpc {
inline constexpr unsigned kAt = 0xc0;
inline constexpr Field state{kAt, 4};
inline constexpr Field st{kAt + 0x8, 8};  ///< The service type: 0 is a reliable connection.
inline constexpr Field pm_state{kAt + 0x13, 2};
inline constexpr Field pd{kAt + 0x28, 24};
inline constexpr Field mtu{kAt + 0x40, 3};
inline constexpr Field log_msg_max{kAt + 0x43, 5};
inline constexpr Field log_sq_size{kAt + 0x51, 4};
inline constexpr Field uar_page{kAt + 0x68, 24};
inline constexpr Field remote_qpn{kAt + 0xa8, 24};
inline constexpr Field log_sra_max{kAt + 0x388, 3};
inline constexpr Field retry_count{kAt + 0x38d, 3};
inline constexpr Field rnr_retry{kAt + 0x390, 3};
inline constexpr Field next_send_psn{kAt + 0x3c8, 24};
inline constexpr Field cqn_snd{kAt + 0x3e8, 24};
inline constexpr Field min_rnr_nak{kAt + 0x4a3, 5};
inline constexpr Field next_rcv_psn{kAt + 0x4a8, 24};
inline constexpr Field cqn_rcv{kAt + 0x4e8, 24};
inline constexpr Field dbr_addr{kAt + 0x500, 64};
inline constexpr Field rq_type{kAt + 0x565, 3};
inline constexpr Field dbr_umem_valid{kAt + 0x683, 1};
inline constexpr Field dbr_umem_id{kAt + 0x720, 32};

inline constexpr unsigned kMigrated = 3;        ///< A pm_state.
inline constexpr unsigned kNoReceiveQueue = 3;  ///< An rq_type.
inline constexpr unsigned kError = 6;           ///< A state.
}  // namespace qpc

/// The primary address path.
namespace ads {
inline constexpr unsigned kAt = qpc::kAt + 0xc0;
inline constexpr Field pkey_index{kAt + 0x10, 16};
inline constexpr Field grh{kAt + 0x28, 1};
inline constexpr Field rlid{kAt + 0x30, 16};
inline constexpr Field ack_timeout{kAt + 0x40, 5};
inline constexpr Field src_addr_index{kAt + 0x48, 8};
inline constexpr Field hop_limit{kAt + 0x58, 8};
inline constexpr Field tclass{kAt + 0x64, 8};
inline constexpr Field flow_label{kAt + 0x6c, 20};
inline constexpr Field rgid_rip{kAt + 0x80, 128};
inline constexpr Field dscp{kAt + 0x10a, 6};
inline constexpr Field udp_sport{kAt + 0x110, 16};
inline constexpr Field eth_prio{kAt + 0x121, 3};
inline constexpr Field sl{kAt + 0x124, 4};
inline constexpr Field vhca_port_num{kAt + 0x128, 8};
inline constexpr Field rmac{kAt + 0x130, 48};
}  // namespace ads
// NOLINTEND(readability-identifier-naming)

}  // namespace railyard::verbs::mlx5
