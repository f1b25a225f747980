// No Java runs here. The one method that the plugin calls only counts the holders of its lock.
#pragma once

#include "AndroidApplication.h"

using jclass = struct FJavaClass*;
using jobject = struct FJavaObject*;
using jmethodID = struct FJavaMethod*;

struct FJavaWrapper
{
	static jmethodID FindMethod(JNIEnv*, jclass, const char*, const char*, bool) { return nullptr; }
	static void CallVoidMethod(JNIEnv*, jobject, jmethodID, bool bHeld) { MulticastLocks += bHeld ? 1 : -1; }

	static inline jclass GameActivityClassID = nullptr;
	static inline jobject GameActivityThis = nullptr;
	static inline int MulticastLocks = 0;
};
