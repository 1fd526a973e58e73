#include "formats.h"

#include "plugin_impl.h"

namespace sidechain {

static juce::AudioPluginFormatManager& manager() {
  static auto* formats = new juce::AudioPluginFormatManager;  // never destroyed: the process ends first
  return *formats;
}

// Formats are added on first use, since JUCE's LV2 format begins by reading every bundle on the machine.
static juce::AudioPluginFormat& formatNamed(const std::string& name) {
  const juce::String juceName = name == "AU" ? "AudioUnit" : name.c_str();
  for (auto* format : manager().getFormats())
    if (format->getName() == juceName) return *format;

  juce::AudioPluginFormat* format = nullptr;
  if (name == "VST3") format = new juce::VST3PluginFormat;
  if (name == "LV2") format = new juce::LV2PluginFormat;
#if JUCE_MAC
  if (name == "AU") format = new juce::AudioUnitPluginFormat;
#endif
  if (format == nullptr) throw std::runtime_error(name + " plugins do not run on this platform");
  JUCE_BEGIN_IGNORE_WARNINGS_GCC_LIKE("-Wdeprecated-declarations")
  manager().addFormat(format);
  JUCE_END_IGNORE_WARNINGS_GCC_LIKE
  return *format;
}

std::vector<Description> describePlugins(const std::string& format, const std::string& identifier) {
  std::vector<Description> found;
  onMessageThread([&] {
    const std::string name = fromUtf8(identifier).fromLastOccurrenceOf("/", false, false).toStdString();
    const PluginCall watched(name, "being scanned");
    juce::OwnedArray<juce::PluginDescription> types;
    formatNamed(format).findAllTypesForFile(types, fromUtf8(identifier));
    for (const auto* type : types)
      found.push_back({format, identifier, identifier, type->name.toStdString(), type->manufacturerName.toStdString(),
                       type->category.toStdString(), type->version.toStdString(), type->uniqueId, type->isInstrument});
  });
  return found;
}

std::vector<std::string> audioUnitIdentifiers() {
  std::vector<std::string> identifiers;
#if JUCE_MAC
  onMessageThread([&] {
    for (const auto& each : formatNamed("AU").searchPathsForPlugins({}, false, false))
      identifiers.push_back(each.toStdString());
  });
#endif
  return identifiers;
}

std::unique_ptr<juce::AudioPluginInstance> createInstance(const Description& plugin, double sampleRate,
                                                          int blockFrames) {
  auto& format = formatNamed(plugin.format);
  juce::PluginDescription description;
  description.pluginFormatName = format.getName();
  description.fileOrIdentifier = fromUtf8(plugin.identifier);
  description.name = fromUtf8(plugin.name);
  description.uniqueId = description.deprecatedUid = plugin.uniqueId;

  if (plugin.format == "LV2" && !format.doesPluginStillExist(description)) {
    juce::FileSearchPath folder;
    folder.add(juce::File(fromUtf8(plugin.bundle)).getParentDirectory());
    format.searchPathsForPlugins(folder, false, false);
  }

  juce::String reason;
  auto instance = manager().createPluginInstance(description, sampleRate, blockFrames, reason);
  if (instance == nullptr) throw std::runtime_error(plugin.name + " refused to load: " + reason.toStdString());
  return instance;
}

}  // namespace sidechain
