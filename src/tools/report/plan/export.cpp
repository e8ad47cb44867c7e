#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "base/error.hpp"
#include "base/fallbacks.hpp"
#include "base/text.hpp"
#include "plan/job.hpp"
#include "tools/report/plan/export_checks.hpp"
#include "tools/report/plan/export_shell.hpp"
#include "tools/report/plan/plan_report.hpp"

namespace railyard {
namespace {

constexpr std::size_t kMostNcclPorts = 32;  // NCCL's MAX_IB_DEVS

// One message for each code; the first wins.
using Warnings = std::map<std::string, std::string>;

// The settings of some PEs of one machine.
class Script {
 public:
  Script(const Plan& plan, const JobHost& host, std::vector<int> pes, Warnings& warnings)
      : plan_(plan), settings_(plan.job().settings), host_(host), pes_(std::move(pes)), warnings_(warnings) {
    for (const int pe : host.pes) ports_.insert(rails(pe).begin(), rails(pe).end());
  }

  ShellLines lines(Library library) && {
    if (has_verbs()) check_names();
    switch (library) {
      case Library::nccl: for_nccl(); break;
      case Library::rocshmem: for_rocshmem(); break;
      case Library::nvshmem: for_nvshmem(); break;
    }
    if (!dropped_.empty()) {
      warnings_.try_emplace("export-setting", fmt::format("the library has no variable for {} on the rails of {}, so "
                                                          "it keeps its own default",
                                                          fmt::join(dropped_, " or "), host_.name));
    }
    return std::move(lines_);
  }

 private:
  const std::vector<std::size_t>& rails(int pe) const { return plan_.job().pe(pe).rails; }
  const NetPort& main_rail(int pe) const { return host_.port(rails(pe).front()); }
  const Nic* first_nic() const { return ports_.empty() ? nullptr : host_.port(*ports_.begin()).nic; }
  bool has_verbs() const { return first_nic() != nullptr && first_nic()->api == NicApi::verbs; }
  void set(std::string_view name, std::string_view value) { lines_.push_back(shell_export(name, value)); }
  void append(const ShellLines& lines) { lines_.insert(lines_.end(), lines.begin(), lines.end()); }

  // The machine's rails, each once.
  std::vector<std::string> names(bool numbered) const {
    std::vector<std::string> words;
    for (const std::size_t index : ports_) {
      const NetPort& port = host_.port(index);
      for (std::string& word : device_names(*port.nic)) {
        if (numbered) word += fmt::format(":{}", port.port->number);
        if (std::ranges::count(words, word) == 0) words.push_back(std::move(word));
      }
    }
    return words;
  }

  std::string name_list(bool numbered) const { return fmt::to_string(fmt::join(names(numbered), ",")); }

  template <class LinesFor>
  void set_by_rank(const LinesFor& lines_for, const ShellLines& otherwise = {}) {
    std::vector<ShellLines> ranks;
    ranks.reserve(pes_.size());
    for (const int pe : pes_) ranks.push_back(rails(pe).empty() ? ShellLines{} : lines_for(pe));
    append(by_local_rank(ranks, otherwise));
  }

  void check_names() {
    for (const std::size_t port : ports_) {
      const Nic& nic = *host_.port(port).nic;
      if (has_invented_name(nic)) {
        warnings_.try_emplace(
            "export-name",
            fmt::format("the file of {} does not name its NICs, so names such as {} are made up and match "
                        "no device; export from a snapshot that `railyard topo --format json` wrote there",
                        host_.name, nic.name));
      } else if (nic.name.starts_with('^') || nic.name.find_first_of(",:") != std::string::npos) {
        warnings_.try_emplace("export-name",
                              fmt::format("the library reads a comma, a colon or a leading ^ as syntax, so {} on {} "
                                          "matches no device; rename it",
                                          nic.name, host_.name));
      }
    }
  }

  // `variable` is empty where the library has none. Each library's default is Railyard's, which needs no line.
  void pass_on(std::string_view setting, int Settings::* value, std::string_view variable) {
    if (settings_.*value == Settings{}.*value || ports_.empty()) return;
    if (variable.empty() || !has_verbs()) return dropped_.push_back(setting);
    set(variable, std::to_string(settings_.*value));
  }

  void pass_on_pkey(std::string_view index_variable) {
    if (!settings_.pkey || ports_.empty()) return;
    std::vector<DevicePort> infiniband;
    for (const std::size_t index : ports_) {
      const NetPort& port = host_.port(index);
      if (!has_verbs() || port.port->link == LinkLayer::ethernet) continue;
      for (std::string& name : device_names(*port.nic)) infiniband.push_back({std::move(name), port.port->number});
    }
    if (index_variable.empty() || infiniband.empty()) return dropped_.push_back("RAILYARD_PKEY");
    append(export_pkey_index(index_variable, *settings_.pkey, infiniband));
  }

