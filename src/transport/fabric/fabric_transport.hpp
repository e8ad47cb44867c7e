#pragma once

#include "transport/transport.hpp"

namespace railyard {

struct FabricChoice {
  std::vector<std::string> providers;  ///< The first that libfabric has is taken.

  /// The NIC or the interface. Empty means the provider's first that leaves the machine.
  std::string device;

  /// Where the provider has no device of that name, its first will do: many name theirs after no interface.
  bool takes_any = false;
};

/// An endpoint of libfabric. Small operations go by message; large transfers are one-sided where the provider can.
std::unique_ptr<Transport> open_fabric(const FabricChoice& choice, std::optional<int> node,
                                       const TransportParts& parts);

}  // namespace railyard
