#pragma once

#include "CoreMinimal.h"

THIRD_PARTY_INCLUDES_START
#include <framelock.hpp>
THIRD_PARTY_INCLUDES_END

enum class EFramelockRole : uint8
{
	Player,
	Spectator,
	/** A spectator that catches up to the present. */
	LiveSpectator,
	Replay,
};

/**
 * Asks the library whether to tick, and adds what it does not know of: the playback speed of a replay
 * or a spectator, and a time limit on catching up. It never uses DeltaTime, which is dilated.
 */
class FFramelockPacer
{
public:
	FFramelockPacer(framelock::RawSession& InSession, const FramelockConfig& Config, EFramelockRole InRole);

	void BeginEngineFrame();
	/** Whether to run one more tick in this engine frame. */
	bool TakeTick();
	/** Under sub-frame pacing, input is wanted between ticks too. */
	bool WantsInput(bool bTickIsDue) const;
	/** Whether extra ticks are run to catch up. */
	bool IsBehind() const;

	bool IsPlayback() const { return bPlayback; }
	void SetPlaybackSpeed(double Speed) { PlaybackSpeed = Speed; }
	void StopPlayback() { bPlayback = false; }

private:
	bool TakePlaybackTick();
	double PlaybackTicksSinceLastEngineFrame();
	bool HasTimeToCatchUp();

	framelock::RawSession& Session;
	const EFramelockRole Role;
	const bool bGamePaced;
	/** The library gives a replay's or a spectator's frames as fast as they are asked for, so we time them. */
	bool bPlayback;
	uint32 TicksRun = 0;
	double PlaybackSpeed = 1;
	double LastSeconds = 0;
	/** The part of a playback tick that is carried to the next engine frame. */
	double TicksOwed = 0;
	int32 PlaybackTicksLeft = 0;
	std::optional<double> CatchUpUntilSeconds;
};
