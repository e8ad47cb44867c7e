#pragma once

// rocSHMEM's calls that run in a stream's order. A host thread makes the call, which returns at once; a kernel of the
// library then does what the call without `_on_stream` does. The collectives therefore count as those of kernels.
// The reductions among them are in rocshmem_COLL.hpp.

#include <railyard/faces/rocshmem/rocshmem/rocshmem_COLL.hpp>

// clang-format off
#define RAILYARD_ROC_ON_STREAM(call, parameters, ...) \
  RAILYARD_ROC_HOST(void, , call##_on_stream, parameters, (), \
                    core.enqueue({::railyard::detail::StreamOp::Kind::__VA_ARGS__}, stream))
#define RAILYARD_ROC_TEAM_ON_STREAM(call, parameters, team, ...) \
  RAILYARD_ROC_HOST(void, , call##_on_stream, parameters, (), \
                    core.enqueue_collective(team, RAILYARD_ROC_CALL(__VA_ARGS__), {}, stream))

namespace rocshmem {
RAILYARD_ROC_ON_STREAM(_quiet, (hipStream_t stream), quiet)
RAILYARD_ROC_ON_STREAM(_barrier_all, (hipStream_t stream), barrier)
RAILYARD_ROC_ON_STREAM(_putmem, (void* dest, const void* source, size_t nelems, int pe, hipStream_t stream),
                       put, dest, source, nelems, pe)
RAILYARD_ROC_ON_STREAM(_getmem, (void* dest, const void* source, size_t nelems, int pe, hipStream_t stream),
                       get, dest, source, nelems, pe)
RAILYARD_ROC_ON_STREAM(_putmem_signal,
                       (void* dest, const void* source, size_t nelems, uint64_t* sig_addr, uint64_t signal, int sig_op,
                        int pe, hipStream_t stream),
                       put_signal, dest, source, nelems, pe,
                       {sig_addr, signal, core.signal_op(sig_op)})
RAILYARD_ROC_ON_STREAM(_signal_wait_until, (uint64_t* sig_addr, int cmp, uint64_t cmp_value, hipStream_t stream),
                       wait, nullptr, nullptr, 0, 0, {sig_addr, cmp_value}, core.comparison(cmp))

RAILYARD_ROC_TEAM_ON_STREAM(_sync_all, (hipStream_t stream), ::railyard::roc::world_handle(), sync)
RAILYARD_ROC_TEAM_ON_STREAM(_barrier, (rocshmem_team_t team, hipStream_t stream), team, barrier)
RAILYARD_ROC_TEAM_ON_STREAM(_team_sync, (rocshmem_team_t team, hipStream_t stream), team, sync)
RAILYARD_ROC_TEAM_ON_STREAM(_alltoallmem,
                            (rocshmem_team_t team, void* dest, const void* source, size_t size, hipStream_t stream),
                            team, all_to_all, dest, source, size)
RAILYARD_ROC_TEAM_ON_STREAM(_broadcastmem,
                            (rocshmem_team_t team, void* dest, const void* source, size_t nelems, int pe_root,
                             hipStream_t stream),
                            team, broadcast, dest, source, nelems, 1, pe_root)
}
// clang-format on
