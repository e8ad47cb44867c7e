// Two PEs that exchange checked blocks, signals and fetch-adds.
// Usage: traffic_pe ROUNDS BYTES [SEED COMMAND]. PE 0 runs the command in mid-stream, at a moment that the seed picks,
// and the rounds count from then.

#include <cstdio>
#include <cstring>
#include <future>
#include <railyard/collectives.hpp>
#include <railyard/counters.hpp>
#include <random>
#include <thread>

#include "runtime/pe/symmetric.hpp"

namespace railyard::on_pe {
namespace {

constexpr unsigned char kConsumed = 0;

void require(bool holds, const char* what, int round) {
  if (!holds) throw std::runtime_error(std::string("WRONG RESULT: ") + what + " in round " + std::to_string(round));
}

class Traffic {
 public:
  explicit Traffic(std::size_t bytes) : bytes_(bytes), blocks_(kBlocks * bytes), readable_(pattern(bytes, my_pe())) {}

  /// A PE is never more than a round ahead of the other, so a block is long consumed when its turn comes again.
  void exchange(int round) {
    require(is_consumed(round + kBlocks - 1), "a repeated write", round);
    const auto sent = pattern(bytes_, round + my_pe());
    put_signal(block(round), sent.data(), bytes_, {arrived_, 1, SignalOp::add}, next_pe());
    require(fetch_atomic(counter_.data(), Atomic::add, 1, next_pe()) == static_cast<Word>(round), "fetch-add", round);

    wait_until(arrived_.data(), Compare::gt, round);
    require(std::memcmp(block(round), pattern(bytes_, round + next_pe()).data(), bytes_) == 0, "block", round);
    std::memset(block(round), kConsumed, bytes_);

    std::vector<unsigned char> got(round % 2 == 0 ? bytes_ : 24);
    get(got.data(), readable_.data(), got.size(), next_pe());
    require(got == pattern(got.size(), next_pe()), "get", round);
  }

  /// PE 1 learns it before the next signal.
  void end_after(int rounds) const {
    for (const int pe : {0, 1}) p(rounds_.data(), rounds, pe);
    fence();
  }

  bool goes_on(int round) const {
    return test(rounds_.data(), Compare::eq, 0) || test(rounds_.data(), Compare::gt, round);
  }

  void finish() const {
    barrier();
    const int rounds = rounds_.value();
    require(counter_.value() == static_cast<Word>(rounds), "counter", rounds);
    require(arrived_.value() == static_cast<Word>(rounds), "signals", rounds);
    for (int round = 0; round < kBlocks; ++round) require(is_consumed(round), "a repeated write", rounds);
    std::printf("PE %d is right after %d failovers\n", my_pe(), static_cast<int>(route_counters(next_pe()).failovers));
    for (const RailCounters& rail : rail_counters()) {
      std::printf("PE %d %s %llu\n", my_pe(), rail.name.c_str(), static_cast<unsigned long long>(rail.bytes_sent));
    }
  }

 private:
  static constexpr int kBlocks = 3;

  unsigned char* block(int round) const { return blocks_.data() + round % kBlocks * bytes_; }
  bool is_consumed(int round) const {
    return *block(round) == kConsumed && std::memcmp(block(round), block(round) + 1, bytes_ - 1) == 0;
  }

  std::size_t bytes_;
  Symmetric<unsigned char> blocks_;
  Symmetric<unsigned char> readable_;
  Symmetric<Word> arrived_;
  Symmetric<Word> counter_;
  Symmetric<int> rounds_;
};

void run(const std::vector<std::string>& arguments) {
  Traffic traffic(std::stoul(arguments.at(1)));
  std::future<int> fault;
  if (my_pe() == 0) {
    fault = std::async(std::launch::async, [&arguments] {
      if (arguments.size() < 4) return 0;
      std::mt19937 random(std::stoul(arguments[2]));
      std::this_thread::sleep_for(std::chrono::microseconds(random() % 200'000));
      return std::system(arguments[3].c_str());
    });
    if (arguments.size() < 4) fault.wait();
  }
  for (int round = 0; traffic.goes_on(round); ++round) {
    if (fault.valid() && fault.wait_for(std::chrono::seconds(0)) == std::future_status::ready) {
      require(fault.get() == 0, "the command", round);
      traffic.end_after(round + std::stoi(arguments.at(0)));
    }
    traffic.exchange(round);
  }
  traffic.finish();
}

}  // namespace
}  // namespace railyard::on_pe

int main(int argc, char** argv) try {
  railyard::init();
  railyard::on_pe::run({argv + 1, argv + argc});
  railyard::finalize();
} catch (const std::exception& error) {
  std::fprintf(stderr, "caught: %s\n", error.what());
  return 1;
}
