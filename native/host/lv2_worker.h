// Include before JUCE's LV2 host. JUCE gives all LV2 plugins one worker, and hands its responses to whichever plugin
// runs next, on that plugin's thread: a render would call into the live plugin in mid-block, or into a freed one. This
// specialisation gives each plugin a worker of its own, started when it first asks for work.
#pragma once

#include <cstdint>
#include <memory>

namespace sidechain {

template <typename Worker, typename Listener>
class OwnWorker {
 public:
  OwnWorker* operator->() { return this; }
  operator Listener*() { return &started(); }

  void registerHandle(void* newHandle) {
    handle = newHandle;
    if (worker != nullptr) worker->registerHandle(handle);
  }

  void deregisterHandle(void*) { worker.reset(); }  // waits for work under way

  template <typename Submitter>
  auto schedule(Submitter submitter, std::uint32_t size, const void* data) {
    return started().schedule(submitter, size, data);
  }

  void processResponses() {
    if (worker != nullptr) worker->processResponses();
  }

 private:
  Worker& started() {
    if (worker == nullptr) {
      worker = std::make_shared<Worker>();
      if (handle != nullptr) worker->registerHandle(handle);
    }
    return *worker;
  }

  void* handle = nullptr;
  std::shared_ptr<Worker> worker;
};

}  // namespace sidechain

namespace juce {

namespace lv2_host {
class SharedThreadedWorker;
struct WorkerResponseListener;
}  // namespace lv2_host

template <typename>
class SharedResourcePointer;

template <>
class SharedResourcePointer<lv2_host::SharedThreadedWorker>
    : public sidechain::OwnWorker<lv2_host::SharedThreadedWorker, lv2_host::WorkerResponseListener> {};

}  // namespace juce
