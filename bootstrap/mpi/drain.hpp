#pragma once

#include <sys/ioctl.h>
#include <sys/stat.h>

#include "base/backoff.hpp"
#include "base/stopwatch.hpp"

namespace railyard::bootstrap {

/// If the descriptor is a pipe, waits until its reader has taken all that it holds, or the time is up.
inline void drain_pipe(int descriptor, Seconds limit) {
  struct stat facts{};
  if (fstat(descriptor, &facts) != 0 || !S_ISFIFO(facts.st_mode)) return;
  Stopwatch waited;
  Backoff backoff(0);
  for (int unread = 0; ioctl(descriptor, FIONREAD, &unread) == 0 && unread != 0 && waited.elapsed() < limit;)
    backoff.wait();
}

}  // namespace railyard::bootstrap
