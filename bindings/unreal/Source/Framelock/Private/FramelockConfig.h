#pragma once

#include "CoreMinimal.h"
#include "FramelockTypes.h"

THIRD_PARTY_INCLUDES_START
#include <framelock.hpp>
#include <list>
THIRD_PARTY_INCLUDES_END

/** The library's config for some settings, with the strings that it points to. */
class FFramelockConfig
{
public:
	FFramelockConfig(const FFramelockSettings& Settings, int32 Port);
	FFramelockConfig(const FFramelockConfig&) = delete;
	FFramelockConfig& operator=(const FFramelockConfig&) = delete;

	/** Adapts a player's settings for a spectator or a replay, which takes no seat and serves nobody. */
	void OnlyWatch()
	{
		Config.pacing = FRAMELOCK_PACING_GAME;
		Config.max_spectators = 0;
		Config.discoverable = 0;
		Config.check_prediction = 0;
	}

	const FramelockConfig& Get() const { return Config; }

private:
	/** Generated, in FramelockSettings.cpp. */
	void CopyFrom(const FFramelockSettings& Settings);
	/** A UTF-8 copy that lasts as long as this object, or null for empty text. */
	const char* KeepOrNull(const FString& Text);

	/** A list, so that adding a string moves no other. */
	std::list<std::string> Strings;
	framelock::Config Config;
};
