// A ConnectX-7. All that it shares with the host is big-endian.

#include <infiniband/mlx5dv.h>
#include <rdma/mlx5-abi.h>

#include <array>

#include "family.hpp"

namespace nic_sim::mlx5 {
namespace {

constexpr std::size_t kSegmentBytes = 16;

Segment data_segment(const std::byte* at) {
  return {load_be<std::uint64_t>(at + 8), load_be<std::uint32_t>(at + 4), load_be<std::uint32_t>(at)};
}

std::vector<Segment> scatter_list(const std::byte* at, std::size_t bytes) {
  std::vector<Segment> list;
  for (; bytes >= kSegmentBytes && data_segment(at).key != MLX5_INVALID_LKEY; bytes -= kSegmentBytes) {
    list.push_back(data_segment(at));
    at += kSegmentBytes;
  }
  return list;
}

std::uint8_t syndrome_of(ibv_wc_status status) {
  switch (status) {
    case IBV_WC_LOC_LEN_ERR: return MLX5_CQE_SYNDROME_LOCAL_LENGTH_ERR;
    case IBV_WC_LOC_PROT_ERR: return MLX5_CQE_SYNDROME_LOCAL_PROT_ERR;
    case IBV_WC_REM_INV_REQ_ERR: return MLX5_CQE_SYNDROME_REMOTE_INVAL_REQ_ERR;
    case IBV_WC_REM_ACCESS_ERR: return MLX5_CQE_SYNDROME_REMOTE_ACCESS_ERR;
    case IBV_WC_REM_OP_ERR: return MLX5_CQE_SYNDROME_REMOTE_OP_ERR;
    case IBV_WC_RETRY_EXC_ERR: return MLX5_CQE_SYNDROME_TRANSPORT_RETRY_EXC_ERR;
    case IBV_WC_RNR_RETRY_EXC_ERR: return MLX5_CQE_SYNDROME_RNR_RETRY_EXC_ERR;
    default: return MLX5_CQE_SYNDROME_WR_FLUSH_ERR;
  }
}

/// Receives ring no doorbell: the NIC reads a count in host memory. A shared ring is a linked list.
class Receives final : public ReceiveRing {
 public:
  Receives(std::uint64_t entries, std::uint64_t record, std::uint32_t stride, std::uint32_t depth_if_own)
      : entries_(reinterpret_cast<const std::byte*>(entries)),
        record_(reinterpret_cast<const std::uint32_t*>(record)),
        stride_(stride),
        depth_(depth_if_own) {}

  std::optional<Receive> next() override {
    if (static_cast<std::uint16_t>(reversed(__atomic_load_n(record_, __ATOMIC_ACQUIRE))) == taken_) return std::nullopt;
    const std::uint16_t count = taken_++;
    if (depth_ != 0) return Receive{scatter_list(entries_ + count % depth_ * stride_, stride_), count};
    const std::byte* const entry = entries_ + head_ * stride_;
    return Receive{scatter_list(entry + kSegmentBytes, stride_ - kSegmentBytes),
                   std::exchange(head_, load_be<std::uint16_t>(entry + 2))};
  }

 private:
  const std::byte* entries_;
  const std::uint32_t* record_;
  std::uint32_t stride_;
  std::uint32_t depth_;
  std::uint16_t taken_ = 0;
  std::uint32_t head_ = 0;
};

class Sends final : public SendRing {
 public:
  Sends(RingPlace place, std::uint32_t number, std::uint32_t user_index)
      : place_(place), number_(number), user_index_(user_index) {}

  RingPlace place() const override { return place_; }

  /// The doorbell names a request, which the record must already count.
  void ring(std::uint32_t index) override {
    producer_ = reversed(__atomic_load_n(reinterpret_cast<const std::uint32_t*>(place_.record), __ATOMIC_ACQUIRE));
    if (producer_ > 0xffff || static_cast<std::uint16_t>(producer_ - index - 1) >= place_.entries ||
        static_cast<std::uint16_t>(producer_ - index_) > place_.entries) {
      reject("a doorbell record is behind its doorbell, or has overrun the ring");
    }
  }

  std::optional<WorkRequest> next() override {
    if (index_ == producer_) return std::nullopt;
    const auto first = load_be<std::uint32_t>(block(0));
    const auto second = load_be<std::uint32_t>(block(0) + 4);
    if ((first >> 8 & 0xffff) != index_ || second >> 8 != number_) reject("a request has a wrong index or queue pair");
    const std::size_t bytes = (second & 0x3f) * kSegmentBytes;
    std::vector<std::byte> entry;
    for (unsigned count = 0; entry.size() < bytes; ++count) {
      entry.insert(entry.end(), block(count), block(count) + MLX5_SEND_WQE_BB);
    }
    WorkRequest request = decode(first & 0xff, std::span(entry).first(bytes));
    request.tag = (first & 0xff) << 16 | index_;
    index_ += entry.size() / MLX5_SEND_WQE_BB;
    return request;
  }

