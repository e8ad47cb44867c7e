#include <gmock/gmock.h>

#include <array>
#include <railyard/host.hpp>

#include "bench/checks.hpp"

namespace railyard {
namespace {

TEST(Bench, NoticesWorkThatWasNotDone) {
  using bench::Collective;
  using bench::Operation;
  init();
  const auto words = [] { return allocate<std::uint64_t>(9); };
  const bench::Buffers buffers{words(), words(), words(), words()};
  const auto complains = testing::ThrowsMessage<Error>(testing::HasSubstr("instead of"));
  const auto skip = [&](const auto& work) {
    bench::prepare(work, 1);
    EXPECT_THAT([&] { bench::check(work, 1); }, complains);
  };
  for (const Operation operation :
       {Operation::put, Operation::get, Operation::ping_pong, Operation::g, Operation::fetch_add}) {
    skip(bench::Work{operation, 8, 5, buffers, 0, true, true});
  }
  for (const Collective collective : {Collective::broadcast, Collective::all_reduce, Collective::all_to_all}) {
    skip(bench::TeamWork{collective, 8, 5, buffers});
  }

  const std::array transfers{bench::RowTransfer{0, 0, 0}};
  const bench::Exchange exchange{transfers.data(), 1, 4, 1, buffers};
  bench::prepare(exchange, 2, 1);
  put_signal(buffers.destination, buffers.source, 4, {buffers.flag, 1}, 0);
  bench::check(exchange, transfers, 1);
  put(buffers.destination, buffers.source, 5, 0);
  EXPECT_THAT([&] { bench::check(exchange, transfers, 1); }, complains) << "an overrun";
  finalize();
}

}  // namespace
}  // namespace railyard
