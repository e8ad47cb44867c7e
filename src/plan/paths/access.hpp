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

/// The same with its reason.
Verdict judge_p2p(const Machine& machine, const Paths& paths, std::size_t a, std::size_t b, const Settings& settings);

/// Whether a NIC may write to a GPU's memory.
Verdict judge_gdr(const Machine& machine, const Paths& paths, std::size_t gpu, std::size_t nic, std::size_t port,
                  const Settings& settings);

/// What sending from a GPU's memory needs beyond judge_gdr().
bool favours_gdr_reads(const Machine& machine, const Paths& paths, std::size_t gpu, const Settings& settings);

/// Whether a NIC's writes may reach the GPU's kernels out of order. Without its driver's word, its architecture tells.
bool needs_flush(const Gpu& gpu, std::optional<bool> driver_orders_writes, const Settings& settings);

/// Whether a completion, which goes to the host, may overtake data on its way to the GPU.
bool needs_flush_of_completions(const Gpu& gpu, const Settings& settings);

}  // namespace railyard
