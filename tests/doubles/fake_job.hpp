#pragma once

#include "support/job.hpp"

namespace railyard::test {

/// Runs whole jobs on the stand-in for a vendor's runtime, with two linked GPUs.
class FakeGpuJob {
 public:
  /// `vendor` is "hip" or "cuda".
  explicit FakeGpuJob(std::string vendor) : vendor_(std::move(vendor)) {}

  /// Runs a program of the CPU target with the vendor's host code under it; see simulated_gpu.cpp.
  Outcome simulate(int pes, const Command& program, const Command& options = {}) const {
    return run_with("LD_LIBRARY_PATH=" + build_path("tests/doubles/simulated_" + vendor_), pes, program, options);
  }

  /// Runs a program of the vendor's own target, whose kernels are launched but do nothing.
  Outcome run_real(int pes, const Command& program) const {
    const std::string file = vendor_ == "hip" ? "fake_hip/libfake_hip.so" : "fake_cuda/libcuda.so";
    return run_with("LD_PRELOAD=" + build_path("tests/doubles/" + file), pes, program, {});
  }

 private:
  Outcome run_with(const std::string& variable, int pes, Command program, const Command& options) const {
    program.insert(program.begin(), {"env", variable});
    return run(under_run(pes, program, options), variables);
  }

  std::string vendor_;
  ScratchFolder folder_;

 public:
  Variables variables = {{"RAILYARD_HEAP_SIZE", "128M"},
                         {"RAILYARD_TOPO_FILE", folder_.write("gpus.json", R"({"railyard": 1, "gpus": [
      {"bus": "0000:0c:00.0", "numa": 0, "links": [{"type": "xgmi", "to": "0000:c1:00.0", "count": 1}]},
      {"bus": "0000:c1:00.0", "numa": 0}]})")}};
};

}  // namespace railyard::test