  void set_path_attributes(std::string_view traffic_class, std::string_view service_level,
                           std::string_view pkey_index) {
    pass_on("RAILYARD_TRAFFIC_CLASS", &Settings::traffic_class, traffic_class);
    pass_on("RAILYARD_SERVICE_LEVEL", &Settings::service_level, service_level);
    pass_on("RAILYARD_HOP_LIMIT", &Settings::hop_limit, "");
    pass_on_pkey(pkey_index);
  }

  // The ranks of a machine search one topology together, and each may open any NIC in it. So no value differs by rank.
  void set_nccl_ports() {
    set("NCCL_IB_HCA", "=" + name_list(true));
    if (const std::size_t count = names(true).size(); count > kMostNcclPorts) {
      warnings_.try_emplace("export-limit", fmt::format("{} has {} rails, and NCCL takes only the first {}; choose "
                                                        "among them with RAILYARD_NICS",
                                                        host_.name, count, kMostNcclPorts));
    }
    const SharedGid gid = shared_gid(plan_, host_.pes, ports_.size());
    if (gid.index) set("NCCL_IB_GID_INDEX", std::to_string(*gid.index));
    if (!gid.conflict.empty()) {
      warnings_.try_emplace("export-gid", fmt::format("NCCL_IB_GID_INDEX is left unset where a machine's rails "
                                                      "disagree, so the library picks the rows: on {}, {}",
                                                      host_.name, gid.conflict));
    }
    if (!settings_.cross_rail || settings_.isolated_rails) set("NCCL_CROSS_NIC", "0");
    if (!settings_.nic_map.empty()) dropped_.emplace_back("RAILYARD_NIC_MAP");
  }

  void for_nccl() {
    if (has_verbs()) {
      set_nccl_ports();
    } else if (first_nic() != nullptr) {
      set("FI_PROVIDER", first_nic()->provider);
      lines_.emplace_back(
          "# The libfabric plugin takes no NIC by name; `railyard topo` writes a file for NCCL_TOPO_FILE.");
    } else {
      set("NCCL_IB_DISABLE", "1");
    }
    set_path_attributes("NCCL_IB_TC", "NCCL_IB_SL", "NCCL_IB_PKEY");
    if (settings_.p2p_disable || !settings_.transports.p2p) set("NCCL_P2P_DISABLE", "1");
    if (settings_.p2p_level) set("NCCL_P2P_LEVEL", to_string(*settings_.p2p_level));
    if (settings_.gdr_level) set("NCCL_NET_GDR_LEVEL", to_string(*settings_.gdr_level));
    if (settings_.gdr_read) set("NCCL_NET_GDR_READ", *settings_.gdr_read ? "1" : "0");
    if (!settings_.iface.empty()) set("NCCL_SOCKET_IFNAME", to_socket_ifname(settings_.iface));
  }

  void for_rocshmem() {
    if (has_verbs()) {
      set("ROCSHMEM_HCA_LIST", name_list(false));
      set_by_rank([&](int pe) {
        return ShellLines{shell_export("ROCSHMEM_USE_IB_HCA", device_names(*main_rail(pe).nic).front())};
      });
      lines_.emplace_back("# rocSHMEM has no setting for a port or a GID.");
    } else {
      lines_.emplace_back("# There is no verbs rail, and rocSHMEM takes no other kind of NIC by name.");
    }
    set_path_attributes("ROCSHMEM_GDA_TRAFFIC_CLASS", "", "");
    if (settings_.p2p_disable || !settings_.transports.p2p) set("ROCSHMEM_DISABLE_MIXED_IPC", "1");
    if (!settings_.iface.empty()) set("ROCSHMEM_BOOTSTRAP_SOCKET_IFNAME", to_socket_ifname(settings_.iface));
  }

  static ShellLines nvshmem_ports(const std::string& list, bool mapping, std::optional<int> gid_index) {
    ShellLines lines{shell_export("NVSHMEM_HCA_LIST", list),
                     shell_export("NVSHMEM_ENABLE_NIC_PE_MAPPING", mapping ? "1" : "0")};
    if (gid_index) lines.push_back(shell_export("NVSHMEM_IB_GID_INDEX", std::to_string(*gid_index)));
    return lines;
  }

  bool has_other_active_ports() const {
    for (std::size_t index = 0; index < host_.table.ports.size(); ++index) {
      const NetPort& port = host_.port(index);
      if (!ports_.contains(index) && port.nic->api == NicApi::verbs && port.nic->usable && port.port->active)
        return true;
    }
    return false;
  }

