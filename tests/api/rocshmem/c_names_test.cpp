// The functions of the bitcode, compiled for the CPU target, and called by name as Triton's kernels call them.

#include "api/rocshmem/pe.hpp"

// As in Triton, addresses are numbers.
namespace c_names {
using Address = std::intptr_t;
extern "C" {
int nvshmem_my_pe();
void nvshmemx_putmem_signal_block(Address, Address, std::size_t, Address, std::uint64_t, int, int);
void nvshmemx_signal_op(Address, std::uint64_t, int, int);
std::uint64_t nvshmem_signal_wait_until(Address, int, std::uint64_t);
int nvshmemx_int8_min_reduce_block(int, Address, Address, std::size_t);
int nvshmemx_broadcastmem_block(int, Address, Address, std::size_t, int);
void rocshmem_putmem_signal_nbi_wg_wrapper(Address, Address, std::size_t, Address, std::uint64_t, int, int);
void rocshmem_ulong_wait_until_wrapper(Address, int, std::uint64_t);
int rocshmem_float_sum_reduce_wg(int, Address, Address, int);
}
}  // namespace c_names

namespace railyard::test {
namespace {

c_names::Address at(const void* pointer) { return reinterpret_cast<c_names::Address>(pointer); }

// The codes are numbers too, and the two libraries' differ.
TEST_F(Pe, TheBitcodesSignalsTakeEachLibrarysCodes) {
  auto* const words = zeroed<std::uint64_t>(5);
  words[0] = me + 1;
  in_kernel(1, 3, [&] {
    EXPECT_EQ(c_names::nvshmem_my_pe(), me);
    c_names::nvshmemx_putmem_signal_block(at(words + 1), at(words), 8, at(words + 3), 4, 10, next);
    c_names::nvshmemx_signal_op(at(words + 3), 1, 10, next);
    EXPECT_EQ(c_names::nvshmem_signal_wait_until(at(words + 3), 5, 7), 7);
    c_names::rocshmem_putmem_signal_nbi_wg_wrapper(at(words + 2), at(words), 8, at(words + 4), 4, 1, next);
    c_names::rocshmem_ulong_wait_until_wrapper(at(words + 4), 3, 1);
  });
  EXPECT_EQ(std::vector(words + 1, words + 5), (std::vector<std::uint64_t>{previous + 1U, previous + 1U, 7, 4}));
}

TEST_F(Pe, TheBitcodesTeam0IsTheWorld) {
  auto* const bytes = zeroed<std::int8_t>(3);
  auto* const floats = zeroed<float>(2);
  bytes[0] = static_cast<std::int8_t>(1 - me);
  floats[0] = 0.5F;
  in_kernel(1, 3, [&] {
    c_names::nvshmemx_int8_min_reduce_block(0, at(bytes + 1), at(bytes), 1);
    c_names::nvshmemx_broadcastmem_block(0, at(bytes + 2), at(bytes), 1, 0);
    c_names::rocshmem_float_sum_reduce_wg(0, at(floats + 1), at(floats), 1);
  });
  EXPECT_EQ(bytes[1], 2 - pes);
  EXPECT_EQ(bytes[2], 1);
  EXPECT_EQ(floats[1], 0.5 * pes);
}

}  // namespace
}  // namespace railyard::test
