// An input is a file for `railyard trace`.

#include <sstream>

#include "fuzz/harness.hpp"
#include "tools/report/trace/tables.hpp"

namespace railyard::fuzz {
namespace {

void sum_up(std::string_view input) {
  std::istringstream stream{std::string(input)};
  trace::Summarizer summarizer;
  trace::read_events(stream, "the input", [&](const trace::Event& event) { summarizer.add(event); });
  const trace::Summary summary = std::move(summarizer).finish();
  std::uint64_t waits = 0;
  for (const auto& [waiter, waiting] : summary.waits) {
    require(waiting.longest >= 0 && waiting.total >= waiting.longest, "no wait takes a negative time");
    waits += waiting.count;
  }
  require(waits <= summary.events, "each wait is counted once");
  require(trace::gaps_in(summary).size() <= 2, "gaps are summed up");
  require(!trace::summary_csv(summary).empty() && trace::summary_text(summary, 2).find('\x1b') == std::string::npos,
          "no escape sequence reaches the terminal");
}

}  // namespace

Harness trace_harness() {
  const std::string events = R"([
{"ph":"M","name":"railyard_job","pid":0,"args":{"pes":3}},
{"ph":"M","name":"process_name","pid":1,"args":{"name":"PE 1 on node2"}},
{"cat":"transfer","name":"put","pid":0,"tid":1,"ts":10.5,"ph":"X","dur":2,"args":{"bytes":8,"offset":128,"peer":1,"rail":"direct"}},
{"cat":"transfer","name":"atomic","pid":2,"tid":7,"ts":11,"ph":"i","args":{"bytes":8,"offset":136,"peer":1,"rail":"tcp"}},
{"cat":"network","name":"get","pid":2,"tid":2,"ts":12,"ph":"i","args":{"bytes":4096,"peer":1,"rail":"mlx5_0:1"}},
{"cat":"failover","name":"failover","pid":2,"tid":2,"ts":13,"ph":"i","s":"p","args":{"peer":1,"rail":"mlx5_0:1"}},
{"cat":"wait","name":"wait_all","pid":1,"tid":1,"ts":3,"ph":"X","dur":20,"args":{"bytes":16,"offset":128}},
{"cat":"collective","name":"barrier","pid":0,"tid":1,"ts":30,"ph":"B","args":{"bytes":0,"team":"world"}},
{"cat":"collective","name":"barrier","pid":1,"tid":1,"ts":40,"ph":"X","dur":1,"args":{"bytes":0,"team":"world"}},
{"ph":"E","pid":0,"tid":1,"ts":42},
{"cat":"wait","name":"lock","pid":2,"tid":1,"ts":41,"ph":"B","args":{"bytes":0,"offset":0}},
{"ph":"i","cat":"dropped","name":"events were dropped","pid":1,"ts":50,"args":{"events":9}}
])";
  return {"trace", sum_up, {events, R"({"otherData":{"job":"1f"},"traceEvents":)" + events + "}"}};
}

}  // namespace railyard::fuzz
