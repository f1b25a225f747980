// Recording and playing back.
#include "FramelockSubsystem.h"

#include "FramelockConfig.h"
#include "FramelockConversions.h"
#include "FramelockLoop.h"

bool UFramelockSubsystem::RecordToFile(const FString& Path, const TArray<uint8>& Metadata)
{
	return HasSession()
		&& Succeeded(Session.record_to_file(TCHAR_TO_UTF8(*Path), Metadata.GetData(), FramelockConversions::SizeOf(Metadata)));
}

bool UFramelockSubsystem::RecordToMemory(int32 Capacity, const TArray<uint8>& Metadata)
{
	if (Capacity <= 0)
	{
		return Fail(TEXT("Capacity must be a positive number of bytes"));
	}
	return HasSession()
		&& Succeeded(Session.record_to_memory(static_cast<size_t>(Capacity), Metadata.GetData(), FramelockConversions::SizeOf(Metadata)));
}

bool UFramelockSubsystem::StopRecording()
{
	return !Session || Succeeded(Session.stop_recording());
}

bool UFramelockSubsystem::GetRecording(TArray<uint8>& Recording)
{
	return FramelockConversions::CopyOut(Session ? Session.recording() : std::nullopt, Recording)
		|| Fail(TEXT("there is no recording in memory; call RecordToMemory before the match"));
}

/** Here an empty GameId takes any replay, where in the settings it stands for this project's. */
static FramelockConfig AnyReplayOf(const char* GameId, FramelockConfig Config)
{
	Config.game_id = GameId;
	Config.input_size = 0;
	// This allows any number of seats.
	Config.topology = FRAMELOCK_TOPOLOGY_HUB;
	return Config;
}

bool UFramelockSubsystem::PlayReplay(const FString& Path, const FString& GameId)
{
	return StartReplay(FFramelockSettings(), [&](const FramelockConfig& Config) {
		return Session.open_replay(TCHAR_TO_UTF8(*Path), AnyReplayOf(TCHAR_TO_UTF8(*GameId), Config));
	});
}

bool UFramelockSubsystem::PlayReplayFromMemory(const TArray<uint8>& Replay, const FString& GameId)
{
	return StartReplay(FFramelockSettings(), [&](const FramelockConfig& Config) {
		return Session.open_replay_memory(Replay.GetData(), FramelockConversions::SizeOf(Replay), AnyReplayOf(TCHAR_TO_UTF8(*GameId), Config));
	});
}

bool UFramelockSubsystem::OpenReplay(const FFramelockSettings& Settings, const FString& Path)
{
	return StartReplay(Settings, [&](const FramelockConfig& Config) { return Session.open_replay(TCHAR_TO_UTF8(*Path), Config); });
}

bool UFramelockSubsystem::OpenReplayFromMemory(const FFramelockSettings& Settings, const TArray<uint8>& Replay)
{
	return StartReplay(Settings, [&](const FramelockConfig& Config) {
		return Session.open_replay_memory(Replay.GetData(), FramelockConversions::SizeOf(Replay), Config);
	});
}

bool UFramelockSubsystem::StartReplay(const FFramelockSettings& Settings, TFunctionRef<framelock::Result(const FramelockConfig&)> Open)
{
	if (!CanStart())
	{
		return false;
	}
	FFramelockConfig Converted(Settings, 0);
	Converted.OnlyWatch();
	const framelock::Result Opened = Open(Converted.Get());
	if (failed(Opened))
	{
		return Started(Opened);
	}
	FramelockConfig Config = Converted.Get();
	Config.input_size = Session.replay_info().value_or(framelock::ReplayInfo{}).input_size;
	Loop = MakePimpl<FFramelockLoop>(*this, Config, EFramelockRole::Replay);
	return Started(Opened);
}

bool UFramelockSubsystem::SeekReplay(int32 Frame)
{
	if (!Session || !Session.replay_info())
	{
		return HasLibrary() && Fail(TEXT("there is no replay; call PlayReplay or OpenReplay first"));
	}
	if (!Loop->Seek(static_cast<uint32>(Frame)))
	{
		return false;
	}
	// A replay that was over plays again.
	SetActive(true);
	return true;
}

bool UFramelockSubsystem::SetPlaybackSpeed(float Speed)
{
	if (!bActive || !Loop->GetPacer().IsPlayback())
	{
		return Fail(TEXT("nothing is being played back; call PlayReplay or Spectate first"));
	}
	if (!(Speed >= 0 && Speed <= 1000))
	{
		return Fail(TEXT("Speed must be from 0 to 1000"));
	}
	Loop->GetPacer().SetPlaybackSpeed(Speed);
	return true;
}

FFramelockReplayInfo UFramelockSubsystem::GetReplayInfo() const
{
	FFramelockReplayInfo Info;
	if (const auto Replay = Session ? Session.replay_info() : std::nullopt)
	{
		Info = FramelockConversions::ToReplayInfo(*Replay);
		FramelockConversions::CopyOut(Session.replay_metadata(), Info.Metadata);
	}
	return Info;
}
