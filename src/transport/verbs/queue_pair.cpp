#include "transport/verbs/queue_pair.hpp"

#include <arpa/inet.h>

#include <algorithm>
#include <array>
#include <random>

#include "base/error.hpp"

namespace railyard::verbs {
namespace {

constexpr std::uint8_t kAckTimeout = 18;  // 4.096 us << 18: about a second for each try
constexpr std::uint8_t kRetries = 7;
constexpr std::uint8_t kUnlimitedRnrRetries = 7;  // a target always posts its buffers again
constexpr std::uint8_t kRnrDelay = 6;             // 80 us
constexpr std::uint8_t kHopLimit = 255;
constexpr int kMostReadsInFlight = 128;

std::uint8_t reads_within(int device_limit) { return std::clamp(device_limit, 1, kMostReadsInFlight); }

}  // namespace

QueuePair::QueuePair(const Device& device, const Shape& shape) : device_(device), shape_(shape) {
  const auto port = static_cast<std::uint8_t>(shape.port);
  if (const int code = ibv_query_port(device.context(), port, &port_); code != 0) {
    device.fail(fmt::format("read port {}", port), code);
  }
  if (ibv_query_gid(device.context(), port, shape.gid_index, &address_.gid) != 0) {
    device.fail(fmt::format("read GID {} of port {}", shape.gid_index, port), errno);
  }
  create();
  address_.number = pair_->qp_num;
  address_.first_sequence = std::random_device()() & 0xffffff;
  address_.mtu = port_.active_mtu;
  address_.lid = port_.lid;
  address_.reads_served = reads_within(device.limits().max_qp_rd_atom);
  address_.needs_global_route =
      port_.link_layer == IBV_LINK_LAYER_ETHERNET || (port_.flags & IBV_QPF_GRH_REQUIRED) != 0;
  modify({.qp_state = IBV_QPS_INIT, .qp_access_flags = device.remote_access(), .pkey_index = 0, .port_num = port},
         IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS, "initialise");
}

void QueuePair::create() {
  // No attribute gives the inline capacity: ask for less until the device agrees.
  for (auto wanted = static_cast<unsigned>(OneSided::kMostInlineBytes);; wanted = wanted > 16 ? wanted / 2 : 0) {
    ibv_qp_init_attr attributes{.send_cq = shape_.completions,
                                .recv_cq = shape_.completions,
                                .srq = shape_.receives,
                                .cap = {.max_send_wr = shape_.depth,
                                        .max_recv_wr = 1,
                                        .max_send_sge = 1,
                                        .max_recv_sge = 1,
                                        .max_inline_data = wanted},
                                .qp_type = IBV_QPT_RC};
    pair_.reset(ibv_create_qp(device_.domain(), &attributes));
    inline_bytes_ = std::min<std::size_t>(attributes.cap.max_inline_data, OneSided::kMostInlineBytes);
    if (pair_) return;
    if (wanted == 0) device_.fail("make a reliable queue pair", errno);
  }
}

void QueuePair::connect(const QueuePairAddress& peer) {
  ibv_ah_attr path{.dlid = peer.lid, .port_num = static_cast<std::uint8_t>(shape_.port)};
  if (address_.needs_global_route || peer.needs_global_route ||
      peer.gid.global.subnet_prefix != address_.gid.global.subnet_prefix) {
    path.is_global = 1;
    path.grh = {.dgid = peer.gid, .sgid_index = static_cast<std::uint8_t>(shape_.gid_index), .hop_limit = kHopLimit};
  }
  ibv_qp_attr receiving{.qp_state = IBV_QPS_RTR,
                        .path_mtu = std::min(address_.mtu, peer.mtu),
                        .rq_psn = peer.first_sequence,
                        .dest_qp_num = peer.number,
                        .ah_attr = path,
                        .max_dest_rd_atomic = address_.reads_served,
                        .min_rnr_timer = kRnrDelay};
  const int code = ibv_modify_qp(pair_.get(), &receiving,
                                 IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
                                     IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER);
  if (code != 0) {
    fail(ErrorKind::system,
         "{} finds no path to {}: {}; check that the two addresses reach each other, or set RAILYARD_CROSS_RAIL=0 or "
         "RAILYARD_GID_INDEX",
         describe(), to_string(peer.gid), errno_text(code));
  }
  modify({.qp_state = IBV_QPS_RTS,
          .sq_psn = address_.first_sequence,
          .max_rd_atomic = std::min(reads_within(device_.limits().max_qp_init_rd_atom), peer.reads_served),
          .timeout = kAckTimeout,
          .retry_cnt = kRetries,
          .rnr_retry = kUnlimitedRnrRetries},
         IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_SQ_PSN | IBV_QP_MAX_QP_RD_ATOMIC, "start");
}

void QueuePair::post(ibv_send_wr& chain) {
  ibv_send_wr* refused = nullptr;
  if (const int code = ibv_post_send(pair_.get(), &chain, &refused); code != 0) device_.fail("post a request", code);
}

std::string QueuePair::describe() const {
  return fmt::format("{}:{}, GID {} ({})", device_.name(), shape_.port, shape_.gid_index, to_string(address_.gid));
}

void QueuePair::modify(ibv_qp_attr attributes, int mask, const char* action) {
  if (const int code = ibv_modify_qp(pair_.get(), &attributes, IBV_QP_STATE | mask); code != 0) {
    device_.fail(fmt::format("{} a queue pair on port {}", action, shape_.port), code);
  }
}

std::string to_string(const ibv_gid& gid) {
  std::array<char, INET6_ADDRSTRLEN> text{};
  return inet_ntop(AF_INET6, gid.raw, text.data(), text.size());
}

void set_atomic(ibv_send_wr& request, std::uint64_t address, std::uint32_t key, WordUpdate update) {
  if (update.op == WordOp::compare_swap) {
    request.opcode = IBV_WR_ATOMIC_CMP_AND_SWP;
    request.wr.atomic = {address, update.expected, update.operand, key};
  } else if (update.op == WordOp::add) {
    request.opcode = IBV_WR_ATOMIC_FETCH_AND_ADD;
    request.wr.atomic = {address, update.operand, 0, key};
  } else {
    // An add of 0 would write the word back, and so could undo a neighbour's store.
    request.opcode = IBV_WR_RDMA_READ;
    request.wr.rdma = {address, key};
  }
}

}  // namespace railyard::verbs
