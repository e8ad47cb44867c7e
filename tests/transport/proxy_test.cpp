// What the proxy's thread does while it has no work, by the kernel's count of its sleeps.

#include "transport/proxy/proxy.hpp"

#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <set>

#include "transport/fakes.hpp"

namespace railyard::test {
namespace {

using namespace std::chrono_literals;
using Path = std::filesystem::path;

std::set<Path> proxy_threads() {
  std::set<Path> threads;
  for (const auto& thread : std::filesystem::directory_iterator("/proc/self/task")) {
    std::string name;
    if (std::ifstream(thread.path() / "comm") >> name && name == "railyard-proxy") threads.insert(thread);
  }
  return threads;
}

class IdleProxy {
 public:
  explicit IdleProxy(Proxy::Idle idle)
      : others_(proxy_threads()),
        proxy_({&pe_.queue}, pe_.status, [](const Error& error) { FAIL() << error.what(); }, {.idle = idle}) {
    for (; thread_.empty(); std::this_thread::yield()) {
      for (const Path& thread : proxy_threads()) {
        if (!others_.contains(thread)) thread_ = thread;
      }
    }
  }

  Proxy* operator->() { return &proxy_; }

  long sleeps() const {
    std::ifstream status(thread_ / "status");
    for (std::string word; status >> word && word != "voluntary_ctxt_switches:";) continue;
    long count = -1;
    status >> count;
    return count;
  }

 private:
  std::set<Path> others_;
  FakePe pe_{{}, nullptr};
  Proxy proxy_;
  Path thread_;
};

/// A proxy that sleeps is the clock: it shows that the one that spins has had as many chances to.
void expect_no_sleep(const std::function<void(IdleProxy&)>& host) {
  IdleProxy sleeper(Proxy::Idle::spins_then_sleeps);
  IdleProxy spinner(Proxy::Idle::spins);
  if (sleeper.sleeps() < 0) GTEST_SKIP() << "this kernel does not count sleeps";
  while (sleeper.sleeps() < 250) {
    host(sleeper);
    host(spinner);
    std::this_thread::sleep_for(100us);
  }
  EXPECT_LT(spinner.sleeps(), 10) << "only its start and page faults may have put it to sleep";
}

TEST(SpinningProxy, NeverSleeps) {
  expect_no_sleep([](IdleProxy&) {});
}

TEST(SpinningProxy, NeverSleepsWhileAHostThreadWaits) {
  expect_no_sleep([](IdleProxy& proxy) {
    for (int turn = 0; turn < 16; ++turn) proxy->progress();
  });
}

}  // namespace
}  // namespace railyard::test
