// What the game calls while a session is on.
#include "FramelockSubsystem.h"

#include "FramelockConversions.h"
#include "FramelockModule.h"

bool UFramelockSubsystem::HasSession()
{
	return bActive || Fail(TEXT("there is no session; call Host or Join first"));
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

void UFramelockSubsystem::Leave()
{
	if (bActive)
	{
		Session.leave();
		// OnEnded comes from a step, which a paused playback never takes.
		Playback.reset();
	}
}

void UFramelockSubsystem::Deinitialize()
{
	bActive = false;
	bWasStalled = false;
	Session.destroy();
	Super::Deinitialize();
}

UFramelockSubsystem::FLocalSeat* UFramelockSubsystem::FindSeatFor(int32 Player, const TArray<uint8>& Input)
{
	for (FLocalSeat& Seat : LocalSeats)
	{
		if (Seat.Player == Player && Input.Num() == InputSize)
		{
			return &Seat;
		}
	}
	// Input bindings fire without a seat too, which is not worth a line in the log.
	LastError = FString::Printf(TEXT("got %d bytes for player %d; give InputSize (%d) bytes for a local seat"),
		Input.Num(), Player, InputSize);
	if (bActive && LocalSeats.Num() > 0)
	{
		Fail(LastError);
	}
	return nullptr;
}

bool UFramelockSubsystem::SetLocalInput(int32 Player, const TArray<uint8>& Input)
{
	FLocalSeat* Seat = FindSeatFor(Player, Input);
	if (Seat != nullptr)
	{
		Seat->Held = Input;
	}
	return Seat != nullptr;
}

bool UFramelockSubsystem::TapLocalInput(int32 Player, const TArray<uint8>& Bits)
{
	FLocalSeat* Seat = FindSeatFor(Player, Bits);
	for (int32 Index = 0; Seat != nullptr && Index < InputSize; Index++)
	{
		Seat->Tapped[Index] |= Bits[Index];
	}
	return Seat != nullptr;
}

bool UFramelockSubsystem::GetFrameInput(int32 Player, TArray<uint8>& Input) const
{
	Input.Init(0, InputSize);
	return Session
		&& Session.frame_input(static_cast<uint32>(Player), Input.GetData(), static_cast<size_t>(InputSize)) == framelock::Result::Ok;
}

bool UFramelockSubsystem::SendCommand(int32 Player, const TArray<uint8>& Command)
{
	return HasSession()
		&& Queued(Session.send_command(static_cast<uint32>(Player), Command.GetData(), static_cast<size_t>(Command.Num())));
}

TArray<FFramelockCommand> UFramelockSubsystem::GetFrameCommands() const
{
	TArray<FFramelockCommand> Commands;
	while (const auto Found = Session ? Session.frame_command(static_cast<uint32>(Commands.Num())) : std::nullopt)
	{
		FFramelockCommand Command;
		Command.Player = static_cast<int32>(Found->player);
		Command.Bytes = FramelockConversions::ToArray(Found->bytes);
		Commands.Add(MoveTemp(Command));
	}
	return Commands;
}

bool UFramelockSubsystem::SendPeerMessage(const TArray<uint8>& Message)
{
	return HasSession() && Queued(Session.send_message(Message.GetData(), static_cast<size_t>(Message.Num())));
}

bool UFramelockSubsystem::SetChecksum(int64 Checksum)
{
	return HasSession() && Succeeded(Session.set_checksum(static_cast<uint64>(Checksum)));
}

bool UFramelockSubsystem::FinishMatch(int32 LastFrame)
{
	return HasSession() && Succeeded(Session.finish_match(static_cast<uint32>(LastFrame)));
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
	return HasSession() && Succeeded(Session.set_analog_mask(Mask.GetData(), static_cast<size_t>(Mask.Num())));
}

bool UFramelockSubsystem::SetLatchMask(const TArray<uint8>& Mask)
{
	return HasSession() && Succeeded(Session.set_latch_mask(Mask.GetData(), static_cast<size_t>(Mask.Num())));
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
	return Index >= 0 && Index < LocalSeats.Num() ? LocalSeats[Index].Player : -1;
}

int32 UFramelockSubsystem::GetLocalPort() const
{
	return Session ? Session.local_port() : 0;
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

bool UFramelockSubsystem::Succeeded(framelock::Result Result)
{
	return !framelock::failed(Result) || Fail(UTF8_TO_TCHAR(framelock::last_error()));
}

bool UFramelockSubsystem::Queued(framelock::Result Result)
{
	// Neither is a mistake, so neither is logged.
	if (Result == framelock::Result::Full)
	{
		LastError = TEXT("the queue is full; try again on a later tick");
	}
	else if (Result == framelock::Result::NotReady || Result == framelock::Result::Ended)
	{
		LastError = TEXT("nothing was sent; a message needs a connected peer, and a command a running match");
	}
	return Succeeded(Result) && Result == framelock::Result::Ok;
}

bool UFramelockSubsystem::Fail(const FString& Reason)
{
	UE_LOG(LogFramelock, Error, TEXT("%s"), *Reason);
	LastError = Reason;
	return false;
}
