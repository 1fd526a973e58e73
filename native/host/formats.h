#pragma once

#include <string>
#include <vector>

namespace sidechain {

// What JUCE needs to load a plugin, and what a list shows of it.
struct Description {
  std::string format;      // VST3, AU or LV2
  std::string identifier;  // a VST3's path, an AU's identifier, an LV2's URI
  std::string bundle;
  std::string name, vendor, category, version;
  int uniqueId = 0;
  bool isInstrument = false;
};

// Any thread. The plugins in a VST3 bundle, or behind an AU identifier. Runs their code.
std::vector<Description> describePlugins(const std::string& format, const std::string& identifier);

// Any thread. The identifiers of the system's Audio Units; none off macOS.
std::vector<std::string> audioUnitIdentifiers();

}  // namespace sidechain
