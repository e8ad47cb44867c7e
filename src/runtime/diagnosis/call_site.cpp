#include "runtime/diagnosis/call_site.hpp"

#include <dlfcn.h>
#include <execinfo.h>
#include <fmt/core.h>
#include <link.h>

#include <filesystem>
#include <optional>

#include "base/text.hpp"

namespace railyard {
namespace {

struct LoadedFile {
  std::string name;
  std::uintptr_t shift;
};

std::optional<LoadedFile> file_holding(const void* address) {
  Dl_info info{};
  link_map* map = nullptr;
  if (dladdr1(address, &info, reinterpret_cast<void**>(&map), RTLD_DL_LINKMAP) == 0) return std::nullopt;
  return LoadedFile{printable(std::filesystem::path(info.dli_fname).filename().string()), map->l_addr};
}

}  // namespace

CallSite CallSite::here() {
  CallSite site;
  if (const auto lines = interpreters_lines.load()) site.lines_ = printable(lines());
  if (site.lines_.empty()) backtrace(site.frames_.data(), static_cast<int>(site.frames_.size()));
  return site;
}

std::string CallSite::text() const {
  if (!lines_.empty()) return lines_;
  constexpr int kMostShown = 3;  // the first may lie in Railyard's headers
  std::string name;
  std::string addresses;
  int shown = 0;
  bool has_met_library = false;  // a sanitizer's frame may come before it
  for (const void* const frame : frames_) {
    const std::optional<LoadedFile> file = file_holding(frame);
    if (!file || shown == kMostShown || (shown != 0 && file->name != name)) break;
    const bool is_library = file->name.starts_with("librailyard");
    has_met_library |= is_library;
    if (is_library || !has_met_library) continue;
    name = file->name;
    // A return address may belong to the next line already.
    addresses += fmt::format(" {:#x}", reinterpret_cast<std::uintptr_t>(frame) - file->shift - 1);
    ++shown;
  }
  return name + addresses;
}

std::string place_in_program(std::uintptr_t address) {
  const std::optional<LoadedFile> file = file_holding(reinterpret_cast<const void*>(address));
  return file ? fmt::format("{} {:#x}", file->name, address - file->shift) : "";
}

}  // namespace railyard
