// From the types of C to those of Blueprints.
#pragma once

#include "FramelockSearchSubsystem.h"
#include "FramelockSubsystem.h"

namespace FramelockConversions
{
inline float ToMs(uint64 Microseconds)
{
	return static_cast<float>(Microseconds) / 1000.0f;
}

inline TArray<int32> ToSeats(uint32 Mask)
{
	TArray<int32> Seats;
	for (int32 Seat = 0; Seat < FRAMELOCK_MAX_HUB_PLAYERS; Seat++)
	{
		if (((Mask >> Seat) & 1u) != 0)
		{
			Seats.Add(Seat);
		}
	}
	return Seats;
}

/** A newer library may give a value beyond the last that we know. */
template <class EnumType>
EnumType ToEnum(uint32 Value, EnumType Last)
{
	return Value <= static_cast<uint32>(Last) ? static_cast<EnumType>(Value) : EnumType::Other;
}

inline EFramelockPath ToPath(uint32 Path)
{
	return ToEnum(Path, EFramelockPath::WebSocket);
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
	Net.MatchDataSize = static_cast<int32>(Stats.match_data_size);
	Net.MatchDataDone = static_cast<int32>(Stats.match_data_done);
	Net.Leader = static_cast<int32>(Stats.leader);
	Net.PausedBy = static_cast<int32>(Stats.paused_by);
	Net.SpeedPercent = static_cast<int32>(Stats.speed_percent);
	Net.UnsureFrames = static_cast<int32>(Stats.unsure_frames);
	Net.RedoneFrames = static_cast<int64>(Stats.redone_frames);
	Net.PeersWithoutChecksums = ToSeats(Stats.peers_without_checksums);
	Net.ExcessFrames = static_cast<int32>(Stats.excess_frames);
	Net.Path = ToPath(Stats.path);
	Net.PlayerCount = static_cast<int32>(Stats.player_count);
	Net.bIsHost = Stats.is_host != 0;
	return Net;
}

inline TArray<uint8> ToArray(const framelock::Bytes& Bytes)
{
	return TArray<uint8>(Bytes.data(), static_cast<int32>(Bytes.size()));
}

/** False, with no bytes, if there is nothing. */
inline bool CopyOut(const std::optional<framelock::Bytes>& Bytes, TArray<uint8>& Out)
{
	Out = Bytes ? ToArray(*Bytes) : TArray<uint8>();
	return Bytes.has_value();
}

inline size_t SizeOf(const TArray<uint8>& Bytes)
{
	return static_cast<size_t>(Bytes.Num());
}

inline FString ToText(const std::optional<std::string>& Text)
{
	return Text ? FString(UTF8_TO_TCHAR(Text->c_str())) : FString();
}

inline float ToRate(uint32 Numerator, uint32 Denominator)
{
	return static_cast<float>(Numerator) / static_cast<float>(Denominator);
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
	Player.bRelayed = Stats.relayed != 0;
	Player.Path = ToPath(Stats.path);
	Player.RoundTripMs = ToMs(Stats.round_trip_us);
	Player.LossPercent = Stats.loss_percent;
	Player.StandInFrames = static_cast<int64>(Stats.stand_in_frames);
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

inline FFramelockReplayInfo ToReplayInfo(const framelock::ReplayInfo& Replay)
{
	FFramelockReplayInfo Info;
	Info.PlayerCount = static_cast<int32>(Replay.player_count);
	Info.InputSize = static_cast<int32>(Replay.input_size);
	Info.TickRate = ToRate(Replay.tick_rate_numerator, Replay.tick_rate_denominator);
	Info.Frames = static_cast<int32>(Replay.frames);
	Info.bCutShort = Replay.cut_short != 0;
	Info.FirstFrame = static_cast<int32>(Replay.first_frame);
	Info.KeyFrames = static_cast<int32>(Replay.key_frames);
	Info.bFinished = Replay.finished != 0;
	Info.VerifiedFrames = static_cast<int32>(Replay.verified_frames);
	return Info;
}

inline FFramelockListing ToListing(const framelock::Listing& Found)
{
	FFramelockListing Listing;
	Listing.Address = UTF8_TO_TCHAR(Found.address);
	Listing.Description = UTF8_TO_TCHAR(Found.description);
	Listing.bCompatible = Found.compatible != 0;
	Listing.PlayerCount = static_cast<int32>(Found.player_count);
	Listing.TickRate = ToRate(Found.tick_rate_numerator, Found.tick_rate_denominator);
	Listing.DelayMode = static_cast<EFramelockDelayMode>(Found.delay_mode);
	Listing.FreeSeats = static_cast<int32>(Found.free_seats);
	Listing.SpectatorPlaces = static_cast<int32>(Found.spectator_places);
	Listing.bUnderWay = Found.under_way != 0;
	Listing.bNeedsKey = Found.needs_key != 0;
	Listing.RoundTripMs = ToMs(Found.round_trip_us);
	Listing.Code = UTF8_TO_TCHAR(Found.code);
	Listing.Topology = static_cast<EFramelockTopology>(Found.topology);
	return Listing;
}

inline EFramelockEndReason ToEndReason(uint32 Reason)
{
	return ToEnum(Reason, EFramelockEndReason::LoginRefused);
}

inline FFramelockEnd ToEnd(const framelock::End& End)
{
	FFramelockEnd Told;
	Told.Reason = ToEndReason(End.reason);
	Told.Peer = static_cast<int32>(End.peer);
	Told.AgreedFrames = static_cast<int32>(End.agreed_frames);
	Told.Text = UTF8_TO_TCHAR(End.text);
	Told.Mismatch = ToEnum(End.mismatch, EFramelockMismatch::Topology);
	Told.Denial = ToEnum(End.denial, EFramelockDenial::OtherAddress);
	Told.SystemError = End.system_error;
	return Told;
}
}
