#pragma once

#include "CoreMinimal.h"
#include "FramelockSettings.h"

#include "FramelockTypes.generated.h"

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
	HubLeft,
	HubLost,
	LoginRefused,
};

/** FRAMELOCK_MISMATCH_*, with the same values: why a connection was refused. Other is none, or any that is not listed. */
UENUM(BlueprintType)
enum class EFramelockMismatch : uint8
{
	Other,
	ProtocolVersion,
	Key,
	GameId,
	InputSize,
	TickRate,
	PlayerCount,
	DelayMode,
	Seats,
	Full,
	Rules,
	DelayLimits,
	Topology,
};

/** FRAMELOCK_DENIAL_*, with the same values: why it was refused as Full. Other is none, or any that is not listed. */
UENUM(BlueprintType)
enum class EFramelockDenial : uint8
{
	Other,
	Taken,
	UnderWay,
	NoSpectators,
	Ended,
	ForeignTicket,
	StaleTicket,
	SupersededTicket,
	Kicked,
	HistoryLost,
	TicketInUse,
	OtherAddress,
};

/** FRAMELOCK_PATH_*, with the same values: how datagrams leave this machine. Other is any that is not listed. */
UENUM(BlueprintType)
enum class EFramelockPath : uint8
{
	None,
	Direct,
	External,
	Forwarded,
	Relayed,
	WebTransport,
	WebSocket,
	Other = 255,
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

	/** The size of the match's data, once that is known. */
	UPROPERTY(BlueprintReadOnly, Category = "Framelock")
	int32 MatchDataSize = 0;

	/** Bytes of match data received so far. On the host, the count of the guest that is furthest behind. */
	UPROPERTY(BlueprintReadOnly, Category = "Framelock")
	int32 MatchDataDone = 0;

	/** The peer that lets players in and can kick them, which starts as the host; 32 for a hub with no seat; or -1. */
	UPROPERTY(BlueprintReadOnly, Category = "Framelock")
	int32 Leader = -1;

	/** While the match is paused, the peer that paused it; otherwise -1. */
	UPROPERTY(BlueprintReadOnly, Category = "Framelock")
	int32 PausedBy = -1;

	/** The speed, in percent of the tick rate. */
	UPROPERTY(BlueprintReadOnly, Category = "Framelock")
	int32 SpeedPercent = 100;

	/** With prediction, the number of frames that are shown but not yet confirmed. */
	UPROPERTY(BlueprintReadOnly, Category = "Framelock")
	int32 UnsureFrames = 0;

	/** With prediction, the total number of frames re-simulated after mispredictions. */
	UPROPERTY(BlueprintReadOnly, Category = "Framelock")
	int64 RedoneFrames = 0;

	/** The peers that give no checksums though others do, so that no frame is verified. */
	UPROPERTY(BlueprintReadOnly, Category = "Framelock")
	TArray<int32> PeersWithoutChecksums;

	/** Frames that this game stepped beyond the agreed end of the match, and that do not count. */
	UPROPERTY(BlueprintReadOnly, Category = "Framelock")
	int32 ExcessFrames = 0;

	/** How this machine's datagrams leave it. If the links differ, it is the kind that comes last in the list. */
	UPROPERTY(BlueprintReadOnly, Category = "Framelock")
	EFramelockPath Path = EFramelockPath::None;

	/** The match's seats, filled or not. A session that follows the host has the host's count, once connected. */
	UPROPERTY(BlueprintReadOnly, Category = "Framelock")
	int32 PlayerCount = 0;

	/** Whether this machine may make the host-only calls, such as Kick. */
	UPROPERTY(BlueprintReadOnly, Category = "Framelock")
	bool bIsHost = false;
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

	/** The cause and the fix, in English. */
	UPROPERTY(BlueprintReadOnly, Category = "Framelock")
	FString Text;

	/** If Reason is Refused, why. */
	UPROPERTY(BlueprintReadOnly, Category = "Framelock")
	EFramelockMismatch Mismatch = EFramelockMismatch::Other;

	/** If Mismatch is Full, why. */
	UPROPERTY(BlueprintReadOnly, Category = "Framelock")
	EFramelockDenial Denial = EFramelockDenial::Other;

	/** If the cause is that this machine could not send, the OS error code. */
	UPROPERTY(BlueprintReadOnly, Category = "Framelock")
	int32 SystemError = 0;
};
