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

/** FRAMELOCK_MISMATCH_*, with the same values: why a caller was refused. Other is none, or any that is not listed. */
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
};

/** FRAMELOCK_DENIAL_*, with the same values: why it was refused as Full. Other is as above. */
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

/** FRAMELOCK_QUORUM_*, with the same values: who plays on when peers lose each other. */
UENUM(BlueprintType)
enum class EFramelockQuorum : uint8
{
	Majority,
	Leader,
};

/** Peers must agree on GameId, Key, PlayerCount, InputSize, TickRate and DelayMode. */
USTRUCT(BlueprintType)
struct FRAMELOCK_API FFramelockSettings
{
	GENERATED_BODY()

	/** Names the game and the version of its simulation. Empty means the project's name and its Project Version. */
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
	EFramelockDelayMode DelayMode = EFramelockDelayMode::Adaptive;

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

	/** 0 is never. Left at 10000, it is a minute where the others wait for a player to come back. */
	UPROPERTY(EditAnywhere, BlueprintReadWrite, Category = "Framelock")
	int32 DisconnectTimeoutMs = 10000;

	/** The local address to use, such as 127.0.0.1. Empty means all of them. */
	UPROPERTY(EditAnywhere, BlueprintReadWrite, Category = "Framelock")
	FString BindHost;

	/** Turn off to keep this address from the other guests, and in a room from everyone. A host then also keeps its guests' from each other. */
	UPROPERTY(EditAnywhere, BlueprintReadWrite, Category = "Framelock")
	bool bShareAddresses = true;

	/** How many spectators this peer serves, up to 32. */
	UPROPERTY(EditAnywhere, BlueprintReadWrite, Category = "Framelock")
	int32 MaxSpectators = 0;

	/** How far behind they are held. */
	UPROPERTY(EditAnywhere, BlueprintReadWrite, Category = "Framelock")
	int32 SpectatorDelayMs = 0;

	/** Bytes of the match that are kept for spectators and joiners to catch up from. */
	UPROPERTY(EditAnywhere, BlueprintReadWrite, Category = "Framelock")
	int32 HistorySize = 33554432;

	/** For testing: added to what this side sends. */
	UPROPERTY(EditAnywhere, BlueprintReadWrite, Category = "Framelock")
	int32 FakeLagMs = 0;

	UPROPERTY(EditAnywhere, BlueprintReadWrite, Category = "Framelock")
	int32 FakeJitterMs = 0;

	UPROPERTY(EditAnywhere, BlueprintReadWrite, Category = "Framelock")
	float FakeLossPercent = 0;

	/** For rooms, the whole line that `framelock serve` printed: "host:port#key". For invites alone, any STUN server will do. */
	UPROPERTY(EditAnywhere, BlueprintReadWrite, Category = "Framelock")
	FString ServerAddress;

	/** For invites, a TURN server of your own: "user:password@host:port". */
	UPROPERTY(EditAnywhere, BlueprintReadWrite, Category = "Framelock")
	FString RelayAddress;

	/** Lets JoinLobby and Spectate take the host's PlayerCount, TickRate and DelayMode. Codes, invites and tickets always do. */
	UPROPERTY(EditAnywhere, BlueprintReadWrite, Category = "Framelock")
	bool bFollowHost = false;

	/** Lets searches find a host. Anyone who finds it can join, unless there is a Key. */
	UPROPERTY(EditAnywhere, BlueprintReadWrite, Category = "Framelock")
	bool bDiscoverable = false;

	/** Where discoverable hosts hear searches of the LAN. 0 is nowhere. */
	UPROPERTY(EditAnywhere, BlueprintReadWrite, Category = "Framelock")
	int32 LanPort = 28740;

	/** The largest match data or snapshot that this peer takes, in bytes. */
	UPROPERTY(EditAnywhere, BlueprintReadWrite, Category = "Framelock")
	int32 MaxDataSize = 16777216;

	/** Keeps a dropped peer's seats for Rejoin. This and the next seven are rules: set them alike on every peer. */
	UPROPERTY(EditAnywhere, BlueprintReadWrite, Category = "Framelock")
	bool bAllowRejoin = false;

	/** Three or more stay stalled while a peer comes back, as two do. */
	UPROPERTY(EditAnywhere, BlueprintReadWrite, Category = "Framelock")
	bool bWaitForRejoin = false;

