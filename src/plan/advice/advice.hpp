#pragma once

#include "plan/advice/channels.hpp"
#include "plan/plan.hpp"

// What a collective library such as NCCL or RCCL should do on these machines. The runtime obeys none of it.
namespace railyard {

/// How a GPU should reach one usable port.
struct PortAdvice {
  std::string nic;
  int port = 1;
  Path path;                   ///< Including any relay GPU or detour through the CPU.
  std::optional<BusId> relay;  ///< The GPU that sends for it (PXN).
  bool through_cpu = false;    ///< There is no GDR, so data is staged in host memory.
  bool gdr_read = false;       ///< The NIC should also send straight from GPU memory.
};

struct Advice {
  std::vector<PortAdvice> ports;
  std::vector<BusId> nvb_peers;            ///< The job's GPUs that this one reaches through another.
  std::vector<BusId> pxn_relays;           ///< The GPUs that send for it.
  std::vector<BusId> domain;               ///< The job's GPUs that a chain of P2P routes joins to it, itself included.
  std::vector<std::string> trimmed_ports;  ///< Ports to drop: no bandwidth, or slower than another of their chip.
  int local_pes = 0;                       ///< The PEs on the domain's GPUs.
  bool all_linked = false;                 ///< XGMI or NVLink joins the whole domain: RCCL's XGMI_ALL.
  bool gdr_all = false;
  bool force_intra = false;
  bool keep_nics = false;
  Channels channels;
};

struct RouteAdvice {
  int channels = 0;
  std::optional<BusId> relay;    ///< The GPU in the middle of an NVB path.
  std::optional<Path> diverted;  ///< The path through the destination's CPU, for GPUs that may not use P2P.
  bool prefer_reads = false;
};

/// None for a PE that has no GPU.
std::optional<Advice> advise(const Plan& plan, int pe);

/// None unless two different PEs both have a GPU.
std::optional<RouteAdvice> advise(const Plan& plan, int from, int to);

}  // namespace railyard
