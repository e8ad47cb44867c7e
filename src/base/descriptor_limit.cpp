#include "base/descriptor_limit.hpp"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/select.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>

namespace railyard {

std::size_t allow_descriptors(std::size_t count) {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return SIZE_MAX;
  static const rlim_t of_the_program = limit.rlim_cur;
  rlim_t wanted = of_the_program + count;
  // select() overruns its sets on higher descriptors, so a few of ours are no reason to let the program get such.
  if (count < FD_SETSIZE / 8) wanted = std::min<rlim_t>(wanted, FD_SETSIZE);
  const rlimit raised{std::clamp(wanted, limit.rlim_cur, limit.rlim_max), limit.rlim_max};
  return setrlimit(RLIMIT_NOFILE, &raised) == 0 ? raised.rlim_cur : limit.rlim_cur;
}

void occupy_closed_standard_descriptors() {
  for (;;) {
    const int lowest_free = open("/", O_PATH | O_CLOEXEC);
    if (lowest_free > STDERR_FILENO) close(lowest_free);
    if (lowest_free < 0 || lowest_free > STDERR_FILENO) return;
  }
}

}  // namespace railyard
