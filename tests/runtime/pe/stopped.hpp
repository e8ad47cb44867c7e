#pragma once

#include <sys/types.h>

#include <fstream>
#include <string>
#include <thread>

namespace railyard::on_pe {

/// A signal takes a while to stop a process, and longer on a busy machine.
inline void wait_until_stopped(pid_t process) {
  for (std::string word; word != "T"; std::this_thread::yield()) {
    std::ifstream status("/proc/" + std::to_string(process) + "/status");
    while (status >> word && word != "State:") continue;
    status >> word;
  }
}

}  // namespace railyard::on_pe
