#pragma once

#include "docs/page.hpp"
#include "support/process.hpp"

namespace railyard::test {

/// A command of a page, without its comment.
struct Step {
  std::string command;
  std::string shown;  ///< Its output, if the page has that.
};

/// The name in a first line such as "// greet.cpp", or nothing.
std::string file_name_of(const CodeBlock& block);

std::vector<Step> steps_of(const Page& page);

/// Types the steps into one bash in `folder`. As on a terminal, each outcome's `out` holds its stderr too.
std::vector<Outcome> type_in(const std::vector<Step>& steps, const std::string& folder, const Variables& variables);

}  // namespace railyard::test
