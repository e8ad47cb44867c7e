#pragma once

#include <string>
#include <vector>

#include "topology/formats/machine_file.hpp"

namespace railyard {

class XmlFile;

constexpr std::size_t kMaxHostsInADump = 1024;

/// The format of NCCL_TOPO_FILE and NCCL_TOPO_DUMP_FILE, in NCCL and RCCL. Gives each host, in the file's order. Where
/// there are several, each is named by its host_hash, and they form one link domain.
std::vector<Overlay> read_nccl_xml(XmlFile& file);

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
/// A port in several groups counts for the first. Ports that are down are left out. Throws a usage error for
/// made-up addresses, which NCCL would match with no device.
std::string write_nccl_xml(const Machine& machine, const std::vector<RailGroup>& groups);

}  // namespace railyard
