// Memory of the program's own as the target of transfers.

#include <gmock/gmock.h>

#include <railyard/counters.hpp>
#include <railyard/registered_buffer.hpp>

#include "runtime/pe/own_memory.hpp"
#include "runtime/pe/symmetric.hpp"

namespace railyard::on_pe {
namespace {

constexpr std::size_t kTargetBytes = 18 * 4096;

/// Once one has been registered, kernels keep off the fast path. So these come last.
class SymmetricBuffer : public testing::Test {
 protected:
  SymmetricBuffer() { get(buffer_, known_.data(), kTargetBytes, my_pe()); }

  std::vector<unsigned char> contents() const {
    put(landed_.data(), buffer_, kTargetBytes, my_pe());
    return landed_.values();
  }

  static void expect_refused(const std::function<void()>& call, const std::string& cause) {
    EXPECT_THAT(call, testing::ThrowsMessage<Error>(testing::HasSubstr(cause)));
  }

  const Symmetric<unsigned char> known_{pattern(kTargetBytes, my_pe())};
  const Symmetric<unsigned char> landed_{kTargetBytes};
  const OwnMemory memory_{kTargetBytes + 8192};
  unsigned char* const buffer_ = memory_.data() + (my_pe() % 2 + 1) * 4096;
};

TEST_F(SymmetricBuffer, TheHostPutsAndGetsAndItKeepsItsContents) {
  register_symmetric(buffer_, kTargetBytes);
  EXPECT_EQ(ptr(buffer_, next_pe()) != nullptr, ptr(known_.data(), next_pe()) != nullptr);
  get(landed_.data(), buffer_, kTargetBytes, next_pe());
  EXPECT_TRUE(landed_.values() == pattern(kTargetBytes, next_pe()));
  EXPECT_EQ(g(buffer_ + 9, next_pe()), pattern(10, next_pe())[9]);
  barrier();
  put(buffer_, known_.data(), kTargetBytes, next_pe());
  fence();
  p(buffer_ + 3, 0, next_pe());
  deregister_symmetric(buffer_);
  std::vector<unsigned char> expected = pattern(kTargetBytes, previous_pe());
  expected[3] = 0;
  EXPECT_TRUE(contents() == expected);
}

TEST_F(SymmetricBuffer, KernelsPutAndGetInOneOperation) {
  register_symmetric(buffer_, kTargetBytes);
  for (const Who who : {Who::thread, Who::block}) {
    const Symmetric<unsigned char> source(pattern(kTargetBytes, my_pe()));  // the kernel spoils it
    const std::uint64_t before = route_counters(next_pe()).puts;
    launch_transfer({who, Where::heap, true, false, buffer_, source, kTargetBytes, next_pe()});
    settle();
    EXPECT_LE(route_counters(next_pe()).puts - before, 1U);
    EXPECT_TRUE(contents() == pattern(kTargetBytes, previous_pe()));
    launch_transfer({who, Where::heap, false, true, buffer_, landed_, kTargetBytes, next_pe()});
    settle();
    EXPECT_TRUE(landed_.values() == pattern(kTargetBytes, my_pe()));
    get(buffer_, known_.data(), kTargetBytes, my_pe());
    barrier();
  }
  deregister_symmetric(buffer_);
}

TEST_F(SymmetricBuffer, MisuseIsRefusedOnAllPesAndTheJobGoesOn) {
  if (n_pes() > 1) expect_refused([&] { register_symmetric(buffer_, 4096 * (1 + my_pe())); }, "must pass the same");
  expect_refused([&] { register_symmetric(my_pe() == 0 ? nullptr : buffer_, 4096); }, "on PE 0, 4096 bytes");
  expect_refused([&] { register_symmetric(known_, 4096); }, "lies in the heap");
  expect_refused([&] { deregister_symmetric(buffer_); }, "no symmetric buffer starts");
  register_symmetric(buffer_, 8192);
  expect_refused([&] { register_symmetric(buffer_ + 4096, 8192); }, "overlap");
  expect_refused([&] { put(buffer_ + 1, known_.data(), 8192, next_pe()); }, "is outside");
  expect_refused([&] { atomic(reinterpret_cast<Word*>(buffer_), Atomic::add, 1, next_pe()); }, "is outside");
  deregister_symmetric(buffer_);
  expect_refused([&] { p(buffer_, 1, next_pe()); }, "still registered");
}

}  // namespace
}  // namespace railyard::on_pe
