// The kernel's side of verbs. Most newer methods are refused, so libibverbs falls back to the classic commands.

#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "nic.hpp"

namespace nic_sim {
namespace {

constexpr std::uint32_t kGidRows = 16;
constexpr std::uint32_t kExtended = IB_USER_VERBS_CMD_FLAG_EXTENDED;

std::uint32_t command_of(const Call& call) { return call.in<std::uint32_t>(UVERBS_ATTR_WRITE_CMD); }

template <class T>
T request_of(const Call& call) {
  return call.in<T>(UVERBS_ATTR_CORE_IN);
}

/// A classic request is the start of the extended one, behind the address for its reply.
template <class Extended>
Extended extended_request_of(const Call& call) {
  struct Classic {
    std::uint64_t reply;
    Extended request;
  };
  return (command_of(call) & kExtended) != 0 ? request_of<Extended>(call) : request_of<Classic>(call).request;
}

/// The handle in a request that starts with the address for its reply.
std::uint32_t handle_of(const Call& call) { return request_of<std::array<std::uint32_t, 3>>(call)[2]; }

int reply(const Call& call, const auto& value) {
  call.out(UVERBS_ATTR_CORE_OUT, value);
  return 0;
}

int query_device(unsigned device, const Call& call) {
  ib_uverbs_ex_query_device_resp all{.base = family().limits, .response_length = sizeof all.base + 8};
  all.base.node_guid = all.base.sys_image_guid = reversed(guid_of(device));
  all.base.max_mr_size = ~std::uint64_t{0};
  all.base.page_size_cap = 4096;
  all.base.max_cq = all.base.max_mr = all.base.max_pd = all.base.max_qp;
  all.base.max_sge_rd = all.base.max_sge;
  all.base.max_qp_init_rd_atom = all.base.max_qp_rd_atom;
  all.base.atomic_cap = IBV_ATOMIC_HCA;
  all.base.max_pkeys = all.base.phys_port_cnt = 1;
  return reply(call, all);
}

int query_port(unsigned device, const Call& call) {
  if (request_of<ib_uverbs_query_port>(call).port_num != 1) return EINVAL;
  const bool is_down = fabric().ports.at(device) == Fabric::Port::down;
  return reply(call, ib_uverbs_query_port_resp{.max_msg_sz = 1 << 30,
                                               .gid_tbl_len = kGidRows,
                                               .pkey_tbl_len = 1,
                                               .state = static_cast<__u8>(is_down ? IBV_PORT_DOWN : IBV_PORT_ACTIVE),
                                               .max_mtu = IBV_MTU_4096,
                                               .active_mtu = IBV_MTU_4096,
                                               .active_width = 2,    // four lanes
                                               .active_speed = 128,  // of 100 Gb/s
                                               .phys_state = static_cast<__u8>(is_down ? 3 : 5),
                                               .link_layer = IBV_LINK_LAYER_ETHERNET,
                                               .flags = IBV_QPF_GRH_REQUIRED});
}

int query_gids(unsigned device, const Call& call) {
  const std::vector<ibv_gid_entry> gids = gids_of(device);
  if (call.is(UVERBS_OBJECT_DEVICE, UVERBS_METHOD_QUERY_GID_TABLE)) {
    std::array<ibv_gid_entry, kGidRows> table{};
    std::ranges::copy(gids, table.begin());
    call.out(UVERBS_ATTR_QUERY_GID_TABLE_RESP_ENTRIES, table);
    call.out(UVERBS_ATTR_QUERY_GID_TABLE_RESP_NUM_ENTRIES, gids.size());
    return 0;
  }
  const auto row = call.in<std::uint64_t>(UVERBS_ATTR_QUERY_GID_ENTRY_GID_INDEX);
  if (row >= gids.size()) return row < kGidRows ? ENODATA : EINVAL;
  call.out(UVERBS_ATTR_QUERY_GID_ENTRY_RESP_ENTRY, gids[row]);
  return 0;
}

int open_context(const Call& call) {
  family().open_context(call);
  call.out(UVERBS_ATTR_GET_CONTEXT_NUM_COMP_VECTORS, 1);
  call.out(UVERBS_ATTR_GET_CONTEXT_CORE_SUPPORT, IB_UVERBS_CORE_SUPPORT_OPTIONAL_MR_ACCESS);
  return 0;
}

int open_events(Context& context, const Call& call) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) return errno;
  context.events = ends[1];
  call.find(UVERBS_ATTR_ASYNC_EVENT_ALLOC_FD_HANDLE)->data = ends[0];
  return 0;
}

