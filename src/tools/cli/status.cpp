#include <iostream>
#include <sstream>

#include "base/text.hpp"
#include "bootstrap/socket/operator_socket.hpp"
#include "tools/cli/commands.hpp"

namespace railyard::cli {

void add_status_command(CLI::App& app) {
  const auto process = std::make_shared<pid_t>();
  CLI::App* const command =
      app.add_subcommand("status", "Show what a running job of yours waits for, and its counters");
  command->add_option("pid", *process, "The process of any PE on this machine, or of their launcher")->required();
  command->callback([process] {
    std::istringstream status(bootstrap::ask_for_status(*process));
    for (std::string line; std::getline(status, line);) std::cout << printable(line) << '\n';
  });
}

}  // namespace railyard::cli
