#pragma once

// How a Python thread enters the library, and how a process leaves a job that it has not finalized.

#include <functional>

namespace railyard::python {

/// Runs `body` without the GIL. A signal's handler that raises ends its waits. Its errors bear `name`.
void call(const char* name, const std::function<void()>& body);

/// The same for init and finalize, which no other call may overlap.
void call_alone(const char* name, const std::function<void()>& body);

/// For Python's atexit. Ends the waits of daemon threads, and finalizes later if the process's status is 0.
void prepare_exit();

}  // namespace railyard::python
