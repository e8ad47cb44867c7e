// The put of doorbell_ours.cu on NVSHMEM. It enters IBGDA directly, since nvshmem_uint64_p() would need the code of
// every transport compiled. That spares NVSHMEM its test for a mapped peer, a call and its choice of transport.

#include <nvshmem.h>

#include <non_abi/device/pt-to-pt/ibgda_device.cuh>

extern "C" __global__ void put_word(uint64_t* to, uint64_t value, int pe) { nvshmemi_ibgda_rma_p(to, value, pe); }
