#include "topology/discover/live_nics.hpp"
#include "topology/discover/open_fault.hpp"

namespace railyard {

void open_rdma_devices(Machine& machine) {
  for (const Nic& nic : machine.nics) warn_of_unopened(machine, nic.name);
}

bool has_verbs() { return false; }

std::optional<bool> supports_dma_buf(const std::string& /*nic*/) { return std::nullopt; }

}  // namespace railyard
