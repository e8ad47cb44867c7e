#include "api/hip/status.hpp"

#include <algorithm>
#include <railyard/detail/api/support.hpp>

#include "api/current_job.hpp"
#include "base/error.hpp"
#include "base/log.hpp"

namespace railyard::hip {
namespace {

thread_local hipError_t last_error = hipSuccess;

struct ErrorText {
  hipError_t error;
  const char* name;
  const char* meaning;
};

#define RAILYARD_ROW(error, meaning) {error, #error, meaning}
constexpr ErrorText kErrorTexts[] = {
    RAILYARD_ROW(hipSuccess, "no error"),
    RAILYARD_ROW(hipErrorInvalidValue, "invalid argument"),
    RAILYARD_ROW(hipErrorOutOfMemory, "out of memory"),
    RAILYARD_ROW(hipErrorNotInitialized, "not initialized"),
    RAILYARD_ROW(hipErrorInvalidConfiguration, "invalid grid or block"),
    RAILYARD_ROW(hipErrorNoDevice, "no device"),
    RAILYARD_ROW(hipErrorInvalidDevice, "no such device"),
    RAILYARD_ROW(hipErrorInvalidHandle, "no such stream or event"),
    RAILYARD_ROW(hipErrorIllegalState, "the stream is being captured already, or not at all"),
    RAILYARD_ROW(hipErrorNotReady, "not ready"),
    RAILYARD_ROW(hipErrorPeerAccessAlreadyEnabled, "peer access is already enabled"),
    RAILYARD_ROW(hipErrorLaunchFailure, "a kernel or the job has failed"),
    RAILYARD_ROW(hipErrorCooperativeLaunchTooLarge, "too many blocks for a cooperative launch"),
    RAILYARD_ROW(hipErrorNotSupported, "not supported"),
    RAILYARD_ROW(hipErrorStreamCaptureUnsupported, "not possible in a capture"),
    RAILYARD_ROW(hipErrorUnknown, "unknown error"),
};
#undef RAILYARD_ROW

const ErrorText& text_of(hipError_t error) {
  return *std::ranges::find(std::begin(kErrorTexts), std::end(kErrorTexts) - 1, error, &ErrorText::error);
}

}  // namespace

hipError_t noted(hipError_t status) {
  if (status != hipSuccess) last_error = status;
  return status;
}

hipError_t explained(const char* call, hipError_t status) {
  try {
    throw;
  } catch (const Error& error) {
    log(LogLevel::error, fmt::format("{}: {}", call, detail::explain(error, nullptr)));
  }
  return noted(status);
}

void check_job() {
  if (api::current_job != nullptr) api::current_job->health().check();
}

}  // namespace railyard::hip

inline namespace railyard_hip {

hipError_t hipGetLastError() { return std::exchange(railyard::hip::last_error, hipSuccess); }
hipError_t hipPeekAtLastError() { return railyard::hip::last_error; }
const char* hipGetErrorName(hipError_t error) { return railyard::hip::text_of(error).name; }
const char* hipGetErrorString(hipError_t error) { return railyard::hip::text_of(error).meaning; }

}  // namespace railyard_hip
