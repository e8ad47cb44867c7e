#include "transport/producer.hpp"

#include <railyard/launch.hpp>

namespace railyard::bench {
namespace {

__global__ void produce(Handle job, std::uint64_t* words, std::uint64_t count, std::uint64_t stride, bool finish) {
  for (std::uint64_t put = blockIdx.x * blockDim.x + threadIdx.x; put < count; put += gridDim.x * blockDim.x) {
    job.p(&words[put * stride % kProducerWords], put, 1);
  }
  if (finish) job.quiet<Block>();
}

}  // namespace

void launch_producer(const detail::HandleData& handle, std::uint64_t* words, std::uint64_t count, std::uint64_t stride,
                     bool finish) {
  const Grid grid{target::useful_width(32), target::useful_width(256)};
  target::launch<Handle, std::uint64_t*, std::uint64_t, std::uint64_t, bool>(produce, grid, Handle(handle), words,
                                                                             count, stride, finish);
}

}  // namespace railyard::bench
