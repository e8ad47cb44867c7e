#include "topology/formats/distance_matrix.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <numeric>
#include <set>
#include <span>

#include "topology/formats/made_up_addresses.hpp"
#include "topology/model/normalise.hpp"
#include "topology/model/placement.hpp"

namespace railyard {
namespace {

/// For each device, the first device of its group.
using DeviceGroups = std::vector<std::size_t>;

/// Splits `outer` into groups whose members are at most `reach` apart.
class Grouper {
 public:
  Grouper(const DistanceMatrix& matrix, PcieDistance reach, const DeviceGroups& outer)
      : groups_(outer.size()), apart_(outer.size(), std::vector<bool>(outer.size())) {
    const std::size_t gpus = matrix.gpu_count;
    const std::size_t all = outer.size();
    std::iota(groups_.begin(), groups_.end(), 0);
    for (std::size_t a = 0; a < all; ++a) {
      for (std::size_t b = 0; b < all; ++b) apart_[a][b] = outer[a] != outer[b] || matrix.cells[a][b] > reach;
    }
    const auto join_near = [&](std::size_t row, std::size_t first, std::size_t end) {
      for (std::size_t column = first; column < end; ++column) {
        if (matrix.cells[row][column]) join(row, column);
      }
    };
    // Where cells contradict each other the earlier wins, so those that decide the rails come first.
    for (std::size_t gpu = 0; gpu < gpus; ++gpu) join_near(gpu, gpus, all);
    for (std::size_t gpu = 0; gpu < gpus; ++gpu) join_near(gpu, 0, gpu);
    for (std::size_t nic = gpus; nic < all; ++nic) join_near(nic, gpus, nic);
  }

  /// Does nothing if a cell keeps the two groups apart.
  void join(std::size_t a, std::size_t b) {
    const std::size_t kept = std::min(groups_[a], groups_[b]);
    const std::size_t gone = std::max(groups_[a], groups_[b]);
    if (kept == gone || apart_[kept][gone]) return;
    for (std::size_t i = 0; i < groups_.size(); ++i) {
      if (groups_[i] == gone) groups_[i] = kept;
      if (apart_[gone][i]) apart_[kept][i] = apart_[i][kept] = true;
    }
  }

  const DeviceGroups& groups() const { return groups_; }

