// Broadcom's NICs, by the direct verbs of Broadcom's own library. A completion queue of one entry is a collapsed one.

#include "base/error.hpp"
#include "transport/doorbell/direct_nic.hpp"
#include "transport/doorbell/provider_library.hpp"
#include "transport/doorbell/vendor_calls.hpp"

namespace railyard::verbs {
namespace bnxt {
namespace {

constexpr unsigned kSlotBytes = 16;
constexpr unsigned kSlotsOfEntry = 3;
constexpr unsigned kTableRowBytes = 8;
constexpr unsigned kReceives = 256;  // the fewest that the peers are known to work with; none is ever posted

ibv_wc_status cause_in(std::span<const std::uint8_t, 64> completion) {
  switch (completion[25]) {
    case 4: return IBV_WC_LOC_PROT_ERR;
    case 6: return IBV_WC_REM_INV_REQ_ERR;
    case 7: return IBV_WC_REM_ACCESS_ERR;
    case 10: return IBV_WC_RETRY_EXC_ERR;
    case 0:
    case 11: return IBV_WC_WR_FLUSH_ERR;
    default: return IBV_WC_GENERAL_ERR;
  }
}

std::byte* table_in(const RingSlot& slot) { return slot.ring + std::size_t{slot.entries} * kSlotsOfEntry * kSlotBytes; }

std::uint64_t target_in(std::span<const std::uint64_t> ring, std::size_t entry) {
  constexpr std::uint8_t kFirstAtomicOpcode = 8;
  const auto words = ring.subspan(entry * kSlotsOfEntry * kSlotBytes / sizeof ring[0]);
  return words[static_cast<std::uint8_t>(words[0]) >= kFirstAtomicOpcode ? 1 : 2];
}

// A status, or any type of completion but a request's, says that the queue pair has stopped.
constexpr RingFormat kFormat{8, 24, 0xff1e, cause_in, table_in, target_in};

struct Calls {
  ProviderLibrary library;
  RAILYARD_PROVIDER_CALL(bnxt_re_dv_umem_reg);
  RAILYARD_PROVIDER_CALL(bnxt_re_dv_umem_dereg);
  RAILYARD_PROVIDER_CALL(bnxt_re_dv_get_default_db_region);
  RAILYARD_PROVIDER_CALL(bnxt_re_dv_create_cq);
  RAILYARD_PROVIDER_CALL(bnxt_re_dv_destroy_cq);
  RAILYARD_PROVIDER_CALL(bnxt_re_dv_create_qp);
  RAILYARD_PROVIDER_CALL(bnxt_re_dv_modify_qp);
  RAILYARD_PROVIDER_CALL(bnxt_re_dv_query_qp);
  RAILYARD_PROVIDER_CALL(bnxt_re_dv_destroy_qp);
};

class BnxtPair final : public DirectPair {
 public:
  BnxtPair(const DirectNic::Parts& parts, const Calls& calls, const RingSlot& slot, Source source)
      : DirectPair(parts.device, source, parts.settings),
        calls_(calls),
        unused_(
            allocate_pages(RingSlot::kPageBytes + std::size_t{kReceives} * kSlotsOfEntry * kSlotBytes, std::nullopt)),
        sends_(register_memory({slot.ring, slot.entries * RingSlot::kEntryBytes})),
        receives_(register_memory(unused_.bytes().subspan(RingSlot::kPageBytes))),
        sends_completions_(make_completions(slot.completions)),
        receives_completions_(make_completions(unused_.data())),
        pair_(nullptr, calls.bnxt_re_dv_destroy_qp) {
    QueuePairRequest request{.type = IBV_QPT_RC,
                             .limits = {slot.entries, kReceives, 1, 1, kSlotBytes},
                             .sends_completions = sends_completions_.queue.get(),
                             .receives_completions = receives_completions_.queue.get(),
                             .sends_memory = sends_.get(),
                             .sends_bytes = static_cast<std::uint32_t>(slot.entries * RingSlot::kEntryBytes),
                             .sends_slots = slot.entries * kSlotsOfEntry,
                             .receives_memory = receives_.get(),
                             .send_entry_bytes = kSlotsOfEntry * kSlotBytes,
                             .table_row_bytes = kTableRowBytes,
                             .table_rows = 2 * slot.entries,
                             .receives_bytes = kReceives * kSlotsOfEntry * kSlotBytes,
                             .receives_slots = kReceives * kSlotsOfEntry,
                             .receive_entry_bytes = kSlotsOfEntry * kSlotBytes};
    pair_.reset(calls.bnxt_re_dv_create_qp(device().domain(), &request));
    if (!pair_) device().fail("make a queue pair for kernels", errno);
    initialise(pair_->qp_num);
  }

