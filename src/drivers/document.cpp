#include "drivers/document.h"

#include "codec/codec.h"
#include "codec/yaml/document.h"

namespace gpumend {

Result<Document> parse_document(std::string_view text) {
  if (const auto limits = codec::within_limits(text, text.size()); !limits) return failure(limits);
  Document document = Document::parse(text, nullptr, false);
  if (document.is_discarded()) return fail("it is not JSON: '{}'", printable(trim(text), 60));
  return document;
}

std::string dump_document(const Document& document) {
  return document.dump(-1, ' ', false, Document::error_handler_t::replace);
}

Document document_of(const yaml::Value& value) {
  if (value.is_null()) return nullptr;
  if (value.is_mapping()) {
    Document object = Document::object();
    for (const auto& [key, each] : value.entries()) object[key] = document_of(each);
    return object;
  }
  if (value.is_list()) {
    Document array = Document::array();
    for (const yaml::Value& each : value.items()) array.push_back(document_of(each));
    return array;
  }
  const std::string text = value.text();
  const Document plain = value.is_quoted() ? Document() : Document::parse(text, nullptr, false);
  return plain.is_number() || plain.is_boolean() ? plain : Document(text);
}

const Document& at(const Document& document, Path path) {
  static const Document none;
  const Document* here = &document;
  for (const std::string_view key : path) {
    const auto found = here->find(key);
    if (found == here->end()) return none;
    here = &*found;
  }
  return *here;
}

std::string text_at(const Document& document, Path path) {
  const Document& value = at(document, path);
  return value.is_string() ? value.get<std::string>() : "";
}

const Document::array_t& list_at(const Document& document, Path path) {
  static const Document::array_t none;
  const Document& value = at(document, path);
  return value.is_array() ? value.get_ref<const Document::array_t&>() : none;
}

const Document::object_t& map_at(const Document& document, Path path) {
  static const Document::object_t none;
  const Document& value = at(document, path);
  return value.is_object() ? value.get_ref<const Document::object_t&>() : none;
}

bool true_at(const Document& document, Path path) { return at(document, path) == true; }

Document& make_at(Document& document, Path path) {
  Document* here = &document;
  for (const std::string_view key : path) {
    if (!here->is_object()) *here = Document::object();
    here = &(*here)[std::string(key)];
  }
  return *here;
}

}  // namespace gpumend
