// A PE whose job goes wrong, or starts and ends, in the way that its argument names.

#include <malloc.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <functional>
#include <map>
#include <railyard/collectives.hpp>
#include <railyard/counters.hpp>
#include <thread>

#include "runtime/pe/order_kernels.hpp"
#include "runtime/pe/stopped.hpp"
#include "runtime/pe/symmetric.hpp"
#include "runtime/pe/team_kernels.hpp"

namespace railyard::on_pe {
namespace {

using namespace std::chrono_literals;

void send_with_no_fence(Send how) {
  const Symmetric<Rounds> memory;
  launch_sends(memory, how, 300);
  settle();
  if (memory.value().errors != 0) std::puts("stale");
}

/// The last PE does `last` a moment after the others have begun `rest`.
void split_roles(const std::function<void()>& last, const std::function<void(Word*)>& rest) {
  Word* const word = allocate<Word>();
  p(word, 0, my_pe());
  barrier();
  if (my_pe() != n_pes() - 1) return rest(word);
  std::this_thread::sleep_for(100ms);
  last();
}

void die() { raise(SIGKILL); }

void wait_in_kernel(const Word* word, bool by_test) {
  launch_wait(word, 1, by_test);
  synchronize();
}

void report_resident_kib() {
  std::ifstream statm("/proc/self/statm");
  long pages = 0;
  statm >> pages >> pages;
  std::printf("%ld\n", pages * sysconf(_SC_PAGESIZE) / 1024);
}

/// Neither the heap nor the libraries' code is anonymous memory.
long own_kib() {
  std::ifstream status("/proc/self/status");
  for (std::string word; status >> word && word != "RssAnon:";) continue;
  long kib = 0;
  status >> kib;
  return kib;
}

std::size_t connected_peers() {
  std::size_t count = 0;
  for (int pe = 0; pe < n_pes(); ++pe) count += route_counters(pe).connections != 0 ? 1 : 0;
  return count;
}

void exchange_with_all() {
  const std::size_t at_init = connected_peers();
  std::vector<Word> mine(n_pes());
  std::iota(mine.begin(), mine.end(), my_pe() * n_pes());
  const Symmetric<Word> from(mine);
  const Symmetric<Word> to(mine.size());
  all_to_all(world(), to.data(), from.data(), 1);
  const std::vector<Word> got = to.values();
  for (int pe = 0; pe < n_pes(); ++pe) {
    if (got[pe] != static_cast<Word>(pe) * n_pes() + my_pe()) throw std::runtime_error("a wrong word");
  }
  std::printf("%zu %zu %ld\n", at_init, connected_peers(), own_kib());
}

void report_growth() {
  const auto holdings = [] {
    std::ifstream maps("/proc/self/maps");
    return std::array<long, 3>{static_cast<long>(mallinfo2().uordblks),
                               std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {}),
                               std::count(std::istreambuf_iterator<char>(maps), {}, '\n')};
  };
  const auto repeat = [](int rounds) {
    for (int round = 0; round < rounds; ++round) {
      char* const block = allocate<char>(1 << (round % 20));
      const Team team = split(world(), round % 2, 1, n_pes() - round % 2);
      if (team) barrier(team);
      if (team) destroy(team);
      deallocate(block);
    }
  };
  repeat(40);
  const auto before = holdings();
  repeat(1000);
  const auto after = holdings();
  std::printf("%ld %ld %ld\n", after[0] - before[0], after[1] - before[1], after[2] - before[2]);
}

/// The proxy's thread starts as the routes are probed.
void die_with_the_first_proxy() {
  for (;; std::this_thread::yield()) {
    std::error_code gone;
    for (const auto& task : std::filesystem::directory_iterator("/proc/self/task", gone)) {
      std::string name;
      if (std::ifstream(task.path() / "comm") >> name; name == "railyard-proxy") die();
    }
  }
}

/// Prints the operations and the bytes that one all-reduce has sent over the network.
void count_large_reduction(void (*start)(const TeamCall&)) {
  constexpr std::size_t kCount = 1 << 20;
  std::vector<double> values(kCount);
  for (std::size_t i = 0; i < kCount; ++i) values[i] = static_cast<double>(i * (my_pe() + 1));
  const Symmetric<double> from(values);
  const Symmetric<double> to(kCount);
  const auto traffic = [] {
    std::array<std::uint64_t, 2> sums{};
    for (int pe = 0; pe < n_pes(); ++pe) {
      const RouteCounters route = route_counters(pe);
      sums[0] += route.puts + route.gets + route.atomics + route.kernel_requests;
      sums[1] += route.bytes_put + route.bytes_got;
    }
    return sums;
  };
  const auto before = traffic();
  start({Exchange::sum, world(), to, from, kCount});
  settle();
  const auto after = traffic();
  for (std::size_t i = 0; i < kCount; ++i) values[i] = static_cast<double>(i) * n_pes() * (n_pes() + 1) / 2;
  if (to.values() != values) throw std::runtime_error("WRONG RESULT");
  std::puts((std::to_string(after[0] - before[0]) + " " + std::to_string(after[1] - before[1])).c_str());
}

const std::map<std::string_view, std::function<void()>>& scenarios() {
  static const std::map<std::string_view, std::function<void()>> all = {
      {"nothing", [] {}},
      {"dies-during-barrier", [] { split_roles(die, [](Word*) { barrier(); }); }},
      {"dies-during-allocate", [] { split_roles(die, [](Word*) { allocate<int>(); }); }},
      {"dies-during-host-wait", [] { split_roles(die, [](Word* word) { wait_until(word, Compare::eq, 1); }); }},
      {"dies-during-kernel-wait", [] { split_roles(die, [](Word* word) { wait_in_kernel(word, false); }); }},
      {"dies-during-kernel-test", [] { split_roles(die, [](Word* word) { wait_in_kernel(word, true); }); }},
      {"dies-during-gets",
       [] {
         split_roles(die, [](Word* word) {
           for (;; quiet()) g(word, n_pes() - 1);
         });
       }},
      {"dies-during-init", [] { barrier(); }},
      {"exchanges-with-all", exchange_with_all},
      {"allocates-and-splits", report_growth},
      {"serves-while-busy",
       [] {
         const Symmetric<Word> words(1 << 16);
         if (my_pe() == 1) {
           while (__atomic_load_n(words.data(), __ATOMIC_ACQUIRE) != 100) continue;
           return;
         }
         std::vector<Word> copy(1 << 16);
         for (int round = 0; round < 100; ++round) {
           get(copy.data(), words.data(), round % 2 == 0 ? 1 : copy.size(), 1);
           if (fetch_atomic(words.data(), Atomic::add, 1, 1) != copy[0]) throw std::runtime_error("a wrong word");
         }
       }},
      {"exits-early", [] { split_roles([] { std::exit(0); }, [](Word*) { barrier(); }); }},
      {"finalizes-early", [] { split_roles([] {}, [](Word*) { barrier(); }); }},
      {"is-stopped-for-a-while",
       [] {
         auto* const process = allocate<pid_t>();
         if (my_pe() == n_pes() - 1) p(process, getpid(), 0);
         split_roles([] { std::ignore = std::system("kill -STOP $PPID; sleep 5; kill -CONT $PPID"); },
                     [=](Word* word) {
                       wait_until_stopped(g(process, 0));
                       fetch_atomic(word, Atomic::set, 1, n_pes() - 1);
                     });
       }},
      {"kernel-names-no-pe",
       [] {
         launch_put(allocate<Word>(), 1, my_pe() == 0 ? 99 : 0);
         settle();
       }},
      {"kernel-names-no-pe-while-the-host-waits",
       [] {
         Word* const word = allocate<Word>();
         p(word, 0, my_pe());
         if (my_pe() == 0) launch_put(word, 1, 99);
         wait_until(word, Compare::eq, 1);
       }},
      {"kernel-leaves-the-heap",
       [] {
         launch_put(allocate<Word>() + (my_pe() == 0 ? 1 << 20 : 0), 1, next_pe());
         settle();
       }},
      {"kernels-disagree",
       [] {
         auto* const values = allocate<double>(8);
         launch_team_call({my_pe() == 0 ? Exchange::sum : Exchange::broadcast, world(), values, values + 4, 1}, {}, 2);
         settle();
       }},
      {"sizes-disagree",
       [] {
         auto* const values = allocate<double>(8);
         reduce(world(), values, values, my_pe() + 1, Sum());
       }},
      {"runs-out-of-teams",
       [] {
         for (int made = 0;; ++made) {
           if (my_pe() == 0 && made == 253) std::puts("253 made");
           split(world(), 0, 1, n_pes());
         }
       }},
      {"adds",
       [] {
         const Symmetric<Word> word;
         atomic(word.data(), Atomic::add, 1, next_pe());
       }},
      {"starts-again",
       [] {
         for (int round = 0; round < 3; ++round) {
           const Stream outlives_its_job;
           finalize();
           init();
           const Symmetric<Word> word;
           launch_put(word, 5, next_pe());
           settle();
           std::printf("%d", static_cast<int>(word.value()));
         }
       }},
      {"keeps-a-team",
       [] {
         const Team earlier = split(world(), 0, 1, n_pes());
         finalize();
         init();
         split(world(), 0, 1, n_pes());
         barrier(earlier);
       }},
      {"calls-after-finalize",
       [] {
         Word* const word = allocate<Word>();
         finalize();
         p(word, 1, 0);
       }},
      {"allocates-8-gib",
       [] {
         char* const block = allocate<char>(std::size_t{8} << 30);
         p(block + (std::size_t{8} << 30) - 1, 1, next_pe());
         barrier();
         if (my_pe() == 0) report_resident_kib();
       }},
      {"forgets-a-fence", [] { send_with_no_fence(Send::unordered_words); }},
      {"forgets-a-fence-after-a-large-put", [] { send_with_no_fence(Send::unordered_put); }},
      {"branches-share-a-wait",
       [] {
         const Symmetric<Word> words(std::vector<Word>{1, 0, 0});
         launch_waiting_branches(words);
         settle();
         std::fputs(std::to_string(words.values()[2]).c_str(), stdout);
       }},
      {"lanes-share-a-lock",
       [] {
         const Symmetric<Word> words(2);
         launch_locking_lanes(words, words + 1, 64, false);
         settle();
         std::fputs(std::to_string(words.values()[1]).c_str(), stdout);
       }},
      {"reduces-8-mib-in-a-block",
       [] { count_large_reduction([](const TeamCall& call) { launch_team_call(call, {}, 40); }); }},
      {"reduces-8-mib-in-a-grid",
       [] { count_large_reduction([](const TeamCall& call) { launch_grid_call(call, 3, 40); }); }},
      {"counts-its-shared-team", [] { std::printf("PE %d shares with %d\n", my_pe(), shared_team().n_pes()); }},
      {"lists-mapped-peers",
       [] {
         Word* const word = allocate<Word>();
         for (int pe = 0; my_pe() == 0 && pe < n_pes(); ++pe) std::putchar(ptr(word, pe) != nullptr ? 'm' : '-');
       }},
  };
  return all;
}

}  // namespace
}  // namespace railyard::on_pe

int main(int argc, char** argv) try {
  const std::string_view name = argc >= 2 ? argv[1] : "";
  if (name == "calls-before-init") railyard::barrier();
  if (name == "finalizes-at-exit") {
    std::atexit(railyard::finalize);
    railyard::init();
    return 0;
  }
  if (name == "dies-during-init" && mkdir(argv[2], 0700) == 0) {
    std::thread(railyard::on_pe::die_with_the_first_proxy).detach();
  }
  railyard::init();
  railyard::on_pe::scenarios().at(name)();
  railyard::finalize();
} catch (const std::exception& error) {
  std::fprintf(stderr, "caught: %s\n", error.what());
  return 1;
}
