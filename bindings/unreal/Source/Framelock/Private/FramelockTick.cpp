// The loop that steps frames and raises events.
#include "FramelockConversions.h"
#include "FramelockModule.h"
#include "FramelockSubsystem.h"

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
	if (Playback)
	{
		TickPlayback();
		return;
	}
	// The library makes up 100 ms, which is 24 ticks at its top rate. A simulation that is slower
	// than real time would otherwise never let the engine draw.
	int32 TicksLeft = bGamePaced ? 1 : 24;
	while (bActive && TicksLeft > 0 && RunTick(bGamePaced || Session.tick_due()))
	{
		TicksLeft--;
	}
}

/** True if a frame was stepped. */
bool UFramelockSubsystem::RunTick(bool bDue)
{
	// A guest must not step until it has pushed for its seats, which may be given at any moment.
	const bool bAwaitingSeats = LocalSeats.Num() == 0 && Session.state() == framelock::State::Connecting;
	FindLocalSeats();
	bDue = bDue && !bAwaitingSeats;
	// Under sub-frame pacing, input is wanted between ticks.
	if (!Playback && (bDue || Session.input_due()))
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
	if (bDue)
	{
		SetStalled(Stepped == framelock::Result::Stalled);
	}
	if (Stepped == framelock::Result::Ok)
	{
		// OnMatchStarted must come before the first frame, and OnMatchFinished after the last.
		while (Frame == 0 && !bStartAnnounced && DispatchEvent())
		{
		}
		bStartAnnounced = false;
		OnFrame.Broadcast(static_cast<int32>(Frame));
	}
	DispatchEvents();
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
	while (DispatchEvent())
	{
	}
	while (const auto Message = Session.poll_message())
	{
		OnPeerMessage.Broadcast(static_cast<int32>(Message->peer), FramelockConversions::ToArray(Message->bytes));
	}
}

/** False if there was none. */
bool UFramelockSubsystem::DispatchEvent()
{
	const auto Event = Session.poll_event();
	if (!Event)
	{
		return false;
	}
	UE_LOG(LogFramelock, Log, TEXT("%s"), UTF8_TO_TCHAR(Event->text));
	const int32 Peer = static_cast<int32>(Event->peer);
	const int32 Value = static_cast<int32>(Event->value);
	const int32 Frame = static_cast<int32>(Event->frame);
	switch (Event->kind)
	{
	case FRAMELOCK_EVENT_PEER_CONNECTED:
		FindLocalSeats();
		OnPeerConnected.Broadcast(Peer);
		break;
	case FRAMELOCK_EVENT_PEER_READY:
		OnPeerReady.Broadcast(Peer);
		break;
	case FRAMELOCK_EVENT_PEER_LEFT:
		OnPeerLeft.Broadcast(Peer, FramelockConversions::ToEndReason(Event->value), Frame);
		break;
	case FRAMELOCK_EVENT_MATCH_STARTED:
		bStartAnnounced = true;
		OnMatchStarted.Broadcast(static_cast<int64>(Session.seed().value_or(0)));
		OnDelayChanged.Broadcast(Value);
		break;
	case FRAMELOCK_EVENT_DELAY_CHANGED:
		OnDelayChanged.Broadcast(Value);
		break;
	case FRAMELOCK_EVENT_MATCH_FINISHED:
		bStartAnnounced = false;
		OnMatchFinished.Broadcast(Value);
		break;
	case FRAMELOCK_EVENT_DESYNC:
		OnDesync.Broadcast(Frame, FramelockConversions::ToSeats(Event->value));
		break;
	case FRAMELOCK_EVENT_SPECTATORS_CHANGED:
		OnSpectatorsChanged.Broadcast(Value);
		break;
	case FRAMELOCK_EVENT_RECORDING_STOPPED:
		OnRecordingStopped.Broadcast(FramelockConversions::ToRecordingStop(Event->value));
		break;
	default:
		break;
	}
	return true;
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
	FFramelockEnd Told;
	Told.Text = LastError;
	if (const auto End = Session.end())
	{
		Told.Reason = FramelockConversions::ToEndReason(End->reason);
		Told.Peer = static_cast<int32>(End->peer);
		Told.AgreedFrames = static_cast<int32>(End->agreed_frames);
		Told.Text = UTF8_TO_TCHAR(End->text);
	}
	// Only after a fault is there anything to leave; the peers should not wait for us.
	Session.leave();
	bActive = false;
	OnEnded.Broadcast(Told);
}
