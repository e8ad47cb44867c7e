#include "transport/verbs/queue_pair.hpp"

#include <endian.h>

#include <algorithm>
#include <cstring>
#include <random>

#include "base/error.hpp"

namespace railyard::verbs {
namespace {

constexpr std::uint8_t kUnlimitedRnrRetries = 7;  // a target always posts its buffers again
constexpr std::uint8_t kRnrDelay = 6;             // 80 us
constexpr int kMostReadsInFlight = 128;

std::uint8_t reads_within(int device_limit) { return std::clamp(device_limit, 1, kMostReadsInFlight); }

}  // namespace

QueuePair::QueuePair(const Device& device, const Shape& shape, const Settings& settings)
    : device_(device), shape_(shape), settings_(settings), port_(device.require_active(port())) {
  if (ibv_query_gid(device.context(), port(), shape.source.gid_index, &address_.gid) != 0) {
    device.fail(fmt::format("read GID {} of port {}", shape.source.gid_index, port()), errno);
  }
  address_.is_ethernet = port_.link_layer == IBV_LINK_LAYER_ETHERNET;
  if (!address_.is_ethernet) find_pkey();
  create();
  address_.number = pair_->qp_num;
  thread_local std::random_device random;  // slow to make
  address_.first_sequence = random() & 0xffffff;
  address_.mtu = port_.active_mtu;
  address_.lid = port_.lid;
  address_.reads_served = reads_within(device.limits().max_qp_rd_atom);
  address_.needs_global_route = (port_.flags & IBV_QPF_GRH_REQUIRED) != 0;
  modify({.qp_state = IBV_QPS_INIT,
          .qp_access_flags = device.remote_access(),
          .pkey_index = pkey_index_,
          .port_num = static_cast<std::uint8_t>(port())},
         IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS, "initialise");
}

void QueuePair::find_pkey() {
  const std::vector<std::uint16_t> table = device_.pkeys(port());
  const std::optional<int> index = choose_pkey(table, settings_.pkey);
  if (!index) {
    fail(ErrorKind::system, "{}:{} is in no partition{}; ask the subnet manager's keeper for one", device_.name(),
         port(), settings_.pkey ? fmt::format(" {:#06x}, which RAILYARD_PKEY names", *settings_.pkey) : "");
  }
  pkey_index_ = *index;
  address_.pkey = table[*index];
}

void QueuePair::create() {
  // No attribute gives the inline capacity: ask for less until the device agrees.
  for (unsigned wanted = shape_.inline_bytes;; wanted = wanted > 16 ? wanted / 2 : 0) {
    ibv_qp_init_attr attributes{.send_cq = shape_.completions,
                                .recv_cq = shape_.completions,
                                .srq = shape_.shared_receives,
                                .cap = {.max_send_wr = shape_.depth,
                                        .max_recv_wr = shape_.own_receives,
                                        .max_send_sge = 1,
                                        .max_recv_sge = 1,
                                        .max_inline_data = wanted},
                                .qp_type = IBV_QPT_RC};
    pair_.reset(ibv_create_qp(device_.domain(), &attributes));
    inline_bytes_ = std::min<std::size_t>(attributes.cap.max_inline_data, Link::kMostInlineBytes);
    if (pair_) return;
    if (wanted == 0) device_.fail("make a reliable queue pair", errno);
  }
}

void QueuePair::connect(const QueuePairAddress& peer) {
  ibv_qp_attr receiving{.qp_state = IBV_QPS_RTR,
                        .path_mtu = std::min(address_.mtu, peer.mtu),
                        .rq_psn = peer.first_sequence,
                        .dest_qp_num = peer.number,
                        .ah_attr = path_between(address_, peer, shape_.source, settings_),
                        .max_dest_rd_atomic = address_.reads_served,
                        .min_rnr_timer = kRnrDelay};
  const int code = ibv_modify_qp(pair_.get(), &receiving,
                                 IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
                                     IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER);
  if (code != 0) fail(ErrorKind::system, "no path is found: {}", errno_text(code));
  modify({.qp_state = IBV_QPS_RTS,
          .sq_psn = address_.first_sequence,
          .max_rd_atomic = std::min(reads_within(device_.limits().max_qp_init_rd_atom), peer.reads_served),
          .timeout = ack_timeout_for(settings_.timeout),
          .retry_cnt = kRetries,
          .rnr_retry = kUnlimitedRnrRetries},
         IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_SQ_PSN | IBV_QP_MAX_QP_RD_ATOMIC, "start");
}

int QueuePair::post(ibv_send_wr& chain) {
  ibv_send_wr* refused = nullptr;
  return ibv_post_send(pair_.get(), &chain, &refused);
}

void QueuePair::stop() {
  ibv_qp_attr attributes{.qp_state = IBV_QPS_ERR};
  // A device that has died refuses, and is silent anyway.
  if (const int code = ibv_modify_qp(pair_.get(), &attributes, IBV_QP_STATE); code != 0 && code != EIO) {
    device_.fail(fmt::format("stop a queue pair on port {}", port()), code);
  }
}

bool QueuePair::has_lost_its_address() const {
  ibv_gid gid{};
  ibv_port_attr now{};
  __be16 pkey = 0;
  if (ibv_query_gid(device_.context(), port(), shape_.source.gid_index, &gid) != 0 ||
      std::memcmp(gid.raw, address_.gid.raw, sizeof gid.raw) != 0) {
    return true;
  }
  return !address_.is_ethernet &&
         (ibv_query_port(device_.context(), port(), &now) != 0 || now.lid != address_.lid ||
          ibv_query_pkey(device_.context(), port(), pkey_index_, &pkey) != 0 || be16toh(pkey) != address_.pkey);
}

std::string QueuePair::describe() const {
  return fmt::format("{}:{}, GID {} ({})", device_.name(), port(), shape_.source.gid_index, to_string(address_.gid));
}

void QueuePair::modify(ibv_qp_attr attributes, int mask, const char* action) {
  if (const int code = ibv_modify_qp(pair_.get(), &attributes, IBV_QP_STATE | mask); code != 0) {
    device_.fail(fmt::format("{} a queue pair on port {}", action, port()), code);
  }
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
