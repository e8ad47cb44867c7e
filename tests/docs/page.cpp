#include "docs/page.hpp"

#include <cctype>
#include <sstream>

#include "base/text.hpp"
#include "support/process.hpp"

namespace railyard::test {
namespace {

std::vector<std::string> enclosed_in(std::string_view line, std::string_view open, char close) {
  std::vector<std::string> found;
  for (std::size_t start = line.find(open); start != std::string_view::npos; start = line.find(open)) {
    line.remove_prefix(start + open.size());
    const std::size_t end = line.find(close);
    if (end == std::string_view::npos) break;
    found.emplace_back(line.substr(0, end));
    line.remove_prefix(end + 1);
  }
  return found;
}

}  // namespace

Page parse_page(const std::string& text) {
  constexpr std::string_view kFence = "```";
  Page page;
  bool in_block = false;
  std::size_t indent = 0;
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) {
    if (trim(line).starts_with(kFence)) {
      in_block = !in_block;
      indent = line.find(kFence);
      if (in_block) page.blocks.push_back({.language = line.substr(indent + kFence.size())});
    } else if (in_block) {
      page.blocks.back().lines.push_back(line.erase(0, indent));
    } else {
      page.prose.push_back(line);
    }
  }
  return page;
}

Page read_page(const std::filesystem::path& path) {
  Page page = parse_page(contents_of(path));
  page.path = path;
  return page;
}

std::vector<Page> manual_pages() {
  const std::filesystem::directory_iterator folder(source_path("docs"));
  std::vector<Page> pages{read_page(source_path("README.md"))};
  for (const std::filesystem::path& file : std::set<std::filesystem::path>(begin(folder), end(folder))) {
    if (file.extension() == ".md") pages.push_back(read_page(file));
  }
  return pages;
}

std::set<std::string> anchors_of(const Page& page) {
  std::set<std::string> anchors;
  for (const std::string& line : page.prose) {
    if (!line.starts_with('#')) continue;
    std::string anchor;
    for (const char letter : lowercase(line.substr(line.find(' ') + 1))) {
      if (letter == ' ' || letter == '-') anchor += '-';
      if (letter == '_' || std::isalnum(static_cast<unsigned char>(letter)) != 0) anchor += letter;
    }
    anchors.insert(anchor);
  }
  return anchors;
}

std::vector<std::string> link_targets_in(std::string_view line) { return enclosed_in(line, "](", ')'); }
std::vector<std::string> code_spans_in(std::string_view line) { return enclosed_in(line, "`", '`'); }

bool abridges(std::string_view shown, std::string_view real) {
  constexpr std::string_view kGap = "...";
  std::size_t gap = shown.find(kGap);
  if (gap == std::string_view::npos) return shown == real;
  if (!real.starts_with(shown.substr(0, gap))) return false;
  real.remove_prefix(gap);
  for (;;) {
    shown.remove_prefix(gap + kGap.size());
    gap = shown.find(kGap);
    if (gap == std::string_view::npos) return real.ends_with(shown);
    const std::size_t place = real.find(shown.substr(0, gap));
    if (place == std::string_view::npos) return false;
    real.remove_prefix(place + gap);
  }
}

}  // namespace railyard::test
