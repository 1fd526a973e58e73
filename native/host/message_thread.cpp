#include "message_thread.h"

#include <juce_gui_basics/juce_gui_basics.h>

#include <future>

#if JUCE_MAC
namespace juce {
void initialiseNSApplication();
}
#endif

namespace sidechain {

void startJuce() {
#if JUCE_MAC
  juce::initialiseNSApplication();
#endif
  juce::initialiseJuce_GUI();
}

void runMessageLoop() {
  for (;;) juce::MessageManager::getInstance()->runDispatchLoop();
}

void onMessageThread(const std::function<void()>& work) {
  if (juce::MessageManager::getInstance()->isThisTheMessageThread()) return work();

  auto task = std::make_shared<std::packaged_task<void()>>(work);
  auto done = task->get_future();
  juce::MessageManager::callAsync([task] { (*task)(); });
  done.get();
}

void onMessageThread(void (*work)(void*), void* context) {
  onMessageThread([=] { work(context); });
}

}  // namespace sidechain
