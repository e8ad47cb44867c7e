#include "transport/verbs/pair_end.hpp"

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

PairEnd::PairEnd(const Device& device, Source source, const Settings& settings)
    : device_(device), source_(source), settings_(settings), port_(device.require_active(port())) {
  if (ibv_query_gid(device.context(), port(), source.gid_index, &address_.gid) != 0) {
    device.fail(fmt::format("read GID {} of port {}", source.gid_index, port()), errno);
  }
  address_.is_ethernet = port_.link_layer == IBV_LINK_LAYER_ETHERNET;
  if (!address_.is_ethernet) find_pkey();
  thread_local std::random_device random;  // slow to make
  address_.first_sequence = random() & 0xffffff;
  address_.mtu = port_.active_mtu;
  address_.lid = port_.lid;
  address_.reads_served = reads_within(device.limits().max_qp_rd_atom);
  address_.needs_global_route = (port_.flags & IBV_QPF_GRH_REQUIRED) != 0;
}

void PairEnd::initialise(std::uint32_t number) {
  address_.number = number;
  modify({.qp_state = IBV_QPS_INIT,
          .qp_access_flags = device_.remote_access(),
          .pkey_index = pkey_index_,
          .port_num = static_cast<std::uint8_t>(port())},
         IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS, "initialise");
}

void PairEnd::find_pkey() {
  const std::vector<std::uint16_t> table = device_.pkeys(port());
  const std::optional<int> index = choose_pkey(table, settings_.pkey);
  if (!index) {
    fail(ErrorKind::system, "{}:{} is in no partition{}; ask the subnet manager's keeper for one", device_.name(),
         port(), settings_.pkey ? fmt::format(" {:#06x}, which RAILYARD_PKEY names", *settings_.pkey) : "");
  }
  pkey_index_ = *index;
  address_.pkey = table[*index];
}

void PairEnd::connect(const QueuePairAddress& peer) {
  ibv_qp_attr receiving{.qp_state = IBV_QPS_RTR,
                        .path_mtu = std::min(address_.mtu, peer.mtu),
                        .rq_psn = peer.first_sequence,
                        .dest_qp_num = peer.number,
                        .ah_attr = path_between(address_, peer, source_, settings_),
                        .max_dest_rd_atomic = address_.reads_served,
                        .min_rnr_timer = kRnrDelay};
  const int code = change(receiving, IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
                                         IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER);
  mtu_ = receiving.path_mtu;
  if (code != 0) fail(ErrorKind::system, "no path is found: {}", errno_text(code));
  modify({.qp_state = IBV_QPS_RTS,
          .sq_psn = address_.first_sequence,
          .max_rd_atomic = std::min(reads_within(device_.limits().max_qp_init_rd_atom), peer.reads_served),
          .timeout = ack_timeout_for(settings_.timeout),
          .retry_cnt = kRetries,
          .rnr_retry = kUnlimitedRnrRetries},
         IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_SQ_PSN | IBV_QP_MAX_QP_RD_ATOMIC, "start");
}

bool PairEnd::has_lost_its_address() const {
  ibv_gid gid{};
  ibv_port_attr now{};
  __be16 pkey = 0;
  if (ibv_query_gid(device_.context(), port(), source_.gid_index, &gid) != 0 ||
      std::memcmp(gid.raw, address_.gid.raw, sizeof gid.raw) != 0) {
    return true;
  }
  return !address_.is_ethernet &&
         (ibv_query_port(device_.context(), port(), &now) != 0 || now.lid != address_.lid ||
          ibv_query_pkey(device_.context(), port(), pkey_index_, &pkey) != 0 || be16toh(pkey) != address_.pkey);
}

std::string PairEnd::describe() const {
  return fmt::format("{}:{}, GID {} ({})", device_.name(), port(), source_.gid_index, to_string(address_.gid));
}

void PairEnd::modify(ibv_qp_attr attributes, int mask, const char* action) {
  if (const int code = change(attributes, IBV_QP_STATE | mask); code != 0) {
    device_.fail(fmt::format("{} a queue pair on port {}", action, port()), code);
  }
}

}  // namespace railyard::verbs