  void complete(CompletionRing& ring, const WorkRequest& request, ibv_wc_status status) override {
    if (status == IBV_WC_SUCCESS && !request.is_signalled) return;
    push(ring, status == IBV_WC_SUCCESS ? MLX5_CQE_REQ : MLX5_CQE_REQ_ERR, request.tag,
         {status, request.op, static_cast<std::uint32_t>(request.bytes())});
  }

  void complete(CompletionRing& ring, const Receive& receive, const Arrival& arrival) override {
    const unsigned kind = arrival.status != IBV_WC_SUCCESS ? MLX5_CQE_RESP_ERR
                          : arrival.op == Op::write        ? MLX5_CQE_RESP_WR_IMM
                          : arrival.immediate              ? MLX5_CQE_RESP_SEND_IMM
                                                           : MLX5_CQE_RESP_SEND;
    push(ring, kind, receive.tag, arrival);
  }

 private:
  const std::byte* block(unsigned offset) const {
    return place_.start + (index_ + offset) % place_.entries * MLX5_SEND_WQE_BB;
  }

  static Op op_of(unsigned opcode) {
    switch (opcode) {
      case MLX5_OPCODE_SEND:
      case MLX5_OPCODE_SEND_IMM: return Op::send;
      case MLX5_OPCODE_RDMA_WRITE:
      case MLX5_OPCODE_RDMA_WRITE_IMM: return Op::write;
      case MLX5_OPCODE_RDMA_READ: return Op::read;
      case MLX5_OPCODE_ATOMIC_CS: return Op::compare_swap;
      case MLX5_OPCODE_ATOMIC_FA: return Op::fetch_add;
      default: reject("opcode " + std::to_string(opcode) + " is not simulated");
    }
  }

  static WorkRequest decode(unsigned opcode, std::span<const std::byte> entry) {
    const auto flags = load_le<std::uint8_t>(&entry[11]);
    WorkRequest request{op_of(opcode), (flags & MLX5_WQE_CTRL_CQ_UPDATE) != 0, (flags & MLX5_WQE_CTRL_FENCE) != 0};
    if (opcode == MLX5_OPCODE_SEND_IMM || opcode == MLX5_OPCODE_RDMA_WRITE_IMM) {
      request.immediate = load_be<std::uint32_t>(&entry[12]);
    }
    std::size_t at = kSegmentBytes;
    if (request.op != Op::send) {
      request.remote = load_be<std::uint64_t>(&entry[at]);
      request.remote_key = load_be<std::uint32_t>(&entry[at + 8]);
      at += kSegmentBytes;
    }
    if (request.op > Op::read) {
      request.operand = load_be<std::uint64_t>(&entry[at]);
      request.compare = load_be<std::uint64_t>(&entry[at + 8]);
      at += kSegmentBytes;
    }
    for (; at < entry.size(); at += kSegmentBytes) {
      Segment segment = data_segment(&entry[at]);
      if ((segment.length & MLX5_INLINE_SEG) != 0) {
        request.inline_data.assign(reinterpret_cast<const char*>(&entry[at + 4]), segment.length & ~MLX5_INLINE_SEG);
        break;
      }
      if (segment.length == 0) segment.length = 1U << 31;
      request.segments.push_back(segment);
    }
    return request;
  }

  void push(CompletionRing& ring, unsigned kind, std::uint32_t tag, const Arrival& arrival) const {
    std::array<std::byte, sizeof(mlx5_cqe64)> entry{};
    store_be(&entry[offsetof(mlx5_cqe64, srqn_uidx)], user_index_);
    store_be(&entry[offsetof(mlx5_cqe64, imm_inval_pkey)], arrival.immediate.value_or(0));
    store_be(&entry[offsetof(mlx5_cqe64, byte_cnt)], arrival.bytes);
    store_be(&entry[offsetof(mlx5_cqe64, sop_drop_qpn)], tag >> 16 << 24 | number_);
    store_be(&entry[offsetof(mlx5_cqe64, wqe_counter)], static_cast<std::uint16_t>(tag));
    if (arrival.status != IBV_WC_SUCCESS)
      store_le(&entry[offsetof(mlx5_err_cqe, syndrome)], syndrome_of(arrival.status));
    entry.back() = static_cast<std::byte>(kind << 4 | (ring.is_odd_lap() ? 1 : 0));
    ring.push(entry.data(), entry.size() - 1);
  }

