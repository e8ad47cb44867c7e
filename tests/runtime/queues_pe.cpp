// Jobs over the network in which PE 0 does what the argument names, and prints "right" if all went as it should.

#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdio>
#include <railyard/counters.hpp>
#include <railyard/railyard.hpp>
#include <string>
#include <thread>
#include <vector>

#include "runtime/pe/stopped.hpp"

namespace {

using namespace railyard;
using Word = std::uint64_t;

constexpr int kStopped = 1;
constexpr std::size_t kLarge = 1 << 20;

struct Memory {
  Word process;
  Word number;
  Word counter;
  Word data[kLarge];
};

void require(bool condition, const char* what) {
  if (!condition) throw std::runtime_error(what);
}

__global__ void sum_gets(Handle job, const Word* word, int pe, int times, std::atomic<Word>* sum) {
  for (int time = 0; time < times; ++time) *sum += job.g(word, pe);
}

void get_past_a_stopped_peer(Memory* memory) {
  const auto process = static_cast<pid_t>(g(&memory->process, kStopped));
  kill(process, SIGSTOP);
  on_pe::wait_until_stopped(process);

  std::atomic<Word> from_stopped = 0;
  const Stream stuck;
  const Word gets_before = route_counters(kStopped).gets;
  launch(sum_gets, {.stream = stuck}, handle(), &memory->number, kStopped, 1, &from_stopped);
  while (route_counters(kStopped).gets == gets_before) std::this_thread::yield();
  const std::vector<Word> outside(kLarge, 7);
  put_nbi(memory->data, outside.data(), kLarge, kStopped);
  fence();
  for (int time = 0; time < 1000; ++time) atomic(&memory->counter, Atomic::add, 1, kStopped);

  for (int pe = kStopped + 1; pe < n_pes(); ++pe) {
    constexpr int kTimes = 50;
    std::atomic<Word> sum = 0;
    const Stream moving;
    launch(sum_gets, {.stream = moving}, handle(), &memory->number, pe, kTimes, &sum);
    synchronize(moving);
    require(sum == static_cast<Word>(kTimes) * pe, "a kernel's get is wrong");
    require(g(&memory->number, pe) == static_cast<Word>(pe), "the host's get is wrong");
  }
  require(from_stopped == 0, "the stopped PE has answered");

  kill(process, SIGCONT);
  synchronize(stuck);
  quiet();
  require(
      from_stopped == kStopped && g(&memory->counter, kStopped) == 1000 && g(&memory->data[kLarge - 1], kStopped) == 7,
      "an operation on the stopped PE is lost");
}

__global__ void count_up(Handle job, Word* counter, const std::atomic<bool>* ends, std::atomic<Word>* rounds) {
  while (!*ends) {
    job.p(counter, *rounds + 1, 1);
    job.quiet();
    if (job.g(counter, 1) != *rounds + 1) return rounds->store(~Word{0});
    ++*rounds;
  }
}

void change_a_route_under_a_kernel(Memory* memory) {
  std::atomic<bool> ends = false;
  std::atomic<Word> rounds = 0;
  launch(count_up, {}, handle(), &memory->counter, &ends, &rounds);
  auto* const via = const_cast<detail::RouteBackends*>(&detail::handle_data().state->routes[1].via);
  for (int change = 0; change < 20 && rounds != ~Word{0}; ++change) {
    for (const Word before = rounds; rounds < before + 3;) std::this_thread::yield();
    target::store(via, {via->data, via->atomics, static_cast<std::uint16_t>(1 - via->queue)});
  }
  ends = true;
  synchronize();
  require(rounds != ~Word{0}, "a put is lost");
  require(route_counters(1).connections == 2, "one of the queues has not connected");
}

}  // namespace

int main(int argc, char** argv) try {
  init();
  auto* const memory = allocate<Memory>();
  memory->process = getpid();
  memory->number = my_pe();
  memory->counter = 0;
  barrier();
  if (my_pe() == 0) {
    const bool stops = argc == 2 && std::string_view(argv[1]) == "stops-a-peer";
    stops ? get_past_a_stopped_peer(memory) : change_a_route_under_a_kernel(memory);
    std::fputs("right", stdout);
  }
  finalize();
} catch (const std::exception& error) {
  std::fprintf(stderr, "caught: %s\n", error.what());
  return 1;
}
