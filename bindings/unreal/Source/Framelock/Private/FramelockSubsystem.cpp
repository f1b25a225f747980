// What the game calls. Each call checks, converts and passes on; FFramelockLoop runs the session.
#include "FramelockSubsystem.h"

#include "FramelockConfig.h"
#include "FramelockConversions.h"
#include "FramelockLoop.h"
#include "FramelockModule.h"
#include "FramelockWorldTick.h"

// In the engine

void UFramelockSubsystem::Initialize(FSubsystemCollectionBase& Collection)
{
	Super::Initialize(Collection);
	WorldTick = MakePimpl<FFramelockWorldTick>(*this, [this] { Advance(); });
}

void UFramelockSubsystem::Deinitialize()
{
	bActive = false;
	bWasStalled = false;
	WorldTick.Reset();
	Session.destroy();
	Super::Deinitialize();
}

TStatId UFramelockSubsystem::GetStatId() const
{
	RETURN_QUICK_DECLARE_CYCLE_STAT(UFramelockSubsystem, STATGROUP_Tickables);
}

ETickableTickType UFramelockSubsystem::GetTickableTickType() const
{
	return IsTemplate() ? ETickableTickType::Never : ETickableTickType::Conditional;
}

// This comes after the actors, so it only serves an engine frame in which there was no earlier chance.
void UFramelockSubsystem::Tick(float /*DeltaTime*/)
{
	if (!WorldTick || !WorldTick->TakeHasRun())
	{
		Advance();
	}
}

void UFramelockSubsystem::Advance()
{
	if (!bActive || Loop->Advance())
	{
		return;
	}
	FFramelockEnd Told;
	Told.Text = LastError;
	if (const auto End = Session.end())
	{
		Told = FramelockConversions::ToEnd(*End);
	}
	// Only after a fault is there anything to leave; the peers should not wait for us.
	Session.leave();
	bActive = false;
	OnEnded.Broadcast(Told);
}

void UFramelockSubsystem::SetStalled(bool bStalled)
{
	if (bStalled != bWasStalled)
	{
		bWasStalled = bStalled;
		OnStallChanged.Broadcast(bStalled);
	}
}

// Starting and leaving

bool UFramelockSubsystem::Host(const FFramelockSettings& Settings, int32 Port)
{
	return Create(Settings, Port, EFramelockRole::Player) && StartPair(0, nullptr);
}

bool UFramelockSubsystem::Join(const FFramelockSettings& Settings, const FString& Address)
{
	return Create(Settings, 0, EFramelockRole::Player) && StartPair(1, TCHAR_TO_UTF8(*Address));
}

bool UFramelockSubsystem::HostLobby(const FFramelockSettings& Settings, int32 Port, int32 LocalPlayers)
{
	return CreateAsHost(Settings, Port, LocalPlayers) && Started(Session.connect());
}

bool UFramelockSubsystem::JoinLobby(const FFramelockSettings& Settings, const FString& Address, int32 LocalPlayers)
{
	return Create(Settings, 0, EFramelockRole::Player)
		&& Started(Session.join(TCHAR_TO_UTF8(*Address), static_cast<uint32>(LocalPlayers)));
}

bool UFramelockSubsystem::Spectate(const FFramelockSettings& Settings, const FString& Address)
{
	return Create(Settings, 0, EFramelockRole::Spectator) && Started(Session.spectate(TCHAR_TO_UTF8(*Address)));
}

bool UFramelockSubsystem::HostRoom(const FFramelockSettings& Settings, int32 LocalPlayers)
{
	return CreateAsHost(Settings, 0, LocalPlayers) && Started(Session.open_room());
}

/** A code, an invite or a ticket says nothing of the host's settings, so whoever has one takes them. */
static FFramelockSettings FollowingTheHost(FFramelockSettings Settings)
{
	Settings.bFollowHost = true;
	return Settings;
}

bool UFramelockSubsystem::JoinRoom(const FFramelockSettings& Settings, const FString& Code, int32 LocalPlayers)
{
	return Create(FollowingTheHost(Settings), 0, EFramelockRole::Player)
		&& Started(Session.join_room(TCHAR_TO_UTF8(*Code), static_cast<uint32>(LocalPlayers)));
}

