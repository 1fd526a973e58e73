#pragma once

#include <functional>

namespace sidechain {

// Main thread, once, before anything else. That thread becomes the message thread.
void startJuce();

// Main thread. Never returns.
void runMessageLoop();

// Any thread. Runs `work` on the message thread, waits for it, and rethrows what it throws.
void onMessageThread(const std::function<void()>& work);
void onMessageThread(void (*work)(void*), void* context);

}  // namespace sidechain
