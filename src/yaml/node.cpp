#include "yaml/node.h"

#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <sstream>

namespace gpumend::yaml {
namespace {

// Aliases can make a few lines stand for billions of values, or for themselves.
constexpr std::size_t max_values = 1'000'000;
constexpr int max_depth = 64;

// No YAML can start so.
constexpr std::string_view precompiled = "]precompiled ";

// Editors that break lines with a lone carriage return would otherwise give one long comment.
std::string with_line_feeds(std::string text) {
  if (!contains(text, "\n")) std::ranges::replace(text, '\r', '\n');
  return text;
}

// At a stray comma, yaml-cpp finds empty documents for ever.
void refuse_endless(const std::string& text) {
  struct Counter : YAML::EventHandler {
    void OnDocumentStart(const YAML::Mark& mark) override {
      if (++documents > max_depth) throw YAML::Exception(mark, "something here belongs to no value");
    }
    void OnDocumentEnd() override {}
    void OnNull(const YAML::Mark&, YAML::anchor_t) override {}
    void OnAlias(const YAML::Mark&, YAML::anchor_t) override {}
    void OnScalar(const YAML::Mark&, const std::string&, YAML::anchor_t, const std::string&) override {}
    void OnSequenceStart(const YAML::Mark&, const std::string&, YAML::anchor_t, YAML::EmitterStyle::value) override {}
    void OnSequenceEnd() override {}
    void OnMapStart(const YAML::Mark&, const std::string&, YAML::anchor_t, YAML::EmitterStyle::value) override {}
    void OnMapEnd() override {}
    int documents = 0;
  } counter;
  std::istringstream input(text);
  for (YAML::Parser parser(input); parser.HandleNextDocument(counter);) {
  }
}

Node convert(const YAML::Node& from, int outer_line, int depth, std::size_t& values) {
  if (depth > max_depth || ++values > max_values) throw YAML::Exception(from.Mark(), "it nests or repeats too much");
  Node node{.line = from.Mark().is_null() ? outer_line : from.Mark().line + 1};
  if (from.IsScalar()) {
    node.kind = Node::Kind::scalar;
    node.text = from.Scalar();
    node.quoted = from.Tag() != "?";
  } else if (from.IsSequence()) {
    node.kind = Node::Kind::list;
    for (const YAML::Node& item : from) node.children.push_back(convert(item, node.line, depth + 1, values));
  } else if (from.IsMap()) {
    node.kind = Node::Kind::map;
    for (const auto& entry : from) {
      node.children.push_back(convert(entry.first, node.line, depth + 1, values));
      node.children.push_back(convert(entry.second, node.line, depth + 1, values));
    }
  }
  return node;
}

// "KIND LINE SIZE ", and then SIZE bytes or SIZE children.
void write(const Node& node, std::string& out) {
  out += fmt::format("{} {} {} {}", static_cast<char>(node.kind), node.line, node.text.size() + node.children.size(),
                     node.text);
  for (const Node& child : node.children) write(child, out);
}

bool restore(std::string_view& text, Node& node, int depth) {
  const auto word = [&] {
    const std::string_view taken = text.substr(0, text.find(' '));
    text.remove_prefix(std::min(text.size(), taken.size() + 1));
    return taken;
  };
  const std::string_view kind = word();
  const auto line = to_number<int>(word());
  const auto size = to_number<std::size_t>(word());
  if (kind.size() != 1 || !contains("nslm", kind) || !line || !size || *size > text.size() || depth > max_depth)
    return false;
  node = {static_cast<Node::Kind>(kind.front()), *line};
  if (node.kind == Node::Kind::scalar) {
    node.text = text.substr(0, *size);
    text.remove_prefix(*size);
    return true;
  }
  while (node.children.size() < *size) {
    if (!restore(text, node.children.emplace_back(), depth + 1)) return false;
  }
  return node.kind != Node::Kind::map || *size % 2 == 0;
}

}  // namespace

Result<Node> parse(const TextFile& file) {
  std::string_view text = file.text;
  if (Node top; consume(text, precompiled) && restore(text, top, 0)) return top;
  try {
    const std::string lines = with_line_feeds(file.text);
    refuse_endless(lines);
    std::vector<YAML::Node> documents = YAML::LoadAll(lines);
    std::erase_if(documents, [](const YAML::Node& each) { return each.IsNull(); });
    if (documents.size() > 1) {
      return fail("{}:{}: a second YAML document starts here; use one", file.name, documents[1].Mark().line + 1);
    }
    std::size_t values = 0;
    return documents.empty() ? Node() : convert(documents.front(), 1, 0, values);
  } catch (const YAML::Exception& error) {
    return fail("{}:{}: not valid YAML: {}", file.name, error.mark.line + 1, printable(error.msg));
  }
}

std::string precompile(const Node& top) {
  std::string out(precompiled);
  write(top, out);
  return out;
}

}  // namespace gpumend::yaml
