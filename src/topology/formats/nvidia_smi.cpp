#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <utility>

#include "base/text.hpp"
#include "topology/formats/distance_matrix.hpp"
#include "topology/formats/smi_matrix.hpp"
#include "topology/model/limits.hpp"
#include "topology/model/normalise.hpp"

namespace railyard {
namespace {

constexpr int kMostNvlinksOfAGpu = 18;
constexpr auto kSaveAgain = "save it with `nvidia-smi topo -m > topo.txt`";

struct SmiCell {
  std::optional<PcieDistance> distance;
  std::uint8_t nvlinks = 0;
  bool c2c = false;
  bool self = false;

  bool operator==(const SmiCell&) const = default;
};

std::optional<SmiCell> parse_smi_cell(std::string_view word) {
  using enum PcieDistance;
  constexpr std::array<std::pair<std::string_view, PcieDistance>, 6> kDistances{
      {{"pix", pix}, {"pxb", pxb}, {"phb", phb}, {"node", node}, {"sys", sys}, {"soc", sys}}};
  for (const auto& [name, distance] : kDistances) {
    if (is_word(word, name)) return SmiCell{distance};
  }
  if (is_word(word, "x")) return SmiCell{.self = true};
  if (is_word(word, "c2c")) return SmiCell{.distance = node, .c2c = true};
  const auto count = is_numbered(word, "nv") ? parse_number<std::uint8_t>(word.substr(2)) : std::nullopt;
  return count > 0 ? std::optional(SmiCell{.nvlinks = *count}) : std::nullopt;
}

/// The words from the first GPU's label on. A log or a launcher may have put others before it.
Words from_first_gpu(const TextLine& line) {
  return {std::ranges::find_if(line.words, [](std::string_view word) { return is_numbered(word, "gpu"); }),
          line.words.end()};
}

/// `nvidia-smi topo -p2p` prints rows of the same form, with a status in each cell.
bool is_gpu_row(const TextLine& line) {
  const Words words = from_first_gpu(line);
  if (words.size() < 2 || !parse_smi_cell(words[1])) return false;
  constexpr std::array kStatuses{"ok", "ns", "cns", "gns", "tns", "dr", "u"};
  return words.size() == 2 || std::ranges::none_of(kStatuses, [&](auto status) { return is_word(words[2], status); });
}

bool is_first_gpu_row(const TextLine& line) {
  const Words words = from_first_gpu(line);
  return words.size() > 2 && is_gpu_row(line) && is_word(words[1], "x");
}

class NvidiaSmiReader {
 public:
  explicit NvidiaSmiReader(const PastedText& text) : text_(text) {}

  /// `lines` start with the header.
  Machine read(std::span<const TextLine> lines) {
    const TextLine& header = lines.front();
    read_header(header);
    do {
      last_line_ = &lines.front();
      lines = lines.subspan(1);
    } while (!lines.empty() && read_row(lines.front()));
    check_rows(header, lines);
    const DistanceMatrix matrix = distances();
    Machine machine = machine_from_distances(matrix);
    add_links(machine);
    name_nics(lines, machine);
    machine.lists_nics = !machine.nics.empty();  // nvidia-smi shows only NVIDIA's own.
    warn(
        machine,
        "nvidia-smi's matrix does not tell port speeds or states, link layers, GIDs, PCIe speeds, or the type of GPU "
        "and CPU, so all NICs count as alike and up; leave out those for storage or management with RAILYARD_NICS. PCI "
        "addresses, and NUMA nodes that it does not number, are made up. `railyard topo --format json` on that "
        "machine tells all");
    if (!links_to_switch().empty() && std::ranges::any_of(machine.gpus, has_c2c)) {
      warn(machine,
           "the matrix does not tell whether NVLink also reaches other machines, as in an NVL72 rack, so it is taken "
           "not to; if it does, give the GPUs a link_domain in a snapshot");
    }
    for (std::string& warning : warnings_) warn(machine, std::move(warning));
    normalise(machine);
    return machine;
  }

 private:
  enum class Extra { cpus, numa, gpu_numa };

  struct Row {
    std::string_view label;
    const TextLine* line = nullptr;  ///< Null until it is read.
    std::vector<SmiCell> cells;
    std::map<Extra, CpuSet> extras;
  };

