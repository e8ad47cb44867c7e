#pragma once

#include <string>

#include "base/settings.hpp"
#include "plan/paths/paths.hpp"

// Who may reach a GPU's memory: another GPU (P2P) or a NIC (GDR).
namespace railyard {

struct Verdict {
  bool allowed = false;
  std::string why;
  std::string remedy;  ///< What would allow it, if anything.
};

/// The farthest path over which two GPUs may use P2P.
PathType p2p_level(const Cpu& cpu, const Settings& settings);

bool allows_p2p(const Machine& machine, const Paths& paths, std::size_t a, std::size_t b, const Settings& settings);

/// As allows_p2p(), with the reason.
Verdict judge_p2p(const Machine& machine, const Paths& paths, std::size_t a, std::size_t b, const Settings& settings);

/// The same for GPUs of two machines.
Verdict judge_link_domain(const Gpu& a, const Gpu& b, const Settings& settings);

/// Whether a NIC may write to a GPU's memory.
Verdict judge_gdr(const Machine& machine, const Paths& paths, std::size_t gpu, std::size_t nic, std::size_t port,
                  const Settings& settings);

/// Whether a NIC should also read from the GPU's memory, given that judge_gdr() allows it to write there.
bool favours_gdr_reads(const Machine& machine, const Paths& paths, std::size_t gpu, const Settings& settings);

/// Whether kernels may see a NIC's writes out of order. Where the driver was not asked, the GPU's architecture decides.
bool needs_flush(const Gpu& gpu, PathType to_nic, std::optional<bool> driver_orders_writes, const Settings& settings);

/// Whether the host may see a completion before the data has reached the GPU's memory.
bool needs_flush_of_completions(const Gpu& gpu, PathType to_nic, const Settings& settings);

}  // namespace railyard
