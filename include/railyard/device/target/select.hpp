#pragma once

// Each target defines RAILYARD_DEVICE (always inlined), RAILYARD_COLD (kept out of the fast path), RAILYARD_ROLLED
// (a loop not worth the registers that unrolling takes from the user's kernel) and, in railyard::target:
//
//   kWaveSize, thread_rank(), block_size(), block_rank(), sync_wave(), sync_block()
//   kLanesRunTogether  false where one lane copies faster than all of them
//   first_at_sync()    there, whether the caller runs first after its group's sync, and alone until it waits
//   global()           tells the compiler that a pointer is not to the stack or to __shared__ memory
//   load(), store()    single accesses that the whole system sees
//   store_release(), acquire(), release(), complete()   ordering at system scope
//   update()           an atomic at system scope
//   claim()            tickets from a counter in GPU memory, one for each active lane
//   relax(), relax_once(), now_and_then(), exit_thread()   waiting

#if defined(__HIPCC__) || defined(__CUDACC__)
#include <railyard/device/target/gpu.hpp>
#else
#include <railyard/device/target/cpu.hpp>
#endif
