#include "base/api_words.hpp"

#include <atomic>
#include <utility>

#include "base/text.hpp"

namespace railyard {
namespace {

std::atomic<const char*> jobs_api = nullptr;

}  // namespace

void set_jobs_api(const char* prefix) { jobs_api = prefix; }

std::string in_words_of_api(std::string message, const char* prefix) {
  if (prefix == nullptr) prefix = jobs_api;
  if (prefix == nullptr) return message;
  const std::string api = lowercase(prefix);
  const bool is_python = api == "python";
  const std::string calls = is_python ? "railyard." : api + "_";
  const char* const allocate = is_python ? "empty" : api == "railyard" ? "allocate" : "malloc";
  const std::pair<std::string_view, std::string> words[] = {
      {"railyard::init()", calls + "init"},
      {"finalize()", calls + "finalize"},
      {"allocate()", calls + allocate},
      {"unique_id()", "unique id"},
      {"link railyard-cpu", is_python ? R"(pass init() target="cpu")" : "link railyard-cpu"},
      {"synchronize()", "an earlier call"}};
  for (const auto& [native, theirs] : words) {
    for (std::size_t at = 0; (at = message.find(native, at)) != std::string::npos; at += theirs.size()) {
      message.replace(at, native.size(), theirs);
    }
  }
  return message;
}

}  // namespace railyard
