#pragma once

#include <juce_gui_basics/juce_gui_basics.h>

#include "window.h"

namespace sidechain {

// Message thread. A scrolling list of the panel's rows, in sections.
std::unique_ptr<juce::Component> createPanel(const Panel&);

}  // namespace sidechain