bool UFramelockSubsystem::SpectateRoom(const FFramelockSettings& Settings, const FString& Code)
{
	return Create(FollowingTheHost(Settings), 0, EFramelockRole::Spectator)
		&& Started(Session.spectate_room(TCHAR_TO_UTF8(*Code)));
}

bool UFramelockSubsystem::HostByInvite(const FFramelockSettings& Settings, int32 Port, int32 LocalPlayers)
{
	return CreateAsHost(Settings, Port, LocalPlayers) && StartedByInvite(Session.open_invites());
}

bool UFramelockSubsystem::JoinInvite(const FFramelockSettings& Settings, const FString& Invite, int32 LocalPlayers)
{
	return Create(FollowingTheHost(Settings), 0, EFramelockRole::Player)
		&& StartedByInvite(Session.join_invite(TCHAR_TO_UTF8(*Invite), static_cast<uint32>(LocalPlayers)));
}

bool UFramelockSubsystem::SpectateInvite(const FFramelockSettings& Settings, const FString& Invite)
{
	return Create(FollowingTheHost(Settings), 0, EFramelockRole::Spectator)
		&& StartedByInvite(Session.spectate_invite(TCHAR_TO_UTF8(*Invite)));
}

bool UFramelockSubsystem::Rejoin(const FFramelockSettings& Settings, const TArray<uint8>& Ticket, int32 Port)
{
	return Create(FollowingTheHost(Settings), Port, EFramelockRole::Player)
		&& Started(Session.rejoin(Ticket.GetData(), FramelockConversions::SizeOf(Ticket)));
}

bool UFramelockSubsystem::Run(framelock::RawSession&& Seated, const FramelockConfig& Config)
{
	const auto IsUnconnected = [&] { return !Seated || Seated.state() == framelock::State::Created; };
	if (!CanStart() || (IsUnconnected() && !Succeeded(Seated.connect())))
	{
		return false;
	}
	Session = MoveTemp(Seated);
	Loop = MakePimpl<FFramelockLoop>(*this, Config, EFramelockRole::Player);
	return Started(framelock::Result::Ok);
}

void UFramelockSubsystem::Leave()
{
	if (bActive)
	{
		Session.leave();
		// OnEnded comes from a step, which a paused playback never takes.
		Loop->GetPacer().StopPlayback();
	}
}

bool UFramelockSubsystem::Create(const FFramelockSettings& Settings, int32 Port, EFramelockRole Role)
{
	if (!CanStart())
	{
		return false;
	}
	if (Settings.Key.Num() != 0 && Settings.Key.Num() != FRAMELOCK_KEY_SIZE)
	{
		return Fail(TEXT("Key must be empty or the 32 bytes from GenerateKey"));
	}
	FFramelockConfig Converted(Settings, Port);
	if (Role == EFramelockRole::Spectator)
	{
		Converted.OnlyWatch();
		Role = Settings.bWatchLive ? EFramelockRole::LiveSpectator : Role;
	}
	if (!Succeeded(Session.create(Converted.Get())))
	{
		return false;
	}
	Loop = MakePimpl<FFramelockLoop>(*this, Converted.Get(), Role);
	return true;
}

bool UFramelockSubsystem::CreateAsHost(const FFramelockSettings& Settings, int32 Port, int32 LocalPlayers)
{
	if (LocalPlayers < 1 || LocalPlayers > Settings.PlayerCount)
	{
		return Fail(TEXT("LocalPlayers must be from 1 to PlayerCount"));
	}
	if (!Create(Settings, Port, EFramelockRole::Player))
	{
		return false;
	}
	framelock::Result Result = framelock::Result::Ok;
	for (int32 Player = 0; Player < Settings.PlayerCount && !failed(Result); Player++)
	{
		const uint32 Seat = static_cast<uint32>(Player);
		Result = Player < LocalPlayers ? Session.add_local_player(Seat) : Session.add_open_seat(Seat);
	}
	return !failed(Result) || Started(Result);
}

