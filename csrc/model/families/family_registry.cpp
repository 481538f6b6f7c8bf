#include "model/families/family_registry.hpp"

#include <stdexcept>

namespace fastfit {

std::map<std::string, FamilyMaker>& family_registry() {
  static std::map<std::string, FamilyMaker> makers;
  return makers;
}

std::unique_ptr<Family> make_family(const FamilyName& name) {
  const auto maker = family_registry().find(name.name);
  if (maker == family_registry().end())
    throw std::invalid_argument("no loss is named '" + name.name + "'");
  std::unique_ptr<Family> family = maker->second.make(name.parameters);
  family->name = name;
  return family;
}

}  // namespace fastfit
