#pragma once

#include <pugixml.hpp>
#include <string>

#include "tools/report/machine/layout.hpp"

namespace railyard {

struct Ink {
  const char* fill = "none";
  const char* stroke = "none";
  double width = 1;
  bool dashed = false;
};

struct Font {
  double size = 10;
  const char* colour = "#57606a";
  bool bold = false;
  const char* anchor = "middle";
  bool upright = false;  ///< Runs from the bottom to the top.
};

/// An SVG document. It uses attributes and no style sheet, which sites that show READMEs may strip.
class Canvas {
 public:
  explicit Canvas(const std::string& title);

  /// Each shows `tip` under the pointer.
  void box(const Box& box, const Ink& ink, const std::string& tip = "");
  void path(const std::string& data, const Ink& ink, const std::string& tip = "");

  /// Shrinks the font, and then truncates the text, to fit the width `room`.
  void text(double x, double y, const std::string& text, double room, Font font);

  /// An estimate, slightly above what common sans-serif fonts need.
  static double width_of_text(const std::string& text, const Font& font);

  std::string finish(double width, double height);

 private:
  pugi::xml_node shape(const char* name, const Ink& ink, const std::string& tip);

  pugi::xml_document document_;
  pugi::xml_node root_;
};

}  // namespace railyard
