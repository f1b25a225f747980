// What a game reads for its screen.
#include "FramelockSubsystem.h"

#include "FramelockConversions.h"
#include "FramelockLoop.h"

TArray<FFramelockPlayer> UFramelockSubsystem::GetPlayers() const
{
	TArray<FFramelockPlayer> Players;
	for (uint32 Seat = 0; Session && Seat < FRAMELOCK_MAX_HUB_PLAYERS; Seat++)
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
