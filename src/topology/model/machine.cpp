#include "topology/model/machine.hpp"

#include <arpa/inet.h>
#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/text.hpp"
#include "topology/model/coherent_gpus.hpp"

namespace railyard {
namespace {

template <class Items, class Key, class Field>
auto* find_by(Items& items, const Key& key, Field field) {
  const auto found = std::ranges::find(items, key, field);
  return found == items.end() ? nullptr : &*found;
}

}  // namespace

std::string to_string(const BusId& id) {
  return fmt::format("{:04x}:{:02x}:{:02x}.{:x}", id.domain, id.bus, id.device, id.function);
}

std::optional<BusId> parse_bus_id(std::string_view text) {
  const auto take_last = [&text](char separator) -> std::optional<std::uint8_t> {
    const std::size_t at = text.rfind(separator);
    if (at == std::string_view::npos) return std::nullopt;
    const std::string_view field = text.substr(at + 1);
    text = text.substr(0, at);
    return parse_number<std::uint8_t>(field, 16);
  };
  const auto function = take_last('.');
  const auto device = take_last(':');
  const bool has_domain = text.find(':') != std::string_view::npos;
  const auto bus = has_domain ? take_last(':') : parse_number<std::uint8_t>(text, 16);
  const auto domain = has_domain ? parse_number<std::uint32_t>(text, 16) : 0U;
  // The device's five bits go unchecked: cloud vendors' files make up addresses beyond them.
  if (!domain || !bus || !device || !function || *function > 0xf) return std::nullopt;
  return BusId{*domain, *bus, *device, *function};
}

std::string format_cpu_list(const CpuSet& cpus) {
  std::string text;
  for (std::size_t first = 0, last = 0; first < cpus.size(); first = ++last) {
    while (last + 1 < cpus.size() && cpus[last + 1] == cpus[last] + 1) ++last;
    if (first > 0) text += ',';
    text += first == last ? std::to_string(cpus[first]) : fmt::format("{}-{}", cpus[first], cpus[last]);
  }
  return text;
}

std::optional<CpuSet> parse_cpu_list(std::string_view text) {
  std::vector<std::pair<int, int>> ranges;
  for (const std::string_view range : split(text, ",")) {
    const std::size_t dash = range.find('-');
    const auto first = parse_number<int>(range.substr(0, dash));
    const auto last = dash == std::string_view::npos ? first : parse_number<int>(range.substr(dash + 1));
    if (!first || !last || *first > *last || *last >= kMaxCpus) return std::nullopt;
    ranges.emplace_back(*first, *last);
  }
  std::ranges::sort(ranges);
  CpuSet cpus;
  for (const auto& [first, last] : ranges) {
    for (int cpu = cpus.empty() ? first : std::max(first, cpus.back() + 1); cpu <= last; ++cpu) cpus.push_back(cpu);
  }
  return cpus;
}

std::optional<int> compute_capability(const Gpu& gpu) {
  if (!gpu.arch.starts_with("sm_")) return std::nullopt;
  const std::string_view rest = std::string_view(gpu.arch).substr(3);
  return parse_number<int>(rest.substr(0, rest.find_first_not_of("0123456789")));
}

// This follows the peers. NCCL flushes only up to sm_80. For these three AMD architectures, RCCL skips its flush of the
// GPU's host cache, and rocSHMEM sends a signal behind its data with no read between them.
bool orders_rdma_writes(const Gpu& gpu) {
  const std::string processor = gpu.arch.substr(0, gpu.arch.find(':'));
  return compute_capability(gpu) >= 90 || processor == "gfx90a" || processor == "gfx942" || processor == "gfx950";
}

// Some sources call it NVLink, as NVIDIA does. POWER's NVLinks to the CPU ended with sm_70.
bool is_c2c(const Gpu& gpu, const GpuLink& link) {
  return link.to_cpu && (link.type == GpuLinkType::c2c || compute_capability(gpu) >= 90);
}

// Files that list no links still name the model.
bool has_c2c(const Gpu& gpu) {
  return std::ranges::any_of(gpu.links, [&](const GpuLink& link) { return is_c2c(gpu, link); }) ||
         c2c_links_of_model(gpu.model) > 0;
}

bool has_switch_link(const Gpu& gpu) {
  return std::ranges::any_of(gpu.links, [](const GpuLink& link) { return !link.to && !link.to_cpu; });
}

bool share_link_domain(const Gpu& a, const Gpu& b) {
  return !a.link_domain.empty() && a.link_domain == b.link_domain && has_switch_link(a) && has_switch_link(b);
}

std::string format_gid(const GidAddress& address) {
  std::array<char, INET6_ADDRSTRLEN> text{};
  return inet_ntop(AF_INET6, address.data(), text.data(), text.size());
}

std::optional<GidAddress> parse_gid(std::string_view text) {
  std::string ipv6(trim(text));
  if (ipv6.find(':') == std::string::npos) ipv6.insert(0, "::ffff:");
  GidAddress address{};
  if (inet_pton(AF_INET6, ipv6.c_str(), address.data()) != 1) return std::nullopt;
  return address;
}

bool is_ipv4(const GidAddress& address) {
  constexpr std::array<std::uint8_t, 12> kMapped{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff};
  return std::equal(kMapped.begin(), kMapped.end(), address.begin());
}

std::string port_name(const Nic& nic, int port) {
  return nic.ports.size() > 1 ? fmt::format("{}:{}", nic.name, port) : nic.name;
}

const Gpu* find_gpu(const Machine& machine, const BusId& bus) { return find_by(machine.gpus, bus, &Gpu::bus); }
Gpu* find_gpu(Machine& machine, const BusId& bus) { return find_by(machine.gpus, bus, &Gpu::bus); }
const Nic* find_nic(const Machine& machine, std::string_view name) { return find_by(machine.nics, name, &Nic::name); }
const NumaNode* find_numa_node(const Machine& machine, int id) { return find_by(machine.numa, id, &NumaNode::id); }

std::string_view to_string(GpuLinkType type) {
  return std::array{"xgmi", "nvlink", "c2c"}[static_cast<std::size_t>(type)];
}

std::string_view to_string(GpuVendor vendor) {
  return std::array{"unknown", "amd", "nvidia"}[static_cast<std::size_t>(vendor)];
}

std::string_view to_string(GidType type) {
  return std::array{"ib", "roce-v1", "roce-v2"}[static_cast<std::size_t>(type)];
}

std::string_view to_string(LinkLayer link) { return link == LinkLayer::ethernet ? "ethernet" : "infiniband"; }

std::string_view to_string(NicApi api) {
  return std::array{"verbs", "fabric", "sockets"}[static_cast<std::size_t>(api)];
}

}  // namespace railyard
