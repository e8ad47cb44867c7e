// An AMD Pollara with one pipeline and firmware of version 2. Its rings are big-endian but for their indices. No
// installed header has these formats.

#include <array>

#include "family.hpp"

namespace nic_sim::ionic {
namespace {

constexpr std::size_t kPayload = 32;  // where a request's segments or inline data start
constexpr std::size_t kSegmentBytes = 16;

enum RingType : std::uint8_t { kSendType = 3, kReceiveType, kCompletionType };
enum CompletionType : std::uint32_t { kReceived = 1, kAcknowledged, kFlushedSends };

struct RingLayout {
  std::uint64_t address;
  std::uint32_t bytes;
  std::uint16_t mask;
  std::uint8_t depth_log2;
  std::uint8_t stride_log2;

  std::byte* at(std::uint32_t index) const { return reinterpret_cast<std::byte*>(address) + (index << stride_log2); }
};

unsigned flags_of(const std::byte* entry) { return load_be<std::uint16_t>(entry + 10); }

std::vector<Segment> segments_of(const std::byte* entry) {
  // The lengths of a long list are repeated in front of it.
  const std::byte* at = entry + kPayload + (flags_of(entry) >> 12 != 0 ? 2 * kSegmentBytes : 0);
  std::vector<Segment> list;
  for (; list.size() < load_le<std::uint8_t>(entry + 9); at += kSegmentBytes) {
    list.push_back({load_be<std::uint64_t>(at), load_be<std::uint32_t>(at + 12), load_be<std::uint32_t>(at + 8)});
  }
  return list;
}

std::uint32_t code_of(ibv_wc_status status) {
  switch (status) {
    case IBV_WC_LOC_LEN_ERR: return 1;
    case IBV_WC_LOC_PROT_ERR: return 3;
    case IBV_WC_WR_FLUSH_ERR: return 4;
    case IBV_WC_REM_INV_REQ_ERR: return 8;
    case IBV_WC_REM_ACCESS_ERR: return 9;
    case IBV_WC_RETRY_EXC_ERR: return 11;
    case IBV_WC_RNR_RETRY_EXC_ERR: return 12;
    default: return 10;
  }
}

class Receives final : public ReceiveRing {
 public:
  explicit Receives(RingLayout layout) : layout_(layout) {}

  std::optional<Receive> next() override {
    if (index_ == producer) return std::nullopt;
    const std::uint32_t index = std::exchange(index_, (index_ + 1) & layout_.mask);
    return Receive{segments_of(layout_.at(index)), index};
  }

 private:
  RingLayout layout_;
  std::uint32_t index_ = 0;
};

class Sends final : public SendRing {
 public:
  Sends(RingLayout layout, std::uint32_t number) : layout_(layout), number_(number) {}

  RingPlace place() const override { return {layout_.at(0), layout_.mask + 1U}; }

  std::optional<WorkRequest> next() override {
    const std::uint32_t index = taken_ & layout_.mask;
    if (index == producer_) return std::nullopt;
    const std::byte* const entry = layout_.at(index);
    const bool is_even_lap = (taken_ >> layout_.depth_log2) % 2 == 0;
    if (load_le<std::uint64_t>(entry) != index || ((flags_of(entry) & 0x10) != 0) != is_even_lap) {
      reject("a request has a wrong index or colour");
    }
    WorkRequest request = decode(entry);
    request.tag = ++taken_ & 0xffffff;
    return request;
  }

  void complete(CompletionRing& ring, const WorkRequest& request, ibv_wc_status status) override {
    if (status == IBV_WC_WR_FLUSH_ERR || (status == IBV_WC_SUCCESS && !request.is_signalled)) return;
    Entry entry{};
    store_be(&entry[4], request.tag);
    push(ring, entry, kAcknowledged, {status});
  }

  void complete(CompletionRing& ring, const Receive& receive, const Arrival& arrival) override {
    if (arrival.status == IBV_WC_WR_FLUSH_ERR) return;
    Entry entry{};
    store_le(entry.data(), receive.tag);
    store_le<std::uint8_t>(&entry[8], arrival.op == Op::write ? 3 : arrival.immediate ? 2 : 0);
    store_be(&entry[20], arrival.immediate.value_or(0));
    push(ring, entry, kReceived, arrival);
  }

  void report_stop(CompletionRing& sends, CompletionRing& receives) override {
    push(sends, {}, kFlushedSends, {IBV_WC_WR_FLUSH_ERR});
    push(receives, {}, kReceived, {IBV_WC_WR_FLUSH_ERR});
  }

 private:
  using Entry = std::array<std::byte, 32>;

