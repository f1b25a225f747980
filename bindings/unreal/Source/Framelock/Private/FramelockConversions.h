// Between the Blueprint types and those of C.
#pragma once

#include "FramelockSubsystem.h"

namespace FramelockConversions
{
static_assert(static_cast<int>(EFramelockDelayMode::Adaptive) == FRAMELOCK_DELAY_ADAPTIVE);
static_assert(static_cast<int>(EFramelockPacing::Subframe) == FRAMELOCK_PACING_SUBFRAME);
static_assert(static_cast<int>(EFramelockState::Ended) == FRAMELOCK_STATE_ENDED);
static_assert(static_cast<int>(EFramelockEndReason::RouteClosed) == FRAMELOCK_END_ROUTE_CLOSED);

/** All but the strings. A negative count turns into a huge one, which the library refuses. */
inline framelock::Config ToConfig(const FFramelockSettings& Settings)
{
	framelock::Config Config;
	for (int32 Index = 0; Index < Settings.Key.Num() && Index < FRAMELOCK_KEY_SIZE; Index++)
	{
		Config.key[Index] = Settings.Key[Index];
	}
	Config.input_size = static_cast<uint32>(Settings.InputSize);
	Config.tick_rate_numerator = static_cast<uint32>(Settings.TickRate);
	Config.delay_mode = static_cast<uint32>(Settings.DelayMode);
	Config.delay_frames = static_cast<uint32>(Settings.DelayFrames);
	Config.min_delay_frames = static_cast<uint32>(Settings.MinDelayFrames);
	Config.max_delay_frames = static_cast<uint32>(Settings.MaxDelayFrames);
	Config.frozen_price_ms = Settings.FrozenPriceMs;
	Config.pacing = static_cast<uint32>(Settings.Pacing);
	Config.auto_ready = Settings.bAutoReady ? 1 : 0;
	Config.connect_timeout_ms = static_cast<uint32>(Settings.ConnectTimeoutMs);
	Config.disconnect_timeout_ms = static_cast<uint32>(Settings.DisconnectTimeoutMs);
	Config.fake_lag_ms = static_cast<uint32>(Settings.FakeLagMs);
	Config.fake_jitter_ms = static_cast<uint32>(Settings.FakeJitterMs);
	Config.fake_loss_percent = Settings.FakeLossPercent;
	return Config;
}

inline float ToMs(uint64 Microseconds)
{
	return static_cast<float>(Microseconds) / 1000.0f;
}

inline FFramelockNetStats ToNetStats(const framelock::Stats& Stats)
{
	FFramelockNetStats Net;
	Net.Frames = static_cast<int32>(Stats.frames);
	Net.DelayFrames = static_cast<int32>(Stats.delay_frames);
	Net.DelayMs = ToMs(Stats.delay_us);
	Net.RoundTripMs = ToMs(Stats.round_trip_us);
	Net.JitterMs = ToMs(Stats.jitter_us);
	Net.LossPercent = Stats.loss_percent;
	Net.Stalls = static_cast<int32>(Stats.stalls);
	Net.StalledMs = ToMs(Stats.stalled_us);
	Net.WaitingFor = static_cast<int32>(Stats.waiting_for);
	Net.BytesSent = static_cast<int64>(Stats.bytes_sent);
	Net.BytesReceived = static_cast<int64>(Stats.bytes_received);
	return Net;
}

inline EFramelockEndReason ToEndReason(uint32 Reason)
{
	return Reason <= FRAMELOCK_END_ROUTE_CLOSED ? static_cast<EFramelockEndReason>(Reason) : EFramelockEndReason::Other;
}
}
