#include "memory/shared_heap.hpp"

#include <gmock/gmock.h>
#include <numa.h>
#include <sched.h>
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <railyard/error.hpp>
#include <thread>

#include "memory/mappings.hpp"
#include "memory/numa.hpp"

namespace railyard {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

long resident_pages(std::span<std::byte> range) {
  std::vector<unsigned char> pages(range.size() / page_size());
  EXPECT_EQ(mincore(range.data(), range.size(), pages.data()), 0);
  return std::ranges::count_if(pages, [](unsigned char page) { return (page & 1) != 0; });
}

TEST(SharedHeap, OnlyTouchedPagesCostMemory) {
  const auto heap = make_shared_heap(std::size_t{1} << 30, std::nullopt);
  heap->bytes().back() = std::byte{1};
  EXPECT_GE(resident_pages(heap->bytes()), 1);
  EXPECT_LE(resident_pages(heap->bytes()) * page_size(), 2 * kHeapAlignment);
}

TEST(SharedHeap, KeepsPagesThatAnotherThreadHasMadeResident) {
  for (int round = 0; round < 50; ++round) {
    const auto heap = make_shared_heap(kHeapAlignment, std::nullopt);
    std::jthread program([&] { heap->release_pages(0, kHeapAlignment); });
    heap->make_resident(kHeapAlignment);
    heap->bytes().back() = std::byte{1};
    program.join();
    ASSERT_EQ(heap->bytes().back(), std::byte{1});
  }
}

TEST(SharedHeap, APeersMappingSharesItsBytesAndItsAlignment) {
  const auto heap = make_shared_heap(kHeapAlignment, std::nullopt);
  const MemoryBlock mapped = make_shared_heap(kHeapAlignment, std::nullopt)->map_peer(heap->export_handle());
  mapped.data()[100] = std::byte{42};
  EXPECT_EQ(heap->bytes()[100], std::byte{42});
  EXPECT_EQ(reinterpret_cast<std::uintptr_t>(mapped.data()) % kHeapAlignment, 0U);
}

TEST(SharedHeap, AHandleWhoseDescriptorNowNamesAnotherFileIsRefused) {
  const std::string stale = make_shared_heap(kHeapAlignment, std::nullopt)->export_handle();
  const auto heap = make_shared_heap(kHeapAlignment, std::nullopt);
  EXPECT_THAT([&] { heap->map_peer(stale); }, ThrowsMessage<Error>(HasSubstr("it is another file")));
}

std::span<std::byte> map_page(void* place, int flags, int file = -1) {
  return {static_cast<std::byte*>(mmap(place, page_size(), PROT_READ | PROT_WRITE, flags, file, 0)), page_size()};
}

TEST(SharedHeap, DoesNotCutABufferOffFromItsFile) {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::tmpfile(), std::fclose);
  ASSERT_EQ(ftruncate(fileno(file.get()), static_cast<off_t>(page_size())), 0);
  const std::span<std::byte> page = map_page(nullptr, MAP_SHARED, fileno(file.get()));
  EXPECT_THAT([&] { make_shared_heap(kHeapAlignment, std::nullopt)->export_buffer(page); },
              ThrowsMessage<Error>(HasSubstr("a shared mapping of /")));
  munmap(page.data(), page.size());
}

TEST(SharedHeap, LeavesAloneWhatHasTakenAnExportedBuffersPlace) {
  const auto heap = make_shared_heap(kHeapAlignment, std::nullopt);
  const std::span<std::byte> page = map_page(nullptr, MAP_PRIVATE | MAP_ANONYMOUS);
  heap->export_buffer(page);
  EXPECT_FALSE(mappings_in(page).at(0).is_shared);
  {
    const ExportedBuffer exported = heap->export_buffer(page);
    map_page(page.data(), MAP_SHARED | MAP_ANONYMOUS | MAP_FIXED);
  }
  EXPECT_TRUE(mappings_in(page).at(0).is_shared);
  const ExportedBuffer outlives_its_memory = heap->export_buffer(page);
  munmap(page.data(), page.size());
}

TEST(PlainHeapAccess, CopiesEveryLengthAtEveryAlignmentAndNoMore) {
  std::array<std::byte, 300> source;
  std::ranges::generate(source, [next = 0]() mutable { return static_cast<std::byte>(++next % 255 + 1); });
  for (std::size_t offset = 0; offset < 8; ++offset) {
    for (std::size_t bytes = 0; bytes <= source.size(); ++bytes) {
      alignas(8) std::array<std::byte, 320> heap{};
      std::array<std::byte, 320> expected{};
      std::array<std::byte, 320> read{};
      std::copy_n(source.begin(), bytes, &expected[offset]);
      PlainHeapAccess access(heap.data());
      access.write(offset, source.data(), bytes);
      access.read(offset, &read[offset], bytes);
      ASSERT_EQ(heap, expected);
      ASSERT_EQ(read, expected);
    }
  }
}

TEST(Placement, EachPageIsChecked) {
  if (numa_available() < 0) GTEST_SKIP() << "this kernel or container refuses NUMA calls";
  const int node = numa_node_of_cpu(sched_getcpu());
  const MemoryBlock block = allocate_pages(8 * page_size(), node);
  EXPECT_THAT(nodes_of_pages(block.bytes()), testing::AllOf(testing::SizeIs(8), testing::Each(node)));
  ASSERT_EQ(madvise(block.data() + 5 * page_size(), page_size(), MADV_DONTNEED), 0);
  testing::internal::CaptureStderr();
  verify_placement(block.bytes(), node, "a ring");
  EXPECT_THAT(testing::internal::GetCapturedStderr(), HasSubstr("warning: 1 of the 8 pages of a ring are not on NUMA"));
}

TEST(Placement, ANodeThatDoesNotExistIsNotUsed) { EXPECT_EQ(placeable_node(999), std::nullopt); }

}  // namespace
}  // namespace railyard
