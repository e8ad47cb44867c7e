#include "transport/own_heap.hpp"

#include <gtest/gtest.h>

#include <array>

namespace railyard {
namespace {

class SmallHeap final : public HeapMemory {
 public:
  explicit SmallHeap(bool on_gpu) : on_gpu_(on_gpu) {}

  std::span<std::byte> bytes() const override { return {}; }
  std::optional<HeapGpu> gpu() const override { return on_gpu_ ? std::optional(HeapGpu{}) : std::nullopt; }
  HeapAccess& access() override { return access_; }
  std::string export_handle() const override { return {}; }
  MemoryBlock map_peer(const std::string& /*handle*/) const override { return {}; }
  DmaBuf export_dmabuf() const override { return {}; }
  void make_resident(std::size_t /*bytes*/) override {}

 private:
  bool on_gpu_;
  alignas(8) std::array<std::byte, 8> word_{};
  PlainHeapAccess access_{word_.data()};
};

struct UpdatingNic final : Transport {
  static constexpr std::uint64_t kOldWord = 7;

  Link& open(int /*pe*/, const CandidatePath& /*way*/) override { std::abort(); }
  void ring() override {}
  bool poll(PacketReceiver& /*receiver*/) override { return false; }
  bool is_updater() const override { return true; }
  std::uint64_t update(std::uint64_t /*offset*/, WordUpdate /*update*/) override { return kOldWord; }
};

TEST(OwnHeap, OnAGpuEvenAtomicsOfFourBytesTakeTheNicAndNoCopy) {
  TransportSet transports([](const CandidatePath&, std::size_t) { return std::make_unique<UpdatingNic>(); }, 0);
  transports.for_way({});
  for (const bool on_gpu : {true, false}) {
    SmallHeap memory(on_gpu);
    EXPECT_EQ(OwnHeap(memory, transports).atomic(0, {WordOp::add, 4, 1, 0}), on_gpu ? UpdatingNic::kOldWord : 0);
  }
}

}  // namespace
}  // namespace railyard
