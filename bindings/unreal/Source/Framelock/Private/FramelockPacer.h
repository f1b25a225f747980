#pragma once

#include "CoreMinimal.h"

THIRD_PARTY_INCLUDES_START
#include <framelock.hpp>
THIRD_PARTY_INCLUDES_END

enum class EFramelockRole : uint8
{
	Player,
	Spectator,
	/** A spectator that hurries to the present. */
	LiveSpectator,
	Replay,
};

/** Decides how many ticks an engine frame runs. It never goes by DeltaTime, which is dilated. */
class FFramelockPacer
{
public:
	FFramelockPacer(framelock::RawSession& InSession, const FramelockConfig& Config, EFramelockRole InRole);

	void BeginEngineFrame();
	/** Whether to run one more tick in this engine frame. */
	bool TakeTick();
	/** Under sub-frame pacing, input is wanted between ticks too. */
	bool WantsInput(bool bTickIsDue) const;
	/** Whether frames are hurried through. */
	bool IsBehind() const;

	bool IsPlayback() const { return Clock == EClock::Playback; }
	void SetPlaybackSpeed(double Speed) { PlaybackSpeed = Speed; }
	void StopPlayback();

private:
	enum class EClock : uint8
	{
		Library,
		EngineFrames,
		/** The library gives a replay's or a spectator's frames as fast as they are asked for. */
		Playback,
	};

	double TicksSinceLastEngineFrame();
	bool HasTimeToCatchUp();

	framelock::RawSession& Session;
	const EFramelockRole Role;
	EClock Clock = EClock::Playback;
	double PlaybackSpeed = 1;
	double LastSeconds = 0;
	/** The part of a tick that is carried to the next engine frame. */
	double TicksOwed = 0;
	int32 TicksLeft = 0;
	std::optional<double> CatchUpUntilSeconds;
};
