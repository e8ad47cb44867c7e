// How `railyard trace` reads a file and sums it up.

#include <gmock/gmock.h>

#include <railyard/error.hpp>
#include <sstream>

#include "tools/report/trace/tables.hpp"

namespace railyard::trace {
namespace {

std::string csv_of(const std::string& json) try {
  std::istringstream stream(json);
  Summarizer summarizer;
  read_events(stream, "t.json", [&](const Event& event) { summarizer.add(event); });
  return summary_csv(std::move(summarizer).finish());
} catch (const Error& error) {
  return error.what();
}

std::string job_with(const std::string& events) {
  return R"([{"ph":"M","name":"railyard_job","args":{"pes":3}},)"
         "\n" +
         events + "]";
}

TEST(TraceSummary, AWaitIsForTheLastWriterOfItsWords) {
  EXPECT_THAT(csv_of(job_with(R"(
    {"cat":"wait","name":"wait_all","ph":"X","pid":0,"tid":1,"ts":1000,"dur":5000,"args":{"offset":8,"bytes":16}},
    {"cat":"transfer","name":"put","ph":"i","pid":1,"ts":2000,"args":{"peer":0,"offset":8,"bytes":8,"rail":"a"}},
    {"cat":"transfer","name":"atomic","ph":"i","pid":2,"ts":3000,"args":{"peer":0,"offset":16,"bytes":8,"rail":"a"}},
    {"cat":"transfer","name":"put","ph":"i","pid":1,"ts":4000,"args":{"peer":0,"offset":24,"bytes":8,"rail":"a"}},
    {"cat":"transfer","name":"get","ph":"i","pid":1,"ts":5000,"args":{"peer":0,"offset":8,"bytes":8,"rail":"a"}},
    {"cat":"transfer","name":"put","ph":"i","pid":1,"ts":7000,"args":{"peer":0,"offset":8,"bytes":8,"rail":"a"}})")),
              testing::AllOf(testing::HasSubstr("\n1,0,a,3,1,0,32\n2,0,a,0,0,1,8\n"),
                             testing::EndsWith("ms\n0,2,wait_all,1,5.000,5.000\n")));
}

TEST(TraceSummary, AWriteCountsForEachByteThatItCovers) {
  EXPECT_THAT(csv_of(job_with(R"(
    {"cat":"transfer","name":"put","ph":"i","pid":1,"ts":2000,"args":{"peer":0,"offset":0,"bytes":64}},
    {"cat":"transfer","name":"put","ph":"i","pid":2,"ts":3000,"args":{"peer":0,"offset":8,"bytes":48}},
    {"cat":"wait","name":"last","ph":"X","pid":0,"tid":1,"ts":0,"dur":6000,"args":{"offset":56,"bytes":8}},
    {"cat":"wait","name":"middle","ph":"X","pid":0,"tid":2,"ts":0,"dur":5000,"args":{"offset":48,"bytes":8}},
    {"cat":"wait","name":"beyond","ph":"X","pid":0,"tid":3,"ts":0,"dur":4000,"args":{"offset":64,"bytes":8}},
    {"cat":"wait","name":"early","ph":"X","pid":0,"tid":4,"ts":0,"dur":2500,"args":{"offset":48,"bytes":8}})")),
              testing::ContainsRegex("\n0,1,last,.*\n0,2,middle,.*\n0,-,beyond,.*\n0,1,early,"));
}

TEST(TraceSummary, AWaitThatNeverEndedLastsUntilTheFileWasWritten) {
  EXPECT_THAT(csv_of(job_with(R"({"cat":"wait","name":"wait_until","ph":"B","pid":0,"tid":1,"ts":1000},
                                 {"cat":"written","ph":"i","pid":0,"ts":3001000})")),
              testing::EndsWith("\n0,never ended,wait_until,1,3000.000,3000.000\n"));
}

TEST(TraceSummary, ACollectiveWaitsForTheLastToArrive) {
  EXPECT_THAT(
      csv_of(job_with(R"(
    {"ph":"E","pid":0,"tid":1,"ts":4100},
    {"cat":"collective","name":"barrier","ph":"B","pid":0,"tid":1,"ts":1000,"args":{"team":"w"}},
    {"cat":"collective","name":"barrier","ph":"X","pid":1,"tid":1,"ts":4000,"dur":100,"args":{"team":"w"}},
    {"cat":"collective","name":"reduce","ph":"X","pid":1,"tid":1,"ts":5000,"dur":3000,"args":{"team":"w"}},
    {"cat":"collective","name":"reduce","ph":"X","pid":0,"tid":1,"ts":7000,"dur":1000,"args":{"team":"w"}},
    {"cat":"collective","name":"sync","ph":"B","pid":2,"tid":1,"ts":7500,"args":{"team":"other"}})")),
      testing::EndsWith("ms\n2,never ended,sync,1,0.500,0.500\n0,1,barrier,1,3.000,3.000\n1,0,reduce,1,2.000,2.000\n"));
}

TEST(TraceSummary, AnotherToolsEventsArePassedOver) {
  const std::string failover = R"({"cat":"failover","ph":"i","pid":1.0,"ts":1e3,"args":{"peer":2,"rail":"=r"}})";
  EXPECT_THAT(csv_of("\xef\xbb\xbf" + job_with(R"({"cat":"cpu_op","pid":"Spans","args":{"bytes":[1]}},)"
                                               "\r\n" +
                                               failover)),
              testing::HasSubstr("\n1,2,'=r,0,0,0,0,1\n"));
  std::istringstream edited(job_with(R"({"cat":"Wait"},{"ph":"M","name":"thread_name"})"));
  EXPECT_EQ(read_events(edited, "t.json", [](const Event& /*event*/) {}), 1);
}

TEST(TraceSummary, WhatItCannotReadIsRefusedWithTheCause) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"", "t.json, line 1: it is not JSON"},
      {std::string("[\0]\0", 4), "a trace is JSON in UTF-8"},
      {"\x1f\x8b", "t.json is compressed"},
      {R"([{"cat":"wa)", "it is cut short"},
      {job_with(R"({"ph":"M","name":"railyard_job","pid":1,"args":{"job":"b","pes":3}})"), "of another job"},
      {job_with(R"({"ph":"M","name":"railyard_job","args":{"pes":3}})"), "repeats an earlier one"},
      {"{}", "t.json has no \"traceEvents\""},
      {"[]", "this is no trace of Railyard's"},
      {job_with("7"), "line 2: an event is not an object"},
      {job_with(R"({"cat":"wait","pid":"1"})"), "line 2: \"pid\" must be a whole number"},
      {job_with(R"({"cat":"wait","pid":1})"), "line 2: an event lacks \"ts\""},
      {job_with(R"({"cat":"wait","pid":1,"ts":1,"dur":-1})"), "\"dur\" is negative"},
      {job_with(R"({"cat":"wait","pid":4294967296})"), "no job has more than"},
      {"[\"" + std::string(kLongestValue, 'a'), "a value is longer than 64 KiB"},
      {"{\"a\":" + std::string(kDeepestNesting, '['), "it nests more than 32 deep"}};
  for (const auto& [json, cause] : cases) EXPECT_THAT(csv_of(json), testing::HasSubstr(cause));
}

}  // namespace
}  // namespace railyard::trace
