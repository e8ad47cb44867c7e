// NVIDIA's NICs, by DEVX: we give the firmware its commands ourselves. Only so can a completion queue be collapsed, and
// lie in memory that the CPU cannot touch.

#include <dlfcn.h>
#include <endian.h>
#include <infiniband/mlx5dv.h>

#include <array>
#include <bit>

#include "base/error.hpp"
#include "transport/doorbell/direct_nic.hpp"
#include "transport/doorbell/mlx5_commands.hpp"
#include "transport/doorbell/provider_library.hpp"

namespace railyard::verbs {
namespace mlx5 {
namespace {

using Command = std::array<std::uint8_t, kCommandBytes>;
using Answer = std::array<std::uint8_t, kHeaderBytes>;

// The completion queue takes half of its page, and the two doorbell records follow it.
constexpr unsigned kCompletionsLog2 = 5;
constexpr std::size_t kCompletionsRecordAt = 2048;
constexpr std::size_t kPairRecordAt = 2048 + 64;

ibv_wc_status cause_in(std::span<const std::uint8_t, 64> completion) {
  switch (completion[offsetof(mlx5_err_cqe, syndrome)]) {
    case MLX5_CQE_SYNDROME_LOCAL_PROT_ERR: return IBV_WC_LOC_PROT_ERR;
    case MLX5_CQE_SYNDROME_WR_FLUSH_ERR: return IBV_WC_WR_FLUSH_ERR;
    case MLX5_CQE_SYNDROME_REMOTE_INVAL_REQ_ERR: return IBV_WC_REM_INV_REQ_ERR;
    case MLX5_CQE_SYNDROME_REMOTE_ACCESS_ERR: return IBV_WC_REM_ACCESS_ERR;
    case MLX5_CQE_SYNDROME_TRANSPORT_RETRY_EXC_ERR: return IBV_WC_RETRY_EXC_ERR;
    default: return IBV_WC_GENERAL_ERR;
  }
}

// A completion's opcode is 0, unless the request has failed. A record's second word is the send queue's.
constexpr RingFormat kFormat{
    offsetof(mlx5_cqe64, wqe_counter),
    offsetof(mlx5_cqe64, wqe_counter),
    0xf0000000,
    cause_in,
    [](const RingSlot& slot) { return slot.completions + kPairRecordAt + sizeof(std::uint32_t); },
    big_endian_target_in};

struct Calls {
  ProviderLibrary library;
  RAILYARD_PROVIDER_CALL(mlx5dv_init_obj);
  RAILYARD_PROVIDER_CALL(mlx5dv_devx_alloc_uar);
  RAILYARD_PROVIDER_CALL(mlx5dv_devx_free_uar);
  RAILYARD_PROVIDER_CALL(mlx5dv_devx_query_eqn);
  RAILYARD_PROVIDER_CALL(mlx5dv_devx_umem_reg);
  RAILYARD_PROVIDER_CALL(mlx5dv_devx_umem_dereg);
  RAILYARD_PROVIDER_CALL(mlx5dv_devx_obj_create);
  RAILYARD_PROVIDER_CALL(mlx5dv_devx_obj_modify);
  RAILYARD_PROVIDER_CALL(mlx5dv_devx_obj_query);
  RAILYARD_PROVIDER_CALL(mlx5dv_devx_obj_destroy);
};

using Object = std::unique_ptr<mlx5dv_devx_obj, decltype(&mlx5dv_devx_obj_destroy)>;

class Mlx5Nic final : public DirectNic {
 public:
  explicit Mlx5Nic(const Parts& parts);

  const RingFormat& format() const override { return kFormat; }
  std::uint64_t* doorbell() const override { return static_cast<std::uint64_t*>(page_->reg_addr); }
  std::unique_ptr<DirectPair> make_pair(const RingSlot& slot, Source source) override;

  const Parts& parts() const { return parts_; }
  const Calls& calls() const { return calls_; }

  /// These two give the new object's number too.
  Object make_completion_queue(const RingSlot& slot, std::uint32_t& number) const;
  Object make_queue_pair(const RingSlot& slot, std::uint32_t completion_queue, std::uint32_t& number) const;

 private:
  mlx5dv_devx_umem* register_dmabuf();
  Object create(const Command& command, const char* what, std::uint32_t& number) const;
  std::uint64_t offset_of(const std::byte* place) const { return place - parts_.rings.bytes().data() + rings_offset_; }

  Parts parts_;
  Calls calls_;
  std::uint64_t rings_offset_ = 0;
  std::uint32_t domain_ = 0;
  std::uint32_t event_queue_ = 0;
  std::unique_ptr<mlx5dv_devx_uar, decltype(&mlx5dv_devx_free_uar)> page_;
  std::unique_ptr<mlx5dv_devx_umem, decltype(&mlx5dv_devx_umem_dereg)> memory_;
};

class Mlx5Pair final : public DirectPair {
 public:
  Mlx5Pair(const Mlx5Nic& nic, const RingSlot& slot, Source source)
      : DirectPair(nic.parts().device, source, nic.parts().settings),
        calls_(nic.calls()),
        completions_(nic.make_completion_queue(slot, number_)),
        pair_(nic.make_queue_pair(slot, number_, number_)) {
    initialise(number_);
  }

