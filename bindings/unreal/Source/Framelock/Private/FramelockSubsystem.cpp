// The subsystem's life in the engine, and the checks that its calls share. The calls are in the other
// FramelockSubsystem*.cpp files, and FFramelockLoop runs the session.
#include "FramelockSubsystem.h"

#include "FramelockConversions.h"
#include "FramelockLoop.h"
#include "FramelockModule.h"
#include "FramelockMulticastLock.h"
#include "FramelockWorldTick.h"

void UFramelockSubsystem::Initialize(FSubsystemCollectionBase& Collection)
{
	Super::Initialize(Collection);
	WorldTick = MakePimpl<FFramelockWorldTick>(*this, [this] { Advance(); });
}

void UFramelockSubsystem::Deinitialize()
{
	SetActive(false);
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
	SetActive(false);
	OnEnded.Broadcast(Told);
}

void UFramelockSubsystem::SetActive(bool bNowActive)
{
	bActive = bNowActive;
	MulticastLock.Reset();
	if (bActive && Loop->ListensOnLan())
	{
		MulticastLock = MakePimpl<FFramelockMulticastLock>();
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

/** Fails without logging, for outcomes that are normal and not misuse. */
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
