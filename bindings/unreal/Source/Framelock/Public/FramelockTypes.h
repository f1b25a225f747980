#pragma once

#include "CoreMinimal.h"

#include "FramelockTypes.generated.h"

/** FRAMELOCK_DELAY_*, with the same values. */
UENUM(BlueprintType)
enum class EFramelockDelayMode : uint8
{
	Fixed,
	Variable,
	Dynamic,
	Adaptive,
};

/** FRAMELOCK_PACING_*, with the same values. Game steps once in each engine tick. */
UENUM(BlueprintType)
enum class EFramelockPacing : uint8
{
	Game,
	Tick,
	Subframe,
};

/** FRAMELOCK_STATE_*, with the same values. */
UENUM(BlueprintType)
enum class EFramelockState : uint8
{
	Created,
	Connecting,
	Lobby,
	Running,
	Leaving,
	Ended,
};

/** FRAMELOCK_END_*, with the same values. Other is any that is not listed. */
UENUM(BlueprintType)
enum class EFramelockEndReason : uint8
{
	Other,
	Left,
	TimedOut,
	NoAnswer,
	UnknownHost,
	Refused,
	NeverReady,
	StalledTooLong,
	ProtocolViolation,
	Internal,
	RouteClosed,
	Kicked,
	NoMajority,
	HistoryLost,
	ReplayOver,
	DataTooLarge,
	WrongCode,
	RoomClosed,
	NoServer,
	WrongServerKey,
	UdpBlocked,
	ServerRefused,
	NoSnapshot,
	TooSlow,
	JoinInterrupted,
};

/** Peers must agree on GameId, Key, PlayerCount, InputSize, TickRate and DelayMode. */
USTRUCT(BlueprintType)
struct FRAMELOCK_API FFramelockSettings
{
	GENERATED_BODY()

	/** Names the game and the version of its simulation. */
	UPROPERTY(EditAnywhere, BlueprintReadWrite, Category = "Framelock")
	FString GameId;

	/** Empty, or the 32 bytes from GenerateKey. Without one, the first caller takes the seat. */
	UPROPERTY(EditAnywhere, BlueprintReadWrite, Category = "Framelock")
	TArray<uint8> Key;

	/** Seats in the match, up to 16. Host and Join need 2. */
	UPROPERTY(EditAnywhere, BlueprintReadWrite, Category = "Framelock")
	int32 PlayerCount = 2;

	/** Your own id for this machine's user, which the others see in GetPlayers. */
	UPROPERTY(EditAnywhere, BlueprintReadWrite, Category = "Framelock")
	int64 UserId = 0;

	/** Bytes in one player's input for one frame. */
	UPROPERTY(EditAnywhere, BlueprintReadWrite, Category = "Framelock")
	int32 InputSize = 4;

	/** Frames per second. */
	UPROPERTY(EditAnywhere, BlueprintReadWrite, Category = "Framelock")
	int32 TickRate = 60;

	UPROPERTY(EditAnywhere, BlueprintReadWrite, Category = "Framelock")
	EFramelockDelayMode DelayMode = EFramelockDelayMode::Variable;

	/** The delay in fixed mode. */
	UPROPERTY(EditAnywhere, BlueprintReadWrite, Category = "Framelock")
	int32 DelayFrames = 6;

	UPROPERTY(EditAnywhere, BlueprintReadWrite, Category = "Framelock")
	int32 MinDelayFrames = 1;

	UPROPERTY(EditAnywhere, BlueprintReadWrite, Category = "Framelock")
	int32 MaxDelayFrames = 15;

	/** For adaptive delay: the lag that is worth paying to avoid 1% of frozen time. */
	UPROPERTY(EditAnywhere, BlueprintReadWrite, Category = "Framelock")
	float FrozenPriceMs = 66.7f;

	UPROPERTY(EditAnywhere, BlueprintReadWrite, Category = "Framelock")
	EFramelockPacing Pacing = EFramelockPacing::Tick;

	/** Turn off to wait in the lobby for SetReady. */
	UPROPERTY(EditAnywhere, BlueprintReadWrite, Category = "Framelock")
	bool bAutoReady = true;