bool UFramelockSubsystem::StartPair(uint32 Seat, const char* Address)
{
	framelock::Result Result = Session.add_local_player(Seat);
	if (!failed(Result))
	{
		Result = Session.add_remote_player(1 - Seat, Address);
	}
	return Started(failed(Result) ? Result : Session.connect());
}

/** Begins to tick, or frees the port if starting failed. */
bool UFramelockSubsystem::Started(framelock::Result Result)
{
	bActive = Succeeded(Result);
	if (!bActive)
	{
		Session.destroy();
	}
	return bActive;
}

bool UFramelockSubsystem::StartedByInvite(framelock::Result Result)
{
	Loop->GetEvents().ExpectInvite();
	return Started(Result);
}

// The lobby

bool UFramelockSubsystem::AcceptReply(const FString& Reply)
{
	return HasSession() && Succeeded(Session.accept_reply(TCHAR_TO_UTF8(*Reply)));
}

bool UFramelockSubsystem::SetDescription(const FString& Description)
{
	return HasSession() && Succeeded(Session.set_description(TCHAR_TO_UTF8(*Description)));
}

bool UFramelockSubsystem::SetMatchData(const TArray<uint8>& Data)
{
	return HasSession() && Succeeded(Session.set_match_data(Data.GetData(), FramelockConversions::SizeOf(Data)));
}

bool UFramelockSubsystem::GetMatchData(TArray<uint8>& Data)
{
	return FramelockConversions::CopyOut(Session ? Session.match_data() : std::nullopt, Data)
		|| Decline(TEXT("the match's data is not here; read it in OnMatchData or OnMatchStarted"));
}

bool UFramelockSubsystem::SetLocalPlayerData(const TArray<uint8>& Data, int32 Index)
{
	return HasSession()
		&& Succeeded(Session.set_local_player_data(static_cast<uint32>(Index), Data.GetData(), FramelockConversions::SizeOf(Data)));
}

bool UFramelockSubsystem::GetPlayerData(int32 Player, TArray<uint8>& Data)
{
	return FramelockConversions::CopyOut(Session ? Session.player_data(static_cast<uint32>(Player)) : std::nullopt, Data)
		|| Decline(TEXT("there is no such player, or its data is not here; read it in OnPlayerData or OnMatchStarted"));
}

bool UFramelockSubsystem::SetReady(bool bReady)
{
	return HasSession() && Succeeded(Session.set_ready(bReady));
}

bool UFramelockSubsystem::AllowEmptySeats()
{
	return HasSession() && Succeeded(Session.allow_empty_seats());
}

bool UFramelockSubsystem::Kick(int32 Player)
{
	return HasSession() && Succeeded(Session.kick(static_cast<uint32>(Player)));
}

bool UFramelockSubsystem::SendPeerMessage(const TArray<uint8>& Message)
{
	return HasSession() && Queued(Session.send_message(Message.GetData(), FramelockConversions::SizeOf(Message)));
}

bool UFramelockSubsystem::GenerateKey(TArray<uint8>& Key)
{
	if (!HasLibrary())
	{
		return false;
	}
	Key.Init(0, FRAMELOCK_KEY_SIZE);
	return Succeeded(framelock::Result{framelock_generate_key(Key.GetData())});
}

bool UFramelockSubsystem::DeriveSpectatorKey(const TArray<uint8>& Key, TArray<uint8>& SpectatorKey)
{
	if (Key.Num() != FRAMELOCK_KEY_SIZE)
	{
		return Fail(TEXT("Key must be the 32 bytes from GenerateKey"));
	}
	// A copy, since the two may be one array.
	const TArray<uint8> PlayersKey(Key.GetData(), Key.Num());
	SpectatorKey.Init(0, FRAMELOCK_KEY_SIZE);
	return HasLibrary() && Succeeded(framelock::Result{framelock_derive_spectator_key(PlayersKey.GetData(), SpectatorKey.GetData())});
}

// The match

bool UFramelockSubsystem::SetLocalInput(int32 Player, const TArray<uint8>& Input)
{
	return TakesInputFor(Player)
		&& Succeeded(Session.set_held_input(static_cast<uint32>(Player), Input.GetData(), FramelockConversions::SizeOf(Input)));
}

