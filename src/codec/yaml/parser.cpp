// From libyaml's events to a tree.

#include <yaml.h>

#include <algorithm>
#include <map>
#include <new>
#include <set>

#include "base/encoding.h"
#include "base/named.h"
#include "codec/yaml/node.h"

namespace gpumend::yaml {
namespace {

std::string_view text_of(const yaml_char_t* text) {
  return text == nullptr ? std::string_view() : reinterpret_cast<const char*>(text);
}

// Gives the events of a text that outlives it, one at a time.
class Events {
 public:
  explicit Events(std::string_view text) {
    if (yaml_parser_initialize(&parser_) == 0) throw std::bad_alloc();
    yaml_parser_set_encoding(&parser_, YAML_UTF8_ENCODING);
    yaml_parser_set_input_string(&parser_, reinterpret_cast<const unsigned char*>(std::to_address(text.begin())),
                                 text.size());
  }
  Events(const Events&) = delete;
  Events& operator=(const Events&) = delete;
  ~Events() {
    yaml_event_delete(&event_);
    yaml_parser_delete(&parser_);
  }

  // Valid until the next call. Null after an error, which `parser` then describes.
  const yaml_event_t* next() {
    yaml_event_delete(&event_);
    return yaml_parser_parse(&parser_, &event_) == 0 ? nullptr : &event_;
  }
  [[nodiscard]] const yaml_parser_t& parser() const { return parser_; }

 private:
  yaml_parser_t parser_{};
  yaml_event_t event_{};
};

struct Extent {
  std::size_t values = 0;
  std::size_t bytes = 0;
  std::size_t depth = 0;
};

Extent extent_of(const Node& node) {
  Extent all{1, node.text.size(), 0};
  for (const Node& child : node.children) {
    const Extent each = extent_of(child);
    all = {all.values + each.values, all.bytes + each.bytes, std::max(all.depth, each.depth + 1)};
  }
  return all;
}

bool is_merge_key(const Node& key) { return key.kind == Node::Kind::scalar && !key.quoted && key.text == "<<"; }

class TreeBuilder {
 public:
  TreeBuilder(std::string name, std::string text) : name_(std::move(name)), text_(std::move(text)) {}

  Result<Node> build() {
    Events events(text_);
    for (const yaml_event_t* event = events.next(); event != nullptr; event = events.next()) {
      if (event->type == YAML_STREAM_END_EVENT) return std::move(top_);
      if (const auto taken = take(*event); !taken) return failure(taken);
    }
    return syntax_error(events.parser());
  }

 private:
  // A list or a map whose end has not come yet.
  struct Open {
    Node node;
    std::string anchor;
    std::size_t indent = 0;  // the least that a line must have to go on with one of its values
  };

  [[nodiscard]] tl::unexpected<Error> blame(int line, std::string_view why) const {
    return fail("{}:{}: {}", name_, line, why);
  }

  static int line_of(const yaml_mark_t& mark) { return static_cast<int>(mark.line) + 1; }

  // Lines are asked for in rising order, so the text is gone through once.
  std::string_view line_text(int line) {
    for (; cursor_line_ < line && cursor_ < text_.size(); ++cursor_line_)
      cursor_ = std::min(text_.find('\n', cursor_), text_.size() - 1) + 1;
    return std::string_view(text_).substr(cursor_, text_.find('\n', cursor_) - cursor_);
  }

  tl::unexpected<Error> syntax_error(const yaml_parser_t& parser) {
    const std::string_view problem = parser.problem == nullptr ? "out of memory" : parser.problem;
    if (parser.error == YAML_READER_ERROR) {
      const auto line = std::ranges::count(std::string_view(text_).substr(0, parser.problem_offset), '\n') + 1;
      return blame(static_cast<int>(line), fmt::format("not valid YAML: {}", problem));
    }
    // The mistake is often where a bracket or a quote was opened, far above where it shows.
    const int line = line_of(parser.problem_mark);
    const int start = parser.context == nullptr ? line : line_of(parser.context_mark);
    const bool in_token = parser.error == YAML_SCANNER_ERROR;
    std::string why = fmt::format("not valid YAML: {}", problem);
    if (parser.context != nullptr) why += fmt::format(" {}", parser.context);
    if (start != line && !in_token) why += fmt::format(" that starts on line {}", start);
    const std::string_view opening =
        line_text(start).substr(std::min(parser.context_mark.column, line_text(start).size()));
    if (in_token && (opening.starts_with('"') || opening.starts_with('\''))) {
      return blame(start, why + (problem.starts_with("found unexpected") ? "; close the quote on this line" : ""));
    }
    const std::string_view text = line_text(line);
    if (contains(text.substr(0, text.find_first_not_of(" \t")), "\t"))
      return blame(line, "not valid YAML: this line starts with a tab; indent with spaces");
    if (text.starts_with("```")) return blame(line, "not valid YAML: this is Markdown's fence; delete the line");
    if (in_token && opening.starts_with('*')) why += "; text that starts with * needs quotes";
    return blame(in_token && opening.find(':') == std::string_view::npos ? start : line, why);
  }

