#include "FramelockConfig.h"

#include "CoreGlobals.h"
#include "Misc/App.h"
#include "Misc/ConfigCacheIni.h"

/** The project's name and version, so that two games, or two releases of one, refuse each other by default. */
static FString DefaultGameId()
{
	FString Version;
	GConfig->GetString(TEXT("/Script/EngineSettings.GeneralProjectSettings"), TEXT("ProjectVersion"), Version, GGameIni);
	return FString::Printf(TEXT("%s %s"), FApp::GetProjectName(), *Version);
}

FFramelockConfig::FFramelockConfig(const FFramelockSettings& Settings, int32 Port)
{
	CopyFrom(Settings);
	Config.bind_address = KeepOrNull(FString::Printf(TEXT("%s:%d"), *Settings.BindHost, Port));
	Config.game_id = KeepOrNull(Settings.GameId.IsEmpty() ? DefaultGameId() : Settings.GameId);
	Config.tick_rate_numerator = static_cast<uint32>(Settings.TickRate);
	for (int32 Index = 0; Index < Settings.Key.Num() && Index < FRAMELOCK_KEY_SIZE; Index++)
	{
		Config.key[Index] = Settings.Key[Index];
	}
}

const char* FFramelockConfig::KeepOrNull(const FString& Text)
{
	return Text.IsEmpty() ? nullptr : Strings.emplace_back(TCHAR_TO_UTF8(*Text)).c_str();
}