	/** A new player may take an empty seat during a match. */
	UPROPERTY(EditAnywhere, BlueprintReadWrite, Category = "Framelock")
	bool bAllowLateJoin = false;

	/** The lobby, the rematch and the room go on under another leader when theirs is gone. */
	UPROPERTY(EditAnywhere, BlueprintReadWrite, Category = "Framelock")
	bool bHostMigration = false;

	UPROPERTY(EditAnywhere, BlueprintReadWrite, Category = "Framelock")
	EFramelockQuorum Quorum = EFramelockQuorum::Majority;

	UPROPERTY(EditAnywhere, BlueprintReadWrite, Category = "Framelock")
	bool bAllowPause = false;

	UPROPERTY(EditAnywhere, BlueprintReadWrite, Category = "Framelock")
	bool bAllowSpeed = false;

	/** Gives a peer whose checksum differs the others' state. It takes bSnapshots. */
	UPROPERTY(EditAnywhere, BlueprintReadWrite, Category = "Framelock")
	bool bRepairDesyncs = false;

	/** On the host: refuses a kicked peer's UserId and address from then on. */
	UPROPERTY(EditAnywhere, BlueprintReadWrite, Category = "Framelock")
	bool bBanKicked = true;

	/** The game handles OnSnapshotWanted and OnLoadSnapshot, for quick joins, repairs and seeking. */
	UPROPERTY(EditAnywhere, BlueprintReadWrite, Category = "Framelock")
	bool bSnapshots = false;

	/** With bSnapshots, the frames between the snapshots in a recording. 0 is none. */
	UPROPERTY(EditAnywhere, BlueprintReadWrite, Category = "Framelock")
	int32 KeyFrameInterval = 600;

	/** How many shown frames may rest on a guess, up to 30. Above 0, handle OnRewind and OnPredictedFrame. */
	UPROPERTY(EditAnywhere, BlueprintReadWrite, Category = "Framelock")
	int32 PredictionFrames = 0;

	/** For testing offline: redoes PredictionFrames on every tick, and raises OnRedoDiffers. */
	UPROPERTY(EditAnywhere, BlueprintReadWrite, Category = "Framelock")
	bool bCheckPrediction = false;

	/** Lets a spectator hurry to the present, in place of watching from the start in real time. */
	UPROPERTY(EditAnywhere, BlueprintReadWrite, Category = "Framelock")
	bool bWatchLive = false;

	/** How long to wait for a peer that is connected but gives no input, as during a level load. 0 is for ever. */
	UPROPERTY(EditAnywhere, BlueprintReadWrite, Category = "Framelock")
	int32 StallTimeoutMs = 120000;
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

	/** How much of it is here. On the host, how much the guest that is furthest behind has. */
	UPROPERTY(BlueprintReadOnly, Category = "Framelock")
	int32 MatchDataDone = 0;

	/** The peer that lets players in and can kick them, which starts as the host; or -1. */
	UPROPERTY(BlueprintReadOnly, Category = "Framelock")
	int32 Leader = -1;

	/** While the match is paused, the peer that paused it; otherwise -1. */
	UPROPERTY(BlueprintReadOnly, Category = "Framelock")
	int32 PausedBy = -1;

	/** Of the tick rate. */
	UPROPERTY(BlueprintReadOnly, Category = "Framelock")
	int32 SpeedPercent = 100;

	/** With prediction, the frames that are shown and rest on a guess. */
	UPROPERTY(BlueprintReadOnly, Category = "Framelock")
	int32 UnsureFrames = 0;

	/** With prediction, the frames that were guessed wrong or followed one that was. */
	UPROPERTY(BlueprintReadOnly, Category = "Framelock")
	int64 RedoneFrames = 0;

	/** The peers that give no checksums though others do, so that no frame is verified. */
	UPROPERTY(BlueprintReadOnly, Category = "Framelock")
	TArray<int32> PeersWithoutChecksums;

	/** Frames that this game stepped beyond the agreed end of the match, and that do not count. */
	UPROPERTY(BlueprintReadOnly, Category = "Framelock")
	int32 ExcessFrames = 0;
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

	/** If the cause is that this machine could not send, the system's error number. */
	UPROPERTY(BlueprintReadOnly, Category = "Framelock")
	int32 SystemError = 0;
};
