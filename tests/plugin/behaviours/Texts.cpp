// Value text that is hard to read, or that lies.
#include <dlfcn.h>

#include <clocale>
#include <cstdio>
#include <cstdlib>
#include <filesystem>

#include "../Behaviour.h"

namespace {

std::string replaced(std::string text, const std::string& from, const std::string& to) {
    const auto at = text.find(from);
    return at == std::string::npos ? text : text.replace(at, from.size(), to);
}

std::string whole(double number) { return std::to_string(std::lround(number)); }
std::string gainText(double factor, int decimals) { return fixed(20 * std::log10(factor), decimals) + " dB"; }

struct Texts : Behaviour {
    Texts() {
        const auto audible = [](double x) { return logarithmic(x, 20, 20000); };
        const auto form = [&](const char* label, Text text) { add({label, 0.5, std::move(text)}); };
        const auto labelled = [&](const char* label, const char* unit, Text text) {
            params[add({label, 0.5, std::move(text)})].unit = unit;
        };

        form("Frequency", [=](double x) { return hertzText(audible(x)); });
        form("Time", [](double x) { return timeText(logarithmic(x, 1, 10000)); });
        form("Coarse", [=](double x) {
            return audible(x) < 1000 ? whole(audible(x)) + " Hz" : fixed(audible(x) / 1000, 1) + " kHz";
        });
        form("Kilo", [=](double x) { return audible(x) < 1000 ? whole(audible(x)) : fixed(audible(x) / 1000, 1) + "k"; });
        labelled("Labelled", "Hz", [](double x) { return fixed(linear(x, 20, 20000), 3); });
        labelled("Labelled Twice", "dB", [](double x) { return fixed(linear(x, -12, 12), 2) + " dB"; });
        form("Reversed", [](double x) { return fixed(linear(x, 0, -60), 2) + " dB"; });
        form("Skewed", [](double x) { return fixed(5000 * x * x * x, 2) + "ms"; });
        form("Minus Inf", [](double x) { return x > 0 ? gainText(2 * x, 2) : "-inf dB"; });
        form("Infinity Sign", [](double x) { return x > 0 ? fixed(linear(x, -60, 0), 2) + " dB" : "-\u221e"; });
        form("Off Low", [](double x) { return x < 0.05 ? "Off" : hertzText(logarithmic(x, 10, 1000)); });
        form("Off High", [=](double x) { return x < 1 ? hertzText(audible(x)) : "Off"; });
        form("Ratio", [](double x) { return fixed(linear(x, 1, 20), 1) + ":1"; });
        form("Inverse Ratio", [](double x) { return "1:" + whole(linear(x, 1, 10)); });
        form("Comma", [](double x) { return replaced(fixed(x, 2), ".", ","); });
        form("Bare Point", [](double x) { return replaced(fixed(x, 3), "0.", "."); });
        form("Unicode Minus", [](double x) { return replaced(fixed(linear(x, -24, 24), 2), "-", "\u2212") + " dB"; });
        form("Plus Sign", [](double x) { return (x > 0.5 ? "+" : "") + fixed(linear(x, -12, 12), 2) + " st"; });
        form("Narrow Space", [](double x) { return fixed(linear(x, 0, 500), 1) + "\u202fms"; });
        form("Two Units", [](double x) { return whole(100 * x) + "% (" + (x > 0 ? gainText(x, 1) : "-inf dB") + ")"; });
        form("Note", [](double x) {
            const char* names[] = {"C", "C#", "D", "D#", "E", "F", "F#", "G", "G#", "A", "A#", "B"};
            const auto note = std::lround(127 * x);
            return names[note % 12] + std::to_string(note / 12 - 1);
        });
        add(choice("Division", {"1/32", "1/16", "1/8", "1/4", "1/2", "1/1"}, 2));
        form("Pan", [](double x) {
            const auto pan = std::lround(linear(x, -100, 100));
            return pan == 0 ? "C" : (pan < 0 ? "L" : "R") + std::to_string(std::abs(pan));
        });
        form("Plain", [](double x) { return fixed(x, 4); });
        params[add({"Voices", 0, [](double x) { return std::to_string(1 + step(x, 8)); }})].steps = 7;
        add(choice("Stepped Choice", {"Sine", "Triangle", "Saw", "Square"}));
        params[add(choice("Unstepped Choice", {"Low Pass", "Band Pass", "High Pass", "Notch", "Peak"}))].steps = 0;
        add(toggle("Switch"));
    }
};
Listed<Texts> texts("Texts");

struct CurrentText : Gain {
    CurrentText() {
        params[gain].text = [this, truth = params[gain].text](double) { return truth(shown[gain]); };
    }
};
Listed<CurrentText> currentText("Current Text");

struct WrongParser : Gain {
    WrongParser() {
        params[gain].parse = [](const std::string& text) { return std::clamp(0.5 + std::atof(text.c_str()) / 100, 0., 1.); };
    }
};
Listed<WrongParser> wrongParser("Wrong Parser");

struct SyncSwitch : Behaviour {
    const int sync = add(toggle("Sync"));
    const int rate = add({"Rate", 0.5, [this](double x) {
        return shown[sync] < 0.5 ? fixed(logarithmic(x, 0.2, 20), 3) + " Hz" : "1/" + std::to_string(1 << step(x, 5));
    }});
    double phase = 0;

    void activated() override { phase = 0; }
    void process(Frame& frame) override {
        const double x = positions[rate];
        frame.scale(0.5 + 0.5 * std::cos(twoPi * phase));
        phase += (value(sync) ? playhead.bpm / 240 * (1 << step(x, 5)) : logarithmic(x, 0.2, 20)) / sampleRate;
    }
};
Listed<SyncSwitch> syncSwitch("Sync Switch");

struct TwinLabels : Behaviour {
    const int left = add(decibels("Gain")), right = add(decibels("Gain"));

    void process(Frame& frame) override {
        frame.out[0] *= float(value(left));
        frame.out[1] *= float(value(right));
    }
};
Listed<TwinLabels> twinLabels("Twin Labels");

struct Locale : Gain {
    Locale() {
        params[gain].text = [](double x) {
            char text[32];
            std::snprintf(text, sizeof text, "%.2f dB", linear(x, -60, 20));
            return std::string(text);
        };
    }

    // The bundle brings its own locale, since few machines have one with a decimal comma installed.
    void loaded() override {
        Dl_info library;
        dladdr(reinterpret_cast<void*>(&whole), &library);
        setenv("LOCPATH", (std::filesystem::path(library.dli_fname).parent_path() / "../Resources").c_str(), 1);
        std::setlocale(LC_NUMERIC, "comma");
    }
};
Listed<Locale> locale("Locale");

}  // namespace