  Result<> take(const yaml_event_t& event) {
    const int line = line_of(event.start_mark);
    switch (event.type) {
      case YAML_SCALAR_EVENT: return take_scalar(event);
      case YAML_ALIAS_EVENT: return take_alias(text_of(event.data.alias.anchor), line);
      case YAML_SEQUENCE_START_EVENT: {
        const auto& list = event.data.sequence_start;
        return open({{Node::Kind::list, line}, std::string(text_of(list.anchor)), indent()}, text_of(list.tag));
      }
      case YAML_MAPPING_START_EVENT: {
        const auto& map = event.data.mapping_start;
        const std::size_t inner = map.style == YAML_BLOCK_MAPPING_STYLE ? event.end_mark.column + 1 : indent();
        return open({{Node::Kind::map, line}, std::string(text_of(map.anchor)), inner}, text_of(map.tag));
      }
      case YAML_SEQUENCE_END_EVENT:
      case YAML_MAPPING_END_EVENT: return close();
      default: return {};
    }
  }

  [[nodiscard]] std::size_t indent() const { return open_.empty() ? 0 : open_.back().indent; }

  // To pass over a tag such as !env or !include would give its argument in place of what it stands for.
  [[nodiscard]] Result<> check_tag(std::string_view tag, int line) const {
    constexpr auto standard = words("str", "int", "float", "bool", "null", "seq", "map", "merge", "timestamp");
    std::string_view name = tag;
    if (tag.empty() || (consume(name, "tag:yaml.org,2002:") && std::ranges::count(standard, name) > 0)) return {};
    return blame(line,
                 fmt::format("the tag '{}' is not known; text that starts with ! needs quotes", printable(tag, 60)));
  }

  // libyaml lets a value run on over lines that were plainly meant to be keys or items of their own.
  Result<> check_continuation(const yaml_event_t& scalar) {
    const auto style = scalar.data.scalar.style;
    if (style == YAML_LITERAL_SCALAR_STYLE || style == YAML_FOLDED_SCALAR_STYLE) return {};
    const int first = line_of(scalar.start_mark);
    for (int line = first + 1; line <= line_of(scalar.end_mark); ++line) {
      const std::string_view text = line_text(line);
      if (style != YAML_PLAIN_SCALAR_STYLE && text.find_first_not_of(' ') < indent()) {
        return blame(first, fmt::format("not valid YAML: a quote is not closed until line {}; close it on this line",
                                        line_of(scalar.end_mark)));
      }
      if (style == YAML_PLAIN_SCALAR_STYLE && trim(text).starts_with("- "))
        return blame(line, fmt::format("this item would become part of the text on line {}; check its indent", first));
    }
    return {};
  }

  Result<> take_scalar(const yaml_event_t& event) {
    const auto& scalar = event.data.scalar;
    const bool plain = scalar.style == YAML_PLAIN_SCALAR_STYLE;
    Node node{.kind = Node::Kind::scalar,
              .line = line_of(event.start_mark),
              .text = std::string(reinterpret_cast<const char*>(scalar.value), scalar.length),
              .quoted = !plain || text_of(scalar.tag) == YAML_STR_TAG};
    if (node.text.find('\0') != std::string::npos) return blame(node.line, "text cannot have a NUL in it");
    const auto opens = [&](std::string_view quote) { return node.text.starts_with(quote); };
    if (plain && std::ranges::any_of(words("\u2018", "\u2019", "\u201c", "\u201d", "\u201e"), opens))
      return blame(node.line, "a curly quote would become part of the text; use a straight one, \" or '");
    if (!node.quoted && std::ranges::count(words("", "~", "null", "Null", "NULL"), node.text) > 0)
      node = {.line = node.line};
    return check_tag(text_of(scalar.tag), node.line)
        .and_then([&] { return check_continuation(event); })
        .and_then([&] { return spend(extent_of(node), node.line); })
        .and_then([&] { return add(std::move(node), std::string(text_of(scalar.anchor))); });
  }