bool UFramelockSubsystem::TapLocalInput(int32 Player, const TArray<uint8>& Bits)
{
	return TakesInputFor(Player)
		&& Succeeded(Session.tap_input(static_cast<uint32>(Player), Bits.GetData(), FramelockConversions::SizeOf(Bits)));
}

bool UFramelockSubsystem::GetFrameInput(int32 Player, TArray<uint8>& Input) const
{
	Input.Init(0, Loop ? Loop->GetInputSize() : 0);
	return Session && Loop->ReadInput(static_cast<uint32>(Player), Input);
}

bool UFramelockSubsystem::SendCommand(int32 Player, const TArray<uint8>& Command)
{
	return HasSession()
		&& Queued(Session.send_command(static_cast<uint32>(Player), Command.GetData(), FramelockConversions::SizeOf(Command)));
}

TArray<FFramelockCommand> UFramelockSubsystem::GetFrameCommands() const
{
	TArray<FFramelockCommand> Commands;
	while (const auto Found = Session ? Loop->ReadCommand(static_cast<uint32>(Commands.Num())) : std::nullopt)
	{
		FFramelockCommand Command;
		Command.Player = static_cast<int32>(Found->player);
		Command.Bytes = FramelockConversions::ToArray(Found->bytes);
		Commands.Add(MoveTemp(Command));
	}
	return Commands;
}

bool UFramelockSubsystem::SetChecksum(int64 Checksum)
{
	return HasSession() && Succeeded(Loop->SetChecksum(static_cast<uint64>(Checksum)));
}

bool UFramelockSubsystem::FinishMatch(int32 LastFrame)
{
	if (bActive && Loop->IsGuessing())
	{
		return Fail(TEXT("a predicted frame may be taken back; call FinishMatch from OnFrame"));
	}
	return HasSession() && Succeeded(Session.finish_match(static_cast<uint32>(LastFrame)));
}

bool UFramelockSubsystem::FinishMatchOnComingFrame()
{
	return FinishMatch(static_cast<int32>(FRAMELOCK_COMING_FRAME));
}

bool UFramelockSubsystem::GiveSnapshot(const TArray<uint8>& State)
{
	return HasSession() && Succeeded(Session.give_snapshot(State.GetData(), FramelockConversions::SizeOf(State)));
}

bool UFramelockSubsystem::SetMatchPaused(bool bPaused)
{
	return HasSession() && Queued(Session.set_paused(bPaused));
}

bool UFramelockSubsystem::SetMatchSpeed(int32 Percent)
{
	return HasSession() && Queued(Session.set_speed(static_cast<uint32>(Percent)));
}

bool UFramelockSubsystem::SetPredictionFrames(int32 Frames)
{
	return HasSession() && Succeeded(Session.set_prediction_frames(static_cast<uint32>(Frames)));
}

bool UFramelockSubsystem::SetDelay(int32 Frames)
{
	return HasSession() && Succeeded(Session.set_delay(static_cast<uint32>(Frames)));
}

bool UFramelockSubsystem::SetDelayBounds(int32 MinFrames, int32 MaxFrames)
{
	return HasSession() && Succeeded(Session.set_delay_bounds(static_cast<uint32>(MinFrames), static_cast<uint32>(MaxFrames)));
}

bool UFramelockSubsystem::HoldDelay(bool bHold)
{
	return HasSession() && Succeeded(Session.hold_delay(bHold));
}

bool UFramelockSubsystem::SetAnalogMask(const TArray<uint8>& Mask)
{
	return HasSession() && Succeeded(Session.set_analog_mask(Mask.GetData(), FramelockConversions::SizeOf(Mask)));
}

bool UFramelockSubsystem::SetLatchMask(const TArray<uint8>& Mask)
{
	return HasSession() && Succeeded(Session.set_latch_mask(Mask.GetData(), FramelockConversions::SizeOf(Mask)));
}

// Replays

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
	if (!Started(Open(Converted.Get())))
	{
		return false;
	}
	FramelockConfig Config = Converted.Get();
	Config.input_size = Session.replay_info().value_or(framelock::ReplayInfo{}).input_size;
	Loop = MakePimpl<FFramelockLoop>(*this, Config, EFramelockRole::Replay);
	return true;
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
	bActive = true;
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

