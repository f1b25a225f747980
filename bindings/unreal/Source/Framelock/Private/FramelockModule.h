#pragma once

#include "CoreMinimal.h"
#include "Modules/ModuleManager.h"

DECLARE_LOG_CATEGORY_EXTERN(LogFramelock, Log, All);

/** Loads the native library, and checks that it suits the headers. */
class FRAMELOCK_API FFramelockModule : public IModuleInterface
{
public:
	virtual void StartupModule() override;

	/** Why the library must not be called; empty if it may be. */
	static const FString& GetLoadError();
};
