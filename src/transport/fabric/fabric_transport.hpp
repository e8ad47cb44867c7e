#pragma once

#include "transport/transport.hpp"

namespace railyard {

struct FabricChoice {
  std::vector<std::string> providers;  ///< The first that libfabric has is taken.

  /// The NIC or the interface. Empty means the provider's first that leaves the machine.
  std::string device;

  enum class Role : std::uint8_t {
    tcp,
    stand_in,  ///< For TCP. Many providers name no device after an interface, so their first will do.
    rail,      ///< A planned NIC, whose queues keep the sizes that its provider chooses.
  };

  Role role = Role::tcp;
};

/// An endpoint of libfabric. Small operations go by message; large transfers are one-sided where the provider can.
std::unique_ptr<Transport> open_fabric(const FabricChoice& choice, std::optional<int> node,
                                       const TransportParts& parts);

}  // namespace railyard
