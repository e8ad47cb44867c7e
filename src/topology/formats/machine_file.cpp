#include "topology/formats/machine_file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>

#include "base/error.hpp"
#include "base/file_descriptor.hpp"
#include "base/text.hpp"
#include "topology/formats/hwloc_xml.hpp"
#include "topology/formats/nccl_xml.hpp"
#include "topology/formats/snapshot.hpp"
#include "topology/formats/xml_file.hpp"
#include "topology/model/limits.hpp"
#include "topology/model/normalise.hpp"

namespace railyard {
namespace {

/// Stops just past the limit, so that a pipe with no end is refused too.
std::string contents_of(const std::string& path) {
  const FileDescriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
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

Overlay read_xml(std::string_view text, const std::string& source) {
  XmlFile file(text, source);
  const std::string_view root = file.root().name();
  if (root == "system") return read_nccl_xml(file);
  if (root == "topology") return {read_hwloc_xml(file)};
  if (root == "graphs") {
    file.refuse(file.root(),
                "this is an NCCL graph file, which holds rings and trees but no topology; "
                "NCCL_TOPO_DUMP_FILE writes the file to use");
  }
  file.refuse(file.root(), "not a topology: the root must be <system> (NCCL, RCCL) or <topology> (hwloc)");
}

Overlay read_any(std::string_view text, const std::string& source) {
  if (text.size() > kMaxFileBytes) {
    fail(ErrorKind::usage, "{}: larger than the limit of {} MiB for a topology file", source, kMaxFileBytes >> 20);
  }
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  const std::string_view start = trim(text.substr(text.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0));
  if (start.empty()) fail(ErrorKind::usage, "{}: line 1: the file is empty", source);
  if (start.find_first_of("{[/") != 0) return read_xml(text, source);
  Snapshot snapshot = read_whole_snapshot(text, source);
  return {.machine = std::move(snapshot.machine), .condition = std::move(snapshot.condition)};
}

Snapshot read_whole(std::string_view text, const std::string& source) {
  auto [machine, unknown, condition] = read_overlay(text, source);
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

}  // namespace

Overlay read_overlay(std::string_view text, const std::string& source) {
  Overlay overlay = read_any(text, source);
  for (std::string& warning : overlay.machine.warnings) warning.insert(0, source + ": ");
  return overlay;
}

Overlay read_overlay_file(const std::string& path) { return read_overlay(contents_of(path), path); }

Machine read_machine(std::string_view text, const std::string& source) { return read_whole(text, source).machine; }

Snapshot read_whole_file(const std::string& path) { return read_whole(contents_of(path), path); }

Machine read_machine_file(const std::string& path) { return read_whole_file(path).machine; }

}  // namespace railyard
