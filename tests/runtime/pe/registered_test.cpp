// Registered buffers as the local ends of transfers.

#include <gmock/gmock.h>

#include <list>
#include <optional>
#include <railyard/counters.hpp>
#include <railyard/registered_buffer.hpp>

#include "runtime/pe/own_memory.hpp"
#include "runtime/pe/symmetric.hpp"

namespace railyard::on_pe {
namespace {

/// A buffer that starts and ends inside a page, and holds this PE's pattern. So does `known`.
class OwnTransfers {
 public:
  explicit OwnTransfers(std::size_t size)
      : bytes(size), known(pattern(size, my_pe())), landed(size), memory_(size + 4096) {
    get(local, known.data(), bytes, my_pe());
    registration.emplace(local, bytes);
  }

  /// Checks a put from the buffer to the next PE, and returns how many operations it took.
  template <class Put>
  std::uint64_t count_put(Put start) {
    get(local, known.data(), bytes, my_pe());
    landed.fill(std::vector<unsigned char>(bytes));
    barrier();
    const std::uint64_t before = route_counters(next_pe()).puts;
    start();
    settle();
    const std::uint64_t operations = route_counters(next_pe()).puts - before;
    EXPECT_TRUE(landed.values() == pattern(bytes, previous_pe()));
    return operations;
  }

  /// The same for a get.
  template <class Get>
  std::uint64_t count_get(Get start) {
    landed.fill(std::vector<unsigned char>(bytes));
    get(local, landed.data(), bytes, my_pe());
    const std::uint64_t before = route_counters(next_pe()).gets;
    start();
    settle();
    const std::uint64_t operations = route_counters(next_pe()).gets - before;
    put(landed.data(), local, bytes, my_pe());
    EXPECT_TRUE(landed.values() == pattern(bytes, next_pe()));
    return operations;
  }

  std::uint64_t kernel_put(Who who, bool blocking) {
    return count_put([&] { launch_transfer({who, Where::heap, true, blocking, landed, local, bytes, next_pe()}); });
  }

  std::uint64_t kernel_get(Who who, bool blocking) {
    return count_get([&] { launch_transfer({who, Where::heap, false, blocking, known, local, bytes, next_pe()}); });
  }

  /// Direct loads and stores are not counted.
  std::uint64_t counted(std::uint64_t operations) const { return ptr(known.data(), next_pe()) ? 0 : operations; }

  const std::size_t bytes;
  const Symmetric<unsigned char> known;
  const Symmetric<unsigned char> landed;

 private:
  OwnMemory memory_;

 public:
  unsigned char* const local = memory_.data() + 24;
  std::optional<RegisteredBuffer> registration;
};

constexpr std::size_t kBufferBytes = 18 * 4096;

TEST(Registered, AKernelPutsFourMibInOneOperation) {
  OwnTransfers own(4 << 20);
  EXPECT_EQ(own.kernel_put(Who::block, true), own.counted(1));
}

TEST(Registered, EachGroupPutsAndGetsInOneOperation) {
  OwnTransfers own(kBufferBytes);
  for (const Who who : {Who::thread, Who::wave, Who::block}) {
    for (const bool blocking : {true, false}) {
      EXPECT_EQ(own.kernel_put(who, blocking), own.counted(1));
      EXPECT_EQ(own.kernel_get(who, blocking),
                own.counted(kernels_get_in_place() ? 1 : own.bytes / detail::kBounceBytes));
    }
  }
}

TEST(Registered, TheHostAndStreamsUseIt) {
  OwnTransfers on(kBufferBytes);
  EXPECT_EQ(on.count_put([&] { put(on.landed.data(), on.local, on.bytes, next_pe()); }), on.counted(1));
  EXPECT_EQ(on.count_get([&] { get_nbi(on.local, on.known.data(), on.bytes, next_pe()); }), on.counted(1));
  EXPECT_LE(on.count_put([&] { OnStream(nullptr).put(on.landed.data(), on.local, on.bytes, next_pe()); }), 2U);
  EXPECT_LE(on.count_get([&] { OnStream(nullptr).get(on.local, on.known.data(), on.bytes, next_pe()); }),
            kernels_get_in_place() ? 2 : on.bytes / detail::kBounceBytes + 1);
}

TEST(Registered, MemoryThatIsNotAllRegisteredTakesBounceSlots) {
  OwnTransfers own(3 * 4096);
  own.registration.reset();
  EXPECT_EQ(own.kernel_put(Who::block, true), own.counted(6));
  own.registration.emplace(own.local, own.bytes - 1);
  EXPECT_EQ(own.kernel_get(Who::block, true), own.counted(6));
  own.registration.emplace(own.local + 1, own.bytes - 1);
  EXPECT_EQ(own.kernel_put(Who::block, true), own.counted(6));
}

TEST(Registered, DeregistrationCompletesWhatIsInFlight) {
  const Symmetric<unsigned char> known(pattern(kBufferBytes, my_pe()));
  const Symmetric<unsigned char> landed(kBufferBytes);
  std::vector<unsigned char> source = pattern(kBufferBytes, my_pe());
  std::vector<unsigned char> fetched(kBufferBytes);
  {
    const RegisteredBuffer registered(source.data(), kBufferBytes);
    put_nbi(landed.data(), source.data(), kBufferBytes, next_pe());
  }
  std::ranges::fill(source, 0);
  {
    const RegisteredBuffer registered(fetched.data(), kBufferBytes);
    get_nbi(fetched.data(), known.data(), kBufferBytes, next_pe());
  }
  EXPECT_TRUE(fetched == pattern(kBufferBytes, next_pe()));
  barrier();
  EXPECT_TRUE(landed.values() == pattern(kBufferBytes, previous_pe()));
}

TEST(Registered, BadRangesAndOneTooManyAreRefused) {
  const auto expect_refused = [](const void* start, std::size_t bytes, const std::string& cause) {
    EXPECT_THAT([&] { const RegisteredBuffer buffer(start, bytes); },
                testing::ThrowsMessage<Error>(testing::HasSubstr(cause)));
  };
  OwnTransfers own(4096);
  own.registration.reset();
  const std::vector<char> bytes(RegisteredBuffer::kMost);
  expect_refused(nullptr, 8, "are no buffer");
  expect_refused(bytes.data(), 0, "are no buffer");
  expect_refused(bytes.data(), SIZE_MAX, "are no buffer");
  std::list<RegisteredBuffer> all;
  for (const char& byte : bytes) all.emplace_back(&byte, 1);
  expect_refused(bytes.data(), 2, "overlap a registered buffer");
  expect_refused(own.local, own.bytes, "has all its 64 registered buffers");
  all.pop_back();
  own.registration.emplace(own.local, own.bytes);
  EXPECT_EQ(own.kernel_put(Who::thread, true), own.counted(1));
}

}  // namespace
}  // namespace railyard::on_pe
