// Runs under scripts/nic-sim. The vendor's own provider posts seeded requests, and our encoder must give the same
// bytes for each: the ring's entry, the record or the table's row, and the doorbell.

#include <gtest/gtest.h>

#include <array>
#include <railyard/device/backend/nic/bnxt.hpp>
#include <railyard/device/backend/nic/ionic.hpp>
#include <railyard/device/backend/nic/mlx5.hpp>
#include <random>

#include "nic_sim/nic.hpp"

namespace railyard::detail {
namespace {

constexpr std::uint32_t kRequests = 70'000;  // past the 16-bit index
constexpr unsigned kInFlight = 100;
constexpr unsigned kMtu = 256;
constexpr unsigned kLargest = 3 * kMtu;
constexpr std::uint32_t kFirstPsn = 0xfff000;  // it wraps too

template <class T>
auto owned(T* object, int (*destroy)(T*)) {
  if (object == nullptr) throw std::system_error(errno, std::generic_category());
  return std::shared_ptr<T>(object, destroy);
}

std::shared_ptr<ibv_context> open_first_device() {
  const std::unique_ptr<ibv_device*, decltype(&ibv_free_device_list)> list(ibv_get_device_list(nullptr),
                                                                           ibv_free_device_list);
  if (!list || *list == nullptr) throw std::runtime_error("there is no NIC; run this under scripts/nic-sim");
  return owned(ibv_open_device(*list), ibv_close_device);
}

/// A queue pair that is connected to itself.
class Provider {
 public:
  Provider() {
    ibv_qp_attr attributes{.qp_state = IBV_QPS_INIT, .qp_access_flags = kAccess, .port_num = 1};
    change(attributes, IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS);
    attributes = {.qp_state = IBV_QPS_RTR,
                  .path_mtu = IBV_MTU_256,
                  .rq_psn = kFirstPsn,
                  .dest_qp_num = number(),
                  .ah_attr = {.grh = {.sgid_index = 1, .hop_limit = 64}, .is_global = 1, .port_num = 1},
                  .max_dest_rd_atomic = 16};
    EXPECT_EQ(ibv_query_gid(context_.get(), 1, 1, &attributes.ah_attr.grh.dgid), 0);
    change(attributes, IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC |
                           IBV_QP_MIN_RNR_TIMER);
    attributes = {.qp_state = IBV_QPS_RTS, .sq_psn = kFirstPsn, .max_rd_atomic = 16, .timeout = 20, .retry_cnt = 7};
    change(attributes, IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_SQ_PSN | IBV_QP_MAX_QP_RD_ATOMIC);
  }

  std::uint32_t number() const { return pair_->qp_num; }

  WorkRequest any_request(std::mt19937_64& random) const {
    const auto place = [&] { return reinterpret_cast<std::uintptr_t>(&memory_[random() % (memory_.size() / 2)]); };
    WorkRequest request{.op = static_cast<NicOp>(random() % 5),
                        .is_signalled = random() % 4 == 0,
                        .is_fenced = random() % 8 == 0,
                        .bytes = 8,
                        .remote = place(),
                        .remote_key = region_->rkey,
                        .local = place(),
                        .local_key = region_->lkey};
    if (!request.is_atomic()) request.bytes = 1 + random() % (request.op == NicOp::write_inline ? 16 : kLargest);
    std::array<std::uint64_t, 2> data{};
    const std::array<std::uint64_t, 2> noise{random(), random()};
    std::memcpy(data.data(), noise.data(),
                request.op == NicOp::write_inline   ? request.bytes
                : request.op == NicOp::compare_swap ? 16
                                                    : 8);
    request.first = data[0];
    request.second = data[1];
    return request;
  }

  void post(const WorkRequest& request) {
    constexpr std::array kOpcodes{IBV_WR_RDMA_WRITE, IBV_WR_RDMA_WRITE, IBV_WR_RDMA_READ, IBV_WR_ATOMIC_CMP_AND_SWP,
                                  IBV_WR_ATOMIC_FETCH_AND_ADD};
    const bool is_inline = request.op == NicOp::write_inline;
    const std::array data{request.first, request.second};
    ibv_sge piece{is_inline ? reinterpret_cast<std::uintptr_t>(&data) : request.local, request.bytes,
                  request.local_key};
    ibv_send_wr work{.sg_list = &piece, .num_sge = 1, .opcode = kOpcodes.at(static_cast<std::size_t>(request.op))};
    work.send_flags = (is_inline ? IBV_SEND_INLINE : 0) | (request.is_fenced ? IBV_SEND_FENCE : 0) |
                      (request.is_signalled ? IBV_SEND_SIGNALED : 0);
    if (request.op == NicOp::compare_swap) {
      work.wr.atomic = {request.remote, request.second, request.first, request.remote_key};
    } else if (request.op == NicOp::fetch_add) {
      work.wr.atomic = {request.remote, request.first, 0, request.remote_key};
    } else {
      work.wr.rdma = {request.remote, request.remote_key};
    }
    ibv_send_wr* refused = nullptr;
    ASSERT_EQ(ibv_post_send(pair_.get(), &work, &refused), 0);
    signalled_ += request.is_signalled ? 1 : 0;
  }