  bool has_stopped() const override {
    Answer query{};
    set(query, header::opcode, kQueryQp);
    set(query, header::number, number_);
    Command answer{};
    return calls_.mlx5dv_devx_obj_query(pair_.get(), query.data(), query.size(), answer.data(), answer.size()) == 0 &&
           get(answer, qpc::state) == qpc::kError;
  }

 private:
  /// The pair only sends, so its peer gets no rights.
  int change(ibv_qp_attr& attributes, int /*mask*/) override {
    constexpr unsigned kLargestMessageLog2 = 30;
    Command command{};
    set(command, header::number, number_);
    set(command, qpc::pm_state, qpc::kMigrated);
    if (attributes.qp_state == IBV_QPS_INIT) {
      set(command, header::opcode, kResetToInit);
      set(command, ads::vhca_port_num, port());
      set(command, ads::pkey_index, attributes.pkey_index);
    } else if (attributes.qp_state == IBV_QPS_RTR) {
      set(command, header::opcode, kInitToRtr);
      set(command, qpc::mtu, attributes.path_mtu);
      set(command, qpc::log_msg_max, kLargestMessageLog2);
      set(command, qpc::remote_qpn, attributes.dest_qp_num);
      set(command, qpc::next_rcv_psn, attributes.rq_psn);
      set(command, qpc::min_rnr_nak, attributes.min_rnr_timer);
      if (const int code = set_path(command, attributes.ah_attr); code != 0) return code;
    } else {
      set(command, header::opcode, kRtrToRts);
      set(command, qpc::next_send_psn, attributes.sq_psn);
      set(command, qpc::log_sra_max, std::bit_width(attributes.max_rd_atomic) - 1);
      set(command, qpc::retry_count, attributes.retry_cnt);
      set(command, qpc::rnr_retry, attributes.rnr_retry);
      set(command, ads::ack_timeout, attributes.timeout);
    }
    Answer answer{};
    return calls_.mlx5dv_devx_obj_modify(pair_.get(), command.data(), command.size(), answer.data(), answer.size());
  }

  int set_path(Command& command, ibv_ah_attr& path) const {
    set(command, ads::vhca_port_num, port());
    if (path.is_global != 0) {
      set(command, ads::src_addr_index, path.grh.sgid_index);
      set(command, ads::hop_limit, path.grh.hop_limit);
      set(command, ads::tclass, path.grh.traffic_class);
      set(command, ads::flow_label, path.grh.flow_label);
      std::ranges::copy(path.grh.dgid.raw, &command[ads::rgid_rip.at / 8]);
    }
    if (!address().is_ethernet) {
      set(command, ads::grh, path.is_global);
      set(command, ads::rlid, path.dlid);
      set(command, ads::sl, path.sl);
      return 0;
    }
    // For an address handle the kernel finds the next hop's MAC address, and the provider RoCE v2's source port.
    const std::unique_ptr<ibv_ah, Deleter<ibv_destroy_ah>> handle(ibv_create_ah(device().domain(), &path));
    if (!handle) return errno != 0 ? errno : EINVAL;
    mlx5dv_ah found{};
    mlx5dv_obj object{.ah = {handle.get(), &found}};
    if (const int code = calls_.mlx5dv_init_obj(&object, MLX5DV_OBJ_AH); code != 0) return code;
    std::ranges::copy(found.av->rmac, &command[ads::rmac.at / 8]);
    set(command, ads::udp_sport, be16toh(found.av->rlid));
    set(command, ads::eth_prio, path.sl);
    set(command, ads::dscp, path.grh.traffic_class >> 2);
    return 0;
  }

