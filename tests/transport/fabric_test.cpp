// What only a NIC with a GPU behind it would make a job do, tried on TCP.

#include <gtest/gtest.h>

#include "memory/shared_heap.hpp"
#include "transport/fabric/fabric_transport.hpp"

namespace railyard {
namespace {

TEST(FabricRail, AFlushReadsTheOwnHeapThroughTheProvider) {
  const auto heap = make_shared_heap(kHeapAlignment, std::nullopt);
  const MemoryBlock scratch = allocate_pages(4096, std::nullopt);
  const Settings settings;
  const auto rail =
      open_fabric({{"net", "tcp"}, "lo", FabricChoice::Role::rail}, std::nullopt,
                  {0, settings, *heap, kHeapAlignment, scratch.bytes(), allocate_pages, 1, 1, true, false, true});
  heap->bytes()[0] = std::byte{7};
  rail->flush_inbound();
  rail->watch();
  EXPECT_EQ(scratch.bytes()[0], std::byte{7});
}

}  // namespace
}  // namespace railyard
