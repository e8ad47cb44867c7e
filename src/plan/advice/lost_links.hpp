#pragma once

#include <map>
#include <string_view>
#include <tuple>
#include <vector>

#include "topology/model/machine.hpp"

namespace railyard {

/// A GPU with fewer NVLinks or XGMI links than a like GPU.
struct LostLinks {
  const Gpu* gpu;
  const Gpu* sibling;
  std::string_view sibling_host;  ///< Empty if it is on the same machine.
};

/// Equal for like GPUs.
using GpuKind = std::tuple<GpuVendor, std::string_view, std::string_view, bool>;

/// Of each kind of GPU in the link domains of some machines, the one with the most links. A tray that loses its links
/// loses them on all its GPUs, so only other trays show it. The machines and their names must outlive this.
class BestLinkedGpus {
 public:
  struct Entry {
    const Gpu* gpu;
    std::string_view host;
  };

  void add(const Machine& machine, std::string_view name);

  /// Null if it is in no link domain.
  const Entry* like(const Gpu& gpu) const;

 private:
  std::map<GpuKind, Entry> best_;
};

/// False for the GPUs of a pasted matrix, which may differ from each other.
inline bool has_known_model(const Gpu& gpu) { return !gpu.arch.empty() || !gpu.model.empty(); }

/// A GPU's own links to GPUs and switches. Those to its CPU, and paths through other GPUs, do not count.
long count_peer_links(const Gpu& gpu);

/// A container sees every GPU on PCIe, but the driver gives the UUID and the links only of its own. A GPU that
/// has failed looks the same, unless the driver says that it is lost.
bool is_hidden_by_driver(const Gpu& gpu, const Machine& machine);

std::vector<LostLinks> find_lost_links(const Machine& machine, const BestLinkedGpus& best);

/// If this GPU has links to a switch but no link domain, a like GPU of its machine that has one. Otherwise null.
const Gpu* sibling_with_domain(const Gpu& gpu, const Machine& machine);

}  // namespace railyard
