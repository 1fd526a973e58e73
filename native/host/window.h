#pragma once

#include <memory>
#include <string>
#include <vector>

#include "plugin.h"

namespace sidechain {

// The contents of a generic editor. It knows nothing of parameters or units: its owner does.
struct Panel {
  struct Row {
    std::string label, section;
    std::vector<std::string> choices;  // none: a slider
  };
  struct Reading {
    double position = 0;  // from 0 to 1
    std::string text;
  };

  std::vector<Row> rows;
  // Called on the message thread. Sets the row to `text` unless that is null, or to `position` unless that is
  // negative, and gives what it shows then.
  Reading (*touch)(void* owner, int row, double position, const char* text) = nullptr;
  void* owner = nullptr;
};

// Any thread, before the first window. Throws the reason when no window can be shown.
void connectToDisplay();

// A window on the desktop. Any thread may call it, one at a time. Its plugin must outlive it.
class Window {
 public:
  static std::unique_ptr<Window> ofEditor(Plugin&, const std::string& title);  // null if it has no editor
  static std::unique_ptr<Window> ofPanel(Plugin&, const std::string& title, const Panel&);
  ~Window();

  void bringToFront();
  bool wasDismissed() const;  // a person closed it

  struct Frame;

 private:
  Window(Plugin& owner, std::unique_ptr<Frame>);
  Plugin& plugin;
  std::unique_ptr<Frame> frame;
};

}  // namespace sidechain
