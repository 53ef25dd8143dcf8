#import <React/RCTInvalidating.h>
#import <ReactCommon/RCTTurboModuleWithJSIBindings.h>
#import <TalaDBSpec/TalaDBSpec.h>

#include "../cpp/TalaDBInstaller.h"

using namespace facebook;

/** React Native makes one for each JS runtime. */
@interface TalaDBModule : NSObject <NativeTalaDBSpec, RCTTurboModuleWithJSIBindings, RCTInvalidating>
@end

@implementation TalaDBModule {
  taladb::Installer _installer;
  jsi::Runtime *_runtime;
  std::shared_ptr<react::CallInvoker> _invoker;
}

RCT_EXPORT_MODULE(TalaDB)

- (std::shared_ptr<react::TurboModule>)getTurboModule:
    (const react::ObjCTurboModule::InitParams &)params {
  return std::make_shared<react::NativeTalaDBSpecJSI>(params);
}

// React Native calls this before it hands the module to JavaScript.
- (void)installJSIBindingsWithRuntime:(jsi::Runtime &)runtime
                          callInvoker:(const std::shared_ptr<react::CallInvoker> &)invoker {
  _runtime = &runtime;
  _invoker = invoker;
}

// A synchronous method runs on the JS thread, so the runtime is alive and ours to use.
- (NSNumber *)openSession {
  return @(_installer.openSession(*_runtime, _invoker));
}

// Not Caches, which iOS purges, nor Documents, which the Files app may show.
- (NSString *)getPrivateFolder {
  NSString *support =
      NSSearchPathForDirectoriesInDomains(NSApplicationSupportDirectory, NSUserDomainMask, YES)
          .firstObject;
  NSString *folder = [support stringByAppendingPathComponent:@"taladb"];
  NSError *error = nil;
  if (![NSFileManager.defaultManager createDirectoryAtPath:folder
                               withIntermediateDirectories:YES
                                                attributes:nil
                                                     error:&error]) {
    [NSException raise:@"TalaDBError"
                format:@"TalaDB cannot create %@: %@", folder, error.localizedDescription];
  }
  return folder;
}

- (void)invalidate {
  _installer.invalidate();
}

@end
