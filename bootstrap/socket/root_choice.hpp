#pragma once

#include "bootstrap/socket/root_server.hpp"

namespace railyard::bootstrap {

/// Decides which PE is the root of a job that knows only a host and some ports, and holds that role while the PEs join.
///
/// It is PE 0, unless `info` says that the host may be another PE's machine. Then it is the first PE of that machine.
class RootChoice {
 public:
  /// If this PE is the root, it starts to listen, and points `info` at itself.
  explicit RootChoice(JoinInfo& info);

 private:
  Socket claim_;
  std::optional<ServedJob> spare_;
};

}  // namespace railyard::bootstrap
