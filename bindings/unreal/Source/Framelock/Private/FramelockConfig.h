#pragma once

#include "CoreMinimal.h"
#include "FramelockTypes.h"

THIRD_PARTY_INCLUDES_START
#include <framelock.hpp>
THIRD_PARTY_INCLUDES_END

/** The library's config for some settings, with the strings that it points to. */
class FFramelockConfig
{
public:
	FFramelockConfig(const FFramelockSettings& Settings, int32 Port);
	FFramelockConfig(const FFramelockConfig&) = delete;
	FFramelockConfig& operator=(const FFramelockConfig&) = delete;

	/** So that the players' settings will do for a session that takes no seat and serves nobody. */
	void OnlyWatch()
	{
		Config.pacing = FRAMELOCK_PACING_GAME;
		Config.max_spectators = 0;
		Config.discoverable = 0;
		Config.check_prediction = 0;
	}

	const FramelockConfig& Get() const { return Config; }

private:
	std::string BindAddress;
	std::string GameId;
	std::string ServerAddress;
	std::string RelayAddress;
	framelock::Config Config;
};
