// The families by name. Each registers itself in its own file, as the module loads.
#pragma once

#include <vector>

#include "model/families/family.hpp"

namespace fastfit {

struct FamilyMaker {
  std::vector<std::string> parameters;
  std::unique_ptr<Family> (*make)(const FamilyName::Parameters&);
};

std::map<std::string, FamilyMaker>& family_registry();

// `Made` has a constructor from the parameters, and finds these among them.
template <class Made>
bool register_family(const char* name, std::vector<std::string> parameters = {}) {
  const auto make = [](const FamilyName::Parameters& given) -> std::unique_ptr<Family> {
    return std::make_unique<Made>(given);
  };
  return family_registry().try_emplace(name, FamilyMaker{std::move(parameters), make}).second;
}

// Throws std::invalid_argument for a name that is not registered.
std::unique_ptr<Family> make_family(const FamilyName& name);

}  // namespace fastfit
