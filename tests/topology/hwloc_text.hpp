#pragma once

#include <fmt/core.h>

#include <string>

// Builds hwloc XML for two sockets, each with one NUMA node and one core of two threads.
namespace railyard::test {

inline std::string info(const std::string& name, const std::string& value) {
  return fmt::format("<info name=\"{}\" value=\"{}\"/>\n", name, value);
}

inline std::string os_device(const std::string& name, int type, int id, const std::string& inside = "") {
  return fmt::format("<object type=\"OSDev\" gp_index=\"{}\" name=\"{}\" osdev_type=\"{}\">\n{}</object>\n", id, name,
                     type, inside);
}

/// `type` is as in "0302 [10de:2330]", and `speed` is in GB/s.
inline std::string pci_device(const std::string& bus, const std::string& type, double speed = 0,
                              const std::string& inside = "", int id = 999) {
  return fmt::format(
      "<object type=\"PCIDev\" gp_index=\"{}\" pci_busid=\"0000:{}\" pci_type=\"{} [0000:0000] 00\" "
      "pci_link_speed=\"{}\">\n{}</object>\n",
      id, bus, type, speed, inside);
}

inline std::string pci_bridge(const std::string& bus, const std::string& inside, double speed = 0) {
  return fmt::format(
      "<object type=\"Bridge\" bridge_type=\"1-1\" depth=\"1\" bridge_pci=\"0000:[00-ff]\" pci_busid=\"0000:{}\" "
      "pci_type=\"0604 [1000:c030] [0000:0000] 00\" pci_link_speed=\"{}\">\n{}</object>\n",
      bus, speed, inside);
}

inline std::string host_bridge(const std::string& bus, const std::string& inside) {
  return fmt::format(
      "<object type=\"Bridge\" bridge_type=\"0-1\" depth=\"0\" bridge_pci=\"0000:[{}-ff]\">\n{}</object>\n", bus,
      inside);
}

inline std::string cpu_object(const std::string& type, int index, int id, unsigned cpus, unsigned nodes,
                              const std::string& inside = "") {
  return fmt::format(
      "<object type=\"{0}\" os_index=\"{1}\" gp_index=\"{2}\" cpuset=\"{3:#010x}\" complete_cpuset=\"{3:#010x}\" "
      "nodeset=\"{4:#010x}\" complete_nodeset=\"{4:#010x}\">\n{5}</object>\n",
      type, index, id, cpus, nodes, inside);
}

/// A matrix between objects named as in "OSDev:20".
inline std::string matrix(const std::string& name, int kind, int size, const std::string& objects,
                          const std::string& values) {
  return fmt::format(
      "<distances2hetero nbobjs=\"{}\" kind=\"{}\" name=\"{}\">\n<indexes length=\"{}\">{} </indexes>\n"
      "<u64values length=\"{}\">{} </u64values>\n</distances2hetero>\n",
      size, kind, name, objects.size() + 1, objects, values.size() + 1, values);
}

struct HwlocText {
  std::string socket0;  ///< NUMA node 0, CPUs 0 and 2. The package's gp_index is 100.
  std::string socket1;  ///< NUMA node 8, CPUs 1 and 3.
  std::string machine;  ///< Devices on no socket.
  std::string infos;
  std::string matrices;

  std::string xml() const {
    const auto socket = [](int index, int node, const std::string& devices) {
      const unsigned cpus = 5U << index;
      const unsigned nodes = 1U << node;
      const int id = 100 + 10 * index;
      const std::string threads =
          cpu_object("PU", index, id + 1, 1U << index, nodes) + cpu_object("PU", index + 2, id + 2, 4U << index, nodes);
      return cpu_object("Package", node, id, cpus, nodes,
                        info("CPUVendor", "AuthenticAMD") + info("CPUFamilyNumber", "23") +
                            info("CPUModelNumber", "49") + cpu_object("NUMANode", node, id + 3, cpus, nodes) +
                            cpu_object("Core", 0, id + 4, cpus, nodes, threads) + devices);
    };
    return "<topology version=\"2.0\">\n" +
           cpu_object(
               "Machine", 0, 1, 0xf, 0x101,
               info("Architecture", "x86_64") + infos + socket(0, 0, socket0) + socket(1, 8, socket1) + machine) +
           "<distances2 type=\"NUMANode\" nbobjs=\"2\" kind=\"5\" name=\"NUMALatency\" indexing=\"os\">\n"
           "<indexes length=\"4\">8 0 </indexes>\n<u64values length=\"12\">11 31 32 10 </u64values>\n</distances2>\n" +
           matrices + "</topology>\n";
  }
};

}  // namespace railyard::test
