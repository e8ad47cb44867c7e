#include <gmock/gmock.h>

#include <railyard/host.hpp>

#include "bench/checks.hpp"

namespace railyard {
namespace {

TEST(Bench, NoticesWorkThatWasNotDone) {
  using bench::Operation;
  init();
  const auto words = [] { return allocate<std::uint64_t>(9); };
  const bench::Buffers buffers{words(), words(), words(), words()};
  for (const Operation operation : {Operation::get, Operation::ping_pong, Operation::g, Operation::fetch_add}) {
    const bench::Work work{operation, 8, 5, buffers};
    bench::prepare(work, 1);
    EXPECT_THAT([&] { bench::check(work, 1); }, testing::ThrowsMessage<Error>(testing::HasSubstr("instead of")));
  }
  finalize();
}

}  // namespace
}  // namespace railyard
