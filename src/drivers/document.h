#pragma once

#include <nlohmann/json.hpp>

#include "base/result.h"

// Other systems' JSON, whose shape is never taken on trust. Slow to compile: include it from source files only.
namespace gpumend {

namespace yaml {
class Value;
}

using Document = nlohmann::json;
using Path = std::initializer_list<std::string_view>;

[[nodiscard]] Result<Document> parse_document(std::string_view text);
[[nodiscard]] std::string dump_document(const Document& document);
[[nodiscard]] Document document_of(const yaml::Value& value);

// Whatever is missing, or of another type, reads as null or as empty.
[[nodiscard]] const Document& at(const Document& document, Path path);
[[nodiscard]] std::string text_at(const Document& document, Path path);
[[nodiscard]] const Document::array_t& list_at(const Document& document, Path path);
[[nodiscard]] const Document::object_t& map_at(const Document& document, Path path);
[[nodiscard]] bool true_at(const Document& document, Path path);

// Makes the objects on the way, in place of anything else.
Document& make_at(Document& document, Path path);

}  // namespace gpumend
