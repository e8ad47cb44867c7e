// The mlx5 driver's own methods, and the firmware's commands that DEVX passes through. They are read by Railyard's
// table of fields, so this checks the values and not the table.

#include <rdma/mlx5_user_ioctl_cmds.h>

#include "../../src/transport/doorbell/mlx5_commands.hpp"
#include "nic.hpp"

namespace nic_sim {
namespace {

namespace firmware = railyard::verbs::mlx5;
using FirmwareCommand = std::array<std::uint8_t, firmware::kCommandBytes>;

constexpr std::uint32_t kDoorbellPageId = 1;
constexpr std::uint32_t kEventQueue = 7;
constexpr std::uint64_t kIsPair = 1U << 31;  // in an object's handle

std::uint32_t handle_in(const Call& call, unsigned id) { return call.find(id)->data; }

int allocate_doorbell_page(Context& context, const Call& call) {
  constexpr unsigned kMostPages = 4;  // a real NIC has some hundreds for all its users
  if (++context.doorbell_pages > kMostPages) return ENOMEM;
  call.out(MLX5_IB_ATTR_UAR_OBJ_ALLOC_MMAP_OFFSET, kDoorbellOffset);
  call.out(MLX5_IB_ATTR_UAR_OBJ_ALLOC_MMAP_LENGTH, 4096);
  call.out(MLX5_IB_ATTR_UAR_OBJ_ALLOC_PAGE_ID, kDoorbellPageId);
  return 0;
}

/// RoCE takes a MAC address, and no LID or GRH bit. Version 2, on the odd rows, takes a source port too.
bool is_roce_path(const FirmwareCommand& command) {
  using namespace firmware;
  const bool is_version_2 = get(command, ads::src_addr_index) % 2 != 0;
  return get(command, ads::rmac) == (std::uint64_t{2} << 40 | command[ads::rgid_rip.at / 8 + 15]) &&
         get(command, ads::grh) == 0 && get(command, ads::rlid) == 0 &&
         (!is_version_2 || get(command, ads::udp_sport) >= 0xc000) &&
         get(command, ads::dscp) == get(command, ads::tclass) >> 2 && get(command, ads::vhca_port_num) == 1;
}

}  // namespace

int Nic::serve_mlx5(const std::shared_ptr<Context>& context, const Call& call) {
  if (call.is(MLX5_IB_OBJECT_UAR, MLX5_IB_METHOD_UAR_OBJ_ALLOC)) return allocate_doorbell_page(*context, call);
  if (call.is(MLX5_IB_OBJECT_UAR, MLX5_IB_METHOD_UAR_OBJ_DESTROY)) return 0;
  if (has_fault("no-direct-verbs")) return EPROTONOSUPPORT;
  if (call.is(MLX5_IB_OBJECT_DEVX, MLX5_IB_METHOD_DEVX_QUERY_EQN)) {
    call.out(MLX5_IB_ATTR_DEVX_QUERY_EQN_DEV_EQN, kEventQueue);
    return 0;
  }
  if (call.is(MLX5_IB_OBJECT_DEVX_UMEM, MLX5_IB_METHOD_DEVX_UMEM_REG)) return register_user_memory(call);
  if (call.is(MLX5_IB_OBJECT_DEVX_UMEM, MLX5_IB_METHOD_DEVX_UMEM_DEREG)) {
    return user_memories_.erase(handle_in(call, MLX5_IB_ATTR_DEVX_UMEM_DEREG_HANDLE)) != 0 ? 0 : EINVAL;
  }
  if (call.is(MLX5_IB_OBJECT_DEVX_OBJ, MLX5_IB_METHOD_DEVX_OBJ_CREATE)) return create_object(context, call);
  if (call.is(MLX5_IB_OBJECT_DEVX_OBJ, MLX5_IB_METHOD_DEVX_OBJ_MODIFY)) return modify_object(call);
  if (call.is(MLX5_IB_OBJECT_DEVX_OBJ, MLX5_IB_METHOD_DEVX_OBJ_QUERY)) {
    const QueuePair& pair = pairs_.at(handle_in(call, MLX5_IB_ATTR_DEVX_OBJ_QUERY_HANDLE) - kIsPair);
    FirmwareCommand answer{};
    firmware::set(answer, firmware::qpc::state,
                  pair.attributes.qp_state);  // the numbers are verbs' own, for these states
    call.out(MLX5_IB_ATTR_DEVX_OBJ_QUERY_CMD_OUT, answer);
    return 0;
  }
  if (!call.is(MLX5_IB_OBJECT_DEVX_OBJ, MLX5_IB_METHOD_DEVX_OBJ_DESTROY)) return EPROTONOSUPPORT;
  const std::uint32_t handle = handle_in(call, MLX5_IB_ATTR_DEVX_OBJ_DESTROY_HANDLE);
  return handle >= kIsPair ? destroy_pair(handle - kIsPair) : destroy_completion_queue(handle);
}

int Nic::register_user_memory(const Call& call) {
  Region memory{.start = call.in<std::uint64_t>(MLX5_IB_ATTR_DEVX_UMEM_REG_ADDR),
                .length = call.in<std::uint64_t>(MLX5_IB_ATTR_DEVX_UMEM_REG_LEN)};
  if (const ib_uverbs_attr* const dmabuf = call.find(MLX5_IB_ATTR_DEVX_UMEM_REG_DMABUF_FD)) {
    memory.mapping = map_dmabuf(static_cast<int>(dmabuf->data), memory.start + memory.length);
    if (!memory.mapping) return EINVAL;
    memory.start += reinterpret_cast<std::uintptr_t>(memory.mapping.get());
  }
  user_memories_[++last_handle_] = memory;
  call.find(MLX5_IB_ATTR_DEVX_UMEM_REG_HANDLE)->data = last_handle_;
  call.out(MLX5_IB_ATTR_DEVX_UMEM_REG_OUT_ID, last_handle_);
  return 0;
}

std::byte* Nic::in_user_memory(std::uint64_t id, std::uint64_t offset, std::size_t bytes, std::size_t alignment) const {
  const Region& memory = user_memories_.at(id);
  if (offset + bytes > memory.length || (memory.start + offset) % alignment != 0)
    reject("a queue lies badly in its memory");
  return reinterpret_cast<std::byte*>(memory.start + offset);
}

int Nic::create_object(const std::shared_ptr<Context>& context, const Call& call) {
  using namespace firmware;
  const auto command = call.in<FirmwareCommand>(MLX5_IB_ATTR_DEVX_OBJ_CREATE_CMD_IN);
  const auto of = [&](Field field) { return static_cast<std::uint32_t>(get(command, field)); };
  std::uint32_t number = 0;
  if (of(header::opcode) == kCreateCq) {
    if (of(cqc::cc) == 0 || of(cqc::oi) == 0 || of(create_cq::cq_umem_valid) == 0 || of(cqc::dbr_umem_valid) == 0 ||
        of(cqc::uar_page) != kDoorbellPageId || of(cqc::c_eqn) != kEventQueue) {
      return EREMOTEIO;
    }
    in_user_memory(of(cqc::dbr_umem_id), of(cqc::dbr_addr), 8, 8);
    number = add_collapsed_queue(
        context,
        in_user_memory(of(create_cq::cq_umem_id), of(create_cq::cq_umem_offset), 64 << of(cqc::log_cq_size), 4096), 64);
  } else if (of(header::opcode) == kCreateQp) {
    if (of(qpc::st) != 0 || of(qpc::pm_state) != qpc::kMigrated || of(qpc::rq_type) != qpc::kNoReceiveQueue ||
        of(create_qp::wq_umem_valid) == 0 || of(qpc::dbr_umem_valid) == 0 || of(qpc::uar_page) != kDoorbellPageId ||
        !completion_queues_.contains(of(qpc::cqn_snd)) || !completion_queues_.contains(of(qpc::cqn_rcv))) {
      return EREMOTEIO;
    }
    const RingPlace place{
        in_user_memory(of(create_qp::wq_umem_id), of(create_qp::wq_umem_offset), 64 << of(qpc::log_sq_size), 4096),
        1U << of(qpc::log_sq_size), in_user_memory(of(qpc::dbr_umem_id), of(qpc::dbr_addr), 8, 8) + 4};
    number = add_direct_pair(context, of(qpc::pd), of(qpc::cqn_snd), place);
  }
  if (number == 0) return EREMOTEIO;
  call.find(MLX5_IB_ATTR_DEVX_OBJ_CREATE_HANDLE)->data = number + (of(header::opcode) == kCreateQp ? kIsPair : 0);
  FirmwareCommand answer{};
  set(answer, header::number, number);
  call.out(MLX5_IB_ATTR_DEVX_OBJ_CREATE_CMD_OUT, answer);
  return 0;
}

int Nic::modify_object(const Call& call) {
  using namespace firmware;
  const auto command = call.in<FirmwareCommand>(MLX5_IB_ATTR_DEVX_OBJ_MODIFY_CMD_IN);
  const auto of = [&](Field field) { return static_cast<std::uint32_t>(get(command, field)); };
  const auto byte_of = [&](Field field) { return static_cast<std::uint8_t>(of(field)); };
  QueuePair& pair = pairs_.at(handle_in(call, MLX5_IB_ATTR_DEVX_OBJ_MODIFY_HANDLE) - kIsPair);
  ibv_qp_attr to{.qp_state = static_cast<ibv_qp_state>(of(header::opcode) - kResetToInit + IBV_QPS_INIT),
                 .path_mtu = static_cast<ibv_mtu>(of(qpc::mtu)),
                 .sq_psn = of(qpc::next_send_psn),
                 .dest_qp_num = of(qpc::remote_qpn),
                 .ah_attr = {.grh = {.sgid_index = byte_of(ads::src_addr_index), .hop_limit = byte_of(ads::hop_limit)},
                             .is_global = 1},
                 .pkey_index = static_cast<std::uint16_t>(of(ads::pkey_index)),
                 .max_rd_atomic = static_cast<std::uint8_t>(1U << of(qpc::log_sra_max)),
                 .port_num = byte_of(ads::vhca_port_num),
                 .timeout = byte_of(ads::ack_timeout),
                 .retry_cnt = byte_of(qpc::retry_count),
                 .rnr_retry = byte_of(qpc::rnr_retry)};
  std::copy_n(&command[ads::rgid_rip.at / 8], sizeof(ibv_gid), to.ah_attr.grh.dgid.raw);
  if (of(header::number) != pair.number ||
      (to.qp_state == IBV_QPS_RTR && (!is_roce_path(command) || of(qpc::log_msg_max) == 0)))
    return EREMOTEIO;
  return change(pair, to, ~0);
}

}  // namespace nic_sim
