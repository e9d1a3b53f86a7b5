// The opcodes are those of Python's pickletools.

#include <bit>
#include <cmath>

#include "detect/evidence/tree.h"

namespace gpumend {
namespace {

using Id = Tree::Id;

class Unpickler {
 public:
  Unpickler(std::string_view bytes, Tree& tree) : rest_(bytes), tree_(&tree) {}

  Result<> run() {
    while (sound_) {
      const auto opcode = static_cast<unsigned char>(integer(1));
      if (!sound_) break;
      if (opcode == '.') {
        tree_->set_root(pop());
        if (sound_) return {};
      } else if (!scalar(opcode) && !container(opcode) && !housekeeping(opcode)) {
        return fail("its pickle holds more than plain data (opcode {:#04x}), and was not read", opcode);
      }
      if (tree_->full() || stack_.size() + marks_.size() > max_tree_values) {
        return fail("its pickle has more than {} values", max_tree_values);
      }
    }
    return fail("its pickle is cut off or broken");
  }

 private:
  std::string_view take(std::uint64_t size) {
    sound_ = sound_ && size <= rest_.size();
    const std::string_view taken = rest_.substr(0, sound_ ? size : 0);
    rest_.remove_prefix(taken.size());
    return taken;
  }

  std::uint64_t integer(std::size_t size) {
    std::uint64_t value = 0;
    unsigned shift = 0;
    for (const char byte : take(size)) {
      value |= std::uint64_t{static_cast<unsigned char>(byte)} << shift;
      shift += 8;
    }
    return value;
  }

  double long_integer(std::string_view bytes) {
    double value = !bytes.empty() && static_cast<signed char>(bytes.back()) < 0 ? -1 : 0;
    for (std::size_t i = bytes.size(); i-- > 0;) value = (value * 256) + static_cast<unsigned char>(bytes[i]);
    sound_ = sound_ && std::isfinite(value);
    return value;
  }

  Id pop() {
    sound_ = sound_ && stack_.size() > (marks_.empty() ? 0 : marks_.back());
    if (!sound_) return 0;
    const Id top = stack_.back();
    stack_.pop_back();
    return top;
  }

  bool push(Id id) {
    stack_.push_back(id);
    return true;
  }
  bool push_number(double number) { return push(tree_->add_number(number)); }

  std::size_t since_mark() {
    sound_ = sound_ && !marks_.empty();
    if (!sound_) return 0;
    const std::size_t count = stack_.size() - marks_.back();
    marks_.pop_back();
    return count;
  }

  // Moves the top `count` values into `parent`, or without one into the value below them.
  bool fill(std::size_t count, bool pairs, Id parent = 0) {
    const std::size_t needed = count + (parent == 0 ? 1 : 0) + (marks_.empty() ? 0 : marks_.back());
    sound_ = sound_ && needed <= stack_.size() && (!pairs || count % 2 == 0);
    if (!sound_) return true;
    const std::size_t start = stack_.size() - count;
    const Id into = parent == 0 ? stack_[start - 1] : parent;
    for (std::size_t at = start; at < stack_.size(); at += pairs ? 2 : 1) {
      sound_ = sound_ && tree_->append(into, pairs ? stack_[at] : 0, stack_[pairs ? at + 1 : at]);
    }
    stack_.resize(start);
    return parent == 0 || push(parent);
  }

  bool scalar(unsigned char opcode) {
    switch (opcode) {
      case 'N': return push(0);
      case 0x88: return push_number(1);
      case 0x89: return push_number(0);
      case 'K': return push_number(static_cast<double>(integer(1)));
      case 'M': return push_number(static_cast<double>(integer(2)));
      case 'J': return push_number(long_integer(take(4)));
      case 0x8a: return push_number(long_integer(take(integer(1))));
      case 'G': {
        const auto real = std::bit_cast<double>(__builtin_bswap64(integer(8)));
        return std::isfinite(real) ? push_number(real) : push(0);
      }
      case 0x8c:
      case 'C':
      case 'U': return push(tree_->add_text(take(integer(1))));
      case 'X':
      case 'B':
      case 'T': return push(tree_->add_text(take(integer(4))));
      default: return false;
    }
  }

  bool container(unsigned char opcode) {
    switch (opcode) {
      case '}': return push(tree_->add(Tree::Kind::map));
      case ']':
      case ')': return push(tree_->add(Tree::Kind::list));
      case 'a': return fill(1, false);
      case 'e': return fill(since_mark(), false);
      case 's': return fill(2, true);
      case 'u': return fill(since_mark(), true);
      case 't': return fill(since_mark(), false, tree_->add(Tree::Kind::list));
      case 0x85:
      case 0x86:
      case 0x87: return fill(opcode - 0x84U, false, tree_->add(Tree::Kind::list));
      default: return false;
    }
  }

  bool memorize(std::uint64_t index) {
    const Id top = pop();
    sound_ = sound_ && index < max_tree_values;
    if (sound_ && index >= memo_.size()) memo_.resize(index + 1);
    if (sound_) memo_[index] = top;
    return push(top);
  }

  bool recall(std::uint64_t index) {
    sound_ = sound_ && index < memo_.size();
    return push(sound_ ? memo_[index] : 0);
  }

  bool housekeeping(unsigned char opcode) {
    switch (opcode) {
      case 0x80: take(1); return true;  // the protocol
      case 0x95: take(8); return true;  // a frame's size
      case '(': marks_.push_back(stack_.size()); return true;
      case 'q': return memorize(integer(1));
      case 'r': return memorize(integer(4));
      case 0x94: return memorize(memo_.size());
      case 'h': return recall(integer(1));
      case 'j': return recall(integer(4));
      default: return false;
    }
  }

  std::string_view rest_;
  Tree* tree_;
  bool sound_ = true;
  std::vector<Id> stack_;
  std::vector<std::size_t> marks_;
  std::vector<Id> memo_;
};

}  // namespace

Result<> parse_pickle(std::string_view bytes, Tree& tree) { return Unpickler(bytes, tree).run(); }

}  // namespace gpumend
