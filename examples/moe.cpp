// The dispatch and combine of a mixture of experts, for low latency, written to rocSHMEM and HIP. Each PE has some
// tokens and some experts. A token goes as fp8 to the experts that its router chose, and their answers come back as
// bfloat16.
//
// The host never learns who gets what, and there is no barrier and nothing to reset. So a step is captured once, as a
// graph, and replayed. Every inbox has room for all of a sender's tokens, so any skew fits.
//
//   railyard run -n 4 ./moe

#include <hip/hip_runtime.h>

#include <cstdio>
#include <railyard/floats.hpp>
#include <rocshmem/rocshmem.hpp>
#include <vector>

using namespace rocshmem;
using railyard::BFloat16;

constexpr int kTokens = 16;   // on each PE
constexpr int kExperts = 3;   // on each PE
constexpr int kChoices = 2;   // experts for each token
constexpr int kHidden = 256;  // numbers in a token
constexpr int kGroup = 128;   // numbers that share a scale
constexpr int kSteps = 3;
constexpr int kThreads = 128;
constexpr int kBlocksPerInbox = 2;

// ---- The model. Its numbers are small and its weights powers of two, so every target gets exactly the same result.

__host__ __device__ float input_of(int step, int pe, int token, int i) {
  return static_cast<float>((step * 5 + pe * 31 + token * 7 + i) % 61 - 30) * (i < kGroup ? 1.0F : 0.125F);
}

__host__ __device__ float weight_of(int choice) { return choice == 0 ? 0.5F : 0.25F; }

__host__ __device__ float expert_output(int expert, float x) {
  const float y = x * static_cast<float>(expert % 5 + 1) + static_cast<float>(expert);
  return y > 0 ? y : y / 8;
}

/// In each step, one expert is the first choice of three tokens in four. A token's choices differ.
__host__ __device__ int expert_for(int step, int pe, int token, int choice, int pes) {
  const int first = token % 4 != 0 ? 2 * step : token * token / 4 + 5 * pe;
  return (first + choice * (1 + token % 2)) % (kExperts * pes);
}

// ---- fp8, in the format E4M3

/// The power of two that brings a group's largest number into fp8's range.
__host__ __device__ float scale_for(float largest) { return ldexpf(1.0F, ilogbf(fmaxf(largest, 1e-4F)) - 7); }

__host__ __device__ uint8_t to_fp8(float x) {
  const int exponent = ilogbf(fmaxf(fabsf(x), 1.0F / 64));
  const int code = (exponent + 6) * 8 + static_cast<int>(rintf(ldexpf(fabsf(x), 3 - exponent)));
  return static_cast<uint8_t>(x < 0 ? code | 0x80 : code);
}

__host__ __device__ float from_fp8(uint8_t code) {
  const int exponent = code >> 3 & 15;
  const float size =
      exponent != 0 ? ldexpf(static_cast<float>(code % 8 + 8), exponent - 10) : static_cast<float>(code % 8) / 512;
  return (code & 0x80) != 0 ? -size : size;
}

// ---- Symmetric memory

struct alignas(16) Message {
  uint8_t values[kHidden];
  float scales[kHidden / kGroup];
  int experts[kChoices];
  int token;
};

struct alignas(16) Answer {
  BFloat16 values[kHidden];
};

/// What one expert gets from one PE, and what it answers.
struct Inbox {
  Message messages[kTokens];
  Answer answers[kTokens];
  uint64_t counts[2];  // one more than the step, above the number of messages; a sender can be one step ahead
};

struct Own {
  Message messages[kTokens];
  Answer answers[kTokens][kChoices];
  uint64_t answered;  // in all steps so far
  int tokens_sent;
  int steps_sent;
  float outputs[kSteps][kTokens][kHidden];
};

// ---- The kernels of a step

__device__ void quantize(int step, int token, Message& message) {
  __shared__ int largest[kHidden / kGroup];  // as bits, which have the order of the numbers
  const int me = rocshmem_my_pe();
  const int thread = static_cast<int>(threadIdx.x);
  if (thread < kHidden / kGroup) largest[thread] = 0;
  __syncthreads();
  for (int i = thread; i < kHidden; i += kThreads) {
    atomicMax(&largest[i / kGroup], __float_as_int(fabsf(input_of(step, me, token, i))));
  }
  __syncthreads();
  for (int i = thread; i < kHidden; i += kThreads) {
    const float scale = scale_for(__int_as_float(largest[i / kGroup]));
    message.values[i] = to_fp8(input_of(step, me, token, i) / scale);
    if (i % kGroup == 0) message.scales[i / kGroup] = scale;
  }
}

/// One block for each token, and a wavefront for each of its choices. `taken` counts the slots of each expert's inbox.
__global__ void dispatch(Own* own, Inbox* inboxes, int* taken) {
  __shared__ int slots[kChoices];
  __shared__ bool is_last;
  const int me = rocshmem_my_pe();
  const int pes = rocshmem_n_pes();
  const int step = own->steps_sent;
  const int token = static_cast<int>(blockIdx.x);
  const int thread = static_cast<int>(threadIdx.x);
  Message& message = own->messages[token];
  if (thread < kChoices) {
    if (thread == 0) message.token = token;
    message.experts[thread] = expert_for(step, me, token, thread, pes);
    slots[thread] = atomicAdd(&taken[message.experts[thread]], 1);
  }
  quantize(step, token, message);
  __syncthreads();
  for (int choice = thread / warpSize; choice < kChoices; choice += kThreads / warpSize) {
    const int expert = message.experts[choice];
    Inbox& inbox = inboxes[expert % kExperts * pes + me];
    rocshmem_putmem_nbi_wave(&inbox.messages[slots[choice]], &message, sizeof message, expert / kExperts);
  }
  __syncthreads();

  // The block that ends last tells each expert how many tokens it has been sent.
  if (thread == 0) {
    rocshmem_fence();
    is_last = atomicAdd(&own->tokens_sent, 1) == kTokens - 1;
    __threadfence();
  }
  __syncthreads();
  if (!is_last) return;
  for (int expert = thread; expert < kExperts * pes; expert += kThreads) {
    const uint64_t count = static_cast<uint64_t>(step + 1) << 32 | atomicExch(&taken[expert], 0);
    rocshmem_uint64_p(&inboxes[expert % kExperts * pes + me].counts[step % 2], count, expert / kExperts);
  }
  if (thread != 0) return;
  own->tokens_sent = 0;
  own->steps_sent = step + 1;
}

