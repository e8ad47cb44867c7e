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
                  {0, settings, *heap, kHeapAlignment, scratch.bytes(), allocate_pages, 1, 1, true, nullptr, true});
  heap->bytes()[0] = std::byte{7};
  rail->flush_inbound();
  rail->poll_events();
  EXPECT_EQ(scratch.bytes()[0], std::byte{7});
}

TEST(FabricRail, AReadBehindWritesIsPostedOnlyOnceTheyHaveFinished) {
  struct NoPackets final : PacketReceiver {
    void receive(int /*sender*/, std::span<const std::byte> /*packet*/) override {}
  } receiver;
  const auto heap = make_shared_heap(kHeapAlignment, std::nullopt);
  const MemoryBlock scratch = allocate_pages(4096, std::nullopt);
  const Settings settings;
  const auto rail = open_fabric({{"net", "tcp"}, "lo", FabricChoice::Role::rail}, std::nullopt,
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

}  // namespace
}  // namespace railyard
