#include "base/settings.hpp"

#include <fnmatch.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <railyard/detail/protocol.hpp>

#include "base/error.hpp"
#include "base/setting_help.hpp"
#include "base/text.hpp"

namespace railyard {
namespace {

using Text = std::string_view;

constexpr Text kListSeparators = ",; \t";

// Env files of Docker and systemd hand their quotes on to the program.
Text unquote(Text text) {
  text = trim(text);
  const bool quoted = text.size() >= 2 && (text[0] == '"' || text[0] == '\'') && text.back() == text[0];
  return quoted ? trim(text.substr(1, text.size() - 2)) : text;
}

bool is_auto(Text text) { return lowercase(text) == "auto"; }

template <class Field, class Value>
bool store(Field& field, const std::optional<Value>& value) {
  if (!value) return false;
  const Value& parsed = *value;
  field = parsed;
  return true;
}

template <class Field, class Value>
bool store_unless_auto(Text text, std::optional<Field>& field, const std::optional<Value>& value) {
  return is_auto(text) || store(field, value);
}

std::optional<bool> parse_switch(Text text) {
  const std::string word = lowercase(text);
  if (word == "true" || word == "yes" || word == "on") return true;
  if (word == "false" || word == "no" || word == "off") return false;
  if (const auto number = parse_number<unsigned>(word)) return *number != 0;
  return std::nullopt;
}

std::optional<int> parse_between(Text text, int least, int most) {
  const auto number = parse_number<int>(text);
  return number && *number >= least && *number <= most ? number : std::nullopt;
}

std::optional<int> parse_channels(Text text) { return parse_between(text, 1, 128); }

// The numbers are those of NCCL's first releases, which read them as C does.
std::optional<PathType> parse_level(Text text) {
  if (const auto type = parse_path_type(text)) return *type <= PathType::SYS ? type : std::nullopt;
  const bool hexadecimal = lowercase(text).starts_with("0x");
  const int base = text.starts_with('0') ? 8 : 10;
  const auto number = hexadecimal ? parse_number<unsigned>(text.substr(2), 16) : parse_number<unsigned>(text, base);
  if (!number) return std::nullopt;
  constexpr std::array kLevels{PathType::LOC, PathType::PIX, PathType::PXB, PathType::PHB, PathType::SYS};
  return kLevels.at(std::min<std::size_t>(*number, kLevels.size() - 1));
}

// The top bit says only whether a port is a full member of the partition.
std::optional<int> parse_pkey(Text text) {
  const bool hexadecimal = lowercase(text).starts_with("0x");
  const auto key = hexadecimal ? parse_number<unsigned>(text.substr(2), 16) : parse_number<unsigned>(text);
  return key && *key <= 0xffff && (*key & 0x7fff) != 0 ? std::optional<int>(*key & 0x7fff) : std::nullopt;
}

bool parse_transports(Text text, Settings& settings) {
  Transports& allowed = settings.transports = {false, false, false};
  for (const Text piece : split(text, kListSeparators)) {
    const std::string name = lowercase(piece);
    if (name != "p2p" && name != "verbs" && name != "fabric") return false;
    (name == "p2p" ? allowed.p2p : name == "verbs" ? allowed.verbs : allowed.fabric) = true;
  }
  return allowed.p2p || allowed.verbs || allowed.fabric;
}

std::optional<PortPattern> parse_port_pattern(Text text) {
  const auto colon = text.find(':');
  PortPattern pattern{.name = std::string(text.substr(0, colon))};
  if (pattern.name.empty() || pattern.name.find_first_of("=^") != std::string::npos) return std::nullopt;
  if (colon != Text::npos && !store(pattern.port, parse_between(text.substr(colon + 1), 1, 255))) return std::nullopt;
  return pattern;
}

// As in NCCL_IB_HCA, "^" excludes all that follows it, and "=" asks for whole names, which ours always are.
bool parse_nic_filter(Text text, Settings& settings) {
  bool excluding = false;
  for (Text piece : split(text, kListSeparators)) {
    if (piece.starts_with('^')) excluding = true;
    piece.remove_prefix(std::min(piece.find_first_not_of("^="), piece.size()));
    if (piece.empty()) continue;
    const auto pattern = parse_port_pattern(piece);
    if (!pattern) return false;
    (excluding ? settings.nics.excluded : settings.nics.included).push_back(*pattern);
  }
  return !settings.nics.included.empty() || !settings.nics.excluded.empty();
}

bool parse_nic_map(Text text, Settings& settings) {
  for (const Text entry : split(text, ",;")) {
    const auto sides = split(entry, "=");
    if (sides.size() != 2) return false;
    NicMapping mapping{.gpu = std::string(sides[0])};
    for (const Text piece : split(sides[1], "+")) {
      const auto pattern = parse_port_pattern(piece);
      if (!pattern) return false;
      mapping.ports.push_back(*pattern);
    }
    if (mapping.ports.empty()) return false;
    settings.nic_map.push_back(std::move(mapping));
  }
  return !settings.nic_map.empty();
}

bool parse_timeout(Text text, Settings& settings) {
  const auto seconds = take_number(text);
  if (!seconds || *seconds <= 0 || *seconds > 1e9 || !(text.empty() || lowercase(text) == "s")) return false;
  settings.timeout = std::chrono::duration<double>(*seconds);
  return true;
}

bool parse_queue_depth(Text text, Settings& settings) {
  const auto depth = parse_size(text);
  return depth && std::has_single_bit(*depth) && *depth >= 64 && *depth <= 1U << 20 &&
         store(settings.queue_depth, depth);
}

std::optional<LogLevel> parse_log_level(Text text) {
  const std::string name = lowercase(text);
  if (name == "error") return LogLevel::error;
  if (name == "warning" || name == "warn") return LogLevel::warning;
  if (name == "info") return LogLevel::info;
  return std::nullopt;
}

std::optional<BootstrapKind> parse_bootstrap(Text text) {
  const std::string name = lowercase(text);
  if (name == "socket") return BootstrapKind::socket;
  if (name == "mpi") return BootstrapKind::mpi;
  if (name == "pmix") return BootstrapKind::pmix;
  return std::nullopt;
}

constexpr auto kDoorbells = std::to_array<Text>({"auto", "any", "gpu", "cpu", "proxy"});

bool parse_doorbell(Text text, Settings& settings) {
  const auto* const found = std::ranges::find(kDoorbells, lowercase(text));
  settings.doorbell = static_cast<Doorbell>(found - kDoorbells.begin());
  return found != kDoorbells.end();
}

bool parse_send_queue_depth(Text text, Settings& settings) {
  return store_unless_auto(text, settings.send_queue_depth, parse_between(text, 16, 8192)) &&
         std::has_single_bit(settings.send_queue_depth.value_or(1));
}

constexpr Text kSwitch = "0 or 1";
constexpr Text kAutoSwitch = "auto, 0 or 1";
constexpr Text kLevel = "auto, LOC, NVL, NVB, PIX, PXB, PXN, PHB or SYS";
constexpr Text kChannels = "a number from 1 to 128";

constexpr auto kSpecs = std::to_array<SettingSpec>({
    {"RAILYARD_TRANSPORTS", "p2p,verbs,fabric", "a list from p2p, verbs and fabric",
     "The transports that a job may use. p2p is a mapped heap, shared memory included; fabric is libfabric, TCP "
     "included.",
     parse_transports},
    {"RAILYARD_HEAP_SIZE", "1GiB", "a size such as 64M or 1GiB",
     "The size of each PE's symmetric heap. Every unit is a power of 1024.",
     [](Text text, Settings& to) { return store(to.heap_size, parse_size(text)) && to.heap_size > 0; }},
    {"RAILYARD_TOPO_FILE", "", "the name of a file", "A snapshot, NCCL XML or hwloc XML to lay over live discovery.",
     [](Text text, Settings& to) { return store(to.topo_file, std::optional(text)); }},
    {"RAILYARD_IFACE", "", "a network interface, or a list such as ib0,eth* or ^docker*",
     "The interface for sockets and for libfabric's TCP: the first of a list that is up, where ^ excludes all that "
     "follows it. A job on one machine uses loopback.",
     [](Text text, Settings& to) { return store(to.iface, std::optional(text)); }},
    {"RAILYARD_BOOTSTRAP", "auto", "auto, socket, mpi or pmix",
     "How the PEs find each other. auto takes MPI under mpirun, PMIx under srun if it offers that, and else sockets.",
     [](Text text, Settings& to) { return store_unless_auto(text, to.bootstrap, parse_bootstrap(text)); }},
    // The bootstrap reads these two itself, so that no message about a setting shows the secret.
    {"RAILYARD_ROOT", "", "a host, or host:port", "Where PE 0 is, if srun's or torchrun's variables mislead.",
     [](Text, Settings&) { return true; }},
    {"RAILYARD_SECRET", "", "16 characters or more",
     "Keeps other processes out of a job of srun or torchrun. Its letter case matters.",
     [](Text, Settings&) { return true; }},
    {"RAILYARD_TIMEOUT", "120", "a number of seconds above 0",
     "How long a step may wait for another PE, and how long a program's wait may last before it is reported.",
     parse_timeout},
    {"RAILYARD_ABORT_ON_TIMEOUT", "0", kSwitch,
     "1 ends the job after the report of a wait that has lasted RAILYARD_TIMEOUT.",
     [](Text text, Settings& to) { return store(to.abort_on_timeout, parse_switch(text)); }},
    {"RAILYARD_TRACE", "", "the name of a file", "Where to write the job's timeline, as Trace Event JSON.",
     [](Text text, Settings& to) { return store(to.trace, std::optional(text)); }},
    {"RAILYARD_TRACE_EVENTS", "250000", "a number from 1 to 100000000",
     "The most events that a PE records of its host, and again of its kernels. Later ones are counted and dropped.",
     [](Text text, Settings& to) { return store(to.trace_events, parse_between(text, 1, 100'000'000)); }},
    {"RAILYARD_QUEUES", "2", "a number from 1 to 8",
     "The queues among which a PE divides its network peers. It has no more than it has peers.",
     [](Text text, Settings& to) { return store(to.queues, parse_between(text, 1, RAILYARD_MOST_QUEUES)); }},
    {"RAILYARD_QUEUE_DEPTH", "4096", "a power of two from 64 to 1048576", "The requests that each queue's ring holds.",
     parse_queue_depth},
    {"RAILYARD_CHECK", "0", kSwitch, "1 checks the addresses that kernels pass, at some cost in speed.",
     [](Text text, Settings& to) { return store(to.check, parse_switch(text)); }},
    {"RAILYARD_CHAOS", "0", "a seed from 1 to 2147483647, or 0 for off",
     "Makes the CPU target delay and reorder all that the rules allow, so that a missing fence shows.",
     [](Text text, Settings& to) { return store(to.chaos, parse_between(text, 0, INT32_MAX)); }},
    {"RAILYARD_LOG", "warning", "error, warning or info", "How much goes to stderr.",
     [](Text text, Settings& to) { return store(to.log_level, parse_log_level(text)); }},
    {"RAILYARD_DOORBELL", "auto", "auto, any, gpu, cpu or proxy",
     "Who rings the NIC for kernels. With gpu they write work requests and ring; with cpu a host thread rings for "
     "them; with proxy it does both. auto takes the first that works on mlx5, and any on bnxt_re and ionic too.",
     parse_doorbell},
    {"RAILYARD_SEND_QUEUE_DEPTH", "auto", "auto, or a power of two from 16 to 8192",
     "The entries of each send queue that kernels write: 1024, or fewer in a large job. An AMD GPU takes at least 128.",
     parse_send_queue_depth},
    {"RAILYARD_FAILOVER", "0", kSwitch, "1 lets a job survive any failed rail, at some cost in speed.",
     [](Text text, Settings& to) { return store(to.failover, parse_switch(text)); }},
    {"RAILYARD_ORDERED_WRITES", "0", kSwitch,
     "1 says that the network has no adaptive routing and its NICs place writes in order, which saves a round trip at "
     "each fence. If that is untrue, a flag may arrive before its data.",
     [](Text text, Settings& to) { return store(to.ordered_writes, parse_switch(text)); }},
    {"RAILYARD_RELAXED_ORDERING", "1", kSwitch, "0 keeps large puts from using PCIe's relaxed ordering.",
     [](Text text, Settings& to) { return store(to.relaxed_ordering, parse_switch(text)); }},
    {"RAILYARD_PROXY_SPIN", "auto", kAutoSwitch,
     "1 keeps an idle proxy polling, so that it answers within microseconds. 0 lets it sleep for up to 4 ms, which "
     "frees its core. auto polls if the heap is on a GPU and the proxy has a core of its own.",
     [](Text text, Settings& to) { return store_unless_auto(text, to.proxy_spin, parse_switch(text)); }},
    {"RAILYARD_PROVE_ALL_UP_TO", "128", "a number of PEs",
     "A larger job probes a sample of its routes at init, and connects the rest on first use.",
     [](Text text, Settings& to) { return store(to.prove_all_up_to, parse_between(text, 0, 1 << 30)); }},
    {"RAILYARD_QPS_PER_RAIL", "auto", "auto, or a number from 1 to 16",
     "The queue pairs to a peer on each rail: 4 on a bond or a routed network, else 1. Kernels that ring have up to 4 "
     "more.",
     [](Text text, Settings& to) { return store_unless_auto(text, to.qps_per_rail, parse_between(text, 1, 16)); }},
    {"RAILYARD_TRAFFIC_CLASS", "0", "a number from 0 to 255", "The whole ToS byte of RoCE packets: DSCP times 4.",
     [](Text text, Settings& to) { return store(to.traffic_class, parse_between(text, 0, 255)); }},
    {"RAILYARD_HOP_LIMIT", "255", "a number from 1 to 255", "The routers that a packet may pass.",
     [](Text text, Settings& to) { return store(to.hop_limit, parse_between(text, 1, 255)); }},
    {"RAILYARD_SERVICE_LEVEL", "0", "a number from 0 to 15",
     "The service level: InfiniBand's, or on RoCE the VLAN priority.",
     [](Text text, Settings& to) { return store(to.service_level, parse_between(text, 0, 15)); }},
    {"RAILYARD_PKEY", "auto", "auto, or a partition key such as 0x8001",
     "InfiniBand's partition. auto takes the first of which the port is a full member.",
     [](Text text, Settings& to) { return store_unless_auto(text, to.pkey, parse_pkey(text)); }},
    {"RAILYARD_PROVIDER", "auto", "auto, or the name of a libfabric provider",
     "The libfabric provider that takes the place of TCP.",
     [](Text text, Settings& to) { return is_auto(text) || store(to.provider, std::optional(lowercase(text))); }},
    {"RAILYARD_STATS", "0", kSwitch, "1 prints the counters of each route and rail when the job ends.",
     [](Text text, Settings& to) { return store(to.stats, parse_switch(text)); }},
    {"RAILYARD_NICS", "", "a list such as mlx5_0,mlx5_1:2 or ^mlx5_4 or mlx5_*",
     "The ports that a job may use. Names are whole, * is a wildcard, and ^ excludes all that follows it.",
     parse_nic_filter},
    {"RAILYARD_NIC_MAP", "", "a list such as 0=mlx5_0,0000:22:00.0=mlx5_1+mlx5_2:1",
     "The rails of some GPUs, the main one first. A GPU is named by its position in PCI order or by its address; on a "
     "machine with no GPU, positions count its PEs. It outranks RAILYARD_NICS, and the other GPUs are planned around "
     "it.",
     parse_nic_map},
    {"RAILYARD_GID_INDEX", "auto", "auto, or a number from 0 to 65535", "Forces one row of every GID table.",
     [](Text text, Settings& to) { return store_unless_auto(text, to.gid_index, parse_between(text, 0, 65535)); }},
    {"RAILYARD_CROSS_RAIL", "1", kSwitch, "0 keeps each connection inside one subnet.",
     [](Text text, Settings& to) { return store(to.cross_rail, parse_switch(text)); }},
    {"RAILYARD_ISOLATED_RAILS", "0", kSwitch,
     "1 connects rail i of a machine only to rail i of the others, whatever their subnets, as with a /31 on each port. "
     "Rails are counted in PCI order.",
     [](Text text, Settings& to) { return store(to.isolated_rails, parse_switch(text)); }},
    {"RAILYARD_P2P_LEVEL", "auto", kLevel,
     "The farthest path over which two GPUs map each other's memory: PXB on Intel, Zhaoxin and ARM, else SYS.",
     [](Text text, Settings& to) { return store_unless_auto(text, to.p2p_level, parse_level(text)); }},
    {"RAILYARD_P2P_DISABLE", "0", kSwitch, "1 makes the P2P level LOC, whatever RAILYARD_P2P_LEVEL says.",
     [](Text text, Settings& to) { return store(to.p2p_disable, parse_switch(text)); }},
    {"RAILYARD_RELAYS", "1", kSwitch,
     "0 keeps large transfers from passing through a neighbouring GPU, to reach its NIC or a GPU behind it.",
     [](Text text, Settings& to) { return store(to.relays, parse_switch(text)); }},
    {"RAILYARD_MULTICAST", "1", kSwitch, "0 keeps reductions from using NVLink's multicast.",
     [](Text text, Settings& to) { return store(to.multicast, parse_switch(text)); }},
    {"RAILYARD_NET_GDR_LEVEL", "auto", kLevel,
     "The farthest path over which a NIC reaches a GPU's memory: PXB; PHB on Grace, or between neighbouring buses of "
     "an AMD Rome CPU; SYS on MI300A.",
     [](Text text, Settings& to) { return store_unless_auto(text, to.gdr_level, parse_level(text)); }},
    {"RAILYARD_NET_FORCE_FLUSH", "auto", kAutoSwitch,
     "Whether a flush follows a NIC's writes to a GPU. auto skips it where the driver keeps them in order, 1 never "
     "does, and 0 skips it for an NVIDIA GPU of sm_90 or later alone, there after gets too.",
     [](Text text, Settings& to) { return store_unless_auto(text, to.force_flush, parse_switch(text)); }},
    {"RAILYARD_NET_DISABLE_INTRA", "1", kSwitch,
     "0 sends two GPUs of one machine over their NICs where both have one within PXB that is wider than the path "
     "between them.",
     [](Text text, Settings& to) { return store(to.net_disable_intra, parse_switch(text)); }},
    {"RAILYARD_NET_GDR_READ", "auto", kAutoSwitch,
     "Whether a NIC should also send straight from a GPU's memory. auto needs a lone GPU, or one with an NVL path.",
     [](Text text, Settings& to) { return store_unless_auto(text, to.gdr_read, parse_switch(text)); }},
    {"RAILYARD_PXN_DISABLE", "1", kSwitch, "0 lets the plan advise reaching a NIC through another GPU.",
     [](Text text, Settings& to) { return store(to.pxn_disable, parse_switch(text)); }},
    {"RAILYARD_ENABLE_INTRANET", "auto", kAutoSwitch,
     "Whether the plan advises a job on one machine to keep its NICs. auto does for eight gfx94x GPUs with eight "
     "ports.",
     [](Text text, Settings& to) { return store_unless_auto(text, to.enable_intranet, parse_switch(text)); }},
    {"RAILYARD_NCHANNELS_PER_NET_PEER", "1", kChannels, "The channels advised for a peer on another machine.",
     [](Text text, Settings& to) { return store(to.channels_per_net_peer, parse_channels(text)); }},
    {"RAILYARD_NCHANNELS_PER_PEER", "", "auto, or a number from 1 to 128",
     "The channels advised for each peer: 4, or 32 where links join all GPUs. auto follows the narrowest pair.",
     [](Text text, Settings& to) {
       to.derive_channels_per_peer = is_auto(text);
       return store_unless_auto(text, to.channels_per_peer, parse_channels(text));
     }},
    {"RAILYARD_MIN_P2P_NCHANNELS", "", kChannels, "The fewest channels advised: 4, or 32 where links join all GPUs.",
     [](Text text, Settings& to) { return store_unless_auto(text, to.min_channels, parse_channels(text)); }},
    {"RAILYARD_MAX_P2P_NCHANNELS", "", kChannels,
     "The most channels advised: 64 for NVIDIA, 128 for the rest, or 32 where links join all GPUs.",
     [](Text text, Settings& to) { return store_unless_auto(text, to.max_channels, parse_channels(text)); }},
});

/// Each group's title, and the first of its rows above.
constexpr auto kGroupStarts = std::to_array<std::pair<Text, Text>>({
    {"The job", "RAILYARD_TRANSPORTS"},
    {"The network", "RAILYARD_DOORBELL"},
    {"NICs and GIDs", "RAILYARD_NICS"},
    {"P2P and GPUDirect RDMA", "RAILYARD_P2P_LEVEL"},
    {"Advice only", "RAILYARD_NET_GDR_READ"},
});

}  // namespace

std::string_view to_string(Doorbell doorbell) { return kDoorbells.at(static_cast<std::size_t>(doorbell)); }

bool PortPattern::matches(const std::string& nic, int number) const {
  return port.value_or(number) == number && fnmatch(name.c_str(), nic.c_str(), FNM_CASEFOLD) == 0;
}

std::string to_string(const PortPattern& pattern) {
  return pattern.port ? fmt::format("{}:{}", pattern.name, *pattern.port) : pattern.name;
}

bool NicFilter::passes(const std::string& nic, int number) const {
  const auto matches = [&](const PortPattern& pattern) { return pattern.matches(nic, number); };
  return (included.empty() || std::ranges::any_of(included, matches)) && std::ranges::none_of(excluded, matches);
}

std::span<const SettingSpec> setting_specs() { return kSpecs; }

std::vector<SettingGroup> setting_groups() {
  std::vector<SettingGroup> groups;
  for (const auto& [title, first] : kGroupStarts) {
    const std::span rest(std::ranges::find(kSpecs, first, &SettingSpec::name), kSpecs.end());
    if (!groups.empty()) groups.back().specs = groups.back().specs.first(groups.back().specs.size() - rest.size());
    groups.push_back({title, rest});
  }
  return groups;
}

Text given_value(const Environment& environment, Text name) {
  const auto found = environment.find(name);
  return found == environment.end() ? Text{} : unquote(found->second);
}

Environment process_environment() {
  Environment environment;
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    const Text text = *entry;
    if (const auto equals = text.find('='); equals != Text::npos) {
      environment.emplace(text.substr(0, equals), text.substr(equals + 1));
    }
  }
  return environment;
}

