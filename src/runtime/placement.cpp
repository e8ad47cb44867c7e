#include "runtime/placement.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/backoff.hpp"
#include "base/bytes.hpp"
#include "base/setting_help.hpp"
#include "base/text.hpp"
#include "base/threads.hpp"
#include "topology/discover/discover.hpp"
#include "topology/formats/snapshot.hpp"

namespace railyard {
namespace {

/// One line for each thing that all PEs must have in common.
std::string common_settings(const Environment& environment, const Settings& settings) {
  const std::set<std::string_view> own = {
      "RAILYARD_CHECK",      "RAILYARD_HEAP_SIZE",   "RAILYARD_IFACE",    "RAILYARD_LOG",  "RAILYARD_TOPO_FILE",
      "RAILYARD_TIMEOUT",    "RAILYARD_QUEUE_DEPTH", "RAILYARD_STATS",    "RAILYARD_ROOT", "RAILYARD_SECRET",
      "RAILYARD_PROXY_SPIN", "RAILYARD_BOOTSTRAP",   "RAILYARD_DOORBELL", "RAILYARD_NICS"};
  std::string text = fmt::format("Railyard {}\nRAILYARD_HEAP_SIZE={}\n", RAILYARD_VERSION, settings.heap_size);
  for (const SettingSpec& spec : setting_specs()) {
    if (own.contains(spec.name)) continue;
    const auto found = environment.find(spec.name);
    std::string value = found != environment.end() ? lowercase(found->second) : "";
    std::erase_if(value, [](unsigned char letter) { return std::isspace(letter) != 0; });
    text += fmt::format("{}={}\n", spec.name, value.empty() ? spec.default_value : value);
  }
  return text;
}

/// Fails unless all PEs give the same `text`. Returns each PE's `nics` if they differ in that, and else nothing.
std::vector<std::string> compare_settings(Bootstrap& bootstrap, const std::string& text, const std::string& nics) {
  using Hashes = std::array<std::size_t, 2>;
  const std::hash<std::string> hash;
  const auto hashes = bootstrap.all_gather(to_bytes(Hashes{hash(text), hash(nics)}));
  const auto first_to_differ = [&](std::size_t part) {
    const std::size_t first = from_bytes<Hashes>(hashes[0])[part];
    return std::ranges::find_if(hashes, [&](const auto& one) { return from_bytes<Hashes>(one)[part] != first; }) -
           hashes.begin();
  };
  const auto differing = first_to_differ(0);
  if (differing == bootstrap.size()) {
    return first_to_differ(1) == bootstrap.size() ? std::vector<std::string>() : bootstrap.all_gather(nics);
  }
  const auto texts = bootstrap.all_gather(bootstrap.rank() == 0 || bootstrap.rank() == differing ? text : "");
  const auto first = split(texts[0], "\n");
  const auto other = split(texts[differing], "\n");
  const auto [here, there] = std::ranges::mismatch(first, other);
  fail(ErrorKind::usage, "PE 0 has {} but PE {} has {}; give all PEs one build and the same settings",
       here != first.end() ? *here : "one build", differing, there != other.end() ? *there : "another");
}

std::string own_snapshot(const Settings& settings) {
  const Machine machine = discover(settings);
  for (const auto& warning : machine.warnings) log(LogLevel::warning, warning);
  return write_snapshot(machine);
}

/// 0 where the kernel does not say.
ino_t network_namespace() {
  struct stat file{};
  return stat("/proc/self/ns/net", &file) == 0 ? file.st_ino : 0;
}

struct PeDescription {
  ino_t network_namespace;
  int host_group;
  std::optional<BusId> gpu;  ///< As the topology lists it.
  std::optional<GpuFacts> facts;
};

/// For two PEs of one machine.
bool on_one_gpu(const PeDescription& a, const PeDescription& b) {
  return a.facts && b.facts && a.facts->bus == b.facts->bus && a.facts->instance == b.facts->instance;
}

PePlace place_of(const PeDescription& description, std::size_t machine, CpuSet cpus) {
  PePlace place{machine, std::move(cpus), description.gpu};
  if (!description.facts) return place;
  if (!description.gpu) place.unlisted_gpu = description.facts->bus;
  place.orders_rdma_writes = description.facts->orders_rdma_writes;
  return place;
}

/// Gives a machine link domains of its own, so that it reaches the other machines by the network.
void confine_link_domains(Machine& machine, std::size_t index) {
  for (Gpu& gpu : machine.gpus) {
    if (!gpu.link_domain.empty()) gpu.link_domain += fmt::format(" on machine {}", index);
  }
}

/// PE 0 prints each kind of warning once, so that a large job does not repeat it for every PE.
void report_warnings(Bootstrap& bootstrap, const Plan& plan) {
  std::string mine;
  for (const Warning& warning : plan.warnings(bootstrap.rank())) mine += warning.code + '\t' + warning.message + '\n';
  const auto all = bootstrap.all_gather(mine);
  if (bootstrap.rank() != 0) return;
  std::map<std::string_view, std::set<std::string_view>> by_code;
  for (const std::string& text : all) {
    for (const std::string_view line : split(text, "\n")) {
      const std::size_t tab = line.find('\t');
      by_code[line.substr(0, tab)].insert(line.substr(tab + 1));
    }
  }
  for (const auto& [code, messages] : by_code) {
    const std::string more =
        messages.size() > 1 ? fmt::format("; other PEs have {} more like it", messages.size() - 1) : "";
    log(LogLevel::warning, fmt::format("{}{}", *messages.begin(), more));
  }
}

}  // namespace

Placement place_job(Bootstrap& bootstrap, Accelerator& accelerator, const Environment& environment,
                    const Settings& settings, std::size_t image_bytes) {
  const int me = bootstrap.rank();
  const std::vector<std::string> own_nics = compare_settings(
      bootstrap, common_settings(environment, settings) + fmt::format("{} bytes of symmetric variables", image_bytes),
      lowercase(given_value(environment, "RAILYARD_NICS")));

  const auto identities = bootstrap.all_gather(machine_identity());
  const auto cpus = bootstrap.all_gather(to_bytes(allowed_cpus()));
  std::map<std::string_view, int> first_pe_of;
  std::set<int> cpus_here;
  int pes_here = 0;
  int local_rank = 0;
  for (int pe = 0; pe < bootstrap.size(); ++pe) {
    first_pe_of.try_emplace(identities[pe], pe);
    if (identities[pe] != identities[me]) continue;
    ++pes_here;
    local_rank += pe < me ? 1 : 0;
    for (const int cpu : vector_from_bytes<int>(cpus[pe])) cpus_here.insert(cpu);
  }
  set_oversubscription(pes_here > std::ssize(cpus_here) ? Oversubscription::always : Oversubscription::none);

  const auto snapshots = bootstrap.all_gather(local_rank == 0 ? own_snapshot(settings) : "");
  const auto machine_of = [&](int pe) {
    const int first = first_pe_of.at(identities[pe]);
    return read_snapshot(snapshots[first], fmt::format("the machine of PE {}", first));
  };
  const std::optional<BusId> gpu = accelerator.choose_gpu(machine_of(me), settings, local_rank);
  const PeDescription mine{network_namespace(), bootstrap.host_group(), gpu, accelerator.gpu_facts()};
  const auto descriptions = bootstrap.all_gather(to_bytes(mine));

  Placement placement{.me = me,
                      .pes_here = pes_here,
                      .cpus_here = static_cast<int>(cpus_here.size()),
                      .shares_loopback = pes_here == bootstrap.size()};
  std::vector<Machine> machines;
  std::map<std::pair<std::string_view, int>, std::size_t> index_of;
  int pes_on_gpu = 0;
  for (int pe = 0; pe < bootstrap.size(); ++pe) {
    const auto description = from_bytes<PeDescription>(descriptions[pe]);
    placement.shares_loopback &= description.network_namespace == mine.network_namespace;
    if (identities[pe] == identities[me] && on_one_gpu(description, mine)) ++pes_on_gpu;
    const auto [entry, is_new] = index_of.try_emplace({identities[pe], description.host_group}, machines.size());
    if (is_new) machines.push_back(machine_of(pe));
    if (is_new && description.host_group != 0) machines.back().host += fmt::format("+{}", description.host_group);
    // That is the purpose of --pretend-hosts, and the CPU target's heap is host memory.
    if (is_new && (description.host_group != 0 || !description.facts))
      confine_link_domains(machines.back(), entry->second);
    placement.places.push_back(place_of(description, entry->second, vector_from_bytes<int>(cpus[pe])));
    placement.places[pe].real_machine = placement.places[first_pe_of.at(identities[pe])].machine;
    if (!own_nics.empty()) placement.places[pe].nics = parse_settings({{"RAILYARD_NICS", own_nics[pe]}}).nics;
    placement.names.push_back(fmt::format("PE {} on {}", pe, machines[entry->second].host));
  }
  accelerator.share_gpu(pes_on_gpu);
  Settings common = settings;
  if (!own_nics.empty()) common.nics = {};
  placement.plan = plan(std::move(machines), placement.places, common);
  placement.mine = placement.plan.pe(me);
  report_warnings(bootstrap, placement.plan);
  return placement;
}

}  // namespace railyard
