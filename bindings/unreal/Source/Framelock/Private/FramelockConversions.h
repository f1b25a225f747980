// Between the Blueprint types and those of C.
#pragma once

#include "FramelockSubsystem.h"

namespace FramelockConversions
{
static_assert(static_cast<int>(EFramelockDelayMode::Adaptive) == FRAMELOCK_DELAY_ADAPTIVE);
static_assert(static_cast<int>(EFramelockPacing::Subframe) == FRAMELOCK_PACING_SUBFRAME);
static_assert(static_cast<int>(EFramelockState::Ended) == FRAMELOCK_STATE_ENDED);
static_assert(static_cast<int>(EFramelockEndReason::JoinInterrupted) == FRAMELOCK_END_JOIN_INTERRUPTED);
static_assert(static_cast<int>(EFramelockRecordingStop::WriteFailed) == FRAMELOCK_RECORDING_WRITE_FAILED);

/** All but the strings. A negative count turns into a huge one, which the library refuses. */
inline framelock::Config ToConfig(const FFramelockSettings& Settings)
{
	framelock::Config Config;
	for (int32 Index = 0; Index < Settings.Key.Num() && Index < FRAMELOCK_KEY_SIZE; Index++)
	{
		Config.key[Index] = Settings.Key[Index];
	}
	Config.player_count = static_cast<uint32>(Settings.PlayerCount);
	Config.user_id = static_cast<uint64>(Settings.UserId);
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
	Config.share_addresses = Settings.bShareAddresses ? 1 : 0;
	Config.max_spectators = static_cast<uint32>(Settings.MaxSpectators);
	Config.spectator_delay_ms = static_cast<uint32>(Settings.SpectatorDelayMs);
	Config.history_size = static_cast<uint32>(Settings.HistorySize);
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

inline TArray<uint8> ToArray(const framelock::Bytes& Bytes)
{
	return TArray<uint8>(Bytes.data(), static_cast<int32>(Bytes.size()));
}

inline TArray<int32> ToSeats(uint32 Mask)
{
	TArray<int32> Seats;
	for (int32 Seat = 0; Seat < FRAMELOCK_MAX_PLAYERS; Seat++)
	{
		if (((Mask >> Seat) & 1u) != 0)
		{
			Seats.Add(Seat);
		}
	}
	return Seats;
}

inline FFramelockPlayer ToPlayer(uint32 Seat, const framelock::PlayerStats& Stats)
{
	FFramelockPlayer Player;
	Player.Player = static_cast<int32>(Seat);
	Player.Peer = static_cast<int32>(Stats.peer);
	Player.UserId = static_cast<int64>(Stats.user_id);
	Player.bLocal = Stats.local != 0;
	Player.bReady = Stats.ready != 0;
	Player.bInterrupted = Stats.interrupted != 0;
	Player.bForwarded = Stats.forwarded != 0;
	Player.RoundTripMs = ToMs(Stats.round_trip_us);
	Player.LossPercent = Stats.loss_percent;
	return Player;
}

inline FFramelockMatchInfo ToMatchInfo(const framelock::MatchInfo& Match)
{
	FFramelockMatchInfo Info;
	Info.Number = static_cast<int32>(Match.number);
	Info.Id = static_cast<int64>(Match.id);
	Info.Seed = static_cast<int64>(Match.seed);
	Info.Digest = static_cast<int64>(Match.digest);
	Info.Frames = static_cast<int32>(Match.frames);
	Info.VerifiedFrames = static_cast<int32>(Match.verified_frames);
	Info.Players = ToSeats(Match.seats);
	Info.BufferedFrames = static_cast<int32>(Match.buffered_frames);
	return Info;
}

inline EFramelockRecordingStop ToRecordingStop(uint32 Reason)
{
	return Reason <= FRAMELOCK_RECORDING_WRITE_FAILED ? static_cast<EFramelockRecordingStop>(Reason) : EFramelockRecordingStop::Other;
}

inline EFramelockEndReason ToEndReason(uint32 Reason)
{
	return Reason <= FRAMELOCK_END_JOIN_INTERRUPTED ? static_cast<EFramelockEndReason>(Reason) : EFramelockEndReason::Other;
}
}
