#pragma once

#include <pluginterfaces/vst/ivstcomponent.h>

#include "Behaviour.h"

// A VST3 processor and controller in one, around the behaviour. The caller owns one reference.
Steinberg::Vst::IComponent* createComponent(std::unique_ptr<Behaviour> behaviour);