 private:
  DeviceGroups groups_;
  std::vector<std::vector<bool>> apart_;
};

/// NVLink can hide all distances between two GPUs. Their affinities then tell whether they share a node.
DeviceGroups group_by_node(const DistanceMatrix& matrix) {
  Grouper grouper(matrix, PcieDistance::node, DeviceGroups(matrix.devices.size()));
  for (std::size_t a = 0; a < matrix.gpu_count; ++a) {
    for (std::size_t b = 0; b < a; ++b) {
      const auto &first = matrix.devices[a], &second = matrix.devices[b];
      if (first.numa == second.numa && first.cpus == second.cpus) grouper.join(a, b);
    }
  }
  return grouper.groups();
}

/// A GPU's stated node wins over the cells, since some drivers print SYS inside a node. A NIC follows its nearest GPU.
void place_on_nodes(const DistanceMatrix& matrix, const DeviceGroups& groups, std::vector<PciPlace>& places) {
  const std::size_t gpus = matrix.gpu_count;
  std::set<int> ids;
  std::map<std::size_t, int> id_of_group;
  for (std::size_t gpu = 0; gpu < gpus; ++gpu) {
    if (const auto id = matrix.devices[gpu].numa) {
      ids.insert(*id);
      id_of_group.emplace(groups[gpu], *id);
    }
  }
  const auto new_id = [&] {
    int id = 0;
    while (!ids.insert(id).second) ++id;
    return id;
  };
  for (std::size_t gpu = 0; gpu < gpus; ++gpu) {
    if (!id_of_group.contains(groups[gpu])) id_of_group[groups[gpu]] = new_id();
    places[gpu].numa = matrix.devices[gpu].numa.value_or(id_of_group[groups[gpu]]);
  }
  // An unknown node counts as far from all others, but on a machine with one node it counts as that node.
  const std::optional<int> only_node = ids.size() == 1 ? std::optional(*ids.begin()) : std::nullopt;
  const std::optional<int> far_node = only_node ? std::optional(new_id()) : std::nullopt;
  for (std::size_t nic = gpus; nic < places.size(); ++nic) {
    const auto has_cell = [&](const auto& row) { return row[nic].has_value(); };
    const bool is_placed = std::ranges::any_of(std::span(matrix.cells).first(gpus), has_cell);
    places[nic].numa = is_placed ? far_node : only_node;
    PcieDistance nearest = PcieDistance::sys;
    for (std::size_t gpu = 0; gpu < gpus; ++gpu) {
      const PcieDistance distance = matrix.cells[gpu][nic].value_or(PcieDistance::sys);
      if (groups[gpu] != groups[nic] || distance >= nearest) continue;
      nearest = distance;
      places[nic].numa = places[gpu].numa;
    }
  }
}

/// Devices that are PIX share a switch. Those that are PXB have a switch each, below one that they share.
void place_under_bridges(const DistanceMatrix& matrix, const DeviceGroups& nodes, std::vector<PciPlace>& places) {
  const DeviceGroups host_bridges = Grouper(matrix, PcieDistance::phb, nodes).groups();
  const DeviceGroups upper = Grouper(matrix, PcieDistance::pxb, host_bridges).groups();
  const DeviceGroups lower = Grouper(matrix, PcieDistance::pix, upper).groups();
  for (std::size_t i = 0; i < places.size(); ++i) {
    places[i].host_bridge = made_up_host_bridge(host_bridges[i]);
    const auto under_upper = std::ranges::count(upper, upper[i]);
    if (under_upper > 1) places[i].bridges.push_back(made_up_address(AddressRange::switches, 2 * upper[i]));
    if (under_upper > std::ranges::count(lower, lower[i])) {
      places[i].bridges.push_back(made_up_address(AddressRange::switches, 2 * lower[i] + 1));
    }
  }
}

PcieDistance distance_between(const PciPlace& a, const PciPlace& b) {
  if (!a.bridges.empty() && !b.bridges.empty() && a.bridges.front() == b.bridges.front()) {
    return a.bridges == b.bridges ? PcieDistance::pix : PcieDistance::pxb;
  }
  if (a.numa != b.numa) return PcieDistance::sys;
  return a.host_bridge == b.host_bridge ? PcieDistance::phb : PcieDistance::node;
}

/// Only the GPUs' rows matter to a plan.
void warn_of_changed_cells(const DistanceMatrix& matrix, const std::vector<PciPlace>& places, Machine& machine) {
  const auto name = [](PcieDistance distance) {
    return std::array{"PIX", "PXB", "PHB", "NODE", "SYS"}[static_cast<std::size_t>(distance)];
  };
  std::size_t count = 0;
  std::string example;
  for (std::size_t a = 0; a < matrix.gpu_count; ++a) {
    for (std::size_t b = a + 1; b < places.size(); ++b) {
      const std::optional<PcieDistance> given = matrix.cells[a][b];
      const PcieDistance built = distance_between(places[a], places[b]);
      if (!given || given == built || count++ > 0) continue;
      example = fmt::format("{} to {} is {}, and is taken as {}", matrix.devices[a].label, matrix.devices[b].label,
                            name(*given), name(built));
    }
  }
  if (count == 0) return;
  warn(machine,
       fmt::format("the NUMA affinities or other cells contradict {} of the matrix's paths: {}", count, example));
}

}  // namespace

Machine machine_from_distances(const DistanceMatrix& matrix) {
  std::vector<PciPlace> places(matrix.devices.size());
  const DeviceGroups nodes = group_by_node(matrix);
  place_on_nodes(matrix, nodes, places);
  place_under_bridges(matrix, nodes, places);

  Machine machine;
  std::map<int, CpuSet> cpus;
  for (std::size_t i = 0; i < places.size(); ++i) {
    if (i < matrix.gpu_count) {
      places[i].bus = made_up_address(AddressRange::gpus, i);
      machine.gpus.push_back(device_at<Gpu>(places[i]));
      if (CpuSet& known = cpus[*places[i].numa]; known.empty()) known = matrix.devices[i].cpus;
    } else {
      places[i].bus = made_up_address(AddressRange::nics, i - matrix.gpu_count);
      machine.nics.push_back(device_at<Nic>(places[i]));
      machine.nics.back().ports.emplace_back();
    }
  }
  for (const auto& [id, list] : cpus) machine.numa.push_back({id, list});
  warn_of_changed_cells(matrix, places, machine);
  return machine;
}

}  // namespace railyard
