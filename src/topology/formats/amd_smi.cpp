#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <utility>

#include "base/text.hpp"
#include "topology/formats/gpu_partitions.hpp"
#include "topology/formats/made_up_addresses.hpp"
#include "topology/formats/smi_matrix.hpp"
#include "topology/model/limits.hpp"
#include "topology/model/normalise.hpp"

namespace railyard {
namespace {

constexpr int kWeightOfAnXgmiHop = 15;
constexpr auto kAmdCommands = "`rocm-smi --showtopo` or `amd-smi topology`";

enum class AmdTopic { link_type, weight, hops, access, bandwidth };

/// rocm-smi's titles, then amd-smi's.
constexpr std::array<std::pair<std::string_view, AmdTopic>, 9> kAmdTitles{{
    {"link type between two gpus", AmdTopic::link_type},
    {"weight between two gpus", AmdTopic::weight},
    {"hops between two gpus", AmdTopic::hops},
    {"link accessibility between two gpus", AmdTopic::access},
    {"link type table:", AmdTopic::link_type},
    {"weight table:", AmdTopic::weight},
    {"hops table:", AmdTopic::hops},
    {"access table:", AmdTopic::access},
    {"numa bw table:", AmdTopic::bandwidth},
}};

std::optional<AmdTopic> topic_of(const TextLine& line) {
  constexpr std::size_t kLongestTitle = 5;
  std::string tail;
  for (const std::string_view word : Words(line.words).last(std::min(line.words.size(), kLongestTitle))) {
    tail += lowercase(word) + ' ';
  }
  tail.pop_back();
  for (const auto& [title, topic] : kAmdTitles) {
    if (tail.ends_with(title)) return topic;
  }
  return std::nullopt;
}

/// The words from the first GPU's label on: "GPU0" in rocm-smi, an address in amd-smi. A log's time of day has one
/// colon too many for that, or too many digits after its point.
Words from_first_label(const TextLine& line) {
  const auto is_label = [](std::string_view word) {
    return is_numbered(word, "gpu") || (word.size() >= 12 && word[word.size() - 2] == '.' && parse_bus_id(word));
  };
  return {std::ranges::find_if(line.words, is_label), line.words.end()};
}

/// People also paste the table of link types alone, without its title.
bool is_first_row_of_link_types(const TextLine& line) {
  const Words words = from_first_label(line);
  return words.size() > 2 && (words[1] == "0" || is_word(words[1], "self")) &&
         (is_word(words[2], "xgmi") || is_word(words[2], "pcie"));
}

class AmdSmiReader {
 public:
  explicit AmdSmiReader(const PastedText& text) : text_(text) {}

  std::optional<Machine> read() {
    read_tables();
    if (tables_.empty()) return std::nullopt;
    if (!tables_.contains(AmdTopic::link_type)) {
      text_.refuse(text_.lines().back(),
                   fmt::format("the text ends with no table of link types; paste all that {} prints", kAmdCommands));
    }
    for (std::size_t i = 0; i < labels_.size(); ++i) {
      const BusId bus = parse_bus_id(labels_[i]).value_or(made_up_address(AddressRange::gpus, i));
      machine_.gpus.push_back({.bus = bus, .vendor = GpuVendor::amd});
    }
    for (std::size_t a = 0; a < labels_.size(); ++a) {
      for (std::size_t b = 0; b < labels_.size(); ++b) {
        if (a != b) read_pair(a, b);
      }
    }
    warn(machine_,
         fmt::format("AMD's matrix lists no NICs, so other machines are reached by TCP. Nor does it tell the "
                     "PCIe tree, or the type of GPU and CPU{}. `railyard topo --format json` on that machine "
                     "tells all",
                     has_made_up_addresses(machine_) ? ". PCI addresses are made up, and each partition counts as a GPU"
                                                     : ", or NUMA nodes"));
    machine_.lists_nics = false;
    read_numa_nodes();
    fold_partitions(machine_.gpus);
    normalise(machine_);
    return std::move(machine_);
  }

 private:
  void read_tables() {
    const std::span<const TextLine> lines = text_.lines();
    for (std::size_t i = 0; i < lines.size(); ++i) {
      std::optional<AmdTopic> topic = topic_of(lines[i]);
      const bool has_title = topic.has_value();
      if (!has_title && i + 1 < lines.size() && is_first_row_of_link_types(lines[i + 1])) topic = AmdTopic::link_type;
      if (!topic) continue;
      if (has_title && ++i == lines.size()) text_.refuse(lines.back(), "the text ends after a table's title");
      read_table(*topic, lines.subspan(i));
      i += labels_.size();
    }
  }

