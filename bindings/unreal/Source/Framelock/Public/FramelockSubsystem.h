#pragma once

#include "CoreMinimal.h"
#include "FramelockMatchTypes.h"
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
DECLARE_DYNAMIC_MULTICAST_DELEGATE_OneParam(FFramelockOnPeerConnected, int32, Peer);
DECLARE_DYNAMIC_MULTICAST_DELEGATE_OneParam(FFramelockOnPeerReady, int32, Peer);
DECLARE_DYNAMIC_MULTICAST_DELEGATE_ThreeParams(FFramelockOnPeerLeft, int32, Peer, EFramelockEndReason, Reason, int32, Frame);
DECLARE_DYNAMIC_MULTICAST_DELEGATE_TwoParams(FFramelockOnPeerMessage, int32, Peer, const TArray<uint8>&, Message);
DECLARE_DYNAMIC_MULTICAST_DELEGATE_OneParam(FFramelockOnMatchFinished, int32, Frames);
DECLARE_DYNAMIC_MULTICAST_DELEGATE_TwoParams(FFramelockOnDesync, int32, Frame, const TArray<int32>&, Peers);
DECLARE_DYNAMIC_MULTICAST_DELEGATE_OneParam(FFramelockOnSpectatorsChanged, int32, Count);
DECLARE_DYNAMIC_MULTICAST_DELEGATE_OneParam(FFramelockOnRecordingStopped, EFramelockRecordingStop, Reason);
DECLARE_DYNAMIC_MULTICAST_DELEGATE_OneParam(FFramelockOnEnded, const FFramelockEnd&, End);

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

	/** Update the simulation once, from GetFrameInput, GetFrameCommands and nothing else. */
	UPROPERTY(BlueprintAssignable, Category = "Framelock")
	FFramelockOnFrame OnFrame;

	UPROPERTY(BlueprintAssignable, Category = "Framelock")
	FFramelockOnStallChanged OnStallChanged;

	/** Comes with the first delay too. */
	UPROPERTY(BlueprintAssignable, Category = "Framelock")
	FFramelockOnDelayChanged OnDelayChanged;

	/** A peer is a machine, named by its lowest seat. */
	UPROPERTY(BlueprintAssignable, Category = "Framelock")
	FFramelockOnPeerConnected OnPeerConnected;

	UPROPERTY(BlueprintAssignable, Category = "Framelock")
	FFramelockOnPeerReady OnPeerReady;

	/** The session goes on. In a match, the seats of Peer are empty from Frame on. */
	UPROPERTY(BlueprintAssignable, Category = "Framelock")
	FFramelockOnPeerLeft OnPeerLeft;

	UPROPERTY(BlueprintAssignable, Category = "Framelock")
	FFramelockOnPeerMessage OnPeerMessage;

	/** Comes after the match's last frame. The session is back in the lobby. */
	UPROPERTY(BlueprintAssignable, Category = "Framelock")
	FFramelockOnMatchFinished OnMatchFinished;

	/** Checksums first differ after Frame. Peers is empty if this is a replay or a spectator. */
	UPROPERTY(BlueprintAssignable, Category = "Framelock")
	FFramelockOnDesync OnDesync;

	UPROPERTY(BlueprintAssignable, Category = "Framelock")
	FFramelockOnSpectatorsChanged OnSpectatorsChanged;

	UPROPERTY(BlueprintAssignable, Category = "Framelock")
	FFramelockOnRecordingStopped OnRecordingStopped;

	/** Comes once, after the last frame. */
	UPROPERTY(BlueprintAssignable, Category = "Framelock")
	FFramelockOnEnded OnEnded;

	/** Takes seat 0 and waits for a guest. With port 0, GetLocalPort says which was picked. */
	UFUNCTION(BlueprintCallable, Category = "Framelock")
	bool Host(const FFramelockSettings& Settings, int32 Port = 7000);

	/** Takes seat 1 and dials "host:port". */
	UFUNCTION(BlueprintCallable, Category = "Framelock")
	bool Join(const FFramelockSettings& Settings, const FString& Address);

	/** Takes the first LocalPlayers of PlayerCount seats, and offers the rest to JoinLobby. */
	UFUNCTION(BlueprintCallable, Category = "Framelock")
	bool HostLobby(const FFramelockSettings& Settings, int32 Port = 7000, int32 LocalPlayers = 1);

	/** Dials "host:port" and asks for seats. GetLocalSeat says which, from OnPeerConnected on. */
	UFUNCTION(BlueprintCallable, Category = "Framelock")
	bool JoinLobby(const FFramelockSettings& Settings, const FString& Address, int32 LocalPlayers = 1);

	/** Watches the peer at "host:port" from frame 0. The Key in Settings is from DeriveSpectatorKey. */
	UFUNCTION(BlueprintCallable, Category = "Framelock")
	bool Spectate(const FFramelockSettings& Settings, const FString& Address);

	/** On the host: lets the match start with the seats that nobody has taken left empty. */
	UFUNCTION(BlueprintCallable, Category = "Framelock")
	bool AllowEmptySeats();

	/** On the host: removes the peer that holds this seat. */
	UFUNCTION(BlueprintCallable, Category = "Framelock")
	bool Kick(int32 Player);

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

	/** Up to 16 KB that every peer gets once, on the same frame. If the queue is full, try on a later tick. */
	UFUNCTION(BlueprintCallable, Category = "Framelock")
	bool SendCommand(int32 Player, const TArray<uint8>& Command);

	/** The commands of the frame just stepped, in the same order on every peer. */
	UFUNCTION(BlueprintPure, Category = "Framelock")
	TArray<FFramelockCommand> GetFrameCommands() const;

	/** Up to 256 bytes to every other peer, for chat and menus. If the queue is full, try on a later tick. */
	UFUNCTION(BlueprintCallable, Category = "Framelock")
	bool SendPeerMessage(const TArray<uint8>& Message);

	/** In OnFrame: a checksum of the simulation after its update. */
	UFUNCTION(BlueprintCallable, Category = "Framelock")
	bool SetChecksum(int64 Checksum);

	/** Names the match's last frame: the one just stepped, or a later one. OnMatchFinished follows. */
	UFUNCTION(BlueprintCallable, Category = "Framelock")
	bool FinishMatch(int32 LastFrame);

	/** Records one match. Call it after hosting or joining, or from OnMatchFinished for the next. */
	UFUNCTION(BlueprintCallable, Category = "Framelock")
	bool RecordToFile(const FString& Path, const TArray<uint8>& Metadata);

	/** Likewise for GetRecording. It stops rather than grow beyond Capacity bytes. */
	UFUNCTION(BlueprintCallable, Category = "Framelock")
	bool RecordToMemory(int32 Capacity, const TArray<uint8>& Metadata);

	/** Stops the recording, if the match's end has not, and waits until its file is complete. */
	UFUNCTION(BlueprintCallable, Category = "Framelock")
	bool StopRecording();

	/** What RecordToMemory made, as the bytes of a file. It is kept until the next recording or session. */
	UFUNCTION(BlueprintCallable, Category = "Framelock")
	bool GetRecording(TArray<uint8>& Recording);

	/** Plays a file through OnFrame. GameId, unless empty, must be the replay's. */
	UFUNCTION(BlueprintCallable, Category = "Framelock")
	bool PlayReplay(const FString& Path, const FString& GameId);

	UFUNCTION(BlueprintCallable, Category = "Framelock")
	bool PlayReplayFromMemory(const TArray<uint8>& Replay, const FString& GameId);

	/** For a replay or after Spectate: 0 pauses, 1 is real time, and the most is 1000. */
	UFUNCTION(BlueprintCallable, Category = "Framelock")
	bool SetPlaybackSpeed(float Speed);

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

	/** Derives the key for spectators, which never opens a seat, from the players' key. */
	UFUNCTION(BlueprintCallable, Category = "Framelock")
	bool DeriveSpectatorKey(const TArray<uint8>& Key, TArray<uint8>& SpectatorKey);

	/** Who is there, lowest seat first. */
	UFUNCTION(BlueprintPure, Category = "Framelock")
	TArray<FFramelockPlayer> GetPlayers() const;

	UFUNCTION(BlueprintPure, Category = "Framelock")
	FFramelockMatchInfo GetMatchInfo() const;

	/** Zeros unless a replay is or was played. */
	UFUNCTION(BlueprintPure, Category = "Framelock")
	FFramelockReplayInfo GetReplayInfo() const;

	/** This machine's Index-th seat, lowest first, or -1. */
	UFUNCTION(BlueprintPure, Category = "Framelock")
	int32 GetLocalSeat(int32 Index = 0) const;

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

	/** Runs a session that you created from Config, such as one on Steam. Connects it if need be. */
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

	/** Paces a replay or a spectator, whose frames the library gives as fast as they are asked for. */
	struct FPlayback
	{
		double FramesPerSecond = 0;
		double Speed = 1;
		double LastSeconds = 0;
		double FramesDue = 0;
	};

	bool Create(const FFramelockSettings& Settings, int32 Port);
	void Adopt(const FramelockConfig& Config);
	bool StartPair(uint32 Seat, const char* Address);
	bool Started(framelock::Result Result);
	void FindLocalSeats();
	bool HasLibrary();
	bool CanStart();
	bool HasSession();
	FLocalSeat* FindSeatFor(int32 Player, const TArray<uint8>& Input);
	bool StartReplay(framelock::Result Opened, framelock::Config Config);
	void StartPlayback(double FramesPerSecond);
	void TickPlayback();
	bool RunTick(bool bDue);
	void PushInputs();
	void DispatchEvents();
	bool DispatchEvent();
	void SetStalled(bool bStalled);
	void Finish();
	bool Succeeded(framelock::Result Result);
	bool Queued(framelock::Result Result);
	bool Fail(const FString& Reason);

	framelock::RawSession Session;
	TArray<FLocalSeat> LocalSeats;
	TArray<uint8> Outgoing;
	std::optional<FPlayback> Playback;
	FString LastError;
	int32 InputSize = 0;
	bool bGamePaced = false;
	bool bActive = false;
	bool bWasStalled = false;
	/** Between OnMatchStarted and frame 0. */
	bool bStartAnnounced = false;
};