  bool has_stopped() const override {
    ib_uverbs_qp_attr attributes{};
    return calls_.bnxt_re_dv_query_qp(pair_.get(), &attributes) == 0 && attributes.qp_state == IBV_QPS_ERR;
  }

 private:
  using Memory = std::unique_ptr<void, decltype(&bnxt_re_dv_umem_dereg)>;

  struct Completions {
    Memory memory;
    std::unique_ptr<ibv_cq, decltype(&bnxt_re_dv_destroy_cq)> queue;
  };

  int change(ibv_qp_attr& attributes, int mask) override {
    return std::abs(calls_.bnxt_re_dv_modify_qp(pair_.get(), &attributes, mask, 0, 0));
  }

  /// By address, so a GPU's memory needs its peer-memory module.
  Memory register_memory(std::span<std::byte> bytes) const {
    MemoryRequest request{bytes.data(), bytes.size(), IBV_ACCESS_LOCAL_WRITE};
    Memory memory(calls_.bnxt_re_dv_umem_reg(device().context(), &request), calls_.bnxt_re_dv_umem_dereg);
    if (!memory) device().fail("register the kernels' rings", errno);
    return memory;
  }

  Completions make_completions(std::byte* page) const {
    Completions made{register_memory({page, RingSlot::kPageBytes}), {nullptr, calls_.bnxt_re_dv_destroy_cq}};
    CompletionQueueRequest request{.memory = made.memory.get(), .entries = 1};
    made.queue.reset(calls_.bnxt_re_dv_create_cq(device().context(), &request));
    if (!made.queue) device().fail("make a collapsed completion queue", errno);
    return made;
  }

  const Calls& calls_;
  MemoryBlock unused_;  ///< The receives' completion queue, and their ring.
  Memory sends_;
  Memory receives_;
  Completions sends_completions_;
  Completions receives_completions_;
  std::unique_ptr<ibv_qp, decltype(&bnxt_re_dv_destroy_qp)> pair_;
};

class BnxtNic final : public DirectNic {
 public:
  explicit BnxtNic(const Parts& parts)
      : parts_(parts), calls_{{parts.device, "install Broadcom's libbnxt_re and its driver, 233.2.108 or later"}} {
    // Earlier chips have entries of another size, and another table.
    const std::uint32_t part = parts.device.limits().vendor_part_id;
    if ((part < 0x1760 || part >= 0x1800) && part != 0x1819) {
      fail(ErrorKind::system, "{} is older than Thor2 (BCM57608), the first that kernels can ring",
           parts.device.name());
    }
    const int code = calls_.bnxt_re_dv_get_default_db_region(parts.device.context(), &region_);
    if (code != 0 || region_.doorbell == nullptr)
      parts.device.fail("find its doorbell", code != 0 ? std::abs(code) : ENODEV);
  }

  const RingFormat& format() const override { return kFormat; }
  std::uint64_t* doorbell() const override { return region_.doorbell; }

  std::unique_ptr<DirectPair> make_pair(const RingSlot& slot, Source source) override {
    return std::make_unique<BnxtPair>(parts_, calls_, slot, source);
  }

 private:
  Parts parts_;
  Calls calls_;
  DoorbellRegion region_{};
};

}  // namespace
}  // namespace bnxt

std::unique_ptr<DirectNic> open_bnxt(const DirectNic::Parts& parts) { return std::make_unique<bnxt::BnxtNic>(parts); }

}  // namespace railyard::verbs
