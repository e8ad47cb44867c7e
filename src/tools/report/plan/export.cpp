#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "base/error.hpp"
#include "base/text.hpp"
#include "plan/job.hpp"
#include "tools/report/plan/export_checks.hpp"
#include "tools/report/plan/plan_report.hpp"

namespace railyard {
namespace {

constexpr std::string_view kLocalRank = "${LOCAL_RANK:-${OMPI_COMM_WORLD_LOCAL_RANK:-${SLURM_LOCALID:-}}}";

std::string assign(std::string_view name, std::string_view value) {
  return fmt::format("export {}={}", name, shell_quoted(value));
}

// One message for each code; the first wins.
using Warnings = std::map<std::string, std::string>;

// The settings of some PEs of one machine.
class Script {
 public:
  Script(const Plan& plan, const JobHost& host, std::vector<int> pes, Warnings& warnings)
      : plan_(plan), host_(host), pes_(std::move(pes)), warnings_(warnings) {
    for (const int pe : pes_) ports_.insert(rails(pe).begin(), rails(pe).end());
  }

  std::vector<std::string> lines(Library library) && {
    if (has_verbs()) check_names();
    switch (library) {
      case Library::nccl: for_nccl(); break;
      case Library::rocshmem: for_rocshmem(); break;
      case Library::nvshmem: for_nvshmem(); break;
    }
    return std::move(lines_);
  }

 private:
  const std::vector<std::size_t>& rails(int pe) const { return plan_.job().pe(pe).rails; }
  const Nic* first_nic() const { return ports_.empty() ? nullptr : host_.port(*ports_.begin()).nic; }
  bool has_verbs() const { return first_nic() != nullptr && first_nic()->api == NicApi::verbs; }
  void set(std::string_view name, std::string_view value) { lines_.push_back(assign(name, value)); }

  template <class Ports>
  std::string names(const Ports& ports, bool numbered) const {
    std::vector<std::string> words;
    for (const std::size_t index : ports) {
      const NetPort& port = host_.port(index);
      std::string word = numbered ? fmt::format("{}:{}", port.nic->name, port.port->number) : port.nic->name;
      if (words.empty() || words.back() != word) words.push_back(std::move(word));
    }
    return fmt::to_string(fmt::join(words, ","));
  }

  // A value that all PEs share is set once. Otherwise the script picks it by local rank.
  template <class Value>
  void set_each(std::string_view name, const Value& value_for) {
    std::vector<std::string> values;
    values.reserve(pes_.size());
    for (const int pe : pes_) values.push_back(rails(pe).empty() ? "" : value_for(pe));
    if (std::ranges::count(values, values.front()) == std::ssize(values)) {
      if (!values.front().empty()) set(name, values.front());
      return;
    }
    lines_.push_back(fmt::format("case \"{}\" in", kLocalRank));
    for (std::size_t rank = 0; rank < values.size(); ++rank) {
      if (!values[rank].empty()) lines_.push_back(fmt::format("  {}) {} ;;", rank, assign(name, values[rank])));
    }
    lines_.emplace_back("esac");
  }

  void set_gid_index(std::string_view name, bool whole_group) {
    set_each(name, [&](int pe) {
      const SharedGid gid = shared_gid(plan_, pe, std::span(rails(pe)).first(whole_group ? rails(pe).size() : 1));
      if (!gid.conflict.empty()) {
        warnings_.try_emplace(
            "export-gid",
            fmt::format(
                "{} is left unset where a PE's rails disagree, so the library picks the rows: for PE {} on {}, {}",
                name, pe, host_.name, gid.conflict));
      }
      return gid.index ? std::to_string(*gid.index) : "";
    });
  }

  void check_names() {
    for (const std::size_t port : ports_) {
      const Nic& nic = *host_.port(port).nic;
      if (!has_invented_name(nic)) continue;
      warnings_.try_emplace(
          "export-name", fmt::format("the file of {} does not name its NICs, so names such as {} are made up and match "
                                     "no device; export from a snapshot that `railyard topo --format json` wrote there",
                                     host_.name, nic.name));
    }
  }

  bool rails_differ() const {
    return std::ranges::any_of(pes_, [&](int pe) { return rails(pe) != rails(pes_.front()); });
  }

