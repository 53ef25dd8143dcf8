#include <ReactCommon/CallInvokerHolder.h>
#include <fbjni/fbjni.h>

#include "TalaDBInstaller.h"

namespace taladb {

using namespace facebook;

/** The native methods of TalaDBModule.java. fbjni turns their exceptions into Java's. */
class Module : public jni::HybridClass<Module> {
 public:
  static constexpr auto kJavaDescriptor = "Lcom/taladb/TalaDBModule;";

  static void registerNatives() {
    registerHybrid({
        makeNativeMethod("initHybrid", Module::initHybrid),
        makeNativeMethod("nativeOpenSession", Module::openSession),
        makeNativeMethod("nativeInvalidate", Module::invalidate),
    });
  }

 private:
  static jni::local_ref<jhybriddata> initHybrid(jni::alias_ref<jclass>) {
    return makeCxxInstance();
  }

  jdouble openSession(jlong runtime, jni::alias_ref<react::CallInvokerHolder::javaobject> invoker) {
    return installer_.openSession(*reinterpret_cast<jsi::Runtime *>(runtime),
                                  invoker->cthis()->getCallInvoker());
  }

  void invalidate() { installer_.invalidate(); }

  Installer installer_;
};

}  // namespace taladb

extern "C" JNIEXPORT jint JNICALL JNI_OnLoad(JavaVM *vm, void *) {
  return facebook::jni::initialize(vm, taladb::Module::registerNatives);
}
