# C++ finds the module's class, its methods and its mHybridData field by name.
-keep class com.taladb.TalaDBModule { *; }
-keep class com.taladb.NativeTalaDBSpec { *; }