  // NVSHMEM keeps the listed ports in the kernel's order, whatever the list's, so only a list of one decides a PE's
  // port. A process of unknown rank gets them all. With the mapping off it takes the nearest, but some versions then
  // ignore the list. So where the list leaves out a port, the mapping is on, and the PEs take the rails in turn.
  void set_nvshmem_ports() {
    const auto own_port = [&](int pe) {
      const NetPort& port = main_rail(pe);
      return nvshmem_ports(fmt::format("{}:{}", device_names(*port.nic).front(), port.port->number), true,
                           shared_gid(plan_, std::array{pe}, 1).index);
    };
    set_by_rank(own_port, nvshmem_ports(name_list(true), has_other_active_ports(),
                                        shared_gid(plan_, host_.pes, ports_.size()).index));
  }

  void for_nvshmem() {
    if (has_verbs()) {
      set_nvshmem_ports();
    } else if (first_nic() != nullptr) {
      set("NVSHMEM_REMOTE_TRANSPORT", "libfabric");
      set("NVSHMEM_LIBFABRIC_PROVIDER", first_nic()->provider);
    } else {
      set("NVSHMEM_REMOTE_TRANSPORT", "none");
    }
    set_path_attributes("NVSHMEM_IB_TRAFFIC_CLASS", "NVSHMEM_IB_SL", "NVSHMEM_IB_PKEY_INDEX");
    if (settings_.p2p_disable || !settings_.transports.p2p) set("NVSHMEM_DISABLE_P2P", "1");
    if (!settings_.iface.empty()) set("NVSHMEM_BOOTSTRAP_UID_SOCK_IFNAME", to_socket_ifname(settings_.iface));
  }

  const Plan& plan_;
  const Settings& settings_;
  const JobHost& host_;
  std::vector<int> pes_;
  Warnings& warnings_;
  std::set<std::size_t> ports_;  // The rails of all the machine's PEs, not only of pes_.
  ShellLines lines_;
  std::vector<std::string_view> dropped_;
};

std::string write_script(const Plan& plan, Library library, std::optional<int> pe, Warnings& warnings) {
  if (pe)
    return fmt::format("{}\n", fmt::join(Script(plan, *plan.job().pe(*pe).host, {*pe}, warnings).lines(library), "\n"));

  std::map<ShellLines, std::set<std::string>> hosts_of_script;
  std::set<std::string_view> names;
  for (const JobHost& host : plan.job().hosts) {
    if (host.pes.empty()) continue;
    const std::string& name = host.machine.host;
    const bool is_new =
        hosts_of_script[Script(plan, host, host.pes, warnings).lines(library)].insert(shell_quoted(name)).second;
    if (is_new && !names.insert(name).second) {
      fail(ErrorKind::usage, "two machines named \"{}\" need different settings; export each PE by itself with --pe",
           name);
    }
  }
  std::string text =
      library == Library::nccl
          ? "# Source this on each machine.\n"
          : "# Source this in each process, after the launcher. Local rank n must use GPU n in PCI order.\n";
  if (hosts_of_script.size() == 1) return text + fmt::format("{}\n", fmt::join(hosts_of_script.begin()->first, "\n"));
  text += "case \"$(uname -n)\" in\n";
  for (const auto& [lines, hosts] : hosts_of_script) {
    text += fmt::format("  {})\n    {}\n    ;;\n", fmt::join(hosts, " | "), fmt::join(lines, "\n    "));
  }
  return text + "  *) echo \"railyard: the plan has no machine named $(uname -n)\" >&2 ;;\nesac\n";
}

}  // namespace

Export export_settings(const Plan& plan, Library library, std::optional<int> pe) {
  Warnings warnings;
  const std::string script = write_script(plan, library, pe, warnings);
  if (const auto route = library == Library::nccl ? std::nullopt : find_route_off_main_rails(plan, pe)) {
    warnings["export-rail"] = fmt::format(
        "the plan joins {}, but the library gets only each PE's main rail{}, so such pairs may fail to connect", *route,
        plan.job().settings.isolated_rails ? " and has no counterpart of RAILYARD_ISOLATED_RAILS=1"
        : plan.job().settings.cross_rail   ? ""
                                           : " and has no counterpart of RAILYARD_CROSS_RAIL=0");
  }
  Export made;
  for (const auto& [code, message] : warnings) {
    made.script += fmt::format("# Warning: {}\n", printable(message));
    made.warnings.push_back({code, message});
  }
  made.script += script;
  return made;
}

}  // namespace railyard
