// A PE that deadlocks, or leaves a known trace, in the way that its argument names.

#include <array>
#include <csignal>
#include <cstdio>
#include <filesystem>
#include <functional>
#include <map>
#include <railyard/railyard.hpp>
#include <thread>

namespace {

using namespace railyard;
using namespace std::chrono_literals;
using Word = std::uint64_t;

constexpr std::size_t kWords = 64;

__global__ void await_word(Handle job, const int* word, int value) { job.wait_until(word, Compare::eq, value); }

__global__ void await_own_words(Handle job, const Word* words) {
  if (blockIdx.x != 0) job.wait_until(words + threadIdx.x % kWords, Compare::ge, 1);
}

__global__ void await_any(Handle job, const Word* words) { job.wait_any(Watch<Word>{words, 4, Compare::ne, 0}); }
__global__ void meet(Handle job) { job.barrier(); }

__global__ void meet_without_block_1(Handle job) {
  if (blockIdx.x != 1) job.barrier<WholeGrid>();
}

__global__ void take_lock(Handle job, Word* word) {
  if (blockIdx.x == 1 && threadIdx.x == 2) job.lock(word);
}

__global__ void pass_on(Handle job, Word* words) {
  if (job.my_pe() == 2) job.put_signal(words + 16, words + 32, 4, {words + 1, 1}, 0);
  if (job.my_pe() == 0) job.wait_until(words + 1, Compare::eq, 1);
  job.barrier();
}

void idle() {
  for (;; std::this_thread::sleep_for(20ms)) fence();  // which throws once the job has ended
}

void exchange(Word* words) {
  if (my_pe() == 1) {
    put(words + 8, words + 32, 5, 2);
    p(words, 1, 2);
    g(words, 0);
  }
  if (my_pe() == 2) {
    // The wait ends well after the put, since on a busy machine two PEs' clocks may be milliseconds apart.
    while (!test(words, Compare::eq, 1)) std::this_thread::yield();
    std::this_thread::sleep_for(50ms);
    wait_until(words, Compare::eq, 1);
  }
  barrier();
  launch(pass_on, {}, handle(), words);
  synchronize();
}

const std::map<std::string_view, std::function<void(Word*)>> kScenarios = {
    {"host-word",
     [](Word* /*words*/) {
       auto* const levels = allocate<double>(3);  // the allocation's line
       levels[2] = -0.5;
       wait_until(levels + 2, Compare::gt, 1.5);  // the wait's line
     }},
    {"kernel-word",
     [](Word* words) {
       auto* const word = reinterpret_cast<int*>(words) + 3;
       *word = my_pe() == 1 ? -42 : 42;
       launch(await_word, {}, handle(), word, 4711);
       synchronize();
     }},
    {"many-threads", [](Word* words) { launch_resident(await_own_words, {2, 8}, handle(), words); }},
    {"more-threads-than-notes", [](Word* words) { launch_resident(await_own_words, {4, 1024}, handle(), words); }},
    {"host-watch",
     [](Word* words) {
       std::fill_n(words, 8, 1);
       words[5] = 0;
       wait_all(Watch<Word>{words, 8, Compare::eq, 1});
     }},
    {"kernel-watch", [](Word* words) { launch(await_any, {}, handle(), words + 2); }},
    {"stream-word", [](Word* words) { OnStream(nullptr).wait_until(words + 1, Compare::ge, 77); }},
    {"private-word",
     [](Word* /*words*/) {
       static const int word = 0;
       launch(await_word, {}, handle(), &word, 1);
     }},
    {"lock-order",
     [](Word* words) {
       lock(words + my_pe());
       barrier();
       lock(words + 1 - my_pe());
     }},
    {"kernel-keeps-lock",
     [](Word* words) {
       if (my_pe() == 1) launch(take_lock, {2, 4}, handle(), words);
       synchronize();
       barrier();
       if (my_pe() == 0) launch(take_lock, {2, 4}, handle(), words);
     }},
    {"lock-not-cleared",
     [](Word* words) {
       words[0] = 9;
       lock(words);
     }},
    {"skipped-barrier", [](Word* /*words*/) { my_pe() == 2 ? idle() : barrier(); }},
    {"skipped-allocate",
     [](Word* words) { my_pe() == 0 ? void(allocate<int>()) : void(wait_until(words, Compare::eq, 1)); }},
    {"team-order",
     [](Word* words) {
       const Team odd = split(world(), 1, 2, 2);
       my_pe() == 1 ? reduce(odd, words, words, 1, Sum()) : barrier();
     }},
    {"kernel-meets-host", [](Word* /*words*/) { my_pe() == 0 ? launch(meet, {}, handle()) : barrier(); }},
    {"missing-block", [](Word* /*words*/) { launch_resident(meet_without_block_1, {2, 1}, handle()); }},
    {"stopped-pe", [](Word* /*words*/) { my_pe() == 0 ? void(std::raise(SIGSTOP)) : barrier(); }},
    {"waits-for-file",
     [](Word* words) {
       if (my_pe() != 1) return void(wait_until(words, Compare::eq, 3));
       while (!std::filesystem::exists("go")) std::this_thread::sleep_for(20ms);
       for (int pe = 0; pe < n_pes(); ++pe) p(words, 3, pe);
     }},
    {"strided-put",
     [](Word* words) {
       // PE 1 writes words 0 and 2 around the one that PE 2 has written.
       const std::array<Word, 2> ones{1, 1};
       if (my_pe() == 2) p(words + 1, 1, 0);
       barrier();
       if (my_pe() == 1) put(words, ones.data(), {.to = 2, .from = 1}, ones.size(), 0);
       barrier();
       if (my_pe() == 0) wait_until(words + 1, Compare::eq, 1);
       if (my_pe() == 0) wait_all(Watch<Word>{words + 2, 1, Compare::eq, 1});
     }},
    {"exchange", exchange},
    {"exchange-and-die",
     [](Word* words) {
       exchange(words);
       if (my_pe() == 1) std::raise(SIGKILL);
       wait_until(words + 2, Compare::eq, 1);
     }},
    {"exchange-and-fault",
     [](Word* words) {
       exchange(words);
       my_pe() == 1 ? sync(world()) : barrier();
     }},
};

}  // namespace

int main(int /*argc*/, char** argv) try {
  init();
  Word* const words = allocate<Word>(kWords);
  barrier();
  kScenarios.at(argv[1])(words);
  finalize();
} catch (const std::exception& error) {
  std::fprintf(stderr, "caught: %s\n", error.what());
  std::_Exit(1);
}
