// A Spec as JUCE and the host see it.
#pragma once

#include <juce_audio_processors/juce_audio_processors.h>

#include "Patch.h"

namespace synth {

class Parameter final : public juce::AudioProcessorParameterWithID {
public:
    explicit Parameter(const Spec& described)
        : AudioProcessorParameterWithID(juce::ParameterID(described.key, 1), described.label), spec(described) {
        setValue(getDefaultValue());
    }

    double real() const { return realValue; }
    void setReal(double value) { setValueNotifyingHost(float(spec.positionOf(value))); }

    float getValue() const override { return position; }
    void setValue(float newPosition) override {
        position = juce::jlimit(0.f, 1.f, newPosition);
        realValue = spec.valueAt(position);
    }
    float getDefaultValue() const override { return float(spec.positionOf(spec.initial)); }
    bool isDiscrete() const override { return spec.taper == Taper::stepped; }
    int getNumSteps() const override {
        return isDiscrete() ? int(spec.high - spec.low) + 1 : juce::AudioProcessor::getDefaultNumParameterSteps();
    }

    juce::String getText(float at, int) const override {
        const double value = spec.valueAt(juce::jlimit(0.f, 1.f, at));
        if (!spec.choices.empty()) return spec.choices[size_t(value)];
        if (isDiscrete()) return juce::String(int(value)) + " " + spec.unit;
        return value < 999.95 ? fourDigits(value) + " " + spec.unit
                              : fourDigits(value / 1000) + (isTime() ? " s" : " kHz");
    }

    float getValueForText(const juce::String& typed) const override {
        const auto text = typed.trim().toLowerCase().replaceCharacter(',', '.');
        for (size_t index = 0; index < spec.choices.size(); ++index)
            if (text.equalsIgnoreCase(spec.choices[index])) return float(spec.positionOf(double(index)));
        const bool thousands = isTime() ? text.endsWith("s") && !text.endsWith("ms") : text.containsChar('k');
        return float(spec.positionOf(text.getDoubleValue() * (thousands ? 1000 : 1)));
    }

    const Spec& spec;

private:
    bool isTime() const { return juce::String(spec.unit) == "ms"; }

    static juce::String fourDigits(double value) {
        constexpr int mostDecimals = 6;
        int decimals = 1;
        for (double limit = 99.995; std::abs(value) < limit && decimals <= mostDecimals; limit /= 10) ++decimals;
        if (std::abs(value) < 0.5e-6) return "0.000";
        return juce::String(value, std::min(decimals, mostDecimals));
    }

    std::atomic<float> position{0};
    std::atomic<double> realValue{0};
};

}  // namespace synth
