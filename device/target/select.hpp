#pragma once

// All that differs between HIP, CUDA and the CPU. The rest of the device code is written once, over these primitives.
//
// Each target defines RAILYARD_DEVICE (always inlined), RAILYARD_COLD (kept out of the fast path), RAILYARD_ROLLED
// (a loop not worth the registers that unrolling takes from the user's kernel), RAILYARD_UNROLLED,
// RAILYARD_SLOW_PATH and RAILYARD_STEP.
//
// A slow path is made of steps, and each target inlines one of the two. On AMD GPUs a function spills if it calls
// another or nests its branches deeply, so the small steps are the functions. On NVIDIA's, all that is live at any call
// of a function takes registers beside the function's own, so the whole path is one, with few calls.
//
// In railyard::target it defines:
//
//   kWaveSize, lane_id(), thread_rank(), block_size(), block_rank(), sync_wave(), sync_block()
//   kL2SeesNicWrites   whether a running kernel is sure to see what a NIC writes to memory other than the heap
//   swap_bytes()       reverses the bytes of a 32-bit word
//   global()           tells the compiler that a pointer is not to the stack or to __shared__ memory
//   opaque()           hides a value from the optimiser
//   forget_origin()    the same for a variable of 64 bits, so that what follows from it is not worked out early
//   per_lane(), per_wave()   the same where scalar registers are scarce; the second is for what all lanes agree on
//   load(), store()    single accesses that the whole system sees, in order with others to the same address
//   load_cached()      a plain load, which may be stale until an acquire()
//   put(), post_update(), put_words(), put_pair()   stores and atomics that nothing orders before a release()
//   update()           an atomic at system scope, which returns the old word
//   acquire(), release(), store_release()   ordering at system scope
//   release_to_nic()   a release() of the GPU's own memory to its other threads, and to a NIC that reads it
//   ring_doorbell()    a store to a device's register, which is never merged with another
//   complete()         a release and an acquire, and sequentially consistent
//   copy(), for_each_index()            one lane's part of a group's work
//   Cohort             the lanes that gather() with one key. They claim() consecutive numbers from a counter in GPU
//                      memory by one atomic, and may sync() and sum_below() until each has called leave()
//   store_max()        raises a word in GPU memory
//   by_value()         calls a function for each lane's value; where lanes run in lockstep, one value at a time
//   Lockstep           marks a loop that a wavefront's lanes may be unable to leave one by one
//   relax(), relax_once(), now_and_then(), exit_thread()   waiting
//   now()              a clock of constant rate, which all threads share
//   useful_width()     on the host: how many threads or blocks to launch, given the number that suits a GPU

#if defined(__HIPCC__) || defined(__CUDACC__)
#include <railyard/device/target/gpu.hpp>
#else
#include <railyard/device/target/cpu.hpp>
#endif
