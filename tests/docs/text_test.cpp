// What the manual's prose points at is there: pages, headings, files and messages.

#include <gmock/gmock.h>

#include <algorithm>

#include "base/text.hpp"
#include "docs/page.hpp"
#include "support/process.hpp"

namespace railyard::test {
namespace {

void expect_to_resolve(const Page& page, const std::string& link) {
  const std::size_t hash = link.find('#');
  const std::filesystem::path file = hash == 0 ? page.path : page.path.parent_path() / link.substr(0, hash);
  ASSERT_TRUE(exists(file)) << page.path << " links to " << link;
  if (hash == std::string::npos) return;
  EXPECT_THAT(anchors_of(read_page(file)), testing::Contains(link.substr(hash + 1))) << page.path << ": " << link;
}

/// The lines of the product that hold a string, with adjacent literals joined and quotes unescaped.
std::vector<std::string> lines_with_strings() {
  std::vector<std::string> lines;
  for (const char* const folder : {"bootstrap", "device", "src", "include"}) {
    for (const auto& file : std::filesystem::recursive_directory_iterator(source_path(folder))) {
      if (!file.is_regular_file()) continue;
      const std::string text = contents_of(file.path());
      for (const std::string_view line : split(text, "\n")) {
        if (line.starts_with("//") || line.find('"') == std::string_view::npos) continue;
        if (line.starts_with('"') && !lines.empty() && lines.back().ends_with('"')) {
          lines.back().pop_back();
          lines.back() += line.substr(1);
        } else {
          lines.emplace_back(line);
        }
        std::erase(lines.back(), '\\');
      }
    }
  }
  return lines;
}

std::vector<std::string> messages_quoted_in(const Page& page) {
  std::vector<std::string> messages;
  bool in_table = false;
  for (const std::string& line : page.prose) {
    in_table = line.starts_with("| message |") || (in_table && line.starts_with('|'));
    if (in_table) std::ranges::move(code_spans_in(split(line, "|").at(0)), std::back_inserter(messages));
  }
  return messages;
}

TEST(Manual, LinksResolve) {
  for (const Page& page : manual_pages()) {
    for (const std::string& line : page.prose) {
      for (const std::string& link : link_targets_in(line)) {
        if (link.find("://") == std::string::npos) expect_to_resolve(page, link);
      }
    }
  }
}

TEST(Manual, TheReadmesTableListsEveryPage) {
  const std::vector<Page> pages = manual_pages();
  std::vector<std::string> listed;
  for (const std::string& line : pages.front().prose) {
    if (line.starts_with("| [")) listed.push_back(source_path(link_targets_in(line).at(0)));
  }
  for (auto page = pages.begin() + 1; page != pages.end(); ++page) {
    EXPECT_THAT(listed, testing::Contains(page->path.string()));
  }
}

TEST(Manual, NamesFilesThatExist) {
  const auto is_path = testing::Matches(
      testing::MatchesRegex("(bench|bootstrap|cmake|device|examples|include|scripts|src|tests)/[^ *]*"));
  for (const Page& page : manual_pages()) {
    for (const std::string& line : page.prose) {
      for (const std::string& span : code_spans_in(line)) {
        EXPECT_TRUE(!is_path(span) || std::filesystem::exists(source_path(span))) << page.path << " names " << span;
      }
    }
  }
}

TEST(Manual, QuotesMessagesThatTheSourceHas) {
  const std::vector<std::string> source = lines_with_strings();
  int quoted = 0;
  for (const Page& page : manual_pages()) {
    for (const std::string& message : messages_quoted_in(page)) {
      const std::string in_a_string = "...\"..." + message + "...\"...";
      EXPECT_TRUE(std::ranges::any_of(source, [&](const std::string& line) { return abridges(in_a_string, line); }))
          << page.path << " quotes: " << message;
      ++quoted;
    }
  }
  EXPECT_GT(quoted, 0);
}

}  // namespace
}  // namespace railyard::test