  RingPlace place_;
  std::uint32_t number_;
  std::uint32_t user_index_;
  std::uint16_t index_ = 0;
};

class Mlx5 final : public Family {
 public:
  Mlx5() {
    device_prefix = "mlx5_";
    driver_id = 1;
    limits = {.vendor_id = 0x02c9,
              .vendor_part_id = 4129,
              .max_qp = 131072,
              .max_qp_wr = 32768,
              .max_sge = 30,
              .max_cqe = 4194303,
              .max_qp_rd_atom = 16,
              .max_srq = 8388608,
              .max_srq_wr = 32767,
              .max_srq_sge = 31};
  }

  // With no registers for BlueFlame, the provider rings by one store.
  void open_context(const Call& call) override {
    call.driver_out(mlx5_ib_alloc_ucontext_resp{.qp_tab_size = limits.max_qp,
                                                .cache_line_size = 64,
                                                .max_sq_desc_sz = 1024,
                                                .max_rq_desc_sz = 512,
                                                .max_send_wqebb = limits.max_qp_wr,
                                                .max_recv_wr = limits.max_qp_wr,
                                                .max_srq_recv_wr = limits.max_srq_wr + 1,
                                                .num_ports = 1,
                                                .response_length = sizeof(mlx5_ib_alloc_ucontext_resp),
                                                .cqe_version = 1,
                                                .cmds_supp_uhw = MLX5_USER_CMDS_SUPP_UHW_CREATE_AH});
  }

  void allocate_domain(const Call& call, std::uint32_t number) override { call.driver_out(number); }

  CompletionRing make_completion_ring(const Call& call, std::uint32_t number, std::uint32_t entries) override {
    const auto queue = call.driver_in<mlx5_ib_create_cq>();
    if (queue.cqe_size != sizeof(mlx5_cqe64)) reject("only completions of 64 bytes are simulated");
    call.driver_out(mlx5_ib_create_cq_resp{.cqn = number});
    return {reinterpret_cast<std::byte*>(queue.buf_addr), std::bit_ceil(entries + 1), queue.cqe_size,
            reinterpret_cast<const std::byte*>(queue.db_addr)};
  }

  Rings make_rings(const Call& call, std::uint32_t number, const ib_uverbs_ex_create_qp& /*pair*/) override {
    const auto pair = call.driver_in<mlx5_ib_create_qp>();
    call.driver_out(mlx5_ib_create_qp_resp{});
    const RingPlace sends{reinterpret_cast<std::byte*>(pair.buf_addr + (pair.rq_wqe_count << pair.rq_wqe_shift)),
                          pair.sq_wqe_count, reinterpret_cast<std::byte*>(pair.db_addr) + sizeof(std::uint32_t)};
    Rings rings{std::make_unique<Sends>(sends, number, pair.uidx)};
    if (pair.rq_wqe_count != 0) {
      rings.receive =
          std::make_unique<Receives>(pair.buf_addr, pair.db_addr, 1 << pair.rq_wqe_shift, pair.rq_wqe_count);
    }
    return rings;
  }

  std::unique_ptr<ReceiveRing> make_shared_ring(const Call& call, std::uint32_t number,
                                                const ib_uverbs_create_srq& queue) override {
    const auto ring = call.driver_in<mlx5_ib_create_srq>();
    call.driver_out(mlx5_ib_create_srq_resp{.srqn = number});
    const auto stride = std::bit_ceil(static_cast<std::uint32_t>(kSegmentBytes) * (std::max(queue.max_sge, 1U) + 1));
    return std::make_unique<Receives>(ring.buf_addr, ring.db_addr, stride, 0);
  }

  std::unique_ptr<SendRing> make_direct_ring(RingPlace place, std::uint32_t number) override {
    return std::make_unique<Sends>(place, number, 0);
  }

  Doorbell decode(std::size_t offset, std::uint64_t value) const override {
    constexpr std::size_t kFirstSendRegister = 0x800;
    if (offset < kFirstSendRegister) return {Doorbell::Ring::other};
    return {Doorbell::Ring::send, static_cast<std::uint32_t>(reversed(value)) >> 8,
            static_cast<std::uint16_t>(reversed(value) >> 40)};
  }
};

}  // namespace
}  // namespace nic_sim::mlx5

std::unique_ptr<nic_sim::Family> nic_sim::make_mlx5() { return std::make_unique<mlx5::Mlx5>(); }
