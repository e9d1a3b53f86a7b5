#include <algorithm>
#include <pugixml.hpp>

#include "detect/evidence/tools/nvidia_fields.h"

namespace gpumend {
namespace {

constexpr int max_depth = 6;
// pugixml takes 64 bytes for each element.
constexpr std::ptrdiff_t max_tags = 400'000;

class Walker {
 public:
  Walker(std::string_view text, std::uint64_t first_line, Recorder& recorder)
      : text_(text), line_(first_line), recorder_(&recorder) {}

  void walk(pugi::xml_node parent, const std::string& section, Reading& gpu, int depth = 0) {
    for (const pugi::xml_node node : parent.children()) {
      if (node.type() != pugi::node_element) continue;
      const std::string key = squeezed(node.name());
      const std::string_view value = trim(node.child_value());
      if (key == "gpu" && depth == 0) {
        Reading each = blank(ComponentKind::gpu);
        each.part.pci = to_pci(node.attribute("id").value());
        walk(node, key, each, 1);
        if (!each.facts.empty()) recorder_->understood(nvidia_smi);
        recorder_->keep(each);
      } else if (value.empty()) {
        const bool skipped = key == "processes" || key == "migdevices" || key == "supportedclocks";
        if (depth < max_depth && !skipped) walk(node, enter_section(section, key), gpu, depth + 1);
      } else if (const auto end = text_.find('<', offset(node));
                 text_.substr(std::min(end, text_.size())).starts_with("</")) {
        const std::string quote = fmt::format("<{0}>{1}</{0}>", node.name(), value);
        const Line line{quote, line_of(node)};
        if (key == "attachedgpus") note_gpus_attached(value, line, *recorder_);
        take_nvidia_field(gpu, section, key, value, line, *recorder_);
      }
    }
  }

 private:
  static std::size_t offset(pugi::xml_node node) {
    return static_cast<std::size_t>(std::max<std::ptrdiff_t>(0, node.offset_debug()));
  }

  std::uint64_t line_of(pugi::xml_node node) {
    const std::size_t to = std::clamp(offset(node), counted_, text_.size());
    line_ += static_cast<std::uint64_t>(std::ranges::count(text_.substr(counted_, to - counted_), '\n'));
    counted_ = to;
    return line_;
  }

  std::string_view text_;
  std::uint64_t line_;
  std::size_t counted_ = 0;
  Recorder* recorder_;
};

}  // namespace

void read_nvidia_xml(std::string_view text, std::uint64_t first_line, Recorder& recorder) {
  if (std::ranges::count(text, '<') > max_tags) {
    recorder.problem(fmt::format("its XML has more than {} tags", max_tags));
    return;
  }
  // pugixml expands no entities and fetches nothing, and keeps what came before an error.
  pugi::xml_document document;
  if (!document.load_buffer(std::to_address(text.begin()), text.size(), pugi::parse_default, pugi::encoding_utf8)) {
    recorder.problem("its XML is cut off or broken");
  }
  Reading outside = blank(ComponentKind::gpu);
  Walker(text, first_line, recorder).walk(document.child("nvidia_smi_log"), "log", outside);
}

}  // namespace gpumend
