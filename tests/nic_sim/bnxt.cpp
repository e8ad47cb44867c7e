// A Broadcom Thor2 (P7), which acts as a Thor (P5) for a provider that does not know it. All is little-endian, in slots
// of 16 bytes. No installed header has these formats.

#include <array>

#include "family.hpp"

namespace nic_sim::bnxt {
namespace {

constexpr std::size_t kSlotBytes = 16;
constexpr std::uint32_t kFixedSlots = 8;  // of each request on P5, and of each shared receive
constexpr std::size_t kCompletionBytes = 32;

enum CompletionType : std::uint32_t { kSent = 0, kReceived = 1, kStopped = 14 };

Segment data_segment(const std::byte* at) {
  return {load_le<std::uint64_t>(at), load_le<std::uint32_t>(at + 8), load_le<std::uint32_t>(at + 12)};
}

unsigned slots_of(const std::byte* entry) { return load_le<std::uint8_t>(entry + 2); }

std::uint32_t code_of(ibv_wc_status status) {
  switch (status) {
    case IBV_WC_SUCCESS: return 0;
    case IBV_WC_LOC_LEN_ERR: return 2;
    case IBV_WC_LOC_PROT_ERR: return 4;
    case IBV_WC_REM_INV_REQ_ERR: return 6;
    case IBV_WC_REM_ACCESS_ERR: return 7;
    case IBV_WC_RNR_RETRY_EXC_ERR: return 9;
    case IBV_WC_RETRY_EXC_ERR: return 10;
    default: return 8;
  }
}

class Receives final : public ReceiveRing {
 public:
  Receives(std::uint64_t entries, std::uint32_t wanted, std::uint32_t slots)
      : entries_(reinterpret_cast<const std::byte*>(entries)), depth_(std::bit_ceil(wanted + 1)), slots_(slots) {}

  std::optional<Receive> next() override {
    if (index_ == producer) return std::nullopt;
    const std::byte* const entry = entries_ + index_ * slots_ * kSlotBytes;
    index_ = (index_ + 1) % depth_;
    Receive receive{.tag = load_le<std::uint32_t>(entry + 8)};
    for (unsigned slot = 2; slot < slots_of(entry); ++slot) {
      receive.segments.push_back(data_segment(entry + slot * kSlotBytes));
    }
    return receive;
  }

 private:
  const std::byte* entries_;
  std::uint32_t depth_;
  std::uint32_t slots_;
  std::uint32_t index_ = 0;
};

class Sends final : public SendRing {
 public:
  /// `depth` counts what the doorbell does: slots if requests are packed, else requests.
  Sends(std::byte* slots, std::uint32_t depth, bool is_packed, std::uint64_t handle)
      : slots_(slots), depth_(depth), is_packed_(is_packed), handle_(handle) {}

  RingPlace place() const override { return {slots_, depth_, slots_ + depth_ * kSlotBytes}; }

  void start(std::uint32_t first_psn, std::uint32_t mtu) override {
    psn_ = first_psn;
    mtu_ = mtu;
  }

  /// Thor2 has an epoch above the index, which flips at each wrap.
  void ring(std::uint32_t index) override {
    const std::uint32_t before = std::exchange(producer_, index & 0xffffff);
    if (producer_ < before) epoch_ ^= 1;
    if (is_packed_ && index >> 24 != epoch_) reject("a doorbell has the wrong epoch");
  }

  std::optional<WorkRequest> next() override {
    if (index_ == producer_) return std::nullopt;
    const unsigned count = slots_of(slot(0));
    if (count < 2 || (!is_packed_ && count > kFixedSlots)) reject("a request has a wrong number of slots");
    std::vector<std::byte> entry;
    for (unsigned each = 0; each < count; ++each) entry.insert(entry.end(), slot(each), slot(each) + kSlotBytes);
    WorkRequest request = decode(entry);
    if (is_packed_) check_table(request.bytes());
    index_ = (index_ + (is_packed_ ? count : 1)) % depth_;
    request.tag = taken_ = (taken_ + 1) % depth_;
    return request;
  }

  void complete(CompletionRing& ring, const WorkRequest& request, ibv_wc_status status) override {
    if (status == IBV_WC_WR_FLUSH_ERR || (status == IBV_WC_SUCCESS && !request.is_signalled)) return;
    Entry entry{};
    store_le(entry.data(), handle_);
    store_le(&entry[8], request.tag);
    push(ring, entry, kSent, code_of(status));
  }