  const Calls& calls_;
  std::uint32_t number_ = 0;
  Object completions_;
  Object pair_;
};

Mlx5Nic::Mlx5Nic(const Parts& parts)
    : parts_(parts),
      calls_{{parts.device, "kernels can ring ConnectX-4 and later, with rdma-core 30 or later"}},
      page_(nullptr, calls_.mlx5dv_devx_free_uar),
      memory_(nullptr, calls_.mlx5dv_devx_umem_dereg) {
  const Device& device = parts.device;
  if (const int code = calls_.mlx5dv_devx_query_eqn(device.context(), 0, &event_queue_); code != 0) {
    fail(ErrorKind::system, "{} refuses DEVX: {}; update its firmware and the kernel, or its hypervisor's settings",
         device.name(), errno_text(code));
  }
  mlx5dv_pd domain{};
  mlx5dv_obj object{.pd = {device.domain(), &domain}};
  if (const int code = calls_.mlx5dv_init_obj(&object, MLX5DV_OBJ_PD); code != 0)
    device.fail("find its domain's number", code);
  domain_ = domain.pdn;
  // This is the page that the context has anyway. A write-combining one could merge two doorbells.
  page_.reset(calls_.mlx5dv_devx_alloc_uar(device.context(), MLX5DV_UAR_ALLOC_TYPE_NC));
  if (!page_) device.fail("get an uncached doorbell page", errno);
  // A dma-buf needs a newer kernel and library here than it does for the heap, so a peer-memory module may have to do.
  if (parts.uses_dmabuf) memory_.reset(register_dmabuf());
  const std::span<std::byte> rings = parts.rings.bytes();
  if (!memory_)
    memory_.reset(calls_.mlx5dv_devx_umem_reg(device.context(), rings.data(), rings.size(), IBV_ACCESS_LOCAL_WRITE));
  if (!memory_) {
    fail(ErrorKind::system,
         "{} cannot register the kernels' rings: {}; a GPU's need a peer-memory module, or Linux 6.1 and rdma-core 43",
         device.name(), errno_text(errno));
  }
}

mlx5dv_devx_umem* Mlx5Nic::register_dmabuf() {
  // mlx5dv_devx_umem_in, as it is from rdma-core 43 on. An earlier library refuses the mask.
  struct Request {
    std::uint64_t offset;
    std::size_t bytes;
    std::uint32_t access;
    std::uint64_t page_sizes;
    std::uint64_t mask;
    int dmabuf;
  };
  constexpr std::uint64_t kHasDmaBuf = 1;
  const auto call =
      reinterpret_cast<mlx5dv_devx_umem* (*)(ibv_context*, Request*)>(dlsym(RTLD_DEFAULT, "mlx5dv_devx_umem_reg_ex"));
  if (call == nullptr) return nullptr;
  // The rings may be a part of a larger allocation, whose start the dma-buf then has.
  const DmaBuf dmabuf = parts_.rings.export_dmabuf();
  Request request{.bytes = dmabuf.offset + parts_.rings.bytes().size(),
                  .access = IBV_ACCESS_LOCAL_WRITE,
                  .page_sizes = ~std::uint64_t{RingSlot::kPageBytes - 1},
                  .mask = kHasDmaBuf,
                  .dmabuf = dmabuf.descriptor.get()};
  mlx5dv_devx_umem* const memory = call(parts_.device.context(), &request);
  if (memory != nullptr) rings_offset_ = dmabuf.offset;
  return memory;
}

Object Mlx5Nic::make_completion_queue(const RingSlot& slot, std::uint32_t& number) const {
  Command command{};
  set(command, header::opcode, kCreateCq);
  set(command, create_cq::cq_umem_valid, 1);
  set(command, create_cq::cq_umem_id, memory_->umem_id);
  set(command, create_cq::cq_umem_offset, offset_of(slot.completions));
  set(command, cqc::dbr_umem_valid, 1);
  set(command, cqc::dbr_umem_id, memory_->umem_id);
  set(command, cqc::dbr_addr, offset_of(slot.completions + kCompletionsRecordAt));
  set(command, cqc::cc, 1);
  set(command, cqc::oi, 1);
  set(command, cqc::log_cq_size, kCompletionsLog2);
  set(command, cqc::uar_page, page_->page_id);
  set(command, cqc::c_eqn, event_queue_);
  return create(command, "a collapsed completion queue", number);
}

Object Mlx5Nic::make_queue_pair(const RingSlot& slot, std::uint32_t completion_queue, std::uint32_t& number) const {
  Command command{};
  set(command, header::opcode, kCreateQp);
  set(command, create_qp::wq_umem_valid, 1);
  set(command, create_qp::wq_umem_id, memory_->umem_id);
  set(command, create_qp::wq_umem_offset, offset_of(slot.ring));
  set(command, qpc::dbr_umem_valid, 1);
  set(command, qpc::dbr_umem_id, memory_->umem_id);
  set(command, qpc::dbr_addr, offset_of(slot.completions + kPairRecordAt));
  set(command, qpc::pm_state, qpc::kMigrated);
  set(command, qpc::pd, domain_);
  set(command, qpc::uar_page, page_->page_id);
  set(command, qpc::log_sq_size, std::countr_zero(slot.entries));
  set(command, qpc::rq_type, qpc::kNoReceiveQueue);
  set(command, qpc::cqn_snd, completion_queue);
  set(command, qpc::cqn_rcv, completion_queue);
  return create(command, "a queue pair", number);
}

Object Mlx5Nic::create(const Command& command, const char* what, std::uint32_t& number) const {
  Answer answer{};
  Object object(calls_.mlx5dv_devx_obj_create(parts_.device.context(), command.data(), command.size(), answer.data(),
                                              answer.size()),
                calls_.mlx5dv_devx_obj_destroy);
  const int code = errno;
  if (!object)
    parts_.device.fail(fmt::format("make {} for kernels (syndrome {:#x})", what, get(answer, header::syndrome)), code);
  number = get(answer, header::number);
  return object;
}

std::unique_ptr<DirectPair> Mlx5Nic::make_pair(const RingSlot& slot, Source source) {
  return std::make_unique<Mlx5Pair>(*this, slot, source);
}

}  // namespace
}  // namespace mlx5

std::unique_ptr<DirectNic> open_mlx5(const DirectNic::Parts& parts) { return std::make_unique<mlx5::Mlx5Nic>(parts); }

}  // namespace railyard::verbs
