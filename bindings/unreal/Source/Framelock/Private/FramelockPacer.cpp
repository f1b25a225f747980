#include "FramelockPacer.h"

#include "HAL/PlatformTime.h"

FFramelockPacer::FFramelockPacer(framelock::RawSession& InSession, const FramelockConfig& Config, EFramelockRole InRole)
	: Session(InSession)
	, Role(InRole)
	, LastSeconds(FPlatformTime::Seconds())
{
	if (Role == EFramelockRole::Player)
	{
		Clock = Config.pacing == FRAMELOCK_PACING_GAME ? EClock::EngineFrames : EClock::Library;
	}
}

void FFramelockPacer::BeginEngineFrame()
{
	CatchUpUntilSeconds.reset();
	if (Clock == EClock::Library)
	{
		// The library makes up 100 ms, which is 24 ticks at its top rate. A simulation that is slower
		// than real time would otherwise never let the engine draw.
		TicksLeft = 24;
		return;
	}
	TicksOwed += TicksSinceLastEngineFrame();
	// Ticks that stall are not owed later.
	TicksLeft = static_cast<int32>(TicksOwed);
	TicksOwed -= TicksLeft;
}

bool FFramelockPacer::TakeTick()
{
	// A handler may have paused the playback since this engine frame began.
	if (TicksLeft > 0 && PlaybackSpeed > 0 && (Clock != EClock::Library || Session.tick_due()))
	{
		TicksLeft--;
		return true;
	}
	return IsBehind() && HasTimeToCatchUp();
}

bool FFramelockPacer::WantsInput(bool bTickIsDue) const
{
	return !IsPlayback() && (bTickIsDue || (Clock == EClock::Library && Session.input_due()));
}

bool FFramelockPacer::IsBehind() const
{
	switch (Role)
	{
	case EFramelockRole::Player:
		// A session given to Run may be a spectator's, which has not asked to hurry.
		return Session.is_behind() && (Session.stats().joining != 0 || Session.replay_info());
	case EFramelockRole::LiveSpectator:
		return PlaybackSpeed >= 1 && Session.is_behind();
	case EFramelockRole::Replay:
		return Session.is_behind();
	default:
		return false;
	}
}

void FFramelockPacer::StopPlayback()
{
	if (IsPlayback())
	{
		Clock = EClock::EngineFrames;
		PlaybackSpeed = 1;
	}
}

double FFramelockPacer::TicksSinceLastEngineFrame()
{
	const framelock::Stats Stats = Session.stats();
	const double MatchSpeed = Stats.speed_percent / 100.0;
	if (Clock == EClock::EngineFrames)
	{
		return MatchSpeed;
	}
	// As in a live match, a hitch is made up only so far.
	constexpr double LongestSeconds = 0.1;
	const double Now = FPlatformTime::Seconds();
	const double Elapsed = FMath::Min(Now - std::exchange(LastSeconds, Now), LongestSeconds);
	return Elapsed * PlaybackSpeed * MatchSpeed * Stats.tick_rate_numerator / Stats.tick_rate_denominator;
}

bool FFramelockPacer::HasTimeToCatchUp()
{
	// The engine still draws. The first extra tick is always run, so even a slow game gains.
	constexpr double BudgetSeconds = 0.025;
	const double Now = FPlatformTime::Seconds();
	if (!CatchUpUntilSeconds)
	{
		CatchUpUntilSeconds = Now + BudgetSeconds;
	}
	return Now < *CatchUpUntilSeconds;
}
