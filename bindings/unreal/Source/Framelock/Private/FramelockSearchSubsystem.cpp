#include "FramelockSearchSubsystem.h"

#include "FramelockConfig.h"
#include "FramelockConversions.h"
#include "FramelockModule.h"

bool UFramelockSearchSubsystem::SearchLan(const FFramelockSettings& Settings)
{
	return Start(Settings, nullptr);
}

bool UFramelockSearchSubsystem::SearchAt(const FFramelockSettings& Settings, const FString& Place)
{
	return Start(Settings, TCHAR_TO_UTF8(*Place));
}

bool UFramelockSearchSubsystem::SearchRooms(const FFramelockSettings& Settings, int32 MaxRooms)
{
	return MaxRooms >= 1 ? Start(Settings, "*", MaxRooms) : Fail(TEXT("MaxRooms must be at least 1"));
}

bool UFramelockSearchSubsystem::Start(const FFramelockSettings& Settings, const char* Place, int32 InMaxListings)
{
	if (!FFramelockModule::GetLoadError().IsEmpty())
	{
		LastError = FFramelockModule::GetLoadError();
		return false;
	}
	Listings.Reset();
	MaxListings = InMaxListings;
	FFramelockConfig Converted(Settings, 0);
	Converted.OnlyWatch();
	if (failed(Session.create(Converted.Get())) || failed(Session.search(Place)))
	{
		Fail(UTF8_TO_TCHAR(framelock::last_error()));
		Session.destroy();
	}
	return IsSearching();
}

bool UFramelockSearchSubsystem::Fail(const FString& Reason)
{
	UE_LOG(LogFramelock, Error, TEXT("%s"), *Reason);
	LastError = Reason;
	return false;
}

/** Rooms are fetched as far as they are asked for, so this asks for no more than are wanted. */
bool UFramelockSearchSubsystem::ExpectsMore() const
{
	return Session.is_listing_pending(static_cast<uint32>(MaxListings - 1));
}

void UFramelockSearchSubsystem::Deinitialize()
{
	Session.destroy();
	Super::Deinitialize();
}

void UFramelockSearchSubsystem::Tick(float /*DeltaTime*/)
{
	Session.poll_remote_input();
	// Read this first, so that no listing can arrive between reading the listings and finishing.
	const bool bOver = !ExpectsMore();
	while (const auto Found = Listings.Num() < MaxListings ? Session.listing(static_cast<uint32>(Listings.Num())) : std::nullopt)
	{
		const FFramelockListing Listing = FramelockConversions::ToListing(*Found);
		Listings.Add(Listing);
		OnGameFound.Broadcast(Listing);
	}
	// A handler may have begun another search.
	if (!bOver || ExpectsMore())
	{
		return;
	}
	std::optional<framelock::Event> Failure = Session.poll_event();
	while (Failure && Failure->kind != FRAMELOCK_EVENT_SEARCH_FAILED)
	{
		Failure = Session.poll_event();
	}
	Session.destroy();
	if (Failure)
	{
		OnSearchFailed.Broadcast(FramelockConversions::ToEndReason(Failure->value), FString(UTF8_TO_TCHAR(Failure->text)));
	}
	OnSearchFinished.Broadcast();
}

TStatId UFramelockSearchSubsystem::GetStatId() const
{
	RETURN_QUICK_DECLARE_CYCLE_STAT(UFramelockSearchSubsystem, STATGROUP_Tickables);
}

ETickableTickType UFramelockSearchSubsystem::GetTickableTickType() const
{
	return IsTemplate() ? ETickableTickType::Never : ETickableTickType::Conditional;
}
