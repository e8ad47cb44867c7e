#include "runtime/host_barrier.hpp"

#include <array>

#include "base/error.hpp"

namespace railyard {
namespace {

constexpr unsigned kCallBits = 2;
constexpr std::array<const char*, 1U << kCallBits> kNames = {"barrier", "allocate", "deallocate", "finalize"};

}  // namespace

void HostBarrier::meet(Collective call) {
  path_.quiet();
  const auto mine = static_cast<unsigned>(call);
  ++epoch_;
  // A peer can be one meeting ahead but not two, so with two sets of flags it never overwrites one that is unread.
  std::uint64_t flag =
      offsetof(detail::HeapHeader, host_barrier) + epoch_ % 2 * sizeof(detail::HeapHeader::host_barrier[0]);
  for (int distance = 1; distance < pe_count_; distance *= 2, flag += sizeof(detail::BarrierFlag)) {
    path_.notify((me_ + distance) % pe_count_, flag, epoch_ << kCallBits | mine);
    std::uint64_t seen = 0;
    path_.wait(kNames[mine], [&] { return (seen = path_.load(flag, sizeof seen)) >> kCallBits == epoch_; });
    if (const auto theirs = seen % kNames.size(); theirs != mine) {
      health_.fail({ErrorKind::usage,
                    fmt::format("PE {} called {} while PE {} called {}; all PEs must make the same collective calls in "
                                "the same order",
                                me_, kNames[mine], (me_ - distance + pe_count_) % pe_count_, kNames[theirs])});
      health_.check();
    }
  }
}

}  // namespace railyard
