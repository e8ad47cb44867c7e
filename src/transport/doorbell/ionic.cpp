// AMD's NICs. Plain verbs make the queue pairs, on a parent domain whose allocator hands out our ring memory. AMD's own
// library collapses the completion queue, and says where the doorbell is.

#include <vector>

#include "base/error.hpp"
#include "transport/doorbell/direct_nic.hpp"
#include "transport/doorbell/provider_library.hpp"
#include "transport/doorbell/vendor_calls.hpp"

namespace railyard::verbs {
namespace ionic {
namespace {

ibv_wc_status cause_in(std::span<const std::uint8_t, 64> completion) {
  switch (completion[27]) {
    case 3: return IBV_WC_LOC_PROT_ERR;
    case 4: return IBV_WC_WR_FLUSH_ERR;
    case 8: return IBV_WC_REM_INV_REQ_ERR;
    case 9: return IBV_WC_REM_ACCESS_ERR;
    case 11: return IBV_WC_RETRY_EXC_ERR;
    default: return IBV_WC_GENERAL_ERR;
  }
}

constexpr RingFormat kFormat{
    6, 28, 0x02000000, cause_in, [](const RingSlot& /*slot*/) -> std::byte* { return nullptr; }, big_endian_target_in};

constexpr const char* kRemedy = "install AMD's libionic and its driver, with firmware 1.117.5-a-58 or later";

struct Calls {
  ProviderLibrary library;
  RAILYARD_PROVIDER_CALL(ionic_dv_get_ctx);
  RAILYARD_PROVIDER_CALL(ionic_dv_get_qp);
  RAILYARD_PROVIDER_CALL(ionic_dv_create_cq_ex);
  RAILYARD_PROVIDER_CALL(ionic_dv_ctx_get_udma_count);
  RAILYARD_PROVIDER_CALL(ionic_dv_pd_set_udma_mask);
  RAILYARD_PROVIDER_CALL(ionic_dv_pd_set_sqcmb);
  RAILYARD_PROVIDER_CALL(ionic_dv_pd_set_rqcmb);
};

class IonicPair final : public DirectPair {
 public:
  IonicPair(const DirectNic::Parts& parts, const Calls& calls, const RingSlot& slot, Source source, unsigned pipeline)
      : DirectPair(parts.device, source, parts.settings), slot_(slot) {
    make_domain(calls, pipeline);
    ibv_cq_init_attr_ex collapsed{.cqe = 1, .comp_mask = IBV_CQ_INIT_ATTR_MASK_PD, .parent_domain = domain_.get()};
    CompletionQueueOptions options{CompletionQueueOptions::kHasFlags, CompletionQueueOptions::kCollapsed};
    sends_completions_.reset(ibv_cq_ex_to_cq(calls.ionic_dv_create_cq_ex(device().context(), &collapsed, &options)));
    if (!sends_completions_) {
      fail(ErrorKind::system, "{}: cannot make a collapsed completion queue: {}; {}", device().name(),
           errno_text(errno), kRemedy);
    }
    receives_completions_ = device().make_completion_queue(1);
    ibv_qp_init_attr request{.send_cq = sends_completions_.get(),
                             .recv_cq = receives_completions_.get(),
                             .cap = {slot.entries - 1, 1, 1, 1, detail::kRequestValueBytes},
                             .qp_type = IBV_QPT_RC};
    pair_.reset(ibv_create_qp(domain_.get(), &request));
    if (!pair_) device().fail("make a queue pair for kernels", errno);
    check_layout(calls);
    initialise(pair_->qp_num);
  }

  bool has_stopped() const override {
    ibv_qp_attr attributes{};
    ibv_qp_init_attr made{};
    return ibv_query_qp(pair_.get(), &attributes, IBV_QP_STATE, &made) == 0 && attributes.qp_state == IBV_QPS_ERR;
  }

 private:
  int change(ibv_qp_attr& attributes, int mask) override { return ibv_modify_qp(pair_.get(), &attributes, mask); }