  Result<> take_alias(std::string_view name, int line) {
    const auto found = anchors_.find(name);
    if (found == anchors_.end()) {
      return blame(line,
                   fmt::format("no &{} comes before this; text that starts with * needs quotes", printable(name, 60)));
    }
    return spend(extent_of(found->second), line).and_then([&] { return add(found->second, ""); });
  }

  Result<> open(Open collection, std::string_view tag) {
    const int line = collection.node.line;
    open_.push_back(std::move(collection));
    return check_tag(tag, line).and_then([&] { return spend({.values = 1}, line); });
  }

  Result<> close() {
    Open done = std::move(open_.back());
    open_.pop_back();
    const Result<> merged = done.node.kind == Node::Kind::map ? merge(done.node) : Result<>();
    return merged.and_then([&] { return add(std::move(done.node), done.anchor); });
  }

  // "<<: *other" brings in the keys of another map, or of a list of them, that this one does not have.
  Result<> merge(Node& map) const {
    std::vector<Node>& children = map.children;
    std::optional<std::size_t> place;
    for (std::size_t i = 0; i < children.size(); i += 2) {
      if (!is_merge_key(children[i])) continue;
      if (place) return blame(children[i].line, "<<: this key is given twice; write <<: [*a, *b]");
      place = i;
    }
    if (!place) return {};
    const int line = children[*place].line;
    std::vector<Node> sources;
    sources.push_back(std::move(children[*place + 1]));
    if (sources.front().kind == Node::Kind::list) sources = std::exchange(sources.front().children, {});
    const auto key = children.begin() + static_cast<std::ptrdiff_t>(*place);
    children.erase(key, key + 2);

    std::set<std::string> given;
    std::size_t counted_to = 0;
    for (Node& source : sources) {
      if (source.kind != Node::Kind::map)
        return blame(line, "<<: expected the alias of keys and values, such as *base");
      // A key that one source has twice stays twice, and is refused when it is read.
      for (; counted_to < children.size(); counted_to += 2) given.insert(children[counted_to].text);
      for (std::size_t i = 0; i < source.children.size(); i += 2) {
        if (given.contains(source.children[i].text)) continue;
        children.push_back(std::move(source.children[i]));
        children.push_back(std::move(source.children[i + 1]));
      }
    }
    return {};
  }

  // Called before each copy is made.
  Result<> spend(const Extent& extent, int line) {
    values_ += extent.values;
    bytes_ += extent.bytes;
    if (values_ <= max_values && bytes_ <= max_text_bytes && open_.size() + extent.depth <= max_depth) return {};
    return blame(line, fmt::format("it nests or repeats too much; the limits are {} levels, {} values and {} of text",
                                   max_depth, max_values, format_size(max_text_bytes)));
  }

  Result<> add(Node node, const std::string& anchor) {
    if (!anchor.empty()) {
      if (auto spent = spend(extent_of(node), node.line); !spent) return spent;
      anchors_[anchor] = node;
    }
    if (!open_.empty()) {
      open_.back().node.children.push_back(std::move(node));
    } else if (node.kind != Node::Kind::null) {
      if (top_.kind != Node::Kind::null) return blame(node.line, "a second YAML document starts here; use one");
      top_ = std::move(node);
    }
    return {};
  }

  std::string name_;
  std::string text_;
  std::size_t cursor_ = 0;
  int cursor_line_ = 1;
  std::vector<Open> open_;
  std::map<std::string, Node, std::less<>> anchors_;
  std::size_t values_ = 0;
  std::size_t bytes_ = 0;
  Node top_;
};

}  // namespace

Result<Node> parse(const TextFile& file) {
  const auto text = decode_text(file.text);
  if (!text) return fail("{}: {}", file.name, text.error().message);
  return TreeBuilder(file.name, plain_text(*text)).build();
}

}  // namespace gpumend::yaml