  void read_header(const TextLine& line) {
    const Words words = from_first_gpu(line);
    const auto end = std::ranges::find_if(words, [](std::string_view word) {
      return is_word(word, "cpu") || is_word(word, "numa") || is_word(word, "gpu");
    });
    for (const std::string_view label : Words(words.begin(), end)) {
      const bool is_gpu = is_numbered(label, "gpu");
      if (is_gpu && gpus_ < rows_.size()) text_.refuse(line, fmt::format("{:.40} comes after a NIC's column", label));
      if (!columns_.emplace(lowercase(label), rows_.size()).second) {
        text_.refuse(line, fmt::format("two columns are named {:.40}", label));
      }
      rows_.push_back({label});
      gpus_ += is_gpu ? 1 : 0;
      if (gpus_ > kMaxGpus || rows_.size() - gpus_ > kMaxNics) {
        text_.refuse(line, fmt::format("more devices than the limit of {} GPUs and {} NICs", kMaxGpus, kMaxNics));
      }
    }
    for (auto word = end; word != words.end(); ++word) {
      if (is_word(*word, "cpu")) extras_.push_back(Extra::cpus);
      if (is_word(*word, "numa")) extras_.push_back(is_word(word[-1], "gpu") ? Extra::gpu_numa : Extra::numa);
    }
  }

  /// False if the line is no row.
  bool read_row(const TextLine& line) {
    const auto label = std::ranges::find_if(line.words, [&](auto word) { return columns_.contains(lowercase(word)); });
    if (label == line.words.end()) return false;
    const std::size_t index = columns_.at(lowercase(*label));
    Row& row = rows_[index];
    const Words words(label + 1, line.words.end());
    const bool is_due = row.line == nullptr && label == line.words.begin();
    if (!is_due && (words.empty() || !parse_smi_cell(words[0]))) return false;
    if (row.line != nullptr) text_.refuse(line, fmt::format("a second row for {:.40}", row.label));
    row.line = &line;
    for (std::size_t i = 0; i < rows_.size(); ++i) row.cells.push_back(read_cell(line, words, index, i));
    const Words rest = words.subspan(rows_.size());
    if (!rest.empty() && parse_smi_cell(rest[0])) {
      text_.refuse(line, fmt::format("the row of {:.40} has more cells than the header's {}", row.label, rows_.size()));
    }
    if (index < gpus_) read_extras(rest, row);
    return true;
  }

  SmiCell read_cell(const TextLine& line, Words words, std::size_t row, std::size_t column) const {
    const auto refuse = [&](std::string_view reason) {
      text_.refuse(line, fmt::format("the cell from {:.40} to {:.40} {}; if the text was cut, wrapped or edited, {}",
                                     rows_[row].label, rows_[column].label, reason, kSaveAgain));
    };
    if (column >= words.size()) refuse("is missing");
    const std::string_view word = words[column];
    const std::optional<SmiCell> cell = parse_smi_cell(word);
    if (!cell) refuse(fmt::format("is \"{:.40}\", not X, NV#, C2C, PIX, PXB, PHB, NODE, SYS or SOC", word));
    if (cell->self != (row == column))
      refuse(fmt::format("is {:.40}, but X marks the diagonal and nothing else", word));
    if (cell->nvlinks > 0 && std::max(row, column) >= gpus_)
      refuse(fmt::format("is {:.40}, but a NIC has no NVLink", word));
    return *cell;
  }

  void read_extras(Words words, Row& row) const {
    std::span<const Extra> columns = extras_;
    // The CPU affinity is blank where a cpuset forbids those CPUs, so a lone number in its place is the node.
    const bool starts_with_node = !words.empty() && words.size() < columns.size() && parse_number<int>(words[0]);
    if (starts_with_node && columns[0] == Extra::cpus) columns = columns.subspan(1);
    for (std::size_t i = 0; i < std::min(words.size(), columns.size()); ++i) {
      if (is_word(words[i], "n/a") || words[i] == "-1") continue;
      const bool is_cpus = columns[i] == Extra::cpus;
      const int limit = is_cpus ? kMaxCpus : static_cast<int>(kMaxNumaNodes);
      const std::optional<CpuSet> list = parse_cpu_list(words[i]);
      if (!list || list->empty() || list->back() >= limit) {
        text_.refuse(*row.line, fmt::format("\"{:.40}\" is not N/A or a list of {} below {}, such as 0-3,8", words[i],
                                            is_cpus ? "CPUs" : "NUMA nodes", limit));
      }
      row.extras[columns[i]] = *list;
    }
  }

