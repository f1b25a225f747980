#include "FramelockSubsystem.h"

#include "FramelockConversions.h"
#include "FramelockModule.h"

bool UFramelockSubsystem::Host(const FFramelockSettings& Settings, int32 Port)
{
	return StartOnUdp(Settings, Port, 0, nullptr);
}

bool UFramelockSubsystem::Join(const FFramelockSettings& Settings, const FString& Address)
{
	return StartOnUdp(Settings, 0, 1, TCHAR_TO_UTF8(*Address));
}

bool UFramelockSubsystem::StartOnUdp(const FFramelockSettings& Settings, int32 Port, uint32 Seat, const char* Address)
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

	// The last session may hold the port.
	Session.destroy();
	framelock::RawSession Seated;
	return Succeeded(Seated.create(Config)) && Succeeded(Seated.add_local_player(Seat))
		&& Succeeded(Seated.add_remote_player(1 - Seat, Address)) && Run(MoveTemp(Seated), Config);
}

bool UFramelockSubsystem::Run(framelock::RawSession&& Seated, const FramelockConfig& Config)
{
	if (!CanStart() || !Succeeded(Seated.connect()))
	{
		return false;
	}
	Session = MoveTemp(Seated);
	InputSize = static_cast<int32>(Config.input_size);
	bGamePaced = Config.pacing == FRAMELOCK_PACING_GAME;
	Outgoing.Init(0, InputSize);
	LocalSeats.Reset();
	for (uint32 Player = 0; Player < Config.player_count; Player++)
	{
		const auto Seat = Session.player_stats(Player);
		if (Seat && Seat->local != 0)
		{
			LocalSeats.Add(FLocalSeat{static_cast<int32>(Player), Outgoing, Outgoing});
		}
	}
	bActive = true;
	return true;
}

bool UFramelockSubsystem::CanStart()
{
	if (!FFramelockModule::GetLoadError().IsEmpty())
	{
		// The module has logged it already.
		LastError = FFramelockModule::GetLoadError();
		return false;
	}
	// This also keeps a handler from replacing the session under the tick loop.
	return !bActive || Fail(TEXT("a session is under way; call Leave and wait for OnEnded"));
}

bool UFramelockSubsystem::HasSession()
{
	return bActive || Fail(TEXT("there is no session; call Host or Join first"));
}

bool UFramelockSubsystem::SetReady(bool bReady)
{
	return HasSession() && Succeeded(Session.set_ready(bReady));
}

void UFramelockSubsystem::Leave()
{
	if (bActive)
	{
		Session.leave();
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
	// Input bindings fire outside a match too, which is not worth a line in the log.
	LastError = FString::Printf(TEXT("got %d bytes for player %d; give InputSize (%d) bytes for a local seat"),
		Input.Num(), Player, InputSize);
	if (bActive)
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
	if (!FFramelockModule::GetLoadError().IsEmpty())
	{
		LastError = FFramelockModule::GetLoadError();
		return false;
	}
	Key.Init(0, FRAMELOCK_KEY_SIZE);
	return Succeeded(framelock::Result{framelock_generate_key(Key.GetData())});
}

int32 UFramelockSubsystem::GetLocalSeat() const
{
	return LocalSeats.Num() > 0 ? LocalSeats[0].Player : -1;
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

TStatId UFramelockSubsystem::GetStatId() const
{
	RETURN_QUICK_DECLARE_CYCLE_STAT(UFramelockSubsystem, STATGROUP_Tickables);
}

ETickableTickType UFramelockSubsystem::GetTickableTickType() const
{
	return IsTemplate() ? ETickableTickType::Never : ETickableTickType::Conditional;
}

// DeltaTime is dilated, so the library's clock says when a tick is due.
void UFramelockSubsystem::Tick(float /*DeltaTime*/)
{
	// The library makes up 100 ms, which is 24 ticks at its top rate. A simulation that is slower
	// than real time would otherwise never let the engine draw.
	int32 TicksLeft = bGamePaced ? 1 : 24;
	while (bActive && TicksLeft > 0 && RunTick())
	{
		TicksLeft--;
	}
}

/** True if a frame was stepped. */
bool UFramelockSubsystem::RunTick()
{
	const bool bDue = bGamePaced || Session.tick_due();
	// Under sub-frame pacing, input is wanted between ticks.
	if (bDue || Session.input_due())
	{
		OnInputWanted.Broadcast();
		PushInputs();
	}
	Session.poll_remote_input();
	uint32 Frame = 0;
	const framelock::Result Stepped = bDue ? Session.step_frame(&Frame) : framelock::Result::NotReady;
	if (!Succeeded(Stepped) || Stepped == framelock::Result::Ended)
	{
		Finish();
		return false;
	}
	// After the step, so that OnMatchStarted cannot miss frame 0.
	DispatchEvents();
	if (bDue)
	{
		SetStalled(Stepped == framelock::Result::Stalled);
	}
	if (Stepped == framelock::Result::Ok)
	{
		OnFrame.Broadcast(static_cast<int32>(Frame));
	}
	return Stepped == framelock::Result::Ok;
}

void UFramelockSubsystem::PushInputs()
{
	for (FLocalSeat& Seat : LocalSeats)
	{
		for (int32 Index = 0; Index < InputSize; Index++)
		{
			Outgoing[Index] = Seat.Held[Index] | Seat.Tapped[Index];
		}
		const framelock::Result Pushed =
			Session.push_local_input(static_cast<uint32>(Seat.Player), Outgoing.GetData(), static_cast<size_t>(InputSize));
		if (Pushed != framelock::Result::Ignored)
		{
			Seat.Tapped.Init(0, InputSize);
		}
	}
}

void UFramelockSubsystem::DispatchEvents()
{
	while (const auto Event = Session.poll_event())
	{
		UE_LOG(LogFramelock, Log, TEXT("%s"), UTF8_TO_TCHAR(Event->text));
		if (Event->kind == FRAMELOCK_EVENT_MATCH_STARTED)
		{
			OnMatchStarted.Broadcast(static_cast<int64>(Session.seed().value_or(0)));
		}
		if (Event->kind == FRAMELOCK_EVENT_MATCH_STARTED || Event->kind == FRAMELOCK_EVENT_DELAY_CHANGED)
		{
			OnDelayChanged.Broadcast(static_cast<int32>(Event->value));
		}
	}
}

void UFramelockSubsystem::SetStalled(bool bStalled)
{
	if (bStalled != bWasStalled)
	{
		bWasStalled = bStalled;
		OnStallChanged.Broadcast(bStalled);
	}
}

void UFramelockSubsystem::Finish()
{
	// A step can answer Ended while our own goodbye is still on its way.
	if (Session.state() == framelock::State::Leaving)
	{
		return;
	}
	DispatchEvents();
	SetStalled(false);
	const auto End = Session.end();
	const FString Text = End ? FString(UTF8_TO_TCHAR(End->text)) : LastError;
	// Only after a fault is there anything to leave; the peers should not wait for us.
	Session.leave();
	bActive = false;
	OnEnded.Broadcast(End ? FramelockConversions::ToEndReason(End->reason) : EFramelockEndReason::Internal, Text);
}

bool UFramelockSubsystem::Succeeded(framelock::Result Result)
{
	return !framelock::failed(Result) || Fail(UTF8_TO_TCHAR(framelock::last_error()));
}

bool UFramelockSubsystem::Fail(const FString& Reason)
{
	UE_LOG(LogFramelock, Error, TEXT("%s"), *Reason);
	LastError = Reason;
	return false;
}