  /// `lines` start with the header.
  void read_table(AmdTopic topic, std::span<const TextLine> lines) {
    const Words labels = from_first_label(lines[0]);
    if (labels.empty()) text_.refuse(lines[0], "a table's header, with a column for each GPU, is missing");
    if (labels.size() > kMaxGpus) text_.refuse(lines[0], fmt::format("more GPUs than the limit of {}", kMaxGpus));
    if (tables_.contains(topic) || (!tables_.empty() && !std::ranges::equal(labels, labels_))) {
      text_.refuse(lines[0],
                   "this table repeats an earlier one or has other GPUs; give each machine a file of its own");
    }
    labels_ = labels;
    for (std::size_t i = 0; i < labels.size(); ++i) {
      const TextLine& line = lines[std::min(i + 1, lines.size() - 1)];
      const Words row = i + 1 < lines.size() ? from_first_label(line) : Words{};
      if (row.empty() || row[0] != labels[i]) {
        text_.refuse(line, fmt::format("the row of {:.40} is missing; the text may be cut or wrapped", labels[i]));
      }
      if (row.size() - 1 != labels.size()) {
        text_.refuse(line, fmt::format("the row of {:.40} has {}, not {}; the text may be cut or wrapped", labels[i],
                                       counted(row.size() - 1, "cell"), labels.size()));
      }
    }
    tables_[topic] = lines.subspan(1, labels.size());
  }

  /// In lower case. Empty if there is no such table, or the tool could not tell.
  std::string cell(AmdTopic topic, std::size_t a, std::size_t b) const {
    if (!tables_.contains(topic)) return {};
    const std::string word = lowercase(Words(tables_.at(topic)[a].words).last(labels_.size())[b]);
    return word == "n/a" || word == "xxxx" ? "" : word;
  }

  [[noreturn]] void expected(AmdTopic topic, std::size_t a, std::size_t b, std::string_view what) const {
    text_.refuse(tables_.at(topic)[a], fmt::format("the cell from {:.40} to {:.40} is \"{:.40}\", not {}", labels_[a],
                                                   labels_[b], cell(topic, a, b), what));
  }

  int number(AmdTopic topic, std::size_t a, std::size_t b) const {
    const std::string word = cell(topic, a, b);
    const auto value = word.empty() ? std::optional(0) : parse_number<int>(word);
    if (!value || *value < 0) expected(topic, a, b, "a whole number");
    return *value;
  }

  void read_pair(std::size_t a, std::size_t b) {
    Gpu& gpu = machine_.gpus[a];
    const BusId peer = machine_.gpus[b].bus;
    const std::string access = cell(AmdTopic::access, a, b);
    if (access == "disabled" || access == "false") gpu.no_peer_access.push_back(peer);
    const std::string type = cell(AmdTopic::link_type, a, b);
    if (type.empty() || type == "pcie") return;
    if (type != "xgmi") expected(AmdTopic::link_type, a, b, "XGMI or PCIE");

    // The table of hops shows 1 even where the driver routes through other GPUs; the weight gives that away.
    const int weight = number(AmdTopic::weight, a, b);
    const int hops =
        std::max(number(AmdTopic::hops, a, b), weight % kWeightOfAnXgmiHop == 0 ? weight / kWeightOfAnXgmiHop : 0);
    GpuLink link{.type = GpuLinkType::xgmi, .to = peer, .hops = std::clamp<int>(hops, 1, labels_.size())};
    // As in "50000-200000": the MB/s of one link, and of all parallel links.
    const std::string range = cell(AmdTopic::bandwidth, a, b);
    if (const auto ends = split(range, "-"); ends.size() == 2) {
      const int least = parse_number<int>(ends[0]).value_or(0);
      const int most = parse_number<int>(ends[1]).value_or(0);
      if (least > 0) link.count = std::max(1, most / least);
      if (most > 0) link.megabytes_per_second = most;
    }
    gpu.links.push_back(link);
  }

  /// From lines such as "GPU[0] : (Topology) Numa Node: 0". "Numa Affinity" is the kernel's number, so it wins.
  void read_numa_nodes() {
    const TextLine* last = nullptr;
    for (const TextLine& line : text_.lines()) {
      const Words words = line.words;
      const auto mark = std::ranges::find_if(words, [](auto word) { return is_word(word, "(topology)"); });
      if (mark == words.begin() || words.end() - mark != 4 || !is_word(mark[1], "numa")) continue;
      last = &line;
      std::string label(mark[-1]);
      std::erase_if(label, [](char c) { return c < '0' || c > '9'; });
      const auto gpu = std::ranges::find_if(labels_, [&](auto word) { return is_word(word, "gpu" + label); });
      const auto id = parse_number<int>(mark[3]);
      if (gpu == labels_.end() || !id || *id < 0) continue;
      if (std::cmp_greater_equal(*id, kMaxNumaNodes)) {
        text_.refuse(line, fmt::format("the NUMA node {} is not below the limit of {}", *id, kMaxNumaNodes));
      }
      std::optional<int>& numa = machine_.gpus[gpu - labels_.begin()].numa;
      if (!numa || is_word(mark[2], "affinity:")) numa = id;
    }
    const auto unplaced = std::ranges::find_if(machine_.gpus, [](const Gpu& gpu) { return !gpu.numa; });
    if (last == nullptr || unplaced == machine_.gpus.end()) return;
    warn(machine_, fmt::format("line {}: the list of NUMA nodes ends with none for {:.40}", last->number,
                               labels_[unplaced - machine_.gpus.begin()]));
  }

  const PastedText& text_;
  Words labels_;
  std::map<AmdTopic, std::span<const TextLine>> tables_;  ///< A line for each GPU.
  Machine machine_;
};

}  // namespace

std::optional<Machine> read_amd_smi(const PastedText& text) { return AmdSmiReader(text).read(); }

}  // namespace railyard
