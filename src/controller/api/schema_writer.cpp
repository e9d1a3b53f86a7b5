#include "controller/api/schema_writer.h"

#include "controller/api/schema_names.h"

namespace gpumend {

codec::Json SchemaWriter::write(const codec::Schema& schema, Use use) {
  codec::Json json = write_in_place(schema, use);
  if (const auto name = schema.type == nullptr ? std::nullopt : published_name(*schema.type))
    json = publish(*name, json);
  if (!schema.nullable) return json;
  if (json.contains("type") && !json.contains("enum")) {
    json["type"] = codec::Json::array({json["type"], "null"});
    return json;
  }
  return {{"oneOf", codec::Json::array({json, {{"type", "null"}}})}};
}

codec::Json SchemaWriter::components() const {
  codec::Json all = codec::Json::object();
  for (const auto& [name, definition] : named_) all[name] = definition;
  return all;
}

codec::Json SchemaWriter::write_in_place(const codec::Schema& schema, Use use) {
  using Kind = codec::Schema::Kind;
  switch (schema.kind) {
    case Kind::boolean: return {{"type", "boolean"}};
    case Kind::integer: return {{"type", "integer"}, {"minimum", 0}};
    case Kind::number: return {{"type", "number"}};
    case Kind::string: return {{"type", "string"}};
    case Kind::time: return {{"type", "string"}, {"format", "date-time"}};
    case Kind::enumeration: return {{"type", "string"}, {"enum", schema.words}};
    case Kind::list: return {{"type", "array"}, {"items", write(schema.items.front(), use)}};
    case Kind::map: return {{"type", "object"}, {"additionalProperties", write(schema.items.front(), use)}};
    case Kind::tuple: {
      codec::Json places = codec::Json::array();
      for (const codec::Schema& each : schema.items) places.push_back(write(each, use));
      return {{"type", "array"}, {"prefixItems", places}, {"minItems", places.size()}, {"maxItems", places.size()}};
    }
    case Kind::object: break;
  }
  return write_object(schema, use);
}

codec::Json SchemaWriter::write_object(const codec::Schema& schema, Use use) {
  using KeyPresence = codec::Property::KeyPresence;
  std::vector<std::string_view> required;
  codec::Json properties = codec::Json::object();
  for (const codec::Property& each : schema.properties) {
    if (each.presence == KeyPresence::required || (each.presence == KeyPresence::defaulted && use == Use::reply))
      required.push_back(each.key);
    codec::Json json = write(each.schema, use);
    if (!each.doc.one_of.empty()) json["enum"] = each.doc.one_of;
    if (each.doc.maximum) json.update({{"minimum", each.doc.minimum}, {"maximum", *each.doc.maximum}});
    if (use != Use::reply && !each.default_value.is_null()) json["default"] = each.default_value;
    if (*each.doc.description != '\0') json["description"] = each.doc.description;
    properties[std::string(each.key)] = std::move(json);
  }
  codec::Json object{{"type", "object"}};
  if (use == Use::strict_body) object["additionalProperties"] = false;
  if (!required.empty()) object["required"] = required;
  if (!properties.empty()) object["properties"] = std::move(properties);
  return object;
}

codec::Json SchemaWriter::publish(std::string_view name, const codec::Json& definition) {
  for (const std::string_view suffix : {"", "Input", "Command"}) {
    const auto entry = named_.try_emplace(fmt::format("{}{}", name, suffix), definition).first;
    if (entry->second == definition) return {{"$ref", "#/components/schemas/" + entry->first}};
  }
  throw std::logic_error(fmt::format("several types are published as {}", name));
}

}  // namespace gpumend
