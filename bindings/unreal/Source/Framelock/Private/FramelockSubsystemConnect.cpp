// Starting and leaving a session.
#include "FramelockSubsystem.h"

#include "FramelockConfig.h"
#include "FramelockConversions.h"
#include "FramelockLoop.h"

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

bool UFramelockSubsystem::QuickPlay(const FFramelockSettings& Settings, int32 LocalPlayers)
{
	return Create(Settings, 0, EFramelockRole::Player) && Started(Session.quick_play(static_cast<uint32>(LocalPlayers)));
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
	const int32 FewestPlayers = Settings.Topology == EFramelockTopology::Hub ? 0 : 1;
	if (LocalPlayers < FewestPlayers || LocalPlayers > Settings.PlayerCount)
	{
		return Fail(TEXT("LocalPlayers must be from 1 to PlayerCount, or 0 for a dedicated server whose Topology is Hub"));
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
	SetActive(Succeeded(Result));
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