  void drain() {
    for (ibv_wc completion{}; signalled_ != 0; sched_yield()) {
      signalled_ -= ibv_poll_cq(completions_.get(), 1, &completion);
      ASSERT_EQ(completion.status, IBV_WC_SUCCESS);
    }
  }

 private:
  static constexpr unsigned kAccess =
      IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_ATOMIC;

  ibv_qp* make_pair() const {
    ibv_qp_init_attr wanted{
        .send_cq = completions_.get(), .recv_cq = completions_.get(), .cap = {127, 1, 1, 1, 16}, .qp_type = IBV_QPT_RC};
    return ibv_create_qp(domain_.get(), &wanted);
  }

  void change(ibv_qp_attr& attributes, int mask) const {
    EXPECT_EQ(ibv_modify_qp(pair_.get(), &attributes, mask | IBV_QP_STATE), 0);
  }

  std::vector<std::uint64_t> memory_ = std::vector<std::uint64_t>(1024);
  std::shared_ptr<ibv_context> context_ = open_first_device();
  std::shared_ptr<ibv_pd> domain_ = owned(ibv_alloc_pd(context_.get()), ibv_dealloc_pd);
  std::shared_ptr<ibv_mr> region_ =
      owned(ibv_reg_mr(domain_.get(), memory_.data(), memory_.size() * sizeof memory_[0], kAccess), ibv_dereg_mr);
  std::shared_ptr<ibv_cq> completions_ = owned(ibv_create_cq(context_.get(), 256, nullptr, nullptr, 0), ibv_destroy_cq);
  std::shared_ptr<ibv_qp> pair_ = owned(make_pair(), ibv_destroy_qp);
  int signalled_ = 0;
};

/// check_record(request, entry, record) is for what else the family writes.
template <class Nic>
void compare_with_provider(unsigned units_in_entry, auto check_record) {
  using Words = std::array<std::uint64_t, Nic::kEntryBytes / sizeof(std::uint64_t)>;
  Provider provider;
  nic_sim::Nic& nic = nic_sim::Nic::instance();
  const nic_sim::RingPlace ring = nic.ring_of(provider.number());
  const std::uint32_t entries = ring.entries / units_in_entry;
  ASSERT_TRUE(std::has_single_bit(entries)) << entries;
  std::mt19937_64 random(16);
  for (std::uint32_t number = 0; number < kRequests && !testing::Test::HasFailure(); ++number) {
    SCOPED_TRACE(number);
    const RingEntry entry{provider.number(), entries - 1, number};
    const bool ends_burst = (number + 1) % kInFlight == 0;
    WorkRequest request = provider.any_request(random);
    request.is_signalled |= ends_burst;

    // Some providers leave the last lap's bytes in fields that the NIC ignores.
    std::byte* const theirs = ring.start + entry.index() * sizeof(Words);
    std::memset(theirs, 0, sizeof(Words));
    provider.post(request);
    Words ours{};
    Nic::encode(request, entry, [&](std::size_t part, std::uint64_t low, std::uint64_t high) {
      ours.at(2 * part) = low;
      ours.at(2 * part + 1) = high;
    });
    EXPECT_EQ(ours, nic_sim::load_le<Words>(theirs)) << "operation " << static_cast<int>(request.op);
    EXPECT_EQ(Nic::doorbell(request, entry), nic.last_doorbell_of(provider.number()));
    check_record(request, entry, ring.record);
    if (ends_burst) provider.drain();
  }
}

TEST(Encoder, mlx5) {
  compare_with_provider<Mlx5>(1, [](const WorkRequest&, RingEntry entry, const std::byte* record) {
    EXPECT_EQ(Mlx5::record(entry), nic_sim::load_le<std::uint32_t>(record));
  });
}

TEST(Encoder, bnxt) {
  std::uint32_t psn = kFirstPsn;
  compare_with_provider<Bnxt>(Bnxt::kSlots, [&](const WorkRequest& request, RingEntry entry, const std::byte* table) {
    const std::uint32_t packets = (request.bytes + kMtu - 1) / kMtu;
    EXPECT_EQ(Bnxt::table_value(entry, std::exchange(psn, psn + packets), packets),
              nic_sim::load_le<std::uint64_t>(table + Bnxt::table_row(entry) * sizeof(std::uint64_t)));
  });
}

TEST(Encoder, ionic) {
  compare_with_provider<Ionic>(1, [](const WorkRequest&, RingEntry, const std::byte*) {});
}

}  // namespace
}  // namespace railyard::detail
