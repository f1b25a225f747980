#pragma once

#include "CoreGlobals.h"

/** It holds only the project's version. */
struct FConfigCacheIni
{
	bool GetString(const TCHAR* Section, const TCHAR* Key, FString& Value, const FString& File) const
	{
		const bool bFound = FString(Section) == TEXT("/Script/EngineSettings.GeneralProjectSettings")
			&& FString(Key) == TEXT("ProjectVersion") && File == GGameIni;
		if (bFound) Value = ProjectVersion;
		return bFound;
	}

	FString ProjectVersion = TEXT("1.0");
};

inline FConfigCacheIni StandInConfig;
inline FConfigCacheIni* const GConfig = &StandInConfig;
