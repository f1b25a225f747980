// Recording, and the playback of replays and of a match that is watched.
#include "FramelockConversions.h"
#include "FramelockSubsystem.h"
#include "HAL/PlatformTime.h"

bool UFramelockSubsystem::RecordToFile(const FString& Path, const TArray<uint8>& Metadata)
{
	return HasSession()
		&& Succeeded(Session.record_to_file(TCHAR_TO_UTF8(*Path), Metadata.GetData(), static_cast<size_t>(Metadata.Num())));
}

bool UFramelockSubsystem::RecordToMemory(int32 Capacity, const TArray<uint8>& Metadata)
{
	if (Capacity <= 0)
	{
		return Fail(TEXT("Capacity must be a positive number of bytes"));
	}
	return HasSession()
		&& Succeeded(Session.record_to_memory(static_cast<size_t>(Capacity), Metadata.GetData(), static_cast<size_t>(Metadata.Num())));
}

bool UFramelockSubsystem::StopRecording()
{
	return !Session || Succeeded(Session.stop_recording());
}

bool UFramelockSubsystem::GetRecording(TArray<uint8>& Recording)
{
	const auto Bytes = Session ? Session.recording() : std::nullopt;
	Recording = Bytes ? FramelockConversions::ToArray(*Bytes) : TArray<uint8>();
	return Bytes || Fail(TEXT("there is no recording in memory; call RecordToMemory before the match"));
}

bool UFramelockSubsystem::PlayReplay(const FString& Path, const FString& GameId)
{
	if (!CanStart())
	{
		return false;
	}
	const FTCHARToUTF8 GameIdUtf8(*GameId);
	framelock::Config Config;
	Config.game_id = GameIdUtf8.Get();
	return StartReplay(Session.open_replay(TCHAR_TO_UTF8(*Path), Config), Config);
}

bool UFramelockSubsystem::PlayReplayFromMemory(const TArray<uint8>& Replay, const FString& GameId)
{
	if (!CanStart())
	{
		return false;
	}
	const FTCHARToUTF8 GameIdUtf8(*GameId);
	framelock::Config Config;
	Config.game_id = GameIdUtf8.Get();
	return StartReplay(Session.open_replay_memory(Replay.GetData(), static_cast<size_t>(Replay.Num()), Config), Config);
}

bool UFramelockSubsystem::StartReplay(framelock::Result Opened, framelock::Config Config)
{
	if (!Started(Opened))
	{
		return false;
	}
	const FFramelockReplayInfo Info = GetReplayInfo();
	Config.input_size = static_cast<uint32>(Info.InputSize);
	Adopt(Config);
	StartPlayback(Info.TickRate);
	return true;
}

FFramelockReplayInfo UFramelockSubsystem::GetReplayInfo() const
{
	FFramelockReplayInfo Info;
	if (const auto Replay = Session ? Session.replay_info() : std::nullopt)
	{
		Info.PlayerCount = static_cast<int32>(Replay->player_count);
		Info.InputSize = static_cast<int32>(Replay->input_size);
		Info.TickRate = static_cast<float>(Replay->tick_rate_numerator) / static_cast<float>(Replay->tick_rate_denominator);
		Info.Frames = static_cast<int32>(Replay->frames);
		Info.bCutShort = Replay->cut_short != 0;
		Info.Metadata = FramelockConversions::ToArray(Session.replay_metadata().value_or(framelock::Bytes()));
	}
	return Info;
}

bool UFramelockSubsystem::SetPlaybackSpeed(float Speed)
{
	if (!bActive || !Playback)
	{
		return Fail(TEXT("nothing is being played back; call PlayReplay or Spectate first"));
	}
	if (!(Speed >= 0 && Speed <= 1000))
	{
		return Fail(TEXT("Speed must be from 0 to 1000"));
	}
	Playback->Speed = Speed;
	return true;
}

void UFramelockSubsystem::StartPlayback(double FramesPerSecond)
{
	Playback = FPlayback{FramesPerSecond, 1, FPlatformTime::Seconds(), 0};
}

void UFramelockSubsystem::TickPlayback()
{
	// As in a live match, a hitch is made up only so far.
	constexpr double LongestSeconds = 0.1;
	const double Now = FPlatformTime::Seconds();
	const double Elapsed = Now - std::exchange(Playback->LastSeconds, Now);
	Playback->FramesDue += (Elapsed < LongestSeconds ? Elapsed : LongestSeconds) * Playback->Speed * Playback->FramesPerSecond;
	// Frames that have not arrived are not owed later.
	int32 Due = static_cast<int32>(Playback->FramesDue);
	Playback->FramesDue -= Due;
	// The last turn steps nothing, and raises events during a pause. A handler may pause or leave.
	while (RunTick(Due > 0) && bActive && Playback && Playback->Speed > 0)
	{
		Due--;
	}
}
