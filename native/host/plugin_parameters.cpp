#include "plugin_impl.h"

namespace sidechain {

constexpr int longestText = 128;

static void collect(const juce::AudioProcessorParameterGroup& group, const ParameterAccess& access,
                    const juce::String& path, std::vector<Parameter>& controls) {
  for (const auto* node : group) {
    if (const auto* child = node->getGroup()) {
      collect(*child, access, path.isEmpty() ? child->getName() : path + " " + child->getName(), controls);
      continue;
    }
    const auto& parameter = *static_cast<const juce::HostedAudioProcessorParameter*>(node->getParameter());
    if (!access.isControl(parameter.getParameterIndex())) continue;
    controls.push_back({parameter.getParameterIndex(), parameter.getParameterID().toStdString(),
                        parameter.getName(longestText).toStdString(), path.trim().toStdString(),
                        parameter.isDiscrete() ? parameter.getNumSteps() : 0, parameter.getDefaultValue(),
                        parameter.isAutomatable()});
  }
}

std::vector<Parameter> Plugin::controls() const {
  std::vector<Parameter> controls;
  impl->call("listing its parameters",
             [&] { collect(impl->instance->getParameterTree(), *impl->access, {}, controls); });
  return controls;
}

std::string Plugin::text(int index, float value) const {
  std::string text;
  impl->call("describing a value",
             [&] { text = impl->instance->getParameters()[index]->getText(value, longestText).toStdString(); });
  return text;
}

std::string Plugin::unitLabel(int index) const {
  std::string label;
  impl->call("describing a value", [&] { label = impl->instance->getParameters()[index]->getLabel().toStdString(); });
  return label;
}

void Plugin::getValues(const int* indices, float* values, int count) const {
  impl->callSettled("giving its values", [&] {
    for (int i = 0; i < count; ++i) values[i] = impl->access->get(indices[i]);
  });
}

void Plugin::setValues(const int* indices, const float* values, int count) {
  impl->call("taking a value", [&] {
    if (impl->stream != nullptr) {
      // A block takes one value of each parameter, and a button's press must not be lost to its release.
      auto& settling = impl->settlingParameters;
      if (std::any_of(indices, indices + count, [&](int index) { return settling.count(index); })) impl->catchUp();
      settling.insert(indices, indices + count);
      impl->access->collect();  // or an older value would follow these
    }
    for (int i = 0; i < count; ++i) impl->access->set(indices[i], values[i]);
  });
}

int Plugin::movedBy(int channel, int controller) const {
  int index = -1;
  impl->call("giving its MIDI mapping", [&] { index = impl->access->movedBy(channel, controller); });
  return index;
}

}  // namespace sidechain
