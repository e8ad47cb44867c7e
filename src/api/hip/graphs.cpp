// Graphs, which come from the capture of one stream.

#include "api/hip/status.hpp"

struct ihipGraph {
  std::vector<railyard::cpu::Kernel> kernels;
};

struct hipGraphExec : ihipGraph {};

inline namespace railyard_hip {

namespace hip = railyard::hip;
namespace cpu = railyard::cpu;

hipError_t hipStreamBeginCapture(hipStream_t stream, hipStreamCaptureMode /*mode*/) {
  if (stream == nullptr) return hip::noted(hipErrorStreamCaptureUnsupported);
  if (hip::is_capturing(stream)) return hip::noted(hipErrorIllegalState);
  return hip::on_stream(__func__, stream, [&](cpu::Executor& executor) { executor.begin_capture(stream); });
}

hipError_t hipStreamEndCapture(hipStream_t stream, hipGraph_t* graph) {
  if (graph == nullptr) return hip::noted(hipErrorInvalidValue);
  if (!hip::is_capturing(stream)) return hip::noted(hipErrorIllegalState);
  return hip::on_stream(__func__, stream,
                        [&](cpu::Executor& executor) { *graph = new ihipGraph{executor.end_capture(stream)}; });
}

hipError_t hipStreamIsCapturing(hipStream_t stream, hipStreamCaptureStatus* status) {
  return hip::give(status, hip::is_capturing(stream) ? hipStreamCaptureStatusActive : hipStreamCaptureStatusNone);
}

hipError_t hipGraphInstantiateWithFlags(hipGraphExec_t* executable, hipGraph_t graph, unsigned long long /*flags*/) {
  if (executable == nullptr || graph == nullptr) return hip::noted(hipErrorInvalidValue);
  *executable = new hipGraphExec{*graph};
  return hipSuccess;
}

hipError_t hipGraphLaunch(hipGraphExec_t executable, hipStream_t stream) {
  if (executable == nullptr) return hip::noted(hipErrorInvalidValue);
  return hip::on_stream(__func__, stream, [&](cpu::Executor& executor) {
    for (cpu::Kernel kernel : executable->kernels) {
      kernel.grid.stream = stream;
      executor.launch(std::move(kernel));
    }
  });
}

hipError_t hipGraphDestroy(hipGraph_t graph) {
  if (graph == nullptr) return hip::noted(hipErrorInvalidValue);
  delete graph;
  return hipSuccess;
}

hipError_t hipGraphExecDestroy(hipGraphExec_t executable) {
  if (executable == nullptr) return hip::noted(hipErrorInvalidValue);
  delete executable;
  return hipSuccess;
}

}  // namespace railyard_hip
