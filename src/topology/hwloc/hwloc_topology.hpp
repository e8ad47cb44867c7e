#pragma once

#include <hwloc.h>

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "topology/model/machine.hpp"

namespace railyard {

/// A loaded hwloc topology of a whole machine, including the parts that a cpuset forbids.
class HwlocTopology {
 public:
  enum class Parts { cpus, cpus_and_pci };

  /// Throws a system error where hwloc cannot read this machine.
  static HwlocTopology live(Parts parts);

  /// None if hwloc refuses the text.
  static std::optional<HwlocTopology> from_xml(const std::string& xml);

  hwloc_topology_t get() const { return topology_.get(); }

  /// In logical order; only those inside `within` if it is given.
  std::vector<hwloc_obj_t> objects(hwloc_obj_type_t type, hwloc_obj_t within = nullptr) const;

 private:
  struct Destroy {
    void operator()(hwloc_topology_t topology) const { hwloc_topology_destroy(topology); }
  };

  HwlocTopology();

  std::unique_ptr<hwloc_topology, Destroy> topology_;
};

/// The members below kMaxCpus.
CpuSet members_of(hwloc_const_bitmap_t set);

/// Empty if the object has no such entry.
std::string_view info_of(hwloc_obj_t object, const char* name);

/// One of the topology's matrices, copied out.
struct HwlocMatrix {
  std::vector<hwloc_obj_t> objects;
  std::vector<hwloc_uint64_t> values;

  hwloc_uint64_t at(std::size_t row, std::size_t column) const { return values[row * objects.size() + column]; }
};

/// Each is empty if the topology has no such matrix.
HwlocMatrix matrix_named(const HwlocTopology& topology, const char* name);
HwlocMatrix numa_latencies(const HwlocTopology& topology);

}  // namespace railyard
