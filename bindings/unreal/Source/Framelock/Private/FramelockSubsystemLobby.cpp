// The lobby: data, readiness, messages and keys.
#include "FramelockSubsystem.h"

#include "FramelockConversions.h"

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
