#pragma once

#include "CoreMinimal.h"
#include "FramelockTypes.h"
#include "Subsystems/GameInstanceSubsystem.h"
#include "Tickable.h"

THIRD_PARTY_INCLUDES_START
#include <framelock.hpp>
THIRD_PARTY_INCLUDES_END

#include "FramelockSubsystem.generated.h"

DECLARE_DYNAMIC_MULTICAST_DELEGATE(FFramelockOnInputWanted);
DECLARE_DYNAMIC_MULTICAST_DELEGATE_OneParam(FFramelockOnMatchStarted, int64, Seed);
DECLARE_DYNAMIC_MULTICAST_DELEGATE_OneParam(FFramelockOnFrame, int32, Frame);
DECLARE_DYNAMIC_MULTICAST_DELEGATE_OneParam(FFramelockOnStallChanged, bool, bStalled);
DECLARE_DYNAMIC_MULTICAST_DELEGATE_OneParam(FFramelockOnDelayChanged, int32, DelayFrames);
DECLARE_DYNAMIC_MULTICAST_DELEGATE_TwoParams(FFramelockOnEnded, EFramelockEndReason, Reason, const FString&, Text);

/**
 * Runs one session for a game instance, across level loads. Use it from the game thread.
 * A call that returns false has left its reason in GetError.
 */
UCLASS()
class FRAMELOCK_API UFramelockSubsystem : public UGameInstanceSubsystem, public FTickableGameObject
{
	GENERATED_BODY()

public:
	/** The last moment to call SetLocalInput before the input is sent. */
	UPROPERTY(BlueprintAssignable, Category = "Framelock")
	FFramelockOnInputWanted OnInputWanted;

	/** Comes before frame 0. The seed is the same on every peer. */
	UPROPERTY(BlueprintAssignable, Category = "Framelock")
	FFramelockOnMatchStarted OnMatchStarted;

	/** Update the simulation once, from GetFrameInput and nothing else. */
	UPROPERTY(BlueprintAssignable, Category = "Framelock")
	FFramelockOnFrame OnFrame;

	UPROPERTY(BlueprintAssignable, Category = "Framelock")
	FFramelockOnStallChanged OnStallChanged;

	/** Comes with the first delay too. */
	UPROPERTY(BlueprintAssignable, Category = "Framelock")
	FFramelockOnDelayChanged OnDelayChanged;

	/** Comes once, after the last frame. */
	UPROPERTY(BlueprintAssignable, Category = "Framelock")
	FFramelockOnEnded OnEnded;

	/** Takes seat 0 and waits for a guest. With port 0, GetLocalPort says which was picked. */
	UFUNCTION(BlueprintCallable, Category = "Framelock")
	bool Host(const FFramelockSettings& Settings, int32 Port = 7000);

	/** Takes seat 1 and dials "host:port". */
	UFUNCTION(BlueprintCallable, Category = "Framelock")
	bool Join(const FFramelockSettings& Settings, const FString& Address);

	UFUNCTION(BlueprintCallable, Category = "Framelock")
	bool SetReady(bool bReady);

	/** Says goodbye. OnEnded follows. */
	UFUNCTION(BlueprintCallable, Category = "Framelock")
	void Leave();

	/** Sets what a local player holds, InputSize bytes, until it is set again. */
	UFUNCTION(BlueprintCallable, Category = "Framelock")
	bool SetLocalInput(int32 Player, const TArray<uint8>& Input);

	/** Adds these bits to the next input that is sent, so that a tap between two ticks counts. */
	UFUNCTION(BlueprintCallable, Category = "Framelock")
	bool TapLocalInput(int32 Player, const TArray<uint8>& Bits);

	/** A player's input for the frame just stepped. False, with zeros, if there is none. */
	UFUNCTION(BlueprintCallable, Category = "Framelock")
	bool GetFrameInput(int32 Player, TArray<uint8>& Input) const;

	/** In fixed mode the largest of all peers' holds; otherwise it sets both bounds. */
	UFUNCTION(BlueprintCallable, Category = "Framelock")
	bool SetDelay(int32 Frames);

	/** Bounds the automatic modes. The largest minimum and smallest maximum of all peers hold. */
	UFUNCTION(BlueprintCallable, Category = "Framelock")
	bool SetDelayBounds(int32 MinFrames, int32 MaxFrames);

	/** Keeps the delay as it is, for a round say. Changes wait until no peer holds it. */
	UFUNCTION(BlueprintCallable, Category = "Framelock")
	bool HoldDelay(bool bHold);

	/** InputSize bytes that mark sticks and triggers, so that their noise does not keep the delay high. */
	UFUNCTION(BlueprintCallable, Category = "Framelock")
	bool SetAnalogMask(const TArray<uint8>& Mask);

	/** InputSize bytes that mark the buttons whose press during a stall counts once it is over. */
	UFUNCTION(BlueprintCallable, Category = "Framelock")
	bool SetLatchMask(const TArray<uint8>& Mask);

	/** 32 random bytes, for your lobby to hand to every player. */
	UFUNCTION(BlueprintCallable, Category = "Framelock")
	bool GenerateKey(TArray<uint8>& Key);

	/** The lowest local seat, or -1. */
	UFUNCTION(BlueprintPure, Category = "Framelock")
	int32 GetLocalSeat() const;

	UFUNCTION(BlueprintPure, Category = "Framelock")
	int32 GetLocalPort() const;

	UFUNCTION(BlueprintPure, Category = "Framelock")
	EFramelockState GetState() const;

	UFUNCTION(BlueprintPure, Category = "Framelock")
	bool IsStalled() const { return bWasStalled; }

	/** The share of the current tick that has passed, for drawing between two frames. */
	UFUNCTION(BlueprintPure, Category = "Framelock")
	float GetTickFraction() const;

	UFUNCTION(BlueprintPure, Category = "Framelock")
	FFramelockNetStats GetStats() const;

	UFUNCTION(BlueprintPure, Category = "Framelock")
	FString GetError() const { return LastError; }

	/** Connects and runs a session that you created from Config and seated, such as one on Steam. */
	bool Run(framelock::RawSession&& Seated, const FramelockConfig& Config);

	/** For what the subsystem does not cover. Leave stepping and events to the subsystem. */
	framelock::RawSession& GetSession() { return Session; }

	virtual void Deinitialize() override;
	virtual void Tick(float DeltaTime) override;
	virtual TStatId GetStatId() const override;
	virtual ETickableTickType GetTickableTickType() const override;
	virtual bool IsTickable() const override { return bActive; }
	virtual bool IsTickableWhenPaused() const override { return true; }
	virtual UWorld* GetTickableGameObjectWorld() const override { return GetWorld(); }

private:
	struct FLocalSeat
	{
		int32 Player = 0;
		TArray<uint8> Held;
		TArray<uint8> Tapped;
	};

	bool StartOnUdp(const FFramelockSettings& Settings, int32 Port, uint32 Seat, const char* Address);
	bool CanStart();
	bool HasSession();
	FLocalSeat* FindSeatFor(int32 Player, const TArray<uint8>& Input);
	bool RunTick();
	void PushInputs();
	void DispatchEvents();
	void SetStalled(bool bStalled);
	void Finish();
	bool Succeeded(framelock::Result Result);
	bool Fail(const FString& Reason);

	framelock::RawSession Session;
	TArray<FLocalSeat> LocalSeats;
	TArray<uint8> Outgoing;
	FString LastError;
	int32 InputSize = 0;
	bool bGamePaced = false;
	bool bActive = false;
	bool bWasStalled = false;
};
