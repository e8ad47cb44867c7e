#include "topology/live_nics.hpp"
#include "topology/normalise.hpp"

namespace railyard {

void open_rdma_devices(Machine& machine) {
  warn(machine, "the RDMA devices cannot be used: this build lacks verbs; install libibverbs-dev and build again");
}

}  // namespace railyard
