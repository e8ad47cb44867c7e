#include "fabric.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdio>

namespace nic_sim {
namespace {

std::string variable(const char* name) {
  const char* const value = std::getenv(name);
  if (value == nullptr) reject(std::string(name) + " is not set; start the program by scripts/nic-sim");
  return value;
}

}  // namespace

void reject(const std::string& what) {
  std::fprintf(stderr, "nic-sim: %s\n", what.c_str());
  std::abort();
}

unsigned Fabric::device_count() const { return std::find(ports.begin(), ports.end(), Port{}) - ports.begin(); }

std::filesystem::path folder() { return variable("NIC_SIM_FOLDER"); }

std::uint64_t reorder_seed() {
  static const std::uint64_t seed = std::stoull(variable("NIC_SIM_REORDER"));
  return seed;
}

bool has_fault(std::string_view name) { return variable("NIC_SIM_FAULT") == name; }

Fabric& fabric() {
  static Fabric* const shared = [] {
    const int file = open((folder() / "fabric").c_str(), O_RDWR | O_CLOEXEC);
    void* const memory = file >= 0 && ftruncate(file, sizeof(Fabric)) == 0
                             ? mmap(nullptr, sizeof(Fabric), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0)
                             : MAP_FAILED;
    if (memory == MAP_FAILED) reject("cannot map the fabric's file in " + folder().string());
    close(file);
    return static_cast<Fabric*>(memory);
  }();
  return *shared;
}

Family& family() {
  // Never freed, since the NIC's thread runs until the process ends.
  static Family* const chosen = [] {
    const std::string name = variable("NIC_SIM_FAMILY");
    return (name == "mlx5" ? make_mlx5() : name == "bnxt" ? make_bnxt() : make_ionic()).release();
  }();
  return *chosen;
}

std::uint64_t guid_of(unsigned device) { return 0x02005e0010000001 + device; }

std::vector<ibv_gid_entry> gids_of(unsigned device) {
  const auto last = static_cast<std::uint8_t>(device + 1);
  const ibv_gid link_local{{0xfe, 0x80, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, last}};
  const ibv_gid ipv4{{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff, 192, 0, 2, last}};
  std::vector<ibv_gid_entry> table;
  for (const ibv_gid& gid : {link_local, ipv4}) {
    for (const ibv_gid_type type : {IBV_GID_TYPE_ROCE_V1, IBV_GID_TYPE_ROCE_V2}) {
      if (type == IBV_GID_TYPE_ROCE_V1 && !family().has_roce_v1) continue;
      table.push_back({gid, static_cast<std::uint32_t>(table.size()), 1, type, 0});
    }
  }
  return table;
}

}  // namespace nic_sim
