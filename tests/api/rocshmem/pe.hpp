#pragma once

// Every PE of a job runs the same tests, in step, on the CPU target.

#include <gtest/gtest.h>

#include <rocshmem/rocshmem.hpp>
#include <vector>

namespace railyard::test {

using namespace rocshmem;

template <class Body>
__global__ void run_body(const Body& body) {
  body();
}

template <class Body>
void in_kernel(int blocks, int threads, const Body& body) {
  hipLaunchKernelGGL(run_body, blocks, threads, 0, nullptr, body);
  ASSERT_EQ(hipDeviceSynchronize(), hipSuccess);
}

class Pe : public testing::Test {
 protected:
  ~Pe() override {
    for (void* const memory : allocations_) rocshmem_free(memory);
  }

  template <class T>
  T* zeroed(std::size_t count = 1) {
    return static_cast<T*>(allocations_.emplace_back(rocshmem_calloc(count, sizeof(T))));
  }

  const int me = rocshmem_my_pe();
  const int pes = rocshmem_n_pes();
  const int next = (me + 1) % pes;
  const int previous = (me + pes - 1) % pes;

 private:
  std::vector<void*> allocations_;
};

}  // namespace railyard::test
