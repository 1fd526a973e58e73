#include "panel.h"

#include "plugin_impl.h"

namespace sidechain {
namespace {

constexpr int width = 620, tallest = 720, rowHeight = 28, textWidth = 120, refreshHz = 15;

class RowView final : public juce::PropertyComponent {
 public:
  RowView(const Panel& owner, int index)
      : PropertyComponent(fromUtf8(owner.rows[index].label), rowHeight), panel(owner), row(index) {
    for (const auto& choice : panel.rows[row].choices) choices.addItem(fromUtf8(choice), choices.getNumItems() + 1);
    choices.onChange = [this] { touch(-1, choices.getText().toRawUTF8()); };
    slider.setRange(0, 1);
    slider.setScrollWheelEnabled(false);  // the wheel scrolls the list
    slider.onValueChange = [this] { touch(slider.getValue(), nullptr); };
    text.setEditable(true);
    text.onTextChange = [this] { touch(-1, text.getText().toRawUTF8()); };
    if (choices.getNumItems() > 0) {
      addAndMakeVisible(choices);
    } else {
      addAndMakeVisible(slider);
      addAndMakeVisible(text);
    }
  }

  // The panel refreshes only the rows in view.
  void refresh() override {}

  void update() {
    if (!text.isBeingEdited() && !choices.isPopupActive()) touch(-1, nullptr);
  }

  void resized() override {
    auto area = getLookAndFeel().getPropertyComponentContentPosition(*this);
    choices.setBounds(area.reduced(4, 1));
    text.setBounds(area.removeFromRight(textWidth));
    slider.setBounds(area);
  }

 private:
  void touch(double position, const char* typed) {
    const auto reading = panel.touch(panel.owner, row, position, typed);
    if (!slider.isMouseButtonDown()) slider.setValue(reading.position, juce::dontSendNotification);
    text.setText(fromUtf8(reading.text), juce::dontSendNotification);
    if (choices.getText() != text.getText()) choices.setText(text.getText(), juce::dontSendNotification);
  }

  const Panel& panel;
  const int row;
  juce::Slider slider{juce::Slider::LinearHorizontal, juce::Slider::NoTextBox};
  juce::Label text;
  juce::ComboBox choices;
};

class PanelView final : public juce::PropertyPanel, juce::Timer {
 public:
  explicit PanelView(const Panel& contents) : panel(contents) {
    juce::Array<juce::PropertyComponent*> section;
    for (std::size_t i = 0; i < panel.rows.size(); ++i) {
      section.add(rows.emplace_back(new RowView(panel, static_cast<int>(i))));
      if (i + 1 == panel.rows.size() || panel.rows[i + 1].section != panel.rows[i].section)
        addSection(fromUtf8(panel.rows[i].section), std::exchange(section, {}));
    }
    setMessageWhenEmpty("This plugin has no parameters.");
    setSize(width, juce::jlimit(2 * rowHeight, tallest, getTotalContentHeight()));
    startTimerHz(refreshHz);
    timerCallback();
  }

  void paint(juce::Graphics& graphics) override {
    graphics.fillAll(findColour(juce::ResizableWindow::backgroundColourId));
    PropertyPanel::paint(graphics);
  }

 private:
  void timerCallback() override {
    for (auto* row : rows)
      if (getLocalBounds().intersects(getLocalArea(row, row->getLocalBounds()))) row->update();
  }

  const Panel panel;
  std::vector<RowView*> rows;
};

}  // namespace

std::unique_ptr<juce::Component> createPanel(const Panel& panel) { return std::make_unique<PanelView>(panel); }

}  // namespace sidechain
