#include "call.hpp"

#include <railyard/railyard.h>
#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <railyard/detail/api/bindings.hpp>
#include <railyard/detail/api/support.hpp>
#include <thread>

#include "errors.hpp"

namespace railyard::python {
namespace {

std::atomic<int> running_calls = 0;
std::atomic<const char*> lone_call = nullptr;
std::atomic<std::thread::id> exiting_thread;

bool another_thread_exits() {
  const std::thread::id exiting = exiting_thread;
  return exiting != std::thread::id() && exiting != std::this_thread::get_id();
}

class ReleasedGil {
 public:
  ReleasedGil() : outer_(std::exchange(innermost_, this)) {
    ++running_calls;
    state_ = PyEval_SaveThread();
  }
  ReleasedGil(const ReleasedGil&) = delete;
  ReleasedGil& operator=(const ReleasedGil&) = delete;

  ~ReleasedGil() {
    innermost_ = outer_;
    const bool stays = another_thread_exits();  // an interpreter that is ending would unwind this thread by force
    if (!stays) PyEval_RestoreThread(state_);
    --running_calls;
    if (!stays) return;
    for (;;) pause();
  }

  const std::exception_ptr& interruption() const { return interruption_; }

  static bool is_interrupted() {
    ReleasedGil* const self = innermost_;
    if (self == nullptr) return false;
    if (self->interruption_ || another_thread_exits()) return true;
    PyEval_RestoreThread(self->state_);
    if (PyErr_CheckSignals() != 0) self->interruption_ = std::make_exception_ptr(nb::python_error());
    PyEval_SaveThread();
    return self->interruption_ != nullptr;
  }

  static std::string program_lines() {
    ReleasedGil* const self = innermost_;
    if (self == nullptr || another_thread_exits()) return {};
    std::string lines;
    PyEval_RestoreThread(self->state_);
    try {
      lines = nb::bytes(nb::module_::import_("railyard._errors").attr("program_lines")()).c_str();
    } catch (const nb::python_error&) {
      // A signal's handler has raised there.
      self->interruption_ = std::current_exception();
    }
    PyEval_SaveThread();
    return lines;
  }

 private:
  static inline thread_local ReleasedGil* innermost_ = nullptr;
  ReleasedGil* outer_;  ///< A signal's handler may make calls too.
  PyThreadState* state_;
  std::exception_ptr interruption_;
};

Error in_pythons_words(const char* name, const Error& error, int pe) {
  std::string text = detail::explain(error, "Python");
  if (pe < 0) return {error.kind(), text};
  const std::string prefix = fmt::format("PE {}: ", pe);
  if (text.starts_with(prefix)) text.erase(0, prefix.size());
  return {error.kind(), fmt::format("{}{}: {}", prefix, name, text)};
}

void run_released(const char* name, const std::function<void()>& body) {
  const int pe = railyard_my_pe();
  const ReleasedGil released;
  try {
    body();
  } catch (const Error& error) {
    if (!released.interruption()) throw in_pythons_words(name, error, pe);
  }
  if (released.interruption()) std::rethrow_exception(released.interruption());
}

/// Only now is the status known. A PE that fails must not wait for the others, which may be waiting for it.
void finalize_after_success(int status, void* /*argument*/) {
  if (status != 0 || running_calls != 0 || railyard_my_pe() < 0) return;
  try {
    detail::finalize_keeping_memory(*new std::shared_ptr<void>);  // other threads may still read an array
  } catch (const Error&) {
    detail::die("at exit", "Python");
  }
}

}  // namespace

void call(const char* name, const std::function<void()>& body) {
  if (const char* const other = lone_call) refuse("{}: called during {}; wait until that has returned", name, other);
  run_released(name, body);
}

void call_alone(const char* name, const std::function<void()>& body) {
  if (running_calls != 0) refuse("{}: another call of Railyard has not returned; wait for it first", name);
  detail::set_interrupt_hook(ReleasedGil::is_interrupted);
  detail::set_call_site_hook(ReleasedGil::program_lines);
  lone_call = name;
  const std::shared_ptr<void> reset(nullptr, [](void*) { lone_call = nullptr; });
  run_released(name, body);
}

void prepare_exit() {
  using namespace std::chrono_literals;
  exiting_thread = std::this_thread::get_id();
  on_exit(finalize_after_success, nullptr);
  const nb::gil_scoped_release released;
  const auto deadline = std::chrono::steady_clock::now() + 2s;
  while (running_calls != 0 && std::chrono::steady_clock::now() < deadline) std::this_thread::sleep_for(1ms);
}

}  // namespace railyard::python