// For the screen

TArray<FFramelockPlayer> UFramelockSubsystem::GetPlayers() const
{
	TArray<FFramelockPlayer> Players;
	for (uint32 Seat = 0; Session && Seat < FRAMELOCK_MAX_PLAYERS; Seat++)
	{
		const auto Stats = Session.player_stats(Seat);
		if (Stats && Stats->peer != FRAMELOCK_NOBODY)
		{
			Players.Add(FramelockConversions::ToPlayer(Seat, *Stats));
		}
	}
	return Players;
}

FFramelockMatchInfo UFramelockSubsystem::GetMatchInfo() const
{
	const auto Match = Session ? Session.match_info() : std::nullopt;
	return Match ? FramelockConversions::ToMatchInfo(*Match) : FFramelockMatchInfo();
}

int32 UFramelockSubsystem::GetLocalSeat(int32 Index) const
{
	return Session ? static_cast<int32>(Session.local_player(static_cast<uint32>(Index))) : -1;
}

int32 UFramelockSubsystem::GetLocalPort() const
{
	return Session ? Session.local_port() : 0;
}

FString UFramelockSubsystem::GetRoomCode() const
{
	return FramelockConversions::ToText(Session ? Session.room_code() : std::nullopt);
}

FString UFramelockSubsystem::GetSpectatorCode() const
{
	return FramelockConversions::ToText(Session ? Session.spectator_code() : std::nullopt);
}

FString UFramelockSubsystem::GetInvite() const
{
	return FramelockConversions::ToText(Session ? Session.invite() : std::nullopt);
}

FString UFramelockSubsystem::GetSpectatorInvite() const
{
	return FramelockConversions::ToText(Session ? Session.spectator_invite() : std::nullopt);
}

bool UFramelockSubsystem::IsCatchingUp() const
{
	return bActive && (Session.stats().joining != 0 || Loop->GetPacer().IsBehind());
}

EFramelockState UFramelockSubsystem::GetState() const
{
	return Session ? static_cast<EFramelockState>(Session.state()) : EFramelockState::Ended;
}

float UFramelockSubsystem::GetTickFraction() const
{
	return Session ? Session.tick_fraction() : 0.0f;
}

FFramelockNetStats UFramelockSubsystem::GetStats() const
{
	return Session ? FramelockConversions::ToNetStats(Session.stats()) : FFramelockNetStats();
}

// Checks

bool UFramelockSubsystem::HasLibrary()
{
	// The module has logged it already.
	return FFramelockModule::GetLoadError().IsEmpty() || Decline(FFramelockModule::GetLoadError());
}

bool UFramelockSubsystem::CanStart()
{
	// This also keeps a handler from replacing the session under the tick loop.
	return HasLibrary() && (!bActive || Fail(TEXT("a session is under way; call Leave and wait for OnEnded")));
}

bool UFramelockSubsystem::HasSession()
{
	return bActive || (HasLibrary() && Fail(TEXT("there is no session; call Host or Join first")));
}

bool UFramelockSubsystem::TakesInputFor(int32 Player)
{
	// Input bindings fire without a seat too.
	return (Player >= 0 && GetLocalSeat() >= 0) || Decline(TEXT("this machine has no such seat; give what GetLocalSeat says"));
}

bool UFramelockSubsystem::Succeeded(framelock::Result Result)
{
	return !framelock::failed(Result) || Fail(UTF8_TO_TCHAR(framelock::last_error()));
}

bool UFramelockSubsystem::Queued(framelock::Result Result)
{
	if (Result == framelock::Result::Full)
	{
		return Decline(TEXT("the queue is full; try again on a later tick"));
	}
	return Succeeded(Result)
		&& (Result == framelock::Result::Ok
			|| Decline(TEXT("nothing was sent; a message needs a connected peer, and the rest a seat in a running match")));
}

/** For what is no mistake, and so not worth a line in the log. */
bool UFramelockSubsystem::Decline(const FString& Reason)
{
	LastError = Reason;
	return false;
}

bool UFramelockSubsystem::Fail(const FString& Reason)
{
	UE_LOG(LogFramelock, Error, TEXT("%s"), *Reason);
	return Decline(Reason);
}