  /// The GPUs' rows hold all that a plan needs.
  void check_rows(const TextLine& header, std::span<const TextLine> rest) {
    if (const auto missing = std::ranges::find(rows_, nullptr, &Row::line); missing != rows_.end()) {
      const std::string what = fmt::format("the matrix ends here, with no row for {:.40}", missing->label);
      if (std::cmp_less(missing - rows_.begin(), gpus_)) {
        text_.refuse(*last_line_, fmt::format("{}; if the text was cut or wrapped, {}", what, kSaveAgain));
      }
      warnings_.push_back(fmt::format("line {}: {}; the GPUs' rows place the NICs", last_line_->number, what));
    }
    if (const auto second = std::ranges::find_if(rest, is_first_gpu_row); second != rest.end()) {
      text_.refuse(*second, fmt::format("a second matrix, after that on line {}; give each machine a file of its own",
                                        header.number));
    }
  }

  /// From the row of the earlier device, so from a GPU's where there is one.
  SmiCell cell(std::size_t a, std::size_t b) const {
    const auto [first, second] = std::minmax(a, b);
    if (rows_[first].line != nullptr) return rows_[first].cells[second];
    return rows_[second].line != nullptr ? rows_[second].cells[first] : SmiCell{};
  }

  CpuSet extra(std::size_t row, Extra column) const {
    const auto found = rows_[row].extras.find(column);
    return found == rows_[row].extras.end() ? CpuSet{} : found->second;
  }

  /// On Grace the list goes on with nodes of GPU memory. In a VM every GPU may list every node, which tells nothing.
  std::optional<int> node_of(std::size_t gpu) const {
    const CpuSet nodes = extra(gpu, Extra::numa);
    bool is_common = nodes.size() > 1;
    for (std::size_t other = 0; is_common && other < gpus_; ++other) is_common = extra(other, Extra::numa) == nodes;
    return nodes.empty() || (is_common && !has_memory_node(gpu)) ? std::nullopt : std::optional(nodes.front());
  }

  /// Only a GPU that is coherent with its CPU has its memory in a NUMA node of its own.
  bool has_memory_node(std::size_t gpu) const {
    const CpuSet own = extra(gpu, Extra::gpu_numa);
    return !own.empty() && own != extra(gpu, Extra::numa);
  }

  bool is_coherent(std::size_t gpu) const {
    return has_memory_node(gpu) || std::ranges::any_of(rows_[gpu].cells, &SmiCell::c2c);
  }

  /// On Grace, some drivers print SYS from each GPU to every NIC, wherever it is.
  bool hides_nic_places() const {
    for (std::size_t gpu = 0; gpu < gpus_; ++gpu) {
      if (!is_coherent(gpu)) return false;
      for (std::size_t nic = gpus_; nic < rows_.size(); ++nic) {
        if (cell(gpu, nic).distance != PcieDistance::sys) return false;
      }
    }
    return rows_.size() > gpus_;
  }

  DistanceMatrix distances() {
    const bool hides_nics = hides_nic_places();
    if (hides_nics) {
      warnings_.emplace_back(
          "the matrix shows SYS from every GPU to every NIC, as Grace does wherever they are, so the NICs' places are "
          "unknown; each is taken to be on the CPU of the GPU that uses it, and a job there may pair them otherwise");
    }
    DistanceMatrix matrix{.gpu_count = gpus_};
    std::string asymmetry;
    for (std::size_t a = 0; a < rows_.size(); ++a) {
      const Row& row = rows_[a];
      matrix.devices.push_back({fmt::format("{:.40}", row.label), node_of(a), extra(a, Extra::cpus)});
      auto& cells = matrix.cells.emplace_back();
      for (std::size_t b = 0; b < rows_.size(); ++b) {
        const bool is_gpu_and_nic = (a < gpus_) != (b < gpus_);
        cells.push_back(hides_nics && is_gpu_and_nic ? std::nullopt : cell(a, b).distance);
        if (row.line == nullptr || row.cells[b] == cell(a, b) || !asymmetry.empty()) continue;
        asymmetry = fmt::format(
            "line {}: the cell from {:.40} to {:.40} differs from its mirror image on line {}, "
            "which is used",
            row.line->number, row.label, rows_[b].label, rows_[b].line->number);
      }
    }
    if (!asymmetry.empty()) warnings_.push_back(asymmetry);
    return matrix;
  }

  /// Each GPU's links to a switch, or nothing if the links are direct. A switch shows the same links towards every
  /// peer, so that a row adds up to more than a GPU has.
  std::vector<int> links_to_switch() const {
    std::vector<int> most(gpus_);
    bool has_too_many = false;
    for (std::size_t a = 0; a < gpus_; ++a) {
      int sum = 0;
      for (std::size_t b = 0; b < gpus_; ++b) {
        most[a] = std::max<int>(most[a], cell(a, b).nvlinks);
        sum += cell(a, b).nvlinks;
      }
      has_too_many |= sum > kMostNvlinksOfAGpu;
    }
    for (std::size_t a = 0; a < gpus_; ++a) {
      for (std::size_t b = 0; b < a; ++b) {
        if (cell(a, b).nvlinks != std::min(most[a], most[b])) return {};
      }
    }
    return has_too_many ? most : std::vector<int>{};
  }

