#include "tools/report/table.hpp"

#include <gtest/gtest.h>

namespace railyard::test {
namespace {

TEST(Table, AlignsByLettersAndFillsShortRows) {
  Table table({"Host", "N"});
  EXPECT_TRUE(table.empty());
  table.add({"zürich", "1"});
  table.add({"a\tb"});
  EXPECT_FALSE(table.empty());
  EXPECT_EQ(table.text(),
            "Host   | N\n"
            "-------+--\n"
            "zürich | 1\n"
            "a?b    |\n");
}

TEST(Table, AsCsvQuotesCellsAndDisarmsFormulasButNotNumbers) {
  Table table({"a,b", "c\"d", "e"});
  table.add({"=1+1", "-1.5", "-"});
  EXPECT_EQ(table.csv(),
            "\"a,b\",\"c\"\"d\",e\n"
            "'=1+1,-1.5,-\n");
}

}  // namespace
}  // namespace railyard::test
