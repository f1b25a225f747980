#include "FramelockModule.h"

#include "HAL/PlatformProcess.h"
#include "Interfaces/IPluginManager.h"
#include "Misc/Paths.h"

THIRD_PARTY_INCLUDES_START
#include <framelock.h>
THIRD_PARTY_INCLUDES_END

DEFINE_LOG_CATEGORY(LogFramelock);

static FString GFramelockLoadError;

static FString LoadFramelockLibrary()
{
#ifdef FRAMELOCK_LIBRARY_PATH
	const FString Folder = IPluginManager::Get().FindPlugin(TEXT("Framelock"))->GetBaseDir();
	const FString Path = FPaths::Combine(Folder, UTF8_TO_TCHAR(FRAMELOCK_LIBRARY_PATH));
	// Never unloaded: a session that the game owns may still have a thread inside it.
	if (FPlatformProcess::GetDllHandle(*Path) == nullptr)
	{
		return FString::Printf(TEXT("cannot load %s; reinstall the plugin from the framelock-unreal zip"), *Path);
	}
#endif
	const uint32 Found = framelock_version();
	if (Found < FRAMELOCK_VERSION)
	{
		return FString::Printf(
			TEXT("the native library is version %u but the plugin needs at least %d; reinstall the plugin from the framelock-unreal zip"),
			Found, FRAMELOCK_VERSION);
	}
	return FString();
}

void FFramelockModule::StartupModule()
{
	GFramelockLoadError = LoadFramelockLibrary();
	if (!GFramelockLoadError.IsEmpty())
	{
		UE_LOG(LogFramelock, Error, TEXT("%s"), *GFramelockLoadError);
	}
}

const FString& FFramelockModule::GetLoadError()
{
	return GFramelockLoadError;
}

IMPLEMENT_MODULE(FFramelockModule, Framelock)
