#pragma once

#include <filesystem>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace railyard::test {

struct CodeBlock {
  std::string language;
  std::vector<std::string> lines;
};

/// As much of Markdown as the manual uses.
struct Page {
  std::filesystem::path path;
  std::vector<std::string> prose;  ///< The lines outside the blocks.
  std::vector<CodeBlock> blocks;
};

Page parse_page(const std::string& text);
Page read_page(const std::filesystem::path& path);

/// The README, then the pages of docs/.
std::vector<Page> manual_pages();

/// Those that GitHub gives the headings.
std::set<std::string> anchors_of(const Page& page);

std::vector<std::string> link_targets_in(std::string_view line);
std::vector<std::string> code_spans_in(std::string_view line);

/// Whether `shown` is the whole of `real`, if each "..." in it stands for any text.
bool abridges(std::string_view shown, std::string_view real);

}  // namespace railyard::test