int query_pair(const QueuePair& pair, const Call& call) {
  return reply(call, ib_uverbs_query_qp_resp{.max_send_wr = pair.made.max_send_wr,
                                             .max_recv_wr = pair.made.max_recv_wr,
                                             .max_inline_data = pair.made.max_inline_data,
                                             .dest_qp_num = pair.attributes.dest_qp_num,
                                             .qp_state = static_cast<__u8>(pair.attributes.qp_state)});
}

/// mlx5's driver answers with the next hop's MAC address.
int make_address_handle(const Call& call) {
  const struct {
    std::uint32_t length = 12;
    std::array<std::uint8_t, 8> mac;
  } answer{.mac = {2, 0, 0, 0, 0, request_of<ib_uverbs_create_ah>(call).attr.grh.dgid[15]}};
  call.driver_out(answer);
  return reply(call, 1);
}

/// The attributes that a change of state needs, or -1 if it is not simulated.
int needed_for(unsigned from, unsigned to) {
  if (to == IBV_QPS_ERR || (to == from && (to == IBV_QPS_INIT || to == IBV_QPS_RTS))) return 0;
  if (to != from + 1 || to > IBV_QPS_RTS) return -1;
  return to == IBV_QPS_INIT ? IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS
         : to == IBV_QPS_RTR
             ? IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC |
                   IBV_QP_MIN_RNR_TIMER
             : IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_SQ_PSN | IBV_QP_MAX_QP_RD_ATOMIC;
}

}  // namespace

int Nic::serve(int descriptor, const Call& call) {
  const std::lock_guard lock(mutex_);
  const auto found = contexts_.find(descriptor);
  if (found == contexts_.end()) return ENOTTY;
  if (call.is(UVERBS_OBJECT_DEVICE, UVERBS_METHOD_GET_CONTEXT)) return open_context(call);
  if (call.is(UVERBS_OBJECT_ASYNC_EVENT, UVERBS_METHOD_ASYNC_EVENT_ALLOC)) return open_events(*found->second, call);
  if (call.is(UVERBS_OBJECT_DEVICE, UVERBS_METHOD_QUERY_GID_TABLE) ||
      call.is(UVERBS_OBJECT_DEVICE, UVERBS_METHOD_QUERY_GID_ENTRY)) {
    return query_gids(found->second->device, call);
  }
  if (call.is(UVERBS_OBJECT_MR, UVERBS_METHOD_REG_DMABUF_MR)) return register_dmabuf(call);
  try {
    if (!call.is(UVERBS_OBJECT_DEVICE, UVERBS_METHOD_INVOKE_WRITE)) {
      return family().device_prefix == "mlx5_" ? serve_mlx5(found->second, call) : EPROTONOSUPPORT;
    }
    if (call.find(UVERBS_ATTR_CORE_IN) == nullptr) return ENOSPC;  // as libibverbs expects of its probe
    return serve_command(found->second, call);
  } catch (const std::out_of_range&) {
    return EINVAL;  // no such handle
  }
}

int Nic::serve_command(const std::shared_ptr<Context>& context, const Call& call) {
  switch (command_of(call) & ~kExtended) {
    case IB_USER_VERBS_CMD_QUERY_DEVICE: return query_device(context->device, call);
    case IB_USER_VERBS_CMD_QUERY_PORT: return query_port(context->device, call);
    case IB_USER_VERBS_CMD_ALLOC_PD: family().allocate_domain(call, ++last_handle_); return reply(call, last_handle_);
    case IB_USER_VERBS_CMD_DEALLOC_PD: {
      const auto is_in_it = [&](const auto& entry) { return entry.second.domain == request_of<std::uint32_t>(call); };
      return std::ranges::any_of(regions_, is_in_it) ? EBUSY : 0;
    }
    case IB_USER_VERBS_CMD_REG_MR: return register_region(call);
    case IB_USER_VERBS_CMD_DEREG_MR: return regions_.erase(request_of<std::uint32_t>(call)) != 0 ? 0 : EINVAL;
    case IB_USER_VERBS_CMD_CREATE_CQ: return make_completion_queue(context, call);
    case IB_USER_VERBS_CMD_DESTROY_CQ: reply(call, 0); return destroy_completion_queue(handle_of(call));
    case IB_USER_VERBS_CMD_CREATE_SRQ: return make_shared_queue(call);
    case IB_USER_VERBS_CMD_DESTROY_SRQ: shared_queues_.erase(handle_of(call)); return reply(call, 0);
    case IB_USER_VERBS_CMD_CREATE_QP: return make_pair(context, call);
    case IB_USER_VERBS_CMD_MODIFY_QP: return modify_pair(call);
    case IB_USER_VERBS_CMD_QUERY_QP: return query_pair(pairs_.at(handle_of(call)), call);
    case IB_USER_VERBS_CMD_DESTROY_QP: reply(call, 0); return destroy_pair(handle_of(call));
    case IB_USER_VERBS_CMD_CREATE_AH: return make_address_handle(call);
    case IB_USER_VERBS_CMD_DESTROY_AH: return 0;
    default: return EOPNOTSUPP;
  }
}

