#pragma once

#include "topology/hwloc/hwloc_topology.hpp"
#include "topology/model/machine.hpp"

namespace railyard {

class XmlFile;

/// What `lstopo --of xml` writes, in formats 1 to 3.
Machine read_hwloc_xml(XmlFile& file);

/// Checks the file and hands it to hwloc. May change the document.
HwlocTopology load_hwloc_xml(XmlFile& file);

/// Adds the XGMI links and NVLinks of the topology's matrices to the machine's GPUs.
void add_gpu_links(const HwlocTopology& topology, Machine& machine);

}  // namespace railyard
