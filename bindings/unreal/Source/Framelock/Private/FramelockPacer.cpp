#include "FramelockPacer.h"

#include "HAL/PlatformTime.h"

FFramelockPacer::FFramelockPacer(framelock::RawSession& InSession, const FramelockConfig& Config, EFramelockRole InRole)
	: Session(InSession)
	, Role(InRole)
	, bGamePaced(Config.pacing == FRAMELOCK_PACING_GAME)
	, bPlayback(InRole != EFramelockRole::Player)
	, LastSeconds(FPlatformTime::Seconds())
{
}

void FFramelockPacer::BeginEngineFrame()
{
	TicksRun = 0;
	CatchUpUntilSeconds.reset();
	if (bPlayback)
	{
		TicksOwed += PlaybackTicksSinceLastEngineFrame();
		// Ticks that stall are not made up later.
		PlaybackTicksLeft = static_cast<int32>(TicksOwed);
		TicksOwed -= PlaybackTicksLeft;
	}
}

bool FFramelockPacer::TakeTick()
{
	if (bPlayback)
	{
		return TakePlaybackTick();
	}
	uint32 CatchUpTicks = 0;
	if (IsBehind())
	{
		// One extra tick is always allowed, so that even a slow game catches up.
		CatchUpTicks = HasTimeToCatchUp() ? UINT32_MAX : 1;
	}
	return Session.should_tick(TicksRun++, CatchUpTicks);
}

bool FFramelockPacer::TakePlaybackTick()
{
	// A handler may have paused the playback since this engine frame began.
	if (PlaybackTicksLeft > 0 && PlaybackSpeed > 0)
	{
		PlaybackTicksLeft--;
		return true;
	}
	return IsBehind() && HasTimeToCatchUp();
}

bool FFramelockPacer::WantsInput(bool bTickIsDue) const
{
	return !bPlayback && (bTickIsDue || (!bGamePaced && Session.input_due()));
}

bool FFramelockPacer::IsBehind() const
{
	switch (Role)
	{
	case EFramelockRole::Player:
		// A session given to Run may be a spectator's, which has not asked to catch up.
		return Session.is_behind()
			&& (Session.local_player() != FRAMELOCK_NOBODY || Session.stats().is_host != 0 || Session.replay_info());
	case EFramelockRole::LiveSpectator:
		return (!bPlayback || PlaybackSpeed >= 1) && Session.is_behind();
	case EFramelockRole::Replay:
		return Session.is_behind();
	default:
		return false;
	}
}

double FFramelockPacer::PlaybackTicksSinceLastEngineFrame()
{
	const framelock::Stats Stats = Session.stats();
	const double MatchSpeed = Stats.speed_percent / 100.0;
	// As in a live match, only a limited part of a hitch is made up.
	constexpr double LongestSeconds = 0.1;
	const double Now = FPlatformTime::Seconds();
	const double Elapsed = FMath::Min(Now - std::exchange(LastSeconds, Now), LongestSeconds);
	return Elapsed * PlaybackSpeed * MatchSpeed * Stats.tick_rate_numerator / Stats.tick_rate_denominator;
}

bool FFramelockPacer::HasTimeToCatchUp()
{
	// Counted from the first call in an engine frame, so that the engine still draws.
	constexpr double BudgetSeconds = 0.025;
	const double Now = FPlatformTime::Seconds();
	if (!CatchUpUntilSeconds)
	{
		CatchUpUntilSeconds = Now + BudgetSeconds;
	}
	return Now < *CatchUpUntilSeconds;
}