int Nic::register_region(const Call& call) {
  const auto request = request_of<ib_uverbs_reg_mr>(call);
  const bool is_writable = (request.access_flags & IBV_ACCESS_LOCAL_WRITE) != 0;
  if (request.length == 0 ||
      (!is_writable && (request.access_flags & (IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_ATOMIC)) != 0)) {
    return EINVAL;
  }
  // Pinning makes the pages resident.
  const std::uint64_t first = request.start / 4096 * 4096;
  if (madvise(reinterpret_cast<void*>(first), request.start + request.length - first,
              is_writable ? MADV_POPULATE_WRITE : MADV_POPULATE_READ) != 0) {
    return EFAULT;
  }
  const std::uint32_t key = ++last_handle_ << 8 | 0x55;
  regions_[key] = {request.pd_handle, request.start, request.length, request.hca_va, request.access_flags};
  return reply(call, std::array{key, key, key});
}

std::shared_ptr<void> map_dmabuf(int descriptor, std::size_t bytes) {
  void* const memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
  if (memory == MAP_FAILED) return nullptr;
  return {memory, [bytes](void* mapped) { munmap(mapped, bytes); }};
}

int Nic::register_dmabuf(const Call& call) {
  const auto offset = call.in<std::uint64_t>(UVERBS_ATTR_REG_DMABUF_MR_OFFSET);
  const auto bytes = call.in<std::uint64_t>(UVERBS_ATTR_REG_DMABUF_MR_LENGTH);
  const std::shared_ptr<void> mapping = map_dmabuf(call.in<int>(UVERBS_ATTR_REG_DMABUF_MR_FD), offset + bytes);
  if (!mapping) return EINVAL;
  const std::uint32_t key = ++last_handle_ << 8 | 0x55;
  regions_[key] = {static_cast<std::uint32_t>(call.find(UVERBS_ATTR_REG_DMABUF_MR_PD_HANDLE)->data),
                   reinterpret_cast<std::uintptr_t>(mapping.get()) + offset,
                   bytes,
                   call.in<std::uint64_t>(UVERBS_ATTR_REG_DMABUF_MR_IOVA),
                   call.in<std::uint32_t>(UVERBS_ATTR_REG_DMABUF_MR_ACCESS_FLAGS),
                   mapping};
  call.find(UVERBS_ATTR_REG_DMABUF_MR_HANDLE)->data = key;
  call.out(UVERBS_ATTR_REG_DMABUF_MR_RESP_LKEY, key);
  call.out(UVERBS_ATTR_REG_DMABUF_MR_RESP_RKEY, key);
  return 0;
}

int Nic::make_completion_queue(const std::shared_ptr<Context>& context, const Call& call) {
  const auto request = extended_request_of<ib_uverbs_ex_create_cq>(call);
  if (request.cqe == 0 || request.cqe > family().limits.max_cqe) return EINVAL;
  const std::uint32_t number = ++last_handle_;
  completion_queues_[number] = {context, request.user_handle, family().make_completion_ring(call, number, request.cqe)};
  return reply(call, std::array<std::uint32_t, 4>{number, request.cqe, 0, sizeof(ib_uverbs_ex_create_cq_resp)});
}

int Nic::destroy_completion_queue(std::uint32_t number) {
  const auto uses_it = [&](const auto& entry) {
    return entry.second.made.send_cq_handle == number || entry.second.made.recv_cq_handle == number;
  };
  if (std::ranges::any_of(pairs_, uses_it)) return EBUSY;
  return completion_queues_.erase(number) != 0 ? 0 : EINVAL;
}

int Nic::make_shared_queue(const Call& call) {
  const auto request = request_of<ib_uverbs_create_srq>(call);
  if (request.max_wr > family().limits.max_srq_wr || request.max_sge > family().limits.max_srq_sge) return EINVAL;
  const std::uint32_t number = ++last_handle_;
  shared_queues_[number] = family().make_shared_ring(call, number, request);
  return reply(call, std::array{number, request.max_wr, request.max_sge, number});
}

/// Null if there are too many.
QueuePair* Nic::add_pair(const std::shared_ptr<Context>& context, const ib_uverbs_ex_create_qp& request) {
  constexpr std::uint32_t kFirstNumber = 0x100;
  const std::uint32_t number = kFirstNumber + fabric().pairs_made++;
  if (pairs_.size() >= family().limits.max_qp || number >= fabric().pairs.size()) return nullptr;
  start();
  fabric().pairs.at(number).device = context->device;
  fabric().pairs.at(number).process = getpid();
  QueuePair& pair = pairs_[number];
  pair.context = context;
  pair.number = number;
  pair.made = request;
  return &pair;
}

