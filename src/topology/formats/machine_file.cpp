#include "topology/formats/machine_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>

#include "base/error.hpp"
#include "base/file_descriptor.hpp"
#include "base/text.hpp"
#include "topology/formats/hwloc_xml.hpp"
#include "topology/formats/made_up_addresses.hpp"
#include "topology/formats/nccl_xml.hpp"
#include "topology/formats/smi_matrix.hpp"
#include "topology/formats/snapshot.hpp"
#include "topology/formats/xml_file.hpp"
#include "topology/model/limits.hpp"
#include "topology/model/normalise.hpp"

namespace railyard {
namespace {

constexpr auto kHowToMakeAFile =
    "To make a file that works, save on that machine what one of these prints: `railyard topo --format json` (the "
    "best), `lstopo --whole-io --of xml`, `nvidia-smi topo -m`, `rocm-smi --showtopo` or `amd-smi topology`; or run an "
    "NCCL or RCCL job with NCCL_TOPO_DUMP_FILE set";

/// Stops just past the limit, so that a pipe with no end is refused too.
std::string contents_of(const std::string& path) {
  const FileDescriptor file(static_cast<int>(TEMP_FAILURE_RETRY(open(path.c_str(), O_RDONLY | O_CLOEXEC))));
  if (!file) fail(ErrorKind::usage, "{}: cannot open the topology file: {}", path, errno_text(errno));
  std::string text;
  std::string chunk(std::size_t{1} << 16, '\0');
  while (text.size() <= kMaxFileBytes) {
    const ssize_t length = read(file.get(), chunk.data(), chunk.size());
    if (length == 0) break;
    if (length > 0) {
      text.append(chunk, 0, length);
    } else if (errno != EINTR) {
      fail(ErrorKind::usage, "{}: cannot read the topology file: {}", path, errno_text(errno));
    }
  }
  return text;
}

std::vector<Overlay> read_xml(std::string_view text, const std::string& source) {
  XmlFile file(text, source);
  const std::string_view root = file.root().name();
  if (root == "system") return read_nccl_xml(file);
  if (root == "topology") return {Overlay{read_hwloc_xml(file)}};
  if (root == "graphs") {
    file.refuse(file.root(),
                "this is an NCCL graph file, which holds rings and trees but no topology; "
                "NCCL_TOPO_DUMP_FILE writes the file to use");
  }
  file.refuse(file.root(), "not a topology: the root must be <system> (NCCL, RCCL) or <topology> (hwloc)");
}

std::vector<Overlay> read_json(std::string_view text, const std::string& source) {
  Snapshot snapshot = read_whole_snapshot(text, source);
  return {Overlay{.machine = std::move(snapshot.machine), .condition = std::move(snapshot.condition)}};
}

/// For text that is probably another program's, so that its refusal also says what to give in its place.
std::vector<Overlay> read_foreign(decltype(read_xml)& reader, std::string_view text, const std::string& source) {
  try {
    return reader(text, source);
  } catch (const Error& error) {
    fail(error.kind(), "{}. {}", error.what(), kHowToMakeAFile);
  }
}

std::optional<Machine> read_matrix(std::string_view text, const std::string& source) {
  const PastedText pasted(text, source);
  std::optional<Machine> machine = read_nvidia_smi(pasted);
  return machine ? machine : read_amd_smi(pasted);
}

/// A shell's prompt may also start with a bracket or a slash.
bool starts_as_json(std::string_view text) {
  if (text.starts_with('[')) return trim(text.substr(1)).find_first_of("{[\"") == 0;
  return text.starts_with('{') || text.starts_with("//") || text.starts_with("/*");
}

/// In UTF-8, UTF-16 or UTF-32.
bool starts_as_xml(std::string_view text) {
  using namespace std::string_view_literals;
  const std::size_t first = text.find_first_not_of("\xff\xfe\0 \t\r\n"sv);
  return first != std::string_view::npos && text[first] == '<';
}

std::vector<Overlay> read_any(std::string_view text, const std::string& source) {
  if (text.size() > kMaxFileBytes) {
    fail(ErrorKind::usage, "{}: larger than the limit of {} MiB for a topology file", source, kMaxFileBytes >> 20);
  }
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  const std::string_view start = trim(text.substr(text.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0));
  if (start.empty()) fail(ErrorKind::usage, "{}: line 1: the file is empty", source);
  if (starts_as_json(start)) {
    if (lowercase(text).find("railyard") == std::string::npos) return read_foreign(read_json, text, source);
    return read_json(text, source);
  }
  // A bug report around a matrix may start with a tag too, and XML may have a matrix in a comment.
  const auto has = [&](std::string_view tag) { return text.find(tag) != std::string_view::npos; };
  if (has("<system") || has("<topology") || has("<graphs")) return read_xml(text, source);
  if (std::optional<Machine> machine = read_matrix(text, source)) return {Overlay{*std::move(machine)}};
  if (starts_as_xml(start)) return read_foreign(read_xml, text, source);
  if (start.starts_with('#') && has("\"railyard\""))
    fail(ErrorKind::usage, "{}: a snapshot has no comments that start with #; write // in its place", source);
  fail(ErrorKind::usage,
       "{}: line 1: not a snapshot in UTF-8, NCCL or RCCL XML, hwloc XML, or a GPU tool's topology matrix. {}", source,
       kHowToMakeAFile);
}

/// Each host of the file, with `source` in its warnings.
std::vector<Overlay> read_hosts(std::string_view text, const std::string& source) {
  std::vector<Overlay> hosts = read_any(text, source);
  for (Overlay& host : hosts) {
    for (std::string& warning : host.machine.warnings) warning.insert(0, source + ": ");
    if (hosts.size() > 1) host.machine.host.insert(0, std::filesystem::path(source).stem().string() + "-");
  }
  return hosts;
}

Overlay first_of_hosts(std::vector<Overlay> hosts, const std::string& source) {
  constexpr std::size_t kMostNamed = 20;
  std::vector<std::string_view> others;
  for (std::size_t i = 1; i < std::min(hosts.size(), kMostNamed); ++i) others.emplace_back(hosts[i].machine.host);
  if (hosts.size() > kMostNamed) others.emplace_back("and more");
  Machine& first = hosts.front().machine;
  if (!others.empty()) {
    first.warnings.insert(
        first.warnings.begin(),
        fmt::format("{}: holds {} hosts; this is the first, {}. Only `railyard plan`, `explain` and `doctor` "
                    "read the others: {}",
                    source, hosts.size(), first.host, fmt::join(others, ", ")));
  }
  return std::move(hosts.front());
}

/// Refuses a host that is no more than an overlay.
Snapshot as_whole_machine(Overlay host, const std::string& source) {
  auto& [machine, unknown, condition] = host;
  if (!unknown.empty()) {
    const std::string what = fmt::format("places {} PCI devices, the first at {}, without saying what they are",
                                         unknown.size(), to_string(unknown.front().bus));
    if (machine.gpus.empty()) {
      fail(ErrorKind::usage,
           "{}: lists no GPU: it {}. It is an overlay for live discovery; on the machine that it describes, run "
           "with RAILYARD_TOPO_FILE set to it",
           source, what);
    }
    warn(machine, fmt::format("{}: {}; only RAILYARD_TOPO_FILE can use them", source, what));
  }
  if (machine.host.empty()) machine.host = std::filesystem::path(source).stem();
  return {std::move(machine), std::move(condition)};
}

Snapshot read_whole(std::string_view text, const std::string& source) {
  return as_whole_machine(first_of_hosts(read_hosts(text, source), source), source);
}

}  // namespace

Overlay read_overlay(std::string_view text, const std::string& source) {
  std::vector<Overlay> hosts = read_hosts(text, source);
  if (hosts.size() > 1) {
    // Every machine of the job lays the same file over itself, whichever rack it is in.
    for (Gpu& gpu : hosts.front().machine.gpus) gpu.link_domain.clear();
  }
  if (has_made_up_addresses(hosts.front().machine)) {
    fail(
        ErrorKind::usage,
        "{}: comes from a matrix, so its PCI addresses are made up, and RAILYARD_TOPO_FILE cannot match them with this "
        "machine's devices; give it to `railyard plan --input`, or use a snapshot or an XML file here",
        source);
  }
  return first_of_hosts(std::move(hosts), source);
}

Overlay read_overlay_file(const std::string& path) { return read_overlay(contents_of(path), path); }

Machine read_machine(std::string_view text, const std::string& source) { return read_whole(text, source).machine; }

Snapshot read_whole_file(const std::string& path) { return read_whole(contents_of(path), path); }

Machine read_machine_file(const std::string& path) { return read_whole_file(path).machine; }

std::vector<Snapshot> read_every_whole_file(const std::string& path) {
  std::vector<Snapshot> snapshots;
  for (Overlay& host : read_hosts(contents_of(path), path))
    snapshots.push_back(as_whole_machine(std::move(host), path));
  return snapshots;
}

std::vector<Machine> read_every_machine(std::string_view text, const std::string& source) {
  std::vector<Machine> machines;
  for (Overlay& host : read_hosts(text, source)) machines.push_back(as_whole_machine(std::move(host), source).machine);
  return machines;
}

std::vector<Machine> read_every_machine_file(const std::string& path) {
  return read_every_machine(contents_of(path), path);
}

}  // namespace railyard
