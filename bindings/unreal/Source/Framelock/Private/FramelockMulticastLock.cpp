#include "FramelockMulticastLock.h"

#include "CoreMinimal.h"

#if PLATFORM_ANDROID
#include "Android/AndroidApplication.h"
#include "Android/AndroidJNI.h"
#endif

// The Java method is in FramelockPermissions_UPL.xml. It has not been run on a device.
void FFramelockMulticastLock::SetHeld([[maybe_unused]] bool bHeld)
{
#if PLATFORM_ANDROID
	if (JNIEnv* Env = FAndroidApplication::GetJavaEnv())
	{
		const jmethodID Method =
			FJavaWrapper::FindMethod(Env, FJavaWrapper::GameActivityClassID, "AndroidThunkJava_FramelockHoldMulticastLock", "(Z)V", false);
		FJavaWrapper::CallVoidMethod(Env, FJavaWrapper::GameActivityThis, Method, bHeld);
	}
#endif
}
