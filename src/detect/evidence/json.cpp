#include <nlohmann/json.hpp>

#include "detect/evidence/tree.h"

namespace gpumend {
namespace {

// Counts the lines that the parser has passed, because the parser does not report them.
struct Cursor {
  using iterator_category = std::input_iterator_tag;
  using value_type = char;
  using difference_type = std::ptrdiff_t;
  using pointer = const char*;
  using reference = const char&;

  reference operator*() const { return *at; }
  Cursor& operator++() {
    // A number ends only at the character after it, so a line end counts one character late.
    *line += std::exchange(after_line_end, *at == '\n') ? 1U : 0U;
    ++at;
    return *this;
  }
  bool operator==(const Cursor& other) const { return at == other.at; }

  const char* at;
  std::uint64_t* line;
  bool after_line_end = false;
};

class Builder : public nlohmann::json_sax<nlohmann::json> {
 public:
  Builder(Tree& tree, std::uint64_t first_line) : line(first_line), tree_(&tree) {}

  bool null() override { return put(0); }
  bool boolean(bool value) override { return put(tree_->add_number(value ? 1 : 0, line)); }
  bool number_integer(number_integer_t value) override { return number_float(static_cast<double>(value), {}); }
  bool number_unsigned(number_unsigned_t value) override { return number_float(static_cast<double>(value), {}); }
  bool number_float(number_float_t value, const string_t&) override { return put(tree_->add_number(value, line)); }
  bool string(string_t& value) override { return put(tree_->add_text(value, line)); }
  bool binary(binary_t&) override { return false; }
  bool start_object(std::size_t) override { return open(Tree::Kind::map); }
  bool start_array(std::size_t) override { return open(Tree::Kind::list); }
  bool end_object() override { return end_array(); }
  bool end_array() override {
    open_.pop_back();
    return true;
  }
  bool key(string_t& value) override {
    key_ = tree_->add_text(value, line);
    return true;
  }
  bool parse_error(std::size_t, const std::string&, const nlohmann::json::exception&) override {
    result = fail("its JSON is cut off or broken at line {}", line);
    return false;
  }

  std::uint64_t line;
  Result<> result;

 private:
  bool put(Tree::Id id) {
    if (open_.empty()) {
      tree_->set_root(id);
    } else {
      tree_->append(open_.back(), std::exchange(key_, 0), id);
    }
    if (tree_->full()) result = fail("its JSON has more than {} values", max_tree_values);
    return result.has_value();
  }

  bool open(Tree::Kind kind) {
    if (open_.size() >= max_tree_depth) result = fail("its JSON is nested deeper than {}", max_tree_depth);
    const Tree::Id id = tree_->add(kind, line);
    if (!put(id)) return false;
    open_.push_back(id);
    return true;
  }

  Tree* tree_;
  std::vector<Tree::Id> open_;
  Tree::Id key_ = 0;
};

}  // namespace

Result<> parse_json(std::string_view text, std::uint64_t first_line, Tree& tree) {
  Builder builder(tree, first_line);
  nlohmann::json::sax_parse(Cursor{std::to_address(text.begin()), &builder.line},
                            Cursor{std::to_address(text.end()), &builder.line}, &builder,
                            nlohmann::json::input_format_t::json, false);
  return builder.result;
}

}  // namespace gpumend
