// Pairs of PEs hit a ball back and forth from inside their kernels. An odd one out plays against itself.
//
//   railyard run -n 2 ./ping_pong

#include <cstdio>
#include <railyard/railyard.hpp>

constexpr std::uint64_t kHits = 200;  // even, so that the ball ends where it began

struct Ball {
  std::uint64_t hits;
  std::uint64_t hitters;  ///< The sum of their PE numbers.
};

__global__ void play(railyard::Handle job, Ball* ball, std::uint64_t* signal, int server, int receiver) {
  for (std::uint64_t hit = 0; hit < kHits; ++hit) {
    const int from = hit % 2 == 0 ? server : receiver;
    const int to = hit % 2 == 0 ? receiver : server;
    if (job.my_pe() == from) {
      // The source of a put may lie anywhere, here on the stack.
      const Ball struck{ball->hits + 1, ball->hitters + from};
      job.put_signal(ball, &struck, 1, {signal, hit + 1}, to);
    }
    if (job.my_pe() == to) job.wait_until(signal, railyard::Compare::eq, hit + 1);
  }
}

int main() try {
  railyard::init();
  const int me = railyard::my_pe();
  const int server = me - me % 2;
  const int receiver = server + 1 < railyard::n_pes() ? server + 1 : server;

  Ball seen{};
  auto* const ball = railyard::allocate<Ball>();
  auto* const signal = railyard::allocate<std::uint64_t>();
  railyard::put(ball, &seen, 1, me);
  railyard::p(signal, 0, me);
  railyard::barrier();

  railyard::launch(play, {}, railyard::handle(), ball, signal, server, receiver);
  railyard::synchronize();
  railyard::barrier();

  railyard::get(&seen, ball, 1, server);
  const bool right = seen.hits == kHits && seen.hitters == kHits / 2 * (server + receiver);
  std::printf("ping_pong: PE %d of %d played %d hits with PE %d, %d wrong\n", me, railyard::n_pes(),
              static_cast<int>(seen.hits), server + receiver - me, right ? 0 : 1);

  railyard::finalize();
  return right ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "ping_pong: %s\n", error.what());
  return 1;
}
