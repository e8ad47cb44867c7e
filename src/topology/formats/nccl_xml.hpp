#pragma once

#include <string>
#include <vector>

#include "topology/formats/machine_file.hpp"

namespace railyard {

class XmlFile;

/// The format of NCCL_TOPO_FILE and NCCL_TOPO_DUMP_FILE, in NCCL and RCCL.
Overlay read_nccl_xml(XmlFile& file);

/// The ports that one GPU sends through, the main one first.
struct RailGroup {
  struct Member {
    std::string nic;
    int port = 1;
  };

  BusId gpu;
  std::vector<Member> members;
};

/// Writes each group as its main NIC alone, as fast as the whole group, since NCCL gives a GPU one NIC.
/// A port in several groups counts for the first. Ports that are down are left out.
std::string write_nccl_xml(const Machine& machine, const std::vector<RailGroup>& groups);

}  // namespace railyard
