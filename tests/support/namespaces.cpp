#include "support/namespaces.hpp"

namespace railyard::test {

const std::string& why_no_namespaces() {
  static const std::string reason = [] {
    const Outcome trial = run(on_two_machines("on node1 true"), {}, std::chrono::seconds(60));
    return trial.status == 0 ? "" : "cannot make network namespaces joined by a veth pair here: " + trial.err;
  }();
  return reason;
}

Command on_two_machines(const std::string& script, const Command& arguments) {
  Command command{source_path("tests/support/two-machines"), script};
  command.insert(command.end(), arguments.begin(), arguments.end());
  return command;
}

}  // namespace railyard::test
