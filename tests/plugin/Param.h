// A parameter of a test plugin, and builders for the usual kinds. `x` is always the normalised position.
#pragma once

#include <algorithm>
#include <charconv>
#include <cmath>
#include <functional>
#include <string>
#include <vector>

using Curve = std::function<double(double x)>;
using Text = std::function<std::string(double x)>;

struct Param {
    enum Role { control, meter, program };

    std::string label;
    double initial;
    Text text;
    Curve value = [](double x) { return x; };  // what the audio code reads
    std::string unit{};
    int steps = 0;
    std::string group{};  // "Parent/Child" nests
    Role role = control;
    bool saved = true;
    std::function<double(const std::string&)> parse{};

    Param in(std::string name) && { group = std::move(name); return std::move(*this); }
    Param as(Role newRole) && { role = newRole; saved = role != meter; return std::move(*this); }
};

// Ignores the locale, which one of the plugins changes.
inline std::string fixed(double number, int decimals) {
    char digits[64];
    return {digits, std::to_chars(digits, digits + sizeof digits, number, std::chars_format::fixed, decimals).ptr};
}

inline double linear(double x, double low, double high) { return low + x * (high - low); }
inline double logarithmic(double x, double low, double high) { return low * std::pow(high / low, x); }
inline int step(double x, int count) { return std::min(count - 1, int(x * count)); }

inline std::string hertzText(double hz) { return hz < 1000 ? fixed(hz, 2) + " Hz" : fixed(hz / 1000, 4) + " kHz"; }
inline std::string timeText(double ms) { return ms < 1000 ? fixed(ms, 3) + " ms" : fixed(ms / 1000, 4) + " s"; }

// Shown in dB; its value is the factor.
inline Param decibels(std::string label, double low = -60, double high = 20, double initial = 0) {
    return {label, (initial - low) / (high - low), [=](double x) { return fixed(linear(x, low, high), 2) + " dB"; },
            [=](double x) { return std::pow(10, linear(x, low, high) / 20); }};
}

inline Param hertz(std::string label, double initial) {
    const auto hz = [](double x) { return logarithmic(x, 20, 20000); };
    return {label, std::log(initial / 20) / std::log(1000), [=](double x) { return hertzText(hz(x)); }, hz};
}

inline Param percent(std::string label, double initial) {
    return {label, initial, [](double x) { return fixed(100 * x, 1) + " %"; }};
}

// Its value is the index.
inline Param choice(std::string label, std::vector<std::string> names, int initial = 0) {
    const int count = int(names.size());
    return {label, double(initial) / (count - 1), [=](double x) { return names[step(x, count)]; },
            [=](double x) { return step(x, count); }, "", count - 1};
}

inline Param toggle(std::string label) { return choice(label, {"Off", "On"}); }
