#include "window.h"

#include <juce_gui_extra/juce_gui_extra.h>

#include "panel.h"
#include "plugin_impl.h"

namespace sidechain {

#if JUCE_LINUX
// Xlib ends the process at the first error, and JUCE prevents that only in its own applications. Errors are routine:
// an embedded window that is gone already, or an atom that only a window manager makes.
static void prepareXlib() {
  static juce::DynamicLibrary& xlib = *new juce::DynamicLibrary("libX11.so.6");
  if (xlib.getNativeHandle() == nullptr) throw std::runtime_error("libX11 is not installed");
  using Handler = int (*)(void*, void*);
  reinterpret_cast<int (*)()>(xlib.getFunction("XInitThreads"))();
  reinterpret_cast<Handler (*)(Handler)>(xlib.getFunction("XSetErrorHandler"))([](void*, void*) { return 0; });

  // JUCE tries only once in a process, so it must not be the one to fail. The connection stays open because a server
  // resets when its last client leaves.
  static void* display = nullptr;
  if (display == nullptr) display = reinterpret_cast<void* (*)(const char*)>(xlib.getFunction("XOpenDisplay"))(nullptr);
  if (display == nullptr) throw std::runtime_error("it refused the connection, or is not running");
}
#endif

void connectToDisplay() {
  onMessageThread([] {
    static const std::string theDisplay = "The display";
    const PluginCall watched(theDisplay, "connecting");
#if JUCE_LINUX
    prepareXlib();
#elif JUCE_MAC
    juce::Process::setDockIconVisible(true);  // or its windows cannot take the keyboard
#endif
    if (juce::Desktop::getInstance().getDisplays().getPrimaryDisplay() == nullptr)
      throw std::runtime_error("the plugin was loaded without it; save the patch and load the plugin again");
  });
}

struct Window::Frame final : juce::DocumentWindow, juce::ComponentListener {
  Frame(const std::string& title, juce::Component* content, bool resizable)
      : DocumentWindow(fromUtf8(title), juce::Colours::black, minimiseButton | closeButton, false) {
    setUsingNativeTitleBar(true);
    setResizable(resizable, false);
    setContentComponentSize(content->getWidth(), content->getHeight());
    const int step = 32 * (getNumTopLevelWindows() % 10);
    setTopLeftPosition(juce::Desktop::getInstance().getDisplays().getPrimaryDisplay()->userArea.getTopLeft() +
                       juce::Point(step, step));
    addToDesktop();
    setVisible(true);
    content->addComponentListener(this);
    setContentOwned(content, true);  // last: JUCE's LV2 editor stays blank unless it joins a window that is showing
  }

  ~Frame() override { clearContentComponent(); }

#if JUCE_LINUX
  // JUCE embeds an LV2 view by way of a second window, which stays empty unless the view happens to resize itself.
  void componentChildrenChanged(juce::Component& editor) override {
    const auto* view = editor.getChildComponent(0);
    auto& desktop = juce::Desktop::getInstance();
    for (int i = 0; view != nullptr && i < desktop.getNumComponents(); ++i)
      if (auto* each = dynamic_cast<juce::XEmbedComponent*>(desktop.getComponent(i)); each && each->getWidth() < 2)
        each->setSize(view->getWidth(), view->getHeight());
  }
#endif

  void closeButtonPressed() override {
    setVisible(false);
    dismissed = true;
  }

  std::atomic<bool> dismissed{false};
};

Window::Window(Plugin& owner, std::unique_ptr<Frame> shown) : plugin(owner), frame(std::move(shown)) {}

std::unique_ptr<Window> Window::ofEditor(Plugin& plugin, const std::string& title) {
  std::unique_ptr<Window> window;
  plugin.impl->call("opening its window", [&] {
    if (auto* editor = plugin.impl->instance->createEditorIfNeeded())
      window.reset(new Window(plugin, std::make_unique<Frame>(title, editor, editor->isResizable())));
  });
  return window;
}

std::unique_ptr<Window> Window::ofPanel(Plugin& plugin, const std::string& title, const Panel& panel) {
  std::unique_ptr<Window> window;
  onMessageThread([&] {
    window.reset(new Window(plugin, std::make_unique<Frame>(title, createPanel(panel).release(), true)));
  });
  return window;
}

Window::~Window() {
  plugin.impl->call("closing its window", [&] { frame.reset(); });
}

void Window::bringToFront() {
  onMessageThread([&] {
    frame->setMinimised(false);
    frame->toFront(false);
  });
}

bool Window::wasDismissed() const { return frame->dismissed; }

}  // namespace sidechain
