// What only a NIC with a GPU behind it would make a job do, tried on TCP.

#include <gmock/gmock.h>

#include <map>

#include "base/bytes.hpp"
#include "memory/shared_heap.hpp"
#include "transport/fabric/fi_endpoint.hpp"
#include "transport/fabric/gpu_calls.hpp"

namespace railyard {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Optional;

struct NoPackets final : PacketReceiver {
  void receive(int /*sender*/, std::span<const std::byte> /*packet*/) override {
    ADD_FAILURE() << "a packet was delivered";
  }
};

const std::vector<std::string> kTcpProviders = {"net", "tcp"};
constexpr HeapGpu kAmd{true, 3};
constexpr HeapGpu kNvidia{false, 3};

TEST(FabricRail, AFlushReadsTheOwnHeapThroughTheProvider) {
  const auto heap = make_shared_heap(kHeapAlignment, std::nullopt);
  const MemoryBlock scratch = allocate_pages(4096, std::nullopt);
  const Settings settings;
  const auto rail =
      open_fabric({kTcpProviders, "lo", FabricChoice::Role::rail}, std::nullopt,
                  {0, settings, *heap, kHeapAlignment, scratch.bytes(), allocate_pages, 1, 1, true, nullptr, true});
  heap->bytes()[0] = std::byte{7};
  rail->flush_inbound();
  rail->poll_events();
  EXPECT_EQ(scratch.bytes()[0], std::byte{7});
}

TEST(FabricRail, AReadBehindWritesIsPostedOnlyOnceTheyHaveFinished) {
  NoPackets receiver;
  const auto heap = make_shared_heap(kHeapAlignment, std::nullopt);
  const MemoryBlock scratch = allocate_pages(4096, std::nullopt);
  const Settings settings;
  const auto rail = open_fabric({kTcpProviders, "lo", FabricChoice::Role::rail}, std::nullopt,
                                {0, settings, *heap, kHeapAlignment, scratch.bytes(), allocate_pages, 1, 1, true});
  Link& link = rail->open(0, {});
  link.connect(link.address());
  link.take_heap_key(link.heap_key());
  const auto finish = [&] {
    while (link.has_unfinished() && !link.has_failed()) rail->poll(receiver);
  };
  link.read_behind_writes(Local::at(scratch.data()));  // the provider takes nothing at once until it has connected
  finish();

  heap->bytes()[4096] = std::byte{7};
  link.write(0, Local::in_heap(4096), 4096);
  link.read_behind_writes(Local::at(scratch.data()));
  EXPECT_EQ(link.counts.doorbells, 2U);
  finish();
  EXPECT_EQ(link.counts.doorbells, 3U);
  EXPECT_EQ(scratch.bytes()[0], std::byte{7});
}

TEST(FabricTcp, TheTargetOfAStreamOfTransfersSeesThatItIsBusy) {
  constexpr std::size_t kBytes = std::size_t{2} << 20;
  NoPackets receiver;
  const auto heap = make_shared_heap(round_up(2 * kBytes, kHeapAlignment), std::nullopt);
  const MemoryBlock scratch = allocate_pages(4096, std::nullopt);
  const Settings settings;
  const TransportParts parts{0, settings, *heap, 2 * kBytes, scratch.bytes(), allocate_pages, 1, 1, true};
  for (const char* const provider : {"", "tcp;ofi_rxm", "sockets"}) {
    const FabricChoice choice{*provider != 0 ? std::vector<std::string>{provider} : kTcpProviders, "lo"};
    const auto origin = open_fabric(choice, std::nullopt, parts);
    const auto target = open_fabric(choice, std::nullopt, parts);
    Link& link = origin->open(1, {});
    const Link& far_end = target->open(0, {});
    link.connect(far_end.address());
    link.take_heap_key(far_end.heap_key());
    EXPECT_EQ(link.limits.transfer_bytes, kBytes) << provider;
    for (const bool writes : {true, false}) {
      const std::uint64_t posts = link.counts.doorbells;
      writes ? link.write(0, Local::in_heap(kBytes), kBytes) : link.read(0, Local::in_heap(kBytes), kBytes);
      bool target_was_busy = false;
      const auto awaits_packet = [&] { return link.counts.doorbells == posts + 2 && !target_was_busy; };
      while ((link.has_unfinished() || awaits_packet()) && !link.has_failed()) {
        origin->poll(receiver);
        target_was_busy |= target->poll(receiver);
      }
      ASSERT_TRUE(target_was_busy) << provider << (writes ? ", write: " : ", read: ") << link.cause;
    }
  }
}

// Of the providers that need no NIC, only sockets tells an endpoint's default flags.
TEST(FabricRail, DeliveryCompletionIsNoDefaultOfTheEndpoint) {
  const fabric::FiEndpoint endpoint({{"sockets"}, "lo", FabricChoice::Role::rail}, std::nullopt);
  ASSERT_TRUE(endpoint.has_rma());
  std::uint64_t flags = FI_TRANSMIT;
  ASSERT_EQ(fi_control(&endpoint.get()->fid, FI_GETOPSFLAG, &flags), 0);
  EXPECT_EQ(flags & FI_DELIVERY_COMPLETE, 0U);
}

/// Host memory that claims to be a GPU's.
class ClaimedGpuHeap final : public HeapMemory {
 public:
  explicit ClaimedGpuHeap(HeapGpu gpu) : gpu_(gpu) {}
  std::span<std::byte> bytes() const override { return host_->bytes(); }
  std::optional<HeapGpu> gpu() const override { return gpu_; }
  HeapAccess& access() override { return host_->access(); }
  std::string export_handle() const override { return host_->export_handle(); }
  MemoryBlock map_peer(const std::string& handle) const override { return host_->map_peer(handle); }
  DmaBuf export_dmabuf() const override { return host_->export_dmabuf(); }
  void make_resident(std::size_t /*bytes*/) override {}

