// Through the public API: a parent that is no PE makes an id, and its children pass their numbers round a ring.

#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <railyard/host.hpp>

namespace {

constexpr int kPes = 3;

int be_pe(const railyard::UniqueId& id, int rank) try {
  railyard::init({.id = &id, .rank = rank, .size = kPes});
  int* const inbox = railyard::allocate<int>();
  railyard::p(inbox, railyard::my_pe(), (rank + 1) % railyard::n_pes());
  railyard::barrier();
  std::printf("PE %d heard from PE %d\n", railyard::my_pe(), *inbox);
  railyard::finalize();
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "caught: %s\n", error.what());
  return 1;
}

}  // namespace

int main() {
  const railyard::UniqueId id = railyard::unique_id();
  for (int rank = 0; rank < kPes; ++rank) {
    if (fork() == 0) std::exit(be_pe(id, rank));
  }
  bool failed = false;
  for (int status = 0; wait(&status) > 0;) failed |= status != 0;
  return failed ? 1 : 0;
}
