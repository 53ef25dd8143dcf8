package com.taladb;

import com.facebook.react.BaseReactPackage;
import com.facebook.react.bridge.NativeModule;
import com.facebook.react.bridge.ReactApplicationContext;
import com.facebook.react.module.model.ReactModuleInfo;
import com.facebook.react.module.model.ReactModuleInfoProvider;
import java.util.Collections;

public class TalaDBPackage extends BaseReactPackage {
  @Override
  public NativeModule getModule(String name, ReactApplicationContext context) {
    return name.equals(TalaDBModule.NAME) ? new TalaDBModule(context) : null;
  }

  @Override
  public ReactModuleInfoProvider getReactModuleInfoProvider() {
    ReactModuleInfo info =
        new ReactModuleInfo(
            TalaDBModule.NAME,
            TalaDBModule.class.getName(),
            /* canOverrideExistingModule= */ false,
            /* needsEagerInit= */ false,
            /* isCxxModule= */ false,
            /* isTurboModule= */ true);
    return () -> Collections.singletonMap(TalaDBModule.NAME, info);
  }
}
