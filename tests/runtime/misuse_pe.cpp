// A PE that is used wrongly, or run in a hostile process, in the way that its argument names.

#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <functional>
#include <map>
#include <railyard/collectives.hpp>
#include <railyard/registered_buffer.hpp>
#include <railyard/stream.hpp>
#include <thread>

#include "runtime/pe/own_memory.hpp"
#include "runtime/pe/symmetric.hpp"
#include "runtime/pe/team_kernels.hpp"

namespace railyard::on_pe {
namespace {

void require(bool holds) {
  if (!holds) throw std::runtime_error("WRONG RESULT");
}

void call_after_fork() {
  const Symmetric<Word> word;
  if (my_pe() == 0 && fork() == 0) {
    for (const auto& call : std::vector<std::function<void()>>{
             [&] { p(word.data(), 1, 1); }, [&] { launch_put(word, 1, 1); }, [] { barrier(); }, [] { init(); }}) {
      try {
        call();
      } catch (const Error& error) {
        std::puts(error.what());
      }
    }
    std::printf("child of PE %d of %d\n", my_pe(), n_pes());
    finalize();
    std::fflush(stdout);
    _exit(0);
  }
  wait(nullptr);
  settle();
  require(word.value() == 0);
}

void use_standard_descriptors() {
  char byte = 0;
  require(read(STDIN_FILENO, &byte, 1) < 0 && write(STDOUT_FILENO, &byte, 1) < 0 && write(STDERR_FILENO, &byte, 1) < 0);
}

/// With no SA_RESTART, as some profilers have it.
void start_signal_storm() {
  struct sigaction action{};
  action.sa_handler = [](int) {};
  sigaction(SIGALRM, &action, nullptr);
  const itimerval often{{0, 200}, {0, 200}};
  setitimer(ITIMER_REAL, &often, nullptr);
}

void allocate_and_reduce() {
  const Symmetric<Word> large(std::vector<Word>(4 << 20, 1));
  reduce(world(), large.data(), large.data(), 1000, Sum());
  require(large.values()[999] == static_cast<Word>(n_pes()));
}

void free_a_large_block() {
  constexpr std::size_t kBytes = 8 << 20;
  const std::size_t page = sysconf(_SC_PAGESIZE);
  char* const block = allocate<char>(kBytes, page);
  const Symmetric<Word> neighbour(std::vector<Word>{7});
  std::fill_n(block, kBytes, 1);
  deallocate(block);
  std::vector<unsigned char> is_resident(kBytes / page);
  require(mincore(block, kBytes, is_resident.data()) == 0 && neighbour.value() == 7);
  std::printf("%td pages stay\n", std::ranges::count_if(is_resident, [](unsigned char flags) { return flags & 1; }));
}

/// PE 1 stays out, so that the first caller is still inside when the second comes.
void call_twice_on_pe_0(const std::function<void()>& both) {
  const Symmetric<Word> never;
  my_pe() == 0 ? both() : static_cast<void>(wait_until(never.data(), Compare::eq, 1));
}

void call_from_two_threads() {
  const std::jthread other([] {
    try {
      barrier();
    } catch (const Error&) {
      return;
    }
  });
  barrier();
}

void reduce_differently(bool in_a_kernel) {
  auto* const values = allocate<double>(8);
  if (in_a_kernel) {
    launch_team_call({Exchange::sum, world(), values + my_pe(), values + 4, 1}, {}, 2);
    return settle();
  }
  my_pe() == 0 ? reduce(world(), values, values, 1, Sum()) : reduce(world(), values, values, 1, Max());
}

/// The PEs give the same bytes, as `First` on PE 0 and as `Other` elsewhere.
template <class First, class Other>
void reduce_as(bool on_a_stream) {
  constexpr std::size_t kBytes = 8;
  void* const values = allocate<char>(kBytes);
  const auto sum = [&]<class T>(T* data) {
    const std::size_t count = kBytes / sizeof(T);
    on_a_stream ? OnStream(nullptr).reduce(world(), data, data, count, Sum())
                : reduce(world(), data, data, count, Sum());
  };
  my_pe() == 0 ? sum(static_cast<First*>(values)) : sum(static_cast<Other*>(values));
  settle();
}

void scatter_into_own_block(bool on_a_stream) {
  auto* const values = allocate<double>(4);
  on_a_stream ? OnStream(nullptr).reduce_scatter(world(), values + 2 + my_pe(), values, 1, Sum())
              : reduce_scatter(world(), values + 2 + my_pe(), values, 1, Sum());
  settle();
}

void broadcast_between_own_buffers() {
  constexpr std::size_t kBytes = 1 << 20;
  char* const own = allocate<char>(2 * kBytes) + my_pe() * kBytes;
  broadcast(world(), own, own, kBytes, 0);
}

void put_after_deregistration() {
  const OwnMemory memory(1 << 16);
  register_symmetric(memory.data(), 1 << 16);
  deregister_symmetric(memory.data());
  launch_put(reinterpret_cast<Word*>(memory.data()), 1, next_pe());
  settle();
}

void run(std::string_view name) {
  const std::map<std::string_view, std::function<void()>> all = {
      {"calls-after-fork", call_after_fork},
      {"uses-standard-descriptors", use_standard_descriptors},
      {"is-profiled", allocate_and_reduce},
      {"frees-a-large-block", free_a_large_block},
      {"calls-from-two-threads", [] { call_twice_on_pe_0(call_from_two_threads); }},
      {"reduces-by-another-operation", [] { reduce_differently(false); }},
      {"reduces-into-another-buffer", [] { reduce_differently(true); }},
      {"reduces-another-type", [] { reduce_as<double, Word>(false); }},
      {"reduces-another-width", [] { reduce_as<double, float>(false); }},
      {"reduces-another-format", [] { reduce_as<Half, BFloat16>(false); }},
      {"reduces-another-format-on-a-stream", [] { reduce_as<Half, BFloat16>(true); }},
      {"scatters-into-its-own-block", [] { scatter_into_own_block(false); }},
      {"scatters-into-its-own-block-on-a-stream", [] { scatter_into_own_block(true); }},
      {"broadcasts-between-its-own-buffers", broadcast_between_own_buffers},
      {"puts-after-deregistration", put_after_deregistration},
      {"has-a-stride-that-wraps",
       [] {
         const Symmetric<Word> words(2);
         launch_strided_put(words, words, {1L << 61, 1}, 2, next_pe());
         settle();
       }},
  };
  if (name == "is-profiled") start_signal_storm();
  init();
  all.at(name)();
  finalize();
}

}  // namespace
}  // namespace railyard::on_pe

int main(int argc, char** argv) try {
  railyard::on_pe::run(argc >= 2 ? argv[1] : "");
} catch (const std::exception& error) {
  std::fprintf(stderr, "caught: %s\n", error.what());
  return 1;
}
