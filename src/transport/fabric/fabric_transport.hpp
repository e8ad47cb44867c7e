#pragma once

#include <map>
#include <memory>

#include "transport/transport.hpp"

namespace railyard {

/// Packets over TCP, through libfabric. `peers` names each PE that it reaches, for messages.
std::unique_ptr<Transport> open_fabric(const std::map<int, std::string>& peers, const std::string& interface,
                                       std::optional<int> node, const AllocatePinned& allocate);

}  // namespace railyard