  void for_nccl() {
    const Settings& settings = plan_.job().settings;
    if (has_verbs()) {
      if (rails_differ()) set("NCCL_IB_HCA", "=" + names(ports_, true));
      set_each("NCCL_IB_HCA", [&](int pe) { return "=" + names(rails(pe), true); });
      set_gid_index("NCCL_IB_GID_INDEX", true);
      if (!settings.cross_rail) set("NCCL_CROSS_NIC", "0");
    } else if (first_nic() != nullptr) {
      set("FI_PROVIDER", first_nic()->provider);
      lines_.emplace_back(
          "# The libfabric plugin takes no NIC by name; `railyard topo` writes a file for NCCL_TOPO_FILE.");
    } else {
      set("NCCL_IB_DISABLE", "1");
    }
    if (settings.p2p_disable || !settings.transports.p2p) set("NCCL_P2P_DISABLE", "1");
    if (settings.p2p_level) set("NCCL_P2P_LEVEL", to_string(*settings.p2p_level));
    if (settings.gdr_level) set("NCCL_NET_GDR_LEVEL", to_string(*settings.gdr_level));
    if (settings.gdr_read) set("NCCL_NET_GDR_READ", *settings.gdr_read ? "1" : "0");
    if (!settings.iface.empty()) set("NCCL_SOCKET_IFNAME", "=" + settings.iface);
  }

  void for_rocshmem() {
    const Settings& settings = plan_.job().settings;
    if (has_verbs()) {
      set("ROCSHMEM_HCA_LIST", names(ports_, false));
      set_each("ROCSHMEM_USE_IB_HCA", [&](int pe) { return host_.port(rails(pe).front()).nic->name; });
      lines_.emplace_back("# rocSHMEM has no setting for a port or a GID.");
    } else {
      lines_.emplace_back("# There is no verbs rail, and rocSHMEM takes no other kind of NIC by name.");
    }
    if (settings.p2p_disable || !settings.transports.p2p) set("ROCSHMEM_DISABLE_MIXED_IPC", "1");
    if (!settings.iface.empty()) set("ROCSHMEM_BOOTSTRAP_SOCKET_IFNAME", settings.iface);
  }

  void for_nvshmem() {
    const Settings& settings = plan_.job().settings;
    if (has_verbs()) {
      std::vector<std::string> entries;
      for (const int pe : pes_) {
        if (!rails(pe).empty()) entries.push_back(names(std::array{rails(pe).front()}, true) + ":1");
      }
      set("NVSHMEM_ENABLE_NIC_PE_MAPPING", "1");
      set("NVSHMEM_HCA_PE_MAPPING", fmt::to_string(fmt::join(entries, ",")));
      set_gid_index("NVSHMEM_IB_GID_INDEX", false);
    } else if (first_nic() != nullptr) {
      set("NVSHMEM_REMOTE_TRANSPORT", "libfabric");
      set("NVSHMEM_LIBFABRIC_PROVIDER", first_nic()->provider);
    } else {
      set("NVSHMEM_REMOTE_TRANSPORT", "none");
    }
    if (settings.p2p_disable || !settings.transports.p2p) set("NVSHMEM_DISABLE_P2P", "1");
    if (!settings.iface.empty()) set("NVSHMEM_BOOTSTRAP_UID_SOCK_IFNAME", settings.iface);
  }

  const Plan& plan_;
  const JobHost& host_;
  std::vector<int> pes_;
  Warnings& warnings_;
  std::set<std::size_t> ports_;
  std::vector<std::string> lines_;
};

std::string write_script(const Plan& plan, Library library, std::optional<int> pe, Warnings& warnings) {
  if (pe)
    return fmt::format("{}\n", fmt::join(Script(plan, *plan.job().pe(*pe).host, {*pe}, warnings).lines(library), "\n"));

  std::map<std::vector<std::string>, std::set<std::string>> hosts_of_script;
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
  std::string text = "# Source this in each process, after the launcher. Local rank n must use GPU n in PCI order.\n";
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
        plan.job().settings.cross_rail ? "" : " and has no counterpart of RAILYARD_CROSS_RAIL=0");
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
