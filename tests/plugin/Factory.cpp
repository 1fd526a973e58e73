// The library's entry points. The copies in bad-plugins/ misbehave here, as their file names say.
#include <dlfcn.h>
#include <pluginterfaces/vst/ivstaudioprocessor.h>

#include <cstring>
#include <filesystem>

#include "Component.h"
#include "Faults.h"

using namespace Steinberg;

namespace {

std::string bundleName() {
    Dl_info library;
    dladdr(reinterpret_cast<void*>(&bundleName), &library);
    return std::filesystem::path(library.dli_fname).stem();
}

void reach(const std::string& moment) {
    if (bundleName() == "CrashAt" + moment) crash();
    if (bundleName() == "HangAt" + moment) hang();
    if (bundleName() == "PrintAt" + moment) chatter();
}

struct Faulty : Gain {
    Faulty() { reach("Create"); }
    void loaded() override { reach("Load"); }
    void activated() override { reach("Activate"); }
    void terminated() override { if (used) reach("Exit"); }
    void beginBlock() override { used = true; }
    bool used = false;
};

class Factory final : public IPluginFactory2 {
public:
    Factory() {
        if (bundleName() != "Misbehaving") listed = {{bundleName(), false, [] { return std::make_unique<Faulty>(); }}};
    }

    tresult PLUGIN_API queryInterface(const TUID wanted, void** object) override {
        using FUnknownPrivate::iidEqual;
        const bool found = iidEqual(wanted, FUnknown_iid) || iidEqual(wanted, IPluginFactory_iid)
            || iidEqual(wanted, IPluginFactory2_iid);
        *object = found ? this : nullptr;
        return found ? kResultOk : kNoInterface;
    }
    uint32 PLUGIN_API addRef() override { return 1; }
    uint32 PLUGIN_API release() override { return 1; }

    tresult PLUGIN_API getFactoryInfo(PFactoryInfo* info) override {
        *info = PFactoryInfo(vendor, "", "", PFactoryInfo::kUnicode);
        return kResultOk;
    }
    int32 PLUGIN_API countClasses() override { return int32(listed.size()); }
    tresult PLUGIN_API getClassInfo(int32 index, PClassInfo* info) override {
        if (index < 0 || index >= countClasses()) return kInvalidArgument;
        const auto& name = listed[index].name;
        *info = PClassInfo(classId(name).data(), PClassInfo::kManyInstances, kVstAudioEffectClass, name.c_str());
        return kResultOk;
    }
    tresult PLUGIN_API getClassInfo2(int32 index, PClassInfo2* info) override {
        if (index < 0 || index >= countClasses()) return kInvalidArgument;
        const auto& product = listed[index];
        *info = PClassInfo2(classId(product.name).data(), PClassInfo::kManyInstances, kVstAudioEffectClass,
                            product.name.c_str(), 0, product.instrument ? "Instrument|Synth" : "Fx", vendor, "1.0.0",
                            kVstVersionString);
        return kResultOk;
    }
    tresult PLUGIN_API createInstance(FIDString id, FIDString wanted, void** object) override {
        for (const auto& product : listed) {
            if (std::memcmp(id, classId(product.name).data(), sizeof(TUID)) != 0) continue;
            auto* component = createComponent(product.create());
            const auto result = component->queryInterface(wanted, object);
            component->release();
            return result;
        }
        return kInvalidArgument;
    }

private:
    // A hash of the name, so that adding a plugin changes no other's id.
    static std::array<char, sizeof(TUID)> classId(const std::string& name) {
        std::array<char, sizeof(TUID)> id;
        uint32_t hash = 1;
        for (auto& byte : id) {
            for (const char letter : name) hash = hash * 16777619u + uint8_t(letter);
            byte = char(hash >> 24);
        }
        return id;
    }

    static constexpr const char* vendor = "Sidechain Tests";
    std::vector<Product> listed = products();
};

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

SMTG_EXPORT_SYMBOL IPluginFactory* PLUGIN_API GetPluginFactory() {
    static Factory factory;
    return &factory;
}

bool ModuleEntry(void*) {
    reach("Open");
    return true;
}
bool ModuleExit() { return true; }

}
#pragma GCC visibility pop
