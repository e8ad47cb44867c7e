#pragma once

#include <string>
#include <vector>

#include "topology/machine_file.hpp"

namespace railyard {

class XmlFile;

/// The format of NCCL_TOPO_FILE and NCCL_TOPO_DUMP_FILE, in NCCL and RCCL.
Overlay read_nccl_xml(XmlFile& file);

}  // namespace railyard