/// Several blocks share an inbox, since a popular expert's is full. They start as soon as their own tokens are there.
__global__ void run_experts(Own* own, Inbox* inboxes) {
  Inbox& inbox = inboxes[blockIdx.x];
  const int sender = static_cast<int>(blockIdx.x) % rocshmem_n_pes();
  const int expert = rocshmem_my_pe() * kExperts + static_cast<int>(blockIdx.x) / rocshmem_n_pes();
  const int step = own->steps_sent - 1;
  uint64_t* const count = &inbox.counts[step % 2];
  if (threadIdx.x == 0) rocshmem_uint64_wait_until(count, ROCSHMEM_CMP_GE, static_cast<uint64_t>(step + 1) << 32);
  __syncthreads();

  for (unsigned slot = blockIdx.y; slot < static_cast<uint32_t>(*count); slot += kBlocksPerInbox) {
    const Message& message = inbox.messages[slot];
    for (unsigned i = threadIdx.x; i < kHidden; i += kThreads) {
      const float x = from_fp8(message.values[i]) * message.scales[i / kGroup];
      inbox.answers[slot].values[i] = BFloat16(expert_output(expert, x));
    }
    int choice = 0;
    while (message.experts[choice] != expert) ++choice;
    rocshmem_putmem_signal_nbi_wg(&own->answers[message.token][choice], &inbox.answers[slot], sizeof(Answer),
                                  &own->answered, 1, ROCSHMEM_SIGNAL_ADD, sender);
  }
}

/// One block for each token. Once all answers are here, the next step may reuse every buffer of this PE's.
__global__ void combine(Own* own) {
  const uint64_t steps = own->steps_sent;
  if (threadIdx.x == 0) rocshmem_uint64_wait_until(&own->answered, ROCSHMEM_CMP_GE, steps * kTokens * kChoices);
  __syncthreads();
  for (unsigned i = threadIdx.x; i < kHidden; i += kThreads) {
    float sum = 0;
    for (int choice = 0; choice < kChoices; ++choice)
      sum += weight_of(choice) * own->answers[blockIdx.x][choice].values[i];
    own->outputs[steps - 1][blockIdx.x][i] = sum;
  }
}

// ---- The host

float serial_result(int step, int pe, int token, int i, int pes) {
  float largest = 0;
  for (int k = 0; k < kGroup; ++k) largest = fmaxf(largest, fabsf(input_of(step, pe, token, i / kGroup * kGroup + k)));
  const float x = from_fp8(to_fp8(input_of(step, pe, token, i) / scale_for(largest))) * scale_for(largest);
  float sum = 0;
  for (int choice = 0; choice < kChoices; ++choice) {
    sum += weight_of(choice) * BFloat16(expert_output(expert_for(step, pe, token, choice, pes), x));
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
  auto* const taken = static_cast<int*>(rocshmem_calloc(kExperts * pes, sizeof(int)));
  if (own == nullptr || inboxes == nullptr || taken == nullptr) check(hipErrorOutOfMemory);

  hipStream_t stream = nullptr;
  hipGraph_t graph = nullptr;
  hipGraphExec_t one_step = nullptr;
  check(hipStreamCreateWithFlags(&stream, hipStreamNonBlocking));
  check(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
  hipLaunchKernelGGL(dispatch, kTokens, kThreads, 0, stream, own, inboxes, taken);
  hipLaunchKernelGGL(run_experts, dim3(kExperts * pes, kBlocksPerInbox), kThreads, 0, stream, own, inboxes);
  hipLaunchKernelGGL(combine, kTokens, kThreads, 0, stream, own);
  check(hipGetLastError());
  check(hipStreamEndCapture(stream, &graph));
  check(hipGraphInstantiate(&one_step, graph, nullptr, nullptr, 0));
  for (int step = 0; step < kSteps; ++step) check(hipGraphLaunch(one_step, stream));
  check(hipStreamSynchronize(stream));

  std::vector<float> outputs(kSteps * kTokens * kHidden);
  rocshmem_getmem(outputs.data(), own->outputs, sizeof own->outputs, me);
  int wrong = 0;
  for (int at = 0; at < kSteps * kTokens * kHidden; ++at) {
    wrong += outputs[at] != serial_result(at / kHidden / kTokens, me, at / kHidden % kTokens, at % kHidden, pes);
  }
  std::printf("moe: PE %d of %d sent %d tokens to %d of %d experts each, in %d steps, %d wrong\n", me, pes, kTokens,
              kChoices, kExperts * pes, kSteps, wrong);

  check(hipGraphExecDestroy(one_step));
  check(hipGraphDestroy(graph));
  check(hipStreamDestroy(stream));
  rocshmem_free(taken);
  rocshmem_free(inboxes);
  rocshmem_free(own);
  rocshmem_finalize();
  return wrong == 0 ? 0 : 1;
}
