#include "FramelockEvents.h"

#include "FramelockConversions.h"
#include "FramelockModule.h"

FFramelockEvents::FFramelockEvents(UFramelockSubsystem& InNet)
	: Net(InNet)
	, Session(InNet.GetSession())
{
}

void FFramelockEvents::BeforeFrame(uint32 Frame)
{
	// A match that is entered by a snapshot does not begin with frame 0.
	if (Frame == 0 || Match == EMatch::None)
	{
		while (Match != EMatch::Announced && RaiseNext())
		{
		}
	}
	Match = EMatch::UnderWay;
}

void FFramelockEvents::RaiseAll()
{
	while (RaiseNext())
	{
	}
	while (const auto Message = Session.poll_message())
	{
		Net.OnPeerMessage.Broadcast(static_cast<int32>(Message->peer), FramelockConversions::ToArray(Message->bytes));
	}
	RaiseInvite();
	RaiseTicket();
}

/** False if there was none. */
bool FFramelockEvents::RaiseNext()
{
	const auto Event = Session.poll_event();
	if (Event)
	{
		UE_LOG(LogFramelock, Log, TEXT("%s"), UTF8_TO_TCHAR(Event->text));
		Raise(*Event);
	}
	return Event.has_value();
}

void FFramelockEvents::Raise(const framelock::Event& Event)
{
	const int32 Peer = static_cast<int32>(Event.peer);
	const int32 Value = static_cast<int32>(Event.value);
	const int32 Frame = static_cast<int32>(Event.frame);
	switch (Event.kind)
	{
	case FRAMELOCK_EVENT_MATCH_STARTED:
		Match = EMatch::Announced;
		Net.OnMatchStarted.Broadcast(static_cast<int64>(Session.seed().value_or(0)));
		Net.OnDelayChanged.Broadcast(Value);
		break;
	case FRAMELOCK_EVENT_MATCH_FINISHED:
		Match = EMatch::None;
		Net.OnMatchFinished.Broadcast(Value);
		break;
	case FRAMELOCK_EVENT_MATCH_ABANDONED:
		Match = EMatch::None;
		Net.OnMatchAbandoned.Broadcast(Value);
		break;
	case FRAMELOCK_EVENT_NEW_TICKET:
		bTicketWaits = true;
		break;
	case FRAMELOCK_EVENT_PEER_CONNECTED:
		Net.OnPeerConnected.Broadcast(Peer);
		break;
	case FRAMELOCK_EVENT_PEER_READY:
		Net.OnPeerReady.Broadcast(Peer);
		break;
	case FRAMELOCK_EVENT_PEER_INTERRUPTED:
	case FRAMELOCK_EVENT_WAITING_FOR_GAME:
		Net.OnPeerInterrupted.Broadcast(Peer);
		break;
	case FRAMELOCK_EVENT_PEER_RESUMED:
		Net.OnPeerResumed.Broadcast(Peer);
		break;
	case FRAMELOCK_EVENT_PEER_JOINED:
		Net.OnPeerJoined.Broadcast(Peer, Frame);
		break;
	case FRAMELOCK_EVENT_PEER_LEFT:
		Net.OnPeerLeft.Broadcast(Peer, FramelockConversions::ToEndReason(Event.value), Frame);
		break;
	case FRAMELOCK_EVENT_LEADER_CHANGED:
		Net.OnLeaderChanged.Broadcast(Peer);
		break;
	case FRAMELOCK_EVENT_DELAY_CHANGED:
		Net.OnDelayChanged.Broadcast(Value);
		break;
	case FRAMELOCK_EVENT_DELAY_REFUSED:
		Net.OnDelayRefused.Broadcast(Peer, Value);
		break;
	case FRAMELOCK_EVENT_SNAPSHOT_MISSED:
		Net.OnSnapshotMissed.Broadcast(Peer);
		break;
	case FRAMELOCK_EVENT_HISTORY_FULL:
		Net.OnHistoryFull.Broadcast();
		break;
	case FRAMELOCK_EVENT_MATCH_PAUSED:
		Net.OnMatchPaused.Broadcast(Peer, Frame);
		break;
	case FRAMELOCK_EVENT_MATCH_RESUMED:
		Net.OnMatchResumed.Broadcast();
		break;
	case FRAMELOCK_EVENT_SPEED_CHANGED:
		Net.OnSpeedChanged.Broadcast(Value);
		break;
	case FRAMELOCK_EVENT_MATCH_DATA:
		Net.OnMatchData.Broadcast();
		break;
	case FRAMELOCK_EVENT_PLAYER_DATA:
		Net.OnPlayerData.Broadcast(Value);
		break;
	case FRAMELOCK_EVENT_DESYNC:
		Net.OnDesync.Broadcast(Frame, FramelockConversions::ToSeats(Event.value));
		break;
	case FRAMELOCK_EVENT_REPAIR:
		Net.OnRepair.Broadcast(Frame, FramelockConversions::ToSeats(Event.value));
		break;
	case FRAMELOCK_EVENT_REDO_DIFFERS:
		Net.OnRedoDiffers.Broadcast(Frame);
		break;
	case FRAMELOCK_EVENT_SPECTATORS_CHANGED:
		Net.OnSpectatorsChanged.Broadcast(Value);
		break;
	case FRAMELOCK_EVENT_RECORDING_STOPPED:
		Net.OnRecordingStopped.Broadcast(FramelockConversions::ToEnum(Event.value, EFramelockRecordingStop::WriteFailed));
		break;
	case FRAMELOCK_EVENT_ROOM_OPENED:
		Net.OnRoomOpened.Broadcast(Net.GetRoomCode());
		break;
	case FRAMELOCK_EVENT_SERVER_LOST:
		Net.OnServerLost.Broadcast();
		break;
	case FRAMELOCK_EVENT_RELAY_REFUSED:
		Net.OnRelayRefused.Broadcast(static_cast<int32>(Event.value), FString(UTF8_TO_TCHAR(Event.text)));
		break;
	case FRAMELOCK_EVENT_SEND_FAILED:
		Net.OnSendFailed.Broadcast(FString(UTF8_TO_TCHAR(Event.text)));
		break;
	default:
		break;
	}
}

void FFramelockEvents::RaiseInvite()
{
	if (const auto Invite = bExpectsInvite ? Session.invite() : std::nullopt)
	{
		bExpectsInvite = false;
		Net.OnInviteReady.Broadcast(FramelockConversions::ToText(Invite));
	}
}

void FFramelockEvents::RaiseTicket()
{
	// Fetching one invalidates the ticket that the game has saved, so fetch only when a handler is bound to save the new
	// one.
	if (bTicketWaits && Net.OnNewTicket.IsBound())
	{
		bTicketWaits = false;
		if (const auto Ticket = Session.ticket())
		{
			Net.OnNewTicket.Broadcast(FramelockConversions::ToArray(*Ticket));
		}
	}
}
