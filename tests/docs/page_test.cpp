// The manual's tests pass on whatever they fail to read, so the reading is tested too.

#include <gmock/gmock.h>

#include "docs/session.hpp"

namespace railyard::test {
namespace {

using testing::_;
using testing::ElementsAre;
using testing::FieldsAre;

TEST(PageReader, FindsAnchorsLinksAndCodeSpans) {
  const Page page = parse_page("# With `CMake`, and co-ops\n```sh\n# no heading\n```\n");
  EXPECT_THAT(anchors_of(page), ElementsAre("with-cmake-and-co-ops"));
  EXPECT_THAT(link_targets_in("[a](b.md#c) (d) ![e](f.svg)"), ElementsAre("b.md#c", "f.svg"));
  EXPECT_THAT(code_spans_in("`a b`, c and `d`"), ElementsAre("a b", "d"));
}

TEST(PageReader, FindsFilesAndCommands) {
  const Page page = parse_page(
      "```c\n// a.c\n```\n```c\n// ...and so on\n```\n"
      "1. Then:\n   ```sh\n   one  # why\n   two \\\n     more\n   ```\n"
      "```console\n$ three\n3\n\n$ four\n```\n");
  EXPECT_EQ(file_name_of(page.blocks.at(0)), "a.c");
  EXPECT_EQ(file_name_of(page.blocks.at(1)), "");
  EXPECT_THAT(steps_of(page), ElementsAre(FieldsAre("one", ""), FieldsAre("two \\\n  more", ""),
                                          FieldsAre("three", "3\n\n"), FieldsAre("four", "")));
}

TEST(PageReader, OnlyDotsLeaveTextOut) {
  EXPECT_TRUE(abridges("a...d...f", "abc\ndef"));
  EXPECT_TRUE(abridges("...b...", "b"));
  for (const char* const shown : {"ab", "b...", "...b", "...c...b...", "ab...bc"}) {
    EXPECT_FALSE(abridges(shown, "abc")) << shown;
  }
}

TEST(PageReader, CommandsShareAShellAndFailAlone) {
  const ScratchFolder folder;
  EXPECT_THAT(type_in({{"word=kept"}, {"false | cat"}, {"echo $word >&2"}, {"exit"}}, folder.path(), {}),
              ElementsAre(FieldsAre(0, "", _), FieldsAre(1, "", _), FieldsAre(0, "kept\n", _), FieldsAre(-1, "", _)));
}

}  // namespace
}  // namespace railyard::test