	/** 0 is never. */
	UPROPERTY(EditAnywhere, BlueprintReadWrite, Category = "Framelock")
	int32 ConnectTimeoutMs = 10000;

	/** 0 is never. */
	UPROPERTY(EditAnywhere, BlueprintReadWrite, Category = "Framelock")
	int32 DisconnectTimeoutMs = 10000;

	/** The local address to use, such as 127.0.0.1. Empty means all of them. */
	UPROPERTY(EditAnywhere, BlueprintReadWrite, Category = "Framelock")
	FString BindHost;

	/** Turn off on the host to keep guests' addresses private, and forward everything. */
	UPROPERTY(EditAnywhere, BlueprintReadWrite, Category = "Framelock")
	bool bShareAddresses = true;

	/** How many spectators this peer serves, up to 32. */
	UPROPERTY(EditAnywhere, BlueprintReadWrite, Category = "Framelock")
	int32 MaxSpectators = 0;

	/** How far behind they are held. */
	UPROPERTY(EditAnywhere, BlueprintReadWrite, Category = "Framelock")
	int32 SpectatorDelayMs = 0;

	/** Bytes of the match that are kept for spectators to catch up from. */
	UPROPERTY(EditAnywhere, BlueprintReadWrite, Category = "Framelock")
	int32 HistorySize = 1048576;

	/** For testing: added to what this side sends. */
	UPROPERTY(EditAnywhere, BlueprintReadWrite, Category = "Framelock")
	int32 FakeLagMs = 0;

	UPROPERTY(EditAnywhere, BlueprintReadWrite, Category = "Framelock")
	int32 FakeJitterMs = 0;

	UPROPERTY(EditAnywhere, BlueprintReadWrite, Category = "Framelock")
	float FakeLossPercent = 0;
};

/** Link figures are those of the worst link. */
USTRUCT(BlueprintType)
struct FRAMELOCK_API FFramelockNetStats
{
	GENERATED_BODY()

	UPROPERTY(BlueprintReadOnly, Category = "Framelock")
	int32 Frames = 0;

	UPROPERTY(BlueprintReadOnly, Category = "Framelock")
	int32 DelayFrames = 0;

	UPROPERTY(BlueprintReadOnly, Category = "Framelock")
	float DelayMs = 0;

	UPROPERTY(BlueprintReadOnly, Category = "Framelock")
	float RoundTripMs = 0;

	UPROPERTY(BlueprintReadOnly, Category = "Framelock")
	float JitterMs = 0;

	UPROPERTY(BlueprintReadOnly, Category = "Framelock")
	float LossPercent = 0;

	UPROPERTY(BlueprintReadOnly, Category = "Framelock")
	int32 Stalls = 0;

	UPROPERTY(BlueprintReadOnly, Category = "Framelock")
	float StalledMs = 0;

	/** While stalled, the peer whose input is missing; otherwise -1. */
	UPROPERTY(BlueprintReadOnly, Category = "Framelock")
	int32 WaitingFor = -1;

	UPROPERTY(BlueprintReadOnly, Category = "Framelock")
	int64 BytesSent = 0;

	UPROPERTY(BlueprintReadOnly, Category = "Framelock")
	int64 BytesReceived = 0;
};

/** How a session ended. */
USTRUCT(BlueprintType)
struct FRAMELOCK_API FFramelockEnd
{
	GENERATED_BODY()

	UPROPERTY(BlueprintReadOnly, Category = "Framelock")
	EFramelockEndReason Reason = EFramelockEndReason::Internal;

	/** The machine that the reason is about, which may be this one; -1 if it holds no seat. */
	UPROPERTY(BlueprintReadOnly, Category = "Framelock")
	int32 Peer = -1;

	/** Frames below this one were stepped here with inputs that the other peers are known to hold. */
	UPROPERTY(BlueprintReadOnly, Category = "Framelock")
	int32 AgreedFrames = 0;

	/** The cause and the mend, in English. */
	UPROPERTY(BlueprintReadOnly, Category = "Framelock")
	FString Text;
};