Settings parse_settings(const Environment& environment) {
  Settings settings;
  for (const SettingSpec& spec : kSpecs) {
    const Text value = given_value(environment, spec.name);
    if (!value.empty() && !spec.parse(value, settings)) {
      fail(ErrorKind::usage, "{} is \"{}\", but it takes {}", spec.name, value, spec.accepts);
    }
  }
  if (settings.min_channels && settings.max_channels && *settings.min_channels > *settings.max_channels) {
    fail(ErrorKind::usage, "RAILYARD_MIN_P2P_NCHANNELS ({}) is above RAILYARD_MAX_P2P_NCHANNELS ({}); change one",
         *settings.min_channels, *settings.max_channels);
  }
  return settings;
}

std::vector<std::string> unknown_settings(const Environment& environment) {
  std::vector<std::string> names;
  for (const auto& [name, value] : environment) {
    if (!lowercase(name).starts_with("railyard_") || name.starts_with("RAILYARD_RUN_")) continue;
    if (std::ranges::find(kSpecs, name, &SettingSpec::name) == kSpecs.end()) names.push_back(name);
  }
  return names;
}

std::optional<std::size_t> parse_size(Text text) {
  const auto number = take_number(text);
  if (!number || *number < 0) return std::nullopt;
  std::string unit = lowercase(text);
  int shift = 0;
  if (const auto power = unit.empty() ? Text::npos : Text("kmgt").find(unit[0]); power != Text::npos) {
    shift = 10 * static_cast<int>(power + 1);
    unit.erase(0, unit.size() > 1 && unit[1] == 'i' ? 2 : 1);
  }
  const double bytes = std::ldexp(*number, shift);
  const bool splits_a_byte = shift == 0 && bytes != std::floor(bytes);
  if ((!unit.empty() && unit != "b") || splits_a_byte || bytes >= 0x1p62) return std::nullopt;
  return static_cast<std::size_t>(std::ceil(bytes));
}

}  // namespace railyard
