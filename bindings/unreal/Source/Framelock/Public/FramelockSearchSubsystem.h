#pragma once

#include "CoreMinimal.h"
#include "FramelockTypes.h"
#include "Subsystems/GameInstanceSubsystem.h"
#include "Tickable.h"

THIRD_PARTY_INCLUDES_START
#include <framelock.hpp>
THIRD_PARTY_INCLUDES_END

#include "FramelockSearchSubsystem.generated.h"

/** A game that a search has found. */
USTRUCT(BlueprintType)
struct FRAMELOCK_API FFramelockListing
{
	GENERATED_BODY()

	/** What to give to JoinLobby or Spectate. Empty for a room, which is joined by its code. */
	UPROPERTY(BlueprintReadOnly, Category = "Framelock")
	FString Address;

	/** What its host gave to SetDescription. */
	UPROPERTY(BlueprintReadOnly, Category = "Framelock")
	FString Description;

	/** It has our GameId and InputSize, without which it cannot be joined. */
	UPROPERTY(BlueprintReadOnly, Category = "Framelock")
	bool bCompatible = false;

	UPROPERTY(BlueprintReadOnly, Category = "Framelock")
	int32 PlayerCount = 0;

	/** Frames per second. */
	UPROPERTY(BlueprintReadOnly, Category = "Framelock")
	float TickRate = 0;

	UPROPERTY(BlueprintReadOnly, Category = "Framelock")
	EFramelockDelayMode DelayMode = EFramelockDelayMode::Variable;

	UPROPERTY(BlueprintReadOnly, Category = "Framelock")
	int32 FreeSeats = 0;

	/** How many more spectators its host would serve. */
	UPROPERTY(BlueprintReadOnly, Category = "Framelock")
	int32 SpectatorPlaces = 0;

	/** A match is running. */
	UPROPERTY(BlueprintReadOnly, Category = "Framelock")
	bool bUnderWay = false;

	UPROPERTY(BlueprintReadOnly, Category = "Framelock")
	bool bNeedsKey = false;

	/** The round trip to the host, or after SearchRooms to the room's server. 0 for a room that SearchAt found. */
	UPROPERTY(BlueprintReadOnly, Category = "Framelock")
	float RoundTripMs = 0;

	/** After SearchRooms, what to give to JoinRoom. Empty for any other search. */
	UPROPERTY(BlueprintReadOnly, Category = "Framelock")
	FString Code;

	/** Whoever joins or watches must have the same Topology in its settings. */
	UPROPERTY(BlueprintReadOnly, Category = "Framelock")
	EFramelockTopology Topology = EFramelockTopology::Mesh;
};

DECLARE_DYNAMIC_MULTICAST_DELEGATE_OneParam(FFramelockOnGameFound, const FFramelockListing&, Listing);
DECLARE_DYNAMIC_MULTICAST_DELEGATE_TwoParams(FFramelockOnSearchFailed, EFramelockEndReason, Reason, const FString&, Text);
DECLARE_DYNAMIC_MULTICAST_DELEGATE(FFramelockOnSearchFinished);

/**
 * Looks for games, on a socket of its own, so it may run beside a session. Use it from the game thread.
 * A call that returns false has left its reason in GetError.
 */
UCLASS()
class FRAMELOCK_API UFramelockSearchSubsystem : public UGameInstanceSubsystem, public FTickableGameObject
{
	GENERATED_BODY()

public:
	UPROPERTY(BlueprintAssignable, Category = "Framelock")
	FFramelockOnGameFound OnGameFound;

	/** SearchAt has found nothing, or SearchRooms has got no list, and this is why. */
	UPROPERTY(BlueprintAssignable, Category = "Framelock")
	FFramelockOnSearchFailed OnSearchFailed;

	/** The search is over. It is raised last, whatever was found. You may search again from here. */
	UPROPERTY(BlueprintAssignable, Category = "Framelock")
	FFramelockOnSearchFinished OnSearchFinished;

	/** Finds the discoverable hosts with our GameId. It replaces any earlier search. */
	UFUNCTION(BlueprintCallable, Category = "Framelock")
	bool SearchLan(const FFramelockSettings& Settings);

	/** Looks for the one game at a room's code or at "host:port". It replaces any earlier search. */
	UFUNCTION(BlueprintCallable, Category = "Framelock")
	bool SearchAt(const FFramelockSettings& Settings, const FString& Place);

	/** Fetches up to MaxRooms of the rooms with our GameId that the servers list. It replaces any earlier search. */
	UFUNCTION(BlueprintCallable, Category = "Framelock")
	bool SearchRooms(const FFramelockSettings& Settings, int32 MaxRooms = 50);

	/** What the latest search has found so far. */
	UFUNCTION(BlueprintPure, Category = "Framelock")
	TArray<FFramelockListing> GetListings() const { return Listings; }

	UFUNCTION(BlueprintPure, Category = "Framelock")
	bool IsSearching() const { return static_cast<bool>(Session); }

	UFUNCTION(BlueprintPure, Category = "Framelock")
	FString GetError() const { return LastError; }

	virtual void Deinitialize() override;
	virtual void Tick(float DeltaTime) override;
	virtual TStatId GetStatId() const override;
	virtual ETickableTickType GetTickableTickType() const override;
	virtual bool IsTickable() const override { return IsSearching(); }
	virtual bool IsTickableWhenPaused() const override { return true; }
	virtual UWorld* GetTickableGameObjectWorld() const override { return GetWorld(); }

private:
	bool Start(const FFramelockSettings& Settings, const char* Place, int32 InMaxListings = MAX_int32);
	bool Fail(const FString& Reason);
	bool ExpectsMore() const;

	/** Empty between searches. */
	framelock::RawSession Session;
	TArray<FFramelockListing> Listings;
	int32 MaxListings = 0;
	FString LastError;
};
