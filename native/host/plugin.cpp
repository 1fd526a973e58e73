#include "plugin_impl.h"

namespace sidechain {

Plugin::Plugin(const Description& description, double sampleRate) : impl(std::make_unique<Impl>()) {
  impl->name = description.name;
  impl->call("loading", [&] {
    impl->instance = createInstance(description, sampleRate, blockFrames);
    impl->instance->setPlayHead(impl.get());
    impl->instance->addListener(impl.get());
    impl->access = ParameterAccess::of(*impl->instance);
    // Some plugins count on the LV2 ports that they call optional.
    if (description.format == "LV2") impl->instance->enableAllBuses();
  });
}

Plugin::~Plugin() {
  impl->call("unloading", [&] {
    impl->instance->removeListener(impl.get());
    impl->instance->releaseResources();
    impl->instance.reset();
  });
}

bool Plugin::acceptsMidi() const {
  bool accepts = false;
  impl->call("loading", [&] { accepts = impl->instance->acceptsMidi(); });
  return accepts;
}

int Plugin::revision() const { return impl->revision; }

}  // namespace sidechain
