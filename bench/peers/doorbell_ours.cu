// An 8-byte put, compiled only so that scripts/compare can count its instructions.

#include <railyard/railyard.hpp>

extern "C" __global__ void put_word(railyard::Handle job, std::uint64_t* to, std::uint64_t value, int pe) {
  job.p(to, value, pe);
}
