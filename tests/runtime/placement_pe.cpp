// The PE that the argument names sends 4 MiB from a kernel. Then each says on which NUMA nodes its memory lies.

#include <fmt/ranges.h>

#include <railyard/railyard.hpp>
#include <set>

#include "memory/numa.hpp"

namespace {

constexpr std::size_t kBytes = std::size_t{4} << 20;

__global__ void send(railyard::Handle job, char* data) { job.put(data, data, kBytes, 1 - job.my_pe()); }

std::set<int> nodes_of(const void* start, std::size_t bytes) {
  const std::vector<int> nodes = railyard::nodes_of_pages({static_cast<const std::byte*>(start), bytes});
  return {nodes.begin(), nodes.end()};
}

}  // namespace

int main(int argc, char** argv) try {
  namespace detail = railyard::detail;
  railyard::init();
  char* const data = railyard::allocate<char>(kBytes);
  if (argc == 2 && std::to_string(railyard::my_pe()) == argv[1]) railyard::launch(send, {}, railyard::handle(), data);
  railyard::synchronize();
  railyard::barrier();
  const detail::DeviceState& state = *detail::handle_data().state;
  const detail::QueueState& queue = state.queues[0];
  fmt::print("PE {}: heap {} ring {} bounce {} kernel_status {}\n", railyard::my_pe(), nodes_of(data, kBytes),
             nodes_of(queue.ring, sizeof(detail::Request) * (queue.ring_mask + 1)),
             nodes_of(queue.bounce, detail::kBounceSlots * detail::kBounceBytes),
             nodes_of(state.kernel_status, sizeof(detail::KernelStatus)));
  railyard::finalize();
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
