#pragma once

#include "FramelockSubsystem.h"

/** Raises the subsystem's delegates for a session's events. */
class FFramelockEvents
{
public:
	explicit FFramelockEvents(UFramelockSubsystem& InNet);

	/** The library has no event for an invite, so it is polled until it has one. */
	void ExpectInvite() { bExpectsInvite = true; }
	/** Raises OnMatchStarted if this frame is a match's first, and leaves later events for after it. */
	void BeforeFrame(uint32 Frame);
	void RaiseAll();

private:
	enum class EMatch : uint8
	{
		None,
		Announced,
		UnderWay,
	};

	bool RaiseNext();
	void Raise(const framelock::Event& Event);
	void RaiseInvite();
	void RaiseTicket();

	UFramelockSubsystem& Net;
	framelock::RawSession& Session;
	EMatch Match = EMatch::None;
	bool bExpectsInvite = false;
	bool bTicketWaits = false;
};