 private:
  HeapGpu gpu_;
  std::unique_ptr<HeapMemory> host_ = make_shared_heap(kHeapAlignment, std::nullopt);
};

TEST(FabricRail, AGpuThatTheProviderCannotReachIsStagedWithAWarning) {
  const MemoryBlock scratch = allocate_pages(4096, std::nullopt);
  const Settings settings;
  for (const HeapGpu gpu : {kAmd, kNvidia}) {
    ClaimedGpuHeap heap(gpu);
    testing::internal::CaptureStderr();
    const auto rail = open_fabric({{"sockets"}, "lo", FabricChoice::Role::rail}, std::nullopt,
                                  {0, settings, heap, kHeapAlignment, scratch.bytes(), allocate_pages, 1, 1, true});
    EXPECT_THAT(testing::internal::GetCapturedStderr(),
                ContainsRegex(std::string("staged through host memory, since sockets on lo .* GPU 3: .*built with ") +
                              (gpu.is_amd ? "ROCr" : "CUDA") + ".*RAILYARD_NET_GDR_LEVEL"));
    Link& link = rail->open(0, {});
    link.connect(link.address());
    EXPECT_FALSE(link.limits.one_sided);
  }
}

/// No provider without a NIC has these options, so an endpoint records them and answers as EFA or Slingshot would.
class GpuCalls : public testing::Test {
 protected:
  // As in libfabric's rdma/fi_endpoint.h from 1.19.
  static constexpr int kCudaApiPermitted = 10;
  static constexpr int kSharedMemoryPermitted = 11;
  using Options = std::map<int, bool>;

  std::optional<std::string> forbid(HeapGpu gpu, int answer_on_cuda, std::uint32_t version = FI_VERSION(1, 18)) {
    answer_on_cuda_ = answer_on_cuda;
    fi_ops_ep operations{.size = sizeof operations, .setopt = set_option};
    fid_ep endpoint{.fid = {.context = this}, .ops = &operations};
    return fabric::forbid_gpu_calls(endpoint, gpu, version);
  }

  Options options_;

 private:
  static int set_option(fid_t endpoint, int level, int option, const void* value, std::size_t bytes) {
    auto& test = *static_cast<GpuCalls*>(endpoint->context);
    EXPECT_EQ(level, FI_OPT_ENDPOINT);
    EXPECT_EQ(bytes, sizeof(bool));
    test.options_[option] = *static_cast<const bool*>(value);
    return option == kCudaApiPermitted ? test.answer_on_cuda_ : -FI_ENOPROTOOPT;
  }

  int answer_on_cuda_ = 0;
};

TEST_F(GpuCalls, AnAmdHeapKeepsRdmaOnSlingshotWithoutCuda) {
  EXPECT_EQ(forbid(kAmd, -FI_EOPNOTSUPP), std::nullopt);
  EXPECT_EQ(options_, (Options{{kSharedMemoryPermitted, false}}));
}

TEST_F(GpuCalls, AreForbiddenForAnNvidiaHeap) {
  EXPECT_EQ(forbid(kNvidia, 0), std::nullopt);
  EXPECT_EQ(options_, (Options{{kCudaApiPermitted, false}, {kSharedMemoryPermitted, false}}));
  EXPECT_EQ(forbid(kNvidia, -FI_ENOPROTOOPT), std::nullopt);
}

TEST_F(GpuCalls, ARefusalNamesItsRemedy) {
  EXPECT_THAT(forbid(kNvidia, -FI_EOPNOTSUPP), Optional(HasSubstr("GDRCopy")));
  EXPECT_THAT(forbid(kNvidia, -FI_EINVAL), Optional(HasSubstr("finds no CUDA")));
}

TEST_F(GpuCalls, AnOldLibfabricIsNotAsked) {
  EXPECT_EQ(forbid(kNvidia, -FI_EINVAL, FI_VERSION(1, 11)), std::nullopt);
  EXPECT_EQ(options_, Options());
}

TEST_F(GpuCalls, SlingshotRegistersNoHostMemoryWithTheGpu) {
  EXPECT_STREQ(std::getenv("FI_CXI_DISABLE_HOST_REGISTER"), "1");
}

}  // namespace
}  // namespace railyard
