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

bool UFramelockSearchSubsystem::Start(const FFramelockSettings& Settings, const char* Place)
{
	if (!FFramelockModule::GetLoadError().IsEmpty())
	{
		LastError = FFramelockModule::GetLoadError();
		return false;
	}
	Listings.Reset();
	FFramelockConfig Converted(Settings, 0);
	Converted.OnlyWatch();
	if (failed(Session.create(Converted.Get())) || failed(Session.search(Place)))
	{
		LastError = UTF8_TO_TCHAR(framelock::last_error());
		UE_LOG(LogFramelock, Error, TEXT("%s"), *LastError);
		Session.destroy();
	}
	return IsSearching();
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
	const bool bOver = !Session.is_searching();
	while (const auto Found = Session.listing(static_cast<uint32>(Listings.Num())))
	{
		const FFramelockListing Listing = FramelockConversions::ToListing(*Found);
		Listings.Add(Listing);
		OnGameFound.Broadcast(Listing);
	}
	// A handler may have begun another search.
	if (!bOver || Session.is_searching())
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
