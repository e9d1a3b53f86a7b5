// From a tree to libyaml's events.

#include <yaml.h>

#include <new>
#include <stdexcept>

#include "codec/yaml/node.h"

namespace gpumend::yaml {
namespace {

class Emitter {
 public:
  Emitter() {
    if (yaml_emitter_initialize(&emitter_) == 0) throw std::bad_alloc();
    yaml_emitter_set_output(&emitter_, append, &text_);
    yaml_emitter_set_unicode(&emitter_, 1);
    yaml_emitter_set_width(&emitter_, -1);  // lines are never folded
  }
  Emitter(const Emitter&) = delete;
  Emitter& operator=(const Emitter&) = delete;
  ~Emitter() { yaml_emitter_delete(&emitter_); }

  std::string write_document(const Node& top) {
    send(yaml_stream_start_event_initialize(&event_, YAML_UTF8_ENCODING));
    send(yaml_document_start_event_initialize(&event_, nullptr, nullptr, nullptr, 1));
    write_node(top);
    send(yaml_document_end_event_initialize(&event_, 1));
    send(yaml_stream_end_event_initialize(&event_));
    return std::move(text_);
  }

 private:
  static int append(void* text, unsigned char* bytes, std::size_t size) {
    static_cast<std::string*>(text)->append(reinterpret_cast<const char*>(bytes), size);
    return 1;
  }

  // Only a lack of memory, or text that is not UTF-8, can make it fail.
  void send(int initialized) {
    if (initialized == 0 || yaml_emitter_emit(&emitter_, &event_) == 0) throw std::runtime_error("cannot write YAML");
  }

  void write_scalar(std::string_view text, bool quoted) {
    const auto quotes = is_one_line(text) ? YAML_SINGLE_QUOTED_SCALAR_STYLE : YAML_DOUBLE_QUOTED_SCALAR_STYLE;
    send(yaml_scalar_event_initialize(&event_, nullptr, nullptr,
                                      reinterpret_cast<const yaml_char_t*>(std::to_address(text.begin())),
                                      static_cast<int>(text.size()), 1, 1, quoted ? quotes : YAML_PLAIN_SCALAR_STYLE));
  }

  void write_node(const Node& node) {
    if (node.kind == Node::Kind::null) return write_scalar("null", false);
    if (node.kind == Node::Kind::scalar) return write_scalar(node.text, node.quoted);
    const bool list = node.kind == Node::Kind::list;
    if (list) {
      const auto style = node.on_one_line ? YAML_FLOW_SEQUENCE_STYLE : YAML_BLOCK_SEQUENCE_STYLE;
      send(yaml_sequence_start_event_initialize(&event_, nullptr, nullptr, 1, style));
    } else {
      const auto style = node.on_one_line ? YAML_FLOW_MAPPING_STYLE : YAML_BLOCK_MAPPING_STYLE;
      send(yaml_mapping_start_event_initialize(&event_, nullptr, nullptr, 1, style));
    }
    for (const Node& child : node.children) write_node(child);
    send(list ? yaml_sequence_end_event_initialize(&event_) : yaml_mapping_end_event_initialize(&event_));
  }

  yaml_emitter_t emitter_{};
  yaml_event_t event_{};  // the emitter frees what it holds
  std::string text_;
};

}  // namespace

std::string emit(const Node& top) { return Emitter().write_document(top); }

}  // namespace gpumend::yaml