int Nic::make_pair(const std::shared_ptr<Context>& context, const Call& call) {
  const auto request = extended_request_of<ib_uverbs_ex_create_qp>(call);
  const ib_uverbs_query_device_resp& limits = family().limits;
  if (request.qp_type != IBV_QPT_RC) return EOPNOTSUPP;
  if (std::max(request.max_send_wr, request.max_recv_wr) > limits.max_qp_wr ||
      std::max(request.max_send_sge, request.max_recv_sge) > limits.max_sge ||
      !completion_queues_.contains(request.send_cq_handle) || !completion_queues_.contains(request.recv_cq_handle)) {
    return EINVAL;
  }
  QueuePair* const pair = add_pair(context, request);
  if (pair == nullptr) return ENOMEM;
  const std::uint32_t number = pair->number;
  pair->rings = family().make_rings(call, number, request);
  return reply(call, std::array<std::uint32_t, 10>{number, number, request.max_send_wr, request.max_recv_wr,
                                                   request.max_send_sge, request.max_recv_sge, request.max_inline_data,
                                                   0, 0, sizeof(ib_uverbs_ex_create_qp_resp)});
}

int Nic::destroy_pair(std::uint32_t number) {
  fabric().pairs.at(number).state = Fabric::Pair::State::stopped;
  return pairs_.erase(number) != 0 ? 0 : EINVAL;
}

int Nic::modify_pair(const Call& call) {
  const auto given = request_of<ib_uverbs_modify_qp>(call);
  ibv_qp_attr to{.qp_state = static_cast<ibv_qp_state>(given.qp_state),
                 .path_mtu = static_cast<ibv_mtu>(given.path_mtu),
                 .sq_psn = given.sq_psn,
                 .dest_qp_num = given.dest_qp_num,
                 .qp_access_flags = given.qp_access_flags,
                 .ah_attr = {.grh = {.sgid_index = given.dest.sgid_index, .hop_limit = given.dest.hop_limit},
                             .is_global = given.dest.is_global},
                 .pkey_index = given.pkey_index,
                 .max_rd_atomic = given.max_rd_atomic,
                 .max_dest_rd_atomic = given.max_dest_rd_atomic,
                 .port_num = given.port_num,
                 .timeout = given.timeout,
                 .retry_cnt = given.retry_cnt,
                 .rnr_retry = given.rnr_retry};
  std::ranges::copy(given.dest.dgid, to.ah_attr.grh.dgid.raw);
  reply(call, ib_uverbs_ex_modify_qp_resp{.response_length = sizeof(ib_uverbs_ex_modify_qp_resp)});
  return change(pairs_.at(given.qp_handle), to, static_cast<int>(given.attr_mask));
}

int Nic::change(QueuePair& pair, const ibv_qp_attr& to, int mask) {
  ibv_qp_attr& now = pair.attributes;
  const ibv_qp_state state = (mask & IBV_QP_STATE) != 0 ? to.qp_state : now.qp_state;
  const int needed = needed_for(now.qp_state, state);
  if (needed < 0 || (needed & ~mask) != 0) return EINVAL;
  const std::uint32_t most_fetches = family().limits.max_qp_rd_atom;
  if ((needed & IBV_QP_PORT) != 0) {
    if (to.port_num != 1 || to.pkey_index != 0) return EINVAL;
    now.qp_access_flags = to.qp_access_flags;
  }
  if ((needed & IBV_QP_AV) != 0) {
    if (to.ah_attr.is_global == 0 || to.ah_attr.grh.sgid_index >= gids_of(pair.context->device).size() ||
        to.path_mtu < IBV_MTU_256 || to.path_mtu > IBV_MTU_4096 || to.max_dest_rd_atomic > most_fetches) {
      return EINVAL;
    }
    now.ah_attr = to.ah_attr;
    now.path_mtu = to.path_mtu;
    now.dest_qp_num = to.dest_qp_num;
    fabric().pairs.at(pair.number).state = Fabric::Pair::State::receives;
  }
  if ((needed & IBV_QP_TIMEOUT) != 0) {
    if (to.max_rd_atomic > most_fetches || to.timeout > 31 || to.retry_cnt > 7) return EINVAL;
    now.max_rd_atomic = std::max<std::uint8_t>(to.max_rd_atomic, 1);
    now.timeout = to.timeout;
    now.retry_cnt = to.retry_cnt;
    now.rnr_retry = to.rnr_retry;
    pair.rings.send->start(to.sq_psn, 128U << now.path_mtu);
  }
  if (state == IBV_QPS_ERR) stop(pair);
  now.qp_state = state;
  if (!pair.inbound.empty()) schedule(pair);
  return 0;
}

}  // namespace nic_sim
