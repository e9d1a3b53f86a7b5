#pragma once

#include "codec/codec.h"
#include "model/token.h"

namespace gpumend {

// The digest is left out, so that no answer can carry it.
template <class Visitor>
void fields(Visitor& field, Token& value) {
  field.required("id", value.id);
  field.required("name", value.name);
  field.required("role", value.role);
  field("created", value.created);
  field("created_by", value.created_by);
  field("expires", value.expires);
  field("revoked", value.revoked);
  field("unconfirmed", value.unconfirmed);
}

}  // namespace gpumend
