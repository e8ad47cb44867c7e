#include "tools/report/machine/canvas.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <sstream>

#include "base/text.hpp"
#include "tools/report/table.hpp"

namespace railyard {
namespace {

constexpr double kSmallestFont = 8;

void put(pugi::xml_node element, const char* name, double value) {
  element.append_attribute(name) = fmt::format("{}", std::round(value * 10) / 10).c_str();
}

std::string shortened(const std::string& text, std::size_t letters) {
  if (width_of(text) <= letters) return text;
  std::size_t end = 0;
  for (std::size_t kept = 0; end < text.size(); ++end) {
    const bool starts_letter = (text[end] & 0xc0) != 0x80;
    if (starts_letter && ++kept >= letters) break;
  }
  return text.substr(0, end) + "…";
}

}  // namespace

Canvas::Canvas(const std::string& title) : root_(document_.append_child("svg")) {
  root_.append_attribute("xmlns") = "http://www.w3.org/2000/svg";
  root_.append_attribute("font-family") = "Helvetica, Arial, sans-serif";
  root_.append_child("title").text() = printable(title).c_str();
  pugi::xml_node paper = shape("rect", {.fill = "#ffffff"}, "");
  paper.append_attribute("width") = "100%";
  paper.append_attribute("height") = "100%";
}

pugi::xml_node Canvas::shape(const char* name, const Ink& ink, const std::string& tip) {
  pugi::xml_node element = root_.append_child(name);
  element.append_attribute("fill") = ink.fill;
  element.append_attribute("stroke") = ink.stroke;
  if (ink.width != 1) put(element, "stroke-width", ink.width);
  if (ink.dashed) element.append_attribute("stroke-dasharray") = "4 3";
  if (!tip.empty()) element.append_child("title").text() = printable(tip).c_str();
  return element;
}

void Canvas::box(const Box& box, const Ink& ink, const std::string& tip) {
  const pugi::xml_node element = shape("rect", ink, tip);
  put(element, "x", box.x);
  put(element, "y", box.y);
  put(element, "width", box.width);
  put(element, "height", box.height);
  put(element, "rx", 5);
}

void Canvas::path(const std::string& data, const Ink& ink, const std::string& tip) {
  shape("path", ink, tip).append_attribute("d") = data.c_str();
}

double Canvas::width_of_text(const std::string& text, const Font& font) {
  return static_cast<double>(width_of(text)) * font.size * (font.bold ? 0.62 : 0.57);
}

void Canvas::text(double x, double y, const std::string& text, double room, Font font) {
  if (text.empty()) return;
  font.size = std::clamp(font.size * room / width_of_text(text, font), kSmallestFont, font.size);
  const auto letters = static_cast<std::size_t>(room / width_of_text("x", font) + 0.01);
  pugi::xml_node element = root_.append_child("text");
  put(element, "x", x);
  put(element, "y", y);
  put(element, "font-size", font.size);
  element.append_attribute("fill") = font.colour;
  element.append_attribute("text-anchor") = font.anchor;
  if (font.bold) element.append_attribute("font-weight") = "bold";
  if (font.upright) element.append_attribute("transform") = fmt::format("rotate(-90 {} {})", x, y).c_str();
  element.text() = shortened(printable(text), letters).c_str();
}

std::string Canvas::finish(double width, double height) {
  put(root_, "width", std::ceil(width));
  put(root_, "height", std::ceil(height));
  root_.append_attribute("viewBox") = fmt::format("0 0 {} {}", std::ceil(width), std::ceil(height)).c_str();
  std::ostringstream text;
  document_.save(text, " ");
  return text.str();
}

}  // namespace railyard