  void complete(CompletionRing& ring, const Receive& receive, const Arrival& arrival) override {
    if (arrival.status == IBV_WC_WR_FLUSH_ERR) return;
    Entry entry{};
    store_le(entry.data(), arrival.bytes);
    store_le(&entry[4], arrival.immediate.value_or(0));
    store_le(&entry[8], handle_);
    store_le(&entry[28], receive.tag);
    const std::uint32_t code = arrival.status == IBV_WC_SUCCESS ? 0 : arrival.status == IBV_WC_LOC_LEN_ERR ? 2 : 3;
    push(ring, entry, kReceived, code, (arrival.immediate ? 2 : 0) | (arrival.op == Op::write ? 8 : 0));
  }

  void report_stop(CompletionRing& sends, CompletionRing& /*receives*/) override {
    Entry entry{};
    store_le(entry.data(), handle_);
    push(sends, entry, kStopped, 0);
  }

 private:
  using Entry = std::array<std::byte, kCompletionBytes>;

  const std::byte* slot(unsigned offset) const {
    return slots_ + (is_packed_ ? (index_ + offset) % depth_ : index_ * kFixedSlots + offset) * kSlotBytes;
  }

  /// A real NIC reads the table only to resend, so a wrong row would show only after a loss.
  void check_table(std::uint64_t bytes) {
    constexpr std::uint64_t kPsnMask = 0xffffff;
    const std::uint64_t first =
        std::exchange(psn_, (psn_ + std::max<std::uint64_t>((bytes + mtu_ - 1) / mtu_, 1)) & kPsnMask);
    const std::byte* const row = place().record + rows_++ % (std::bit_ceil(depth_) / 2) * sizeof(std::uint64_t);
    if (load_le<std::uint64_t>(row) != (std::uint64_t{index_} << 48 | psn_ << 24 | first))
      reject("a row of the MSN table is wrong");
  }

  static Op op_of(unsigned opcode) {
    switch (opcode) {
      case 0:
      case 1: return Op::send;
      case 4:
      case 5: return Op::write;
      case 6: return Op::read;
      case 8: return Op::compare_swap;
      case 11: return Op::fetch_add;
      default: reject("opcode " + std::to_string(opcode) + " is not simulated");
    }
  }

  static WorkRequest decode(const std::vector<std::byte>& entry) {
    const auto opcode = load_le<std::uint8_t>(entry.data());
    const auto flags = load_le<std::uint8_t>(&entry[1]);
    WorkRequest request{op_of(opcode), (flags & 1) != 0, (flags & 6) != 0};
    if (opcode == 1 || opcode == 5) request.immediate = load_le<std::uint32_t>(&entry[4]);
    if (request.op > Op::read) {
      request.remote_key = load_le<std::uint32_t>(&entry[4]);
      request.remote = load_le<std::uint64_t>(&entry[8]);
      request.operand = load_le<std::uint64_t>(&entry[16]);
      request.compare = load_le<std::uint64_t>(&entry[24]);
    } else {
      request.remote = load_le<std::uint64_t>(&entry[16]);
      request.remote_key = load_le<std::uint32_t>(&entry[24]);
    }
    const std::span data = std::span(entry).subspan(2 * kSlotBytes);
    if ((flags & 0x10) != 0) {
      const auto length = load_le<std::uint32_t>(&entry[8]);
      if (length > data.size()) reject("a request's inline data is longer than its slots");
      request.inline_data.assign(reinterpret_cast<const char*>(data.data()), length);
    } else {
      for (std::size_t at = 0; at < data.size(); at += kSlotBytes) request.segments.push_back(data_segment(&data[at]));
    }
    return request;
  }

  static void push(CompletionRing& ring, Entry& entry, CompletionType type, std::uint32_t code,
                   std::uint32_t flags = 0) {
    store_le(&entry[24], flags << 16 | code << 8 | type << 1 | (ring.is_odd_lap() ? 0 : 1));
    ring.push(entry.data(), 24);
  }

