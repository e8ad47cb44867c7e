#include "transport/heap_atomics.hpp"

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

struct FakeNic final : UpdatingNic {
  std::optional<std::uint64_t> update(std::uint64_t /*offset*/, WordUpdate /*update*/) override { return old_word; }

  std::optional<std::uint64_t> old_word = 7;
};

TEST(HeapAtomics, OnAGpuEvenAtomicsOfFourBytesTakeTheNicAndNoCopy) {
  FakeNic nic;
  for (const bool on_gpu : {true, false}) {
    SmallHeap memory(on_gpu);
    HeapAtomics atomics(memory);
    atomics.use_nic(nic);
    EXPECT_EQ(atomics.apply(0, {WordOp::add, 4, 1, 0}), on_gpu ? 7U : 0U);
  }
}

TEST(HeapAtomics, TheProxyTakesOverFromANicThatHasFailed) {
  FakeNic nic;
  SmallHeap memory(false);
  HeapAtomics atomics(memory);
  atomics.use_nic(nic);
  EXPECT_EQ(atomics.apply(0, {WordOp::add, 8, 1, 0}), 7U);
  nic.old_word.reset();
  EXPECT_EQ(atomics.apply(0, {WordOp::add, 8, 1, 0}), 0U);
  EXPECT_EQ(atomics.apply(0, {WordOp::load, 8, 0, 0}), 1U);
}

}  // namespace
}  // namespace railyard
