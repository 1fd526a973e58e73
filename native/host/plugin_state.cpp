#include "plugin_impl.h"

namespace sidechain {

static std::string bytesOf(const juce::MemoryBlock& block) { return {block.begin(), block.end()}; }

static void withVst3(juce::AudioPluginInstance& instance,
                     std::function<void(const juce::ExtensionsVisitor::VST3Client&)> work) {
  struct Visitor final : juce::ExtensionsVisitor {
    void visitVST3Client(const VST3Client& client) override { work(client); }
    std::function<void(const VST3Client&)> work;
  } visitor;
  visitor.work = std::move(work);
  instance.getExtensions(visitor);
}

std::string Plugin::state() const {
  juce::MemoryBlock block;
  impl->callSettled("saving its state", [&] { impl->instance->getStateInformation(block); });
  return bytesOf(block);
}

void Plugin::setState(const std::string& state) {
  impl->callPaused("restoring its state",
                   [&] { impl->instance->setStateInformation(state.data(), static_cast<int>(state.size())); });
}

std::string Plugin::vst3Preset() const {
  juce::MemoryBlock block;
  impl->callSettled("saving a preset",
                    [&] { withVst3(*impl->instance, [&](auto& vst3) { block = vst3.getPreset(); }); });
  return bytesOf(block);
}

bool Plugin::setVst3Preset(const std::string& preset) {
  bool accepted = false;
  impl->callPaused("loading a preset", [&] {
    withVst3(*impl->instance, [&](auto& vst3) { accepted = vst3.setPreset({preset.data(), preset.size()}); });
  });
  return accepted;
}

std::vector<std::string> Plugin::programs() const {
  std::vector<std::string> names;
  impl->call("listing its programs", [&] {
    for (int i = 0; i < impl->instance->getNumPrograms(); ++i)
      names.push_back(impl->instance->getProgramName(i).toStdString());
  });
  return names;
}

void Plugin::setProgram(int index) {
  impl->callPaused("loading a program", [&] { impl->instance->setCurrentProgram(index); });
}

}  // namespace sidechain