  /// The driver pins what this gives by address, so a GPU's memory needs its peer-memory module.
  static void* allocate(ibv_pd* /*domain*/, void* pair, std::size_t bytes, std::size_t /*alignment*/,
                        std::uint64_t tag) {
    constexpr std::uint32_t kCompletions = 1;
    constexpr std::uint32_t kSends = 2;
    const RingSlot& slot = static_cast<IonicPair*>(pair)->slot_;
    const auto kind = static_cast<std::uint32_t>(tag);
    if (kind != kCompletions && kind != kSends) return IBV_ALLOCATOR_USE_DEFAULT;
    if (bytes <= (kind == kSends ? slot.entries * RingSlot::kEntryBytes : RingSlot::kPageBytes)) {
      return kind == kSends ? slot.ring : slot.completions;
    }
    errno = ENOSPC;
    return nullptr;
  }

  void make_domain(const Calls& calls, unsigned pipeline) {
    ibv_parent_domain_init_attr request{
        .pd = device().domain(),
        .comp_mask = IBV_PARENT_DOMAIN_INIT_ATTR_ALLOCATORS | IBV_PARENT_DOMAIN_INIT_ATTR_PD_CONTEXT,
        .alloc = allocate,
        .free = [](ibv_pd* /*domain*/, void* /*pair*/, void* /*memory*/, std::uint64_t /*tag*/) {},
        .pd_context = this};
    domain_.reset(ibv_alloc_parent_domain(device().context(), &request));
    if (!domain_) device().fail("make a parent domain", errno);
    // Rings in the NIC's own memory would be out of the kernels' reach.
    int code = calls.ionic_dv_pd_set_sqcmb(domain_.get(), false, false, false);
    if (code == 0) code = calls.ionic_dv_pd_set_rqcmb(domain_.get(), false, false, false);
    if (code == 0) code = calls.ionic_dv_pd_set_udma_mask(domain_.get(), 1U << pipeline);
    if (code != 0) device().fail("set a parent domain up", code);
  }

  /// The library's structures carry no version, so they must agree with what we know by other means.
  void check_layout(const Calls& calls) const {
    QueuePairFacts facts{};
    const RingFacts& sends = facts.sends;
    if (calls.ionic_dv_get_qp(&facts, pair_.get()) != 0 || sends.entries != slot_.ring ||
        sends.mask != slot_.entries - 1 || std::size_t{1} << sends.stride_log2 != RingSlot::kEntryBytes ||
        sends.doorbell_value != std::uint64_t{pair_->qp_num} << 24) {
      fail(ErrorKind::system, "{}: its provider lays send queues out in a way that Railyard does not know; {}",
           device().name(), kRemedy);
    }
  }

  RingSlot slot_;
  std::unique_ptr<ibv_pd, Deleter<ibv_dealloc_pd>> domain_;
  CompletionQueue sends_completions_;
  CompletionQueue receives_completions_;
  std::unique_ptr<ibv_qp, Deleter<ibv_destroy_qp>> pair_;
};

class IonicNic final : public DirectNic {
 public:
  explicit IonicNic(const Parts& parts)
      : parts_(parts),
        calls_{{parts.device, kRemedy}},
        pipelines_(std::max<unsigned>(calls_.ionic_dv_ctx_get_udma_count(parts.device.context()), 1)) {
    const int code = calls_.ionic_dv_get_ctx(&facts_, parts.device.context());
    if (code != 0 || facts_.doorbells == nullptr) parts.device.fail("find its doorbell", code != 0 ? code : ENODEV);
  }

  const RingFormat& format() const override { return kFormat; }
  std::uint64_t* doorbell() const override { return facts_.doorbells + facts_.send_type; }

  std::unique_ptr<DirectPair> make_pair(const RingSlot& slot, Source source) override {
    return std::make_unique<IonicPair>(parts_, calls_, slot, source, pairs_made_++ % pipelines_);
  }

 private:
  Parts parts_;
  Calls calls_;
  unsigned pipelines_;
  unsigned pairs_made_ = 0;
  ContextFacts facts_{};
};

}  // namespace
}  // namespace ionic

std::unique_ptr<DirectNic> open_ionic(const DirectNic::Parts& parts) {
  return std::make_unique<ionic::IonicNic>(parts);
}

}  // namespace railyard::verbs