  void add_links(Machine& machine) const {
    const std::vector<int> switched = links_to_switch();
    for (std::size_t a = 0; a < gpus_; ++a) {
      Gpu& gpu = machine.gpus[a];
      gpu.vendor = GpuVendor::nvidia;
      if (!switched.empty()) gpu.links.push_back({.type = GpuLinkType::nvlink, .count = switched[a]});
      for (std::size_t b = 0; switched.empty() && b < gpus_; ++b) {
        if (const int count = cell(a, b).nvlinks)
          gpu.links.push_back({GpuLinkType::nvlink, machine.gpus[b].bus, count});
      }
      if (is_coherent(a)) gpu.links.push_back({.type = GpuLinkType::c2c, .to_cpu = true});
    }
  }

  /// Older versions head the columns with the names. Newer ones number them, and add lines such as "NIC0: mlx5_0".
  void name_nics(std::span<const TextLine> legend, Machine& machine) {
    std::set<std::string> names;
    for (std::size_t i = gpus_; i < rows_.size(); ++i) {
      if (!is_numbered(rows_[i].label, "nic")) names.insert(machine.nics[i - gpus_].name = rows_[i].label);
    }
    for (const TextLine& line : legend) {
      if (line.words.size() < 2) continue;
      const std::string_view key = line.words[line.words.size() - 2];
      const auto column = columns_.find(lowercase(key.substr(0, key.find(':'))));
      if (column == columns_.end() || column->second < gpus_) continue;
      std::string& name = machine.nics[column->second - gpus_].name;
      if (!name.empty()) continue;
      name = line.words.back();
      if (!names.insert(name).second) text_.refuse(line, fmt::format("a second NIC is named {:.40}", name));
    }
    std::size_t unnamed = 0;
    for (std::size_t i = 0; i < machine.nics.size(); ++i) {
      std::string& name = machine.nics[i].name;
      if (!name.empty()) continue;
      std::size_t number = i;
      while (!names.insert(name = fmt::format("nic{}", number)).second) ++number;
      if (unnamed++ > 0) continue;
      warnings_.push_back(
          fmt::format("no NIC Legend names {:.40}, so its name, {}, is made up and matches no device; "
                      "paste the output down to its last line",
                      rows_[gpus_ + i].label, name));
    }
  }

  const PastedText& text_;
  std::vector<Row> rows_;  ///< The GPUs, then the NICs.
  std::size_t gpus_ = 0;
  std::map<std::string, std::size_t> columns_;  ///< By label, in lower case.
  std::vector<Extra> extras_;
  const TextLine* last_line_ = nullptr;
  std::vector<std::string> warnings_;
};

/// Only its last columns tell it from the header of `topo -p2p` or of AMD's tables.
bool is_smi_header(const TextLine& line) {
  const Words words = from_first_gpu(line);
  const auto starts_affinity = [](auto first, auto second) {
    return is_word(first, "cpu") && is_word(second, "affinity");
  };
  return !words.empty() && is_word(words[0], "gpu0") &&
         std::ranges::adjacent_find(words, starts_affinity) != words.end();
}

}  // namespace

std::optional<Machine> read_nvidia_smi(const PastedText& text) {
  const std::span<const TextLine> lines = text.lines();
  const auto heads = [](const TextLine& line, const TextLine& next) {
    if (from_first_gpu(line).empty() || from_first_gpu(next).empty() || is_gpu_row(line)) return false;
    return is_gpu_row(next) || is_smi_header(line);
  };
  if (const auto header = std::ranges::adjacent_find(lines, heads); header != lines.end()) {
    return NvidiaSmiReader(text).read({header, lines.end()});
  }
  if (const auto row = std::ranges::find_if(lines, is_first_gpu_row); row != lines.end()) {
    text.refuse(*row,
                fmt::format("a matrix's row has no header above it; if the text was cut or wrapped, {}", kSaveAgain));
  }
  if (const auto header = std::ranges::find_if(lines, is_smi_header); header != lines.end()) {
    text.refuse(
        *header,
        fmt::format("the row of GPU0 must follow this header; if the text was cut, wrapped or edited, {}", kSaveAgain));
  }
  return std::nullopt;
}

}  // namespace railyard
