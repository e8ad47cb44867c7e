#pragma once

#include "runtime/host_path.hpp"

namespace railyard {

enum class Collective : std::uint8_t { barrier, allocate, deallocate, finalize };

/// The meeting that starts each collective call of the host: a dissemination barrier over the data path.
class HostBarrier {
 public:
  HostBarrier(int me, int pe_count, HostPath& path, Health& health)
      : me_(me), pe_count_(pe_count), path_(path), health_(health) {}

  /// Completes this PE's operations first. Ends the job if another PE has come for another call.
  void meet(Collective call);

 private:
  int me_;
  int pe_count_;
  HostPath& path_;
  Health& health_;
  std::uint64_t epoch_ = 0;
};

}  // namespace railyard