  std::byte* slots_;
  std::uint32_t depth_;
  bool is_packed_;
  std::uint64_t handle_;
  std::uint32_t index_ = 0;
  std::uint32_t taken_ = 0;
  std::uint32_t epoch_ = 0;
  std::uint64_t psn_ = 0;
  std::uint32_t mtu_ = 1;
  std::uint32_t rows_ = 0;
};

class Bnxt final : public Family {
 public:
  Bnxt() {
    device_prefix = "bnxt_re";
    driver_id = 6;
    limits = {.vendor_id = 0x14e4,
              .vendor_part_id = 0x1760,
              .max_qp = 65536,
              .max_qp_wr = 65407,
              .max_cqe = 1048575,
              .max_qp_rd_atom = 126,
              .max_srq = 8192,
              .max_srq_wr = 65535,
              .max_srq_sge = 6};
  }

  void open_context(const Call& call) override {
    constexpr std::uint64_t kProviderPacks = 2;
    constexpr std::uint64_t kHasChipAndMode = 3;
    constexpr std::uint64_t kHasMsnTable = 0x40;
    is_p7_ = (call.driver_in<std::uint64_t>() & kProviderPacks) != 0;
    limits.max_sge = is_p7_ ? 13 : 6;
    const struct {
      std::uint32_t device, most_pairs, page_bytes, completion_bytes, most_completions, reserved;
      std::uint64_t features;
      std::uint32_t chip, revision, mode;
    } reply{0,
            limits.max_qp,
            4096,
            kCompletionBytes,
            limits.max_cqe,
            0,
            kHasChipAndMode | (is_p7_ ? kHasMsnTable : 0),
            is_p7_ ? limits.vendor_part_id : 0x1750,
            0,
            is_p7_ ? 1U : 0U};
    call.driver_out(reply);
  }

  void allocate_domain(const Call& call, std::uint32_t number) override {
    call.driver_out(std::array<std::uint64_t, 2>{number, kDoorbellOffset});
  }

  CompletionRing make_completion_ring(const Call& call, std::uint32_t number, std::uint32_t entries) override {
    constexpr std::uint32_t kFirstPhase = 1;
    call.driver_out(std::array<std::uint32_t, 3>{number, 0, kFirstPhase});
    return {reinterpret_cast<std::byte*>(call.driver_in<std::uint64_t>()), std::bit_ceil(entries + 1),
            kCompletionBytes};
  }

  Rings make_rings(const Call& call, std::uint32_t number, const ib_uverbs_ex_create_qp& pair) override {
    constexpr std::uint32_t kSpareRequests = 128;
    struct Request {
      std::uint64_t sends, receives, handle, features;
      std::uint32_t send_slots;
    };
    const auto request = call.driver_in<Request>();
    call.driver_out(number);
    const std::uint32_t depth = is_p7_ ? request.send_slots : std::bit_ceil(pair.max_send_wr + 1 + kSpareRequests);
    Rings rings{std::make_unique<Sends>(reinterpret_cast<std::byte*>(request.sends), depth, is_p7_, request.handle)};
    if (pair.is_srq == 0) {
      rings.receive =
          std::make_unique<Receives>(request.receives, pair.max_recv_wr, is_p7_ ? 2 + pair.max_recv_sge : kFixedSlots);
    }
    return rings;
  }

  std::unique_ptr<ReceiveRing> make_shared_ring(const Call& call, std::uint32_t number,
                                                const ib_uverbs_create_srq& queue) override {
    call.driver_out(number);
    return std::make_unique<Receives>(call.driver_in<std::uint64_t>(), queue.max_wr, kFixedSlots);
  }

  std::unique_ptr<SendRing> make_direct_ring(RingPlace place, std::uint32_t /*number*/) override {
    return std::make_unique<Sends>(place.start, place.entries, true, 0);
  }

  Doorbell decode(std::size_t /*offset*/, std::uint64_t value) const override {
    using enum Doorbell::Ring;
    constexpr std::array kRings{send, receive, shared_receive, other, completion, completion, completion};
    const std::size_t type = value >> 60;
    return {type < kRings.size() ? kRings.at(type) : other, static_cast<std::uint32_t>(value >> 32 & 0xfffff),
            static_cast<std::uint32_t>(value & (type == 0 ? 0x1ffffff : 0xffffff))};
  }

 private:
  bool is_p7_ = false;
};

}  // namespace
}  // namespace nic_sim::bnxt

std::unique_ptr<nic_sim::Family> nic_sim::make_bnxt() { return std::make_unique<bnxt::Bnxt>(); }
