// One layer of a mixture of experts, written to rocSHMEM and HIP. Each PE has some tokens and some experts. Kernels
// send every token to the experts that its router chose, and weigh the answers; the host never learns who gets what.
//
//   railyard run -n 4 ./moe

#include <hip/hip_runtime.h>

#include <cstdio>
#include <rocshmem/rocshmem.hpp>
#include <vector>

using namespace rocshmem;

constexpr int kTokens = 48;   // on each PE
constexpr int kExperts = 3;   // on each PE
constexpr int kChoices = 2;   // experts for each token
constexpr int kHidden = 256;  // numbers in a token
constexpr int kThreads = 128;

// The model. Its numbers are small and its weights powers of two, so every target gets exactly the same result.

__host__ __device__ float input_of(int pe, int token, int i) {
  return static_cast<float>((pe * 31 + token * 7 + i) % 23 - 11);
}
__host__ __device__ float weight_of(int choice) { return choice == 0 ? 0.5F : 0.25F; }

__host__ __device__ float expert_output(int expert, float x) {
  const float y = x * static_cast<float>(expert % 5 + 1) + static_cast<float>(expert);
  return y > 0 ? y : y / 8;
}

/// Uneven, like a real router. A token's choices differ.
__host__ __device__ int expert_for(int pe, int token, int choice, int pes) {
  return (token * token + 5 * pe + choice * (1 + token % 2)) % (kExperts * pes);
}

/// What one expert gets from one PE.
struct Inbox {
  float tokens[kTokens][kHidden];
  int origins[kTokens];  // the row of Own::answers that each answer belongs in
  int count_plus_one;    // 0 until the rest has arrived
};

struct Own {
  float tokens[kTokens][kHidden];
  float answers[kTokens * kChoices][kHidden];
  uint64_t answered;
};

// One block for each expert of the job. Its wavefronts take turns at sending that expert's tokens.
__global__ void dispatch(const Own* own, Inbox* inboxes) {
  const int me = rocshmem_my_pe();
  const int pes = rocshmem_n_pes();
  const int expert = static_cast<int>(blockIdx.x);
  const int owner = expert / kExperts;
  Inbox& inbox = inboxes[expert % kExperts * pes + me];

  int count = 0;
  for (int origin = 0; origin < kTokens * kChoices; ++origin) {
    const int token = origin / kChoices;
    if (expert_for(me, token, origin % kChoices, pes) != expert) continue;
    const int slot = count++;
    if (slot % (kThreads / warpSize) != static_cast<int>(threadIdx.x) / warpSize) continue;
    rocshmem_float_put_nbi_wave(inbox.tokens[slot], own->tokens[token], kHidden, owner);
    if (threadIdx.x % warpSize == 0) rocshmem_int_p(&inbox.origins[slot], origin, owner);
  }
  if (threadIdx.x % warpSize == 0) rocshmem_fence();
  __syncthreads();
  if (threadIdx.x == 0) rocshmem_int_p(&inbox.count_plus_one, count + 1, owner);
}

// One block for each inbox. It starts as soon as its own tokens are there.
__global__ void run_experts(Own* own, Inbox* inboxes) {
  Inbox& inbox = inboxes[blockIdx.x];
  const int sender = static_cast<int>(blockIdx.x) % rocshmem_n_pes();
  const int expert = rocshmem_my_pe() * kExperts + static_cast<int>(blockIdx.x) / rocshmem_n_pes();
  if (threadIdx.x == 0) rocshmem_int_wait_until(&inbox.count_plus_one, ROCSHMEM_CMP_NE, 0);
  __syncthreads();

  for (int slot = 0; slot < inbox.count_plus_one - 1; ++slot) {
    float* const token = inbox.tokens[slot];
    for (unsigned i = threadIdx.x; i < kHidden; i += blockDim.x) token[i] = expert_output(expert, token[i]);
    rocshmem_float_put_signal_nbi_wg(own->answers[inbox.origins[slot]], token, kHidden, &own->answered, 1,
                                     ROCSHMEM_SIGNAL_ADD, sender);
  }
}

// One block for each token.
__global__ void combine(Own* own) {
  if (threadIdx.x == 0) rocshmem_uint64_wait_until(&own->answered, ROCSHMEM_CMP_EQ, kTokens * kChoices);
  __syncthreads();
  for (unsigned i = threadIdx.x; i < kHidden; i += blockDim.x) {
    float sum = 0;
    for (int choice = 0; choice < kChoices; ++choice)
      sum += weight_of(choice) * own->answers[blockIdx.x * kChoices + choice][i];
    own->tokens[blockIdx.x][i] += sum;
  }
}

float serial_result(int pe, int token, int i, int pes) {
  float sum = input_of(pe, token, i);
  for (int choice = 0; choice < kChoices; ++choice) {
    sum += weight_of(choice) * expert_output(expert_for(pe, token, choice, pes), input_of(pe, token, i));
  }
  return sum;
}

void check(hipError_t status) {
  if (status == hipSuccess) return;
  std::fprintf(stderr, "moe: %s\n", hipGetErrorString(status));
  rocshmem_global_exit(1);
}

int main() {
  rocshmem_init();
  const int me = rocshmem_my_pe();
  const int pes = rocshmem_n_pes();
  auto* const own = static_cast<Own*>(rocshmem_calloc(1, sizeof(Own)));
  auto* const inboxes = static_cast<Inbox*>(rocshmem_calloc(kExperts * pes, sizeof(Inbox)));
  if (own == nullptr || inboxes == nullptr) check(hipErrorOutOfMemory);

  std::vector<float> tokens(kTokens * kHidden);
  for (int at = 0; at < kTokens * kHidden; ++at) tokens[at] = input_of(me, at / kHidden, at % kHidden);
  rocshmem_float_put(own->tokens[0], tokens.data(), tokens.size(), me);
  rocshmem_quiet();

  hipLaunchKernelGGL(dispatch, kExperts * pes, kThreads, 0, nullptr, own, inboxes);
  hipLaunchKernelGGL(run_experts, kExperts * pes, kThreads, 0, nullptr, own, inboxes);
  hipLaunchKernelGGL(combine, kTokens, kThreads, 0, nullptr, own);
  check(hipGetLastError());
  check(hipDeviceSynchronize());

  rocshmem_float_get(tokens.data(), own->tokens[0], tokens.size(), me);
  int wrong = 0;
  for (int at = 0; at < kTokens * kHidden; ++at)
    wrong += tokens[at] != serial_result(me, at / kHidden, at % kHidden, pes);
  std::printf("moe: PE %d of %d sent %d tokens to %d of %d experts each, %d wrong\n", me, pes, kTokens, kChoices,
              kExperts * pes, wrong);

  rocshmem_free(inboxes);
  rocshmem_free(own);
  rocshmem_finalize();
  return wrong == 0 ? 0 : 1;
}
