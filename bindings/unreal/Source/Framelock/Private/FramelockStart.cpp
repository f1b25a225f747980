// The ways to start a session.
#include "FramelockConversions.h"
#include "FramelockModule.h"
#include "FramelockSubsystem.h"

bool UFramelockSubsystem::Host(const FFramelockSettings& Settings, int32 Port)
{
	return Create(Settings, Port) && StartPair(0, nullptr);
}

bool UFramelockSubsystem::Join(const FFramelockSettings& Settings, const FString& Address)
{
	return Create(Settings, 0) && StartPair(1, TCHAR_TO_UTF8(*Address));
}

bool UFramelockSubsystem::HostLobby(const FFramelockSettings& Settings, int32 Port, int32 LocalPlayers)
{
	if (LocalPlayers < 1 || LocalPlayers > Settings.PlayerCount)
	{
		return Fail(TEXT("LocalPlayers must be from 1 to PlayerCount"));
	}
	if (!Create(Settings, Port))
	{
		return false;
	}
	framelock::Result Result = framelock::Result::Ok;
	for (int32 Player = 0; Player < Settings.PlayerCount && !failed(Result); Player++)
	{
		const uint32 Seat = static_cast<uint32>(Player);
		Result = Player < LocalPlayers ? Session.add_local_player(Seat) : Session.add_open_seat(Seat);
	}
	return Started(failed(Result) ? Result : Session.connect());
}

bool UFramelockSubsystem::JoinLobby(const FFramelockSettings& Settings, const FString& Address, int32 LocalPlayers)
{
	return Create(Settings, 0) && Started(Session.join(TCHAR_TO_UTF8(*Address), static_cast<uint32>(LocalPlayers)));
}

bool UFramelockSubsystem::Spectate(const FFramelockSettings& Settings, const FString& Address)
{
	// So that the players' settings will do: playback sets the pace, and a spectator serves nobody.
	FFramelockSettings Watching = Settings;
	Watching.Pacing = EFramelockPacing::Game;
	Watching.MaxSpectators = 0;
	if (!Create(Watching, 0))
	{
		return false;
	}
	StartPlayback(Settings.TickRate);
	return Started(Session.spectate(TCHAR_TO_UTF8(*Address)));
}

bool UFramelockSubsystem::Run(framelock::RawSession&& Seated, const FramelockConfig& Config)
{
	const auto IsUnconnected = [&] { return !Seated || Seated.state() == framelock::State::Created; };
	if (!CanStart() || (IsUnconnected() && !Succeeded(Seated.connect())))
	{
		return false;
	}
	Session = MoveTemp(Seated);
	Adopt(Config);
	return Started(framelock::Result::Ok);
}

bool UFramelockSubsystem::Create(const FFramelockSettings& Settings, int32 Port)
{
	if (!CanStart())
	{
		return false;
	}
	if (Settings.Key.Num() != 0 && Settings.Key.Num() != FRAMELOCK_KEY_SIZE)
	{
		return Fail(TEXT("Key must be empty or the 32 bytes from GenerateKey"));
	}
	const FString BindAddress = FString::Printf(TEXT("%s:%d"), *Settings.BindHost, Port);
	const FTCHARToUTF8 BindUtf8(*BindAddress);
	const FTCHARToUTF8 GameIdUtf8(*Settings.GameId);
	framelock::Config Config = FramelockConversions::ToConfig(Settings);
	Config.bind_address = BindUtf8.Get();
	Config.game_id = GameIdUtf8.Get();
	if (!Succeeded(Session.create(Config)))
	{
		return false;
	}
	Adopt(Config);
	return true;
}

void UFramelockSubsystem::Adopt(const FramelockConfig& Config)
{
	InputSize = static_cast<int32>(Config.input_size);
	bGamePaced = Config.pacing == FRAMELOCK_PACING_GAME;
	bStartAnnounced = false;
	Outgoing.Init(0, InputSize);
	LocalSeats.Reset();
	Playback.reset();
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

/** Begins to tick, or frees the port if the last step of starting failed. */
bool UFramelockSubsystem::Started(framelock::Result Result)
{
	bActive = Succeeded(Result);
	if (bActive)
	{
		FindLocalSeats();
	}
	else
	{
		Session.destroy();
	}
	return bActive;
}

/** A guest in an open lobby is given its seats later, all at once. */
void UFramelockSubsystem::FindLocalSeats()
{
	for (uint32 Index = static_cast<uint32>(LocalSeats.Num()); Session.local_player(Index) != FRAMELOCK_NOBODY; Index++)
	{
		FLocalSeat Seat;
		Seat.Player = static_cast<int32>(Session.local_player(Index));
		Seat.Held.Init(0, InputSize);
		Seat.Tapped.Init(0, InputSize);
		LocalSeats.Add(MoveTemp(Seat));
	}
}

bool UFramelockSubsystem::HasLibrary()
{
	if (!FFramelockModule::GetLoadError().IsEmpty())
	{
		// The module has logged it already.
		LastError = FFramelockModule::GetLoadError();
		return false;
	}
	return true;
}

bool UFramelockSubsystem::CanStart()
{
	// This also keeps a handler from replacing the session under the tick loop.
	return HasLibrary() && (!bActive || Fail(TEXT("a session is under way; call Leave and wait for OnEnded")));
}