  static Op op_of(unsigned opcode) {
    switch (opcode) {
      case 0x20: return Op::send;
      case 0x21: return Op::write;
      case 2: return Op::read;
      case 4: return Op::compare_swap;
      case 5: return Op::fetch_add;
      default: reject("opcode " + std::to_string(opcode) + " is not simulated");
    }
  }

  static WorkRequest decode(const std::byte* entry) {
    constexpr unsigned kHasImmediate = 0x40;
    const auto opcode = load_le<std::uint8_t>(entry + 8);
    const unsigned flags = flags_of(entry);
    WorkRequest request{op_of(opcode & ~kHasImmediate), (flags & 8) != 0, (flags & 1) != 0};
    if ((opcode & kHasImmediate) != 0) request.immediate = load_be<std::uint32_t>(entry + 12);
    request.remote = load_be<std::uint64_t>(entry + 16);
    request.remote_key = load_be<std::uint32_t>(entry + 24);
    if (request.op > Op::read) {
      request.operand = load_be<std::uint64_t>(entry + 28);
      request.compare = load_be<std::uint64_t>(entry + 36);
      request.segments = {{load_be<std::uint64_t>(entry + 48), load_be<std::uint32_t>(entry + 44), 8}};
    } else if ((flags & 4) != 0) {
      request.inline_data.assign(reinterpret_cast<const char*>(entry + kPayload), load_be<std::uint32_t>(entry + 28));
    } else {
      request.segments = segments_of(entry);
    }
    return request;
  }

  void push(CompletionRing& ring, Entry entry, CompletionType type, const Arrival& arrival) const {
    const bool has_failed = arrival.status != IBV_WC_SUCCESS;
    store_be(&entry[24], has_failed ? code_of(arrival.status) : arrival.bytes);
    store_be(&entry[28], number_ << 8 | type << 5 | (has_failed ? 2 : 0) | (ring.is_odd_lap() ? 0 : 1));
    ring.push(entry.data(), entry.size() - 1);
  }

  RingLayout layout_;
  std::uint32_t number_;
  std::uint32_t taken_ = 0;
};

class Ionic final : public Family {
 public:
  Ionic() {
    device_prefix = "ionic_";
    driver_id = 21;
    has_roce_v1 = false;
    limits = {.vendor_id = 0x1dd8,
              .vendor_part_id = 0x1002,
              .max_qp = 32768,
              .max_qp_wr = 65535,
              .max_sge = 8,
              .max_cqe = 65435,
              .max_qp_rd_atom = 16};
  }

  void open_context(const Call& call) override {
    const struct {
      std::uint32_t reserved = 0, page_log2 = 12;
      std::uint64_t doorbell_offset = kDoorbellOffset;
      std::uint16_t version = 2;
      std::uint8_t pair_opcodes = 0xff, admin_opcodes = 0;
      std::uint8_t send = kSendType, receive = kReceiveType, completion = kCompletionType, admin = 0;
      std::uint8_t longest_request_log2 = 8, most_segments = 8, pipelines = 1;
      std::array<std::uint8_t, 5> no_express_doorbells{};
    } reply;
    call.driver_out(reply);
  }

  CompletionRing make_completion_ring(const Call& call, std::uint32_t number, std::uint32_t /*entries*/) override {
    constexpr std::uint32_t kFirstPipeline = 1;
    const auto layout = call.driver_in<RingLayout>();
    call.driver_out(std::array<std::uint32_t, 3>{number, 0, kFirstPipeline});
    return {layout.at(0), layout.mask + 1U, 1U << layout.stride_log2};
  }

  Rings make_rings(const Call& call, std::uint32_t number, const ib_uverbs_ex_create_qp& /*pair*/) override {
    const auto [sends, receives] = call.driver_in<std::array<RingLayout, 2>>();
    call.driver_out(number);
    return {std::make_unique<Sends>(sends, number), std::make_unique<Receives>(receives)};
  }

  Doorbell decode(std::size_t offset, std::uint64_t value) const override {
    using enum Doorbell::Ring;
    const std::size_t type = offset / sizeof value;
    const bool arms = (value >> 16 & 3) != 0;
    return {type == kSendType                  ? send
            : type == kReceiveType             ? receive
            : type == kCompletionType && !arms ? completion
                                               : other,
            static_cast<std::uint32_t>(value >> 24 & 0xffffff), static_cast<std::uint32_t>(value & 0xffff)};
  }
};

}  // namespace
}  // namespace nic_sim::ionic

std::unique_ptr<nic_sim::Family> nic_sim::make_ionic() { return std::make_unique<ionic::Ionic>(); }
