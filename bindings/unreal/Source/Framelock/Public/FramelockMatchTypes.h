#pragma once

#include "CoreMinimal.h"
#include "FramelockTypes.h"

#include "FramelockMatchTypes.generated.h"

/** FRAMELOCK_RECORDING_*, with the same values. Other is any that is not listed. */
UENUM(BlueprintType)
enum class EFramelockRecordingStop : uint8
{
	Other,
	Finished,
	OutOfRoom,
	WriteFailed,
};

/** A seat that somebody holds. Link figures are 0 for a local player. */
USTRUCT(BlueprintType)
struct FRAMELOCK_API FFramelockPlayer
{
	GENERATED_BODY()

	UPROPERTY(BlueprintReadOnly, Category = "Framelock")
	int32 Player = 0;

	/** The machine that holds the seat, named by its lowest seat. */
	UPROPERTY(BlueprintReadOnly, Category = "Framelock")
	int32 Peer = 0;

	/** The UserId in that machine's settings. */
	UPROPERTY(BlueprintReadOnly, Category = "Framelock")
	int64 UserId = 0;

	UPROPERTY(BlueprintReadOnly, Category = "Framelock")
	bool bLocal = false;

	UPROPERTY(BlueprintReadOnly, Category = "Framelock")
	bool bReady = false;

	UPROPERTY(BlueprintReadOnly, Category = "Framelock")
	bool bInterrupted = false;

	/** Whether this player is reached through the host. */
	UPROPERTY(BlueprintReadOnly, Category = "Framelock")
	bool bForwarded = false;

	/** Whether this player is reached through a relay. */
	UPROPERTY(BlueprintReadOnly, Category = "Framelock")
	bool bRelayed = false;

	/** How this machine's datagrams for this player leave it. A hub's guest has a path only to the hub. */
	UPROPERTY(BlueprintReadOnly, Category = "Framelock")
	EFramelockPath Path = EFramelockPath::None;

	UPROPERTY(BlueprintReadOnly, Category = "Framelock")
	float RoundTripMs = 0;

	UPROPERTY(BlueprintReadOnly, Category = "Framelock")
	float LossPercent = 0;

	/** With a hub: the frames of this match on which the seat's input was late, and had a stand-in. */
	UPROPERTY(BlueprintReadOnly, Category = "Framelock")
	int64 StandInFrames = 0;
};

/** What a player gave to SendCommand. */
USTRUCT(BlueprintType)
struct FRAMELOCK_API FFramelockCommand
{
	GENERATED_BODY()

	UPROPERTY(BlueprintReadOnly, Category = "Framelock")
	int32 Player = 0;

	UPROPERTY(BlueprintReadOnly, Category = "Framelock")
	TArray<uint8> Bytes;
};

/** The running match, or else the last one. */
USTRUCT(BlueprintType)
struct FRAMELOCK_API FFramelockMatchInfo
{
	GENERATED_BODY()

	/** Counts the session's matches from 1; 0 before the first. */
	UPROPERTY(BlueprintReadOnly, Category = "Framelock")
	int32 Number = 0;

	/** The match's id, the same on every peer and in replays. */
	UPROPERTY(BlueprintReadOnly, Category = "Framelock")
	int64 Id = 0;

	UPROPERTY(BlueprintReadOnly, Category = "Framelock")
	int64 Seed = 0;

	/** A hash of all that was played in Frames. Report it with Id, Frames and a ranked result. */
	UPROPERTY(BlueprintReadOnly, Category = "Framelock")
	int64 Digest = 0;

	/** Frames stepped. Once the match or the session is over, those that the peers agreed on. */
	UPROPERTY(BlueprintReadOnly, Category = "Framelock")
	int32 Frames = 0;

	/** Below this frame, every peer's checksums were the same. */
	UPROPERTY(BlueprintReadOnly, Category = "Framelock")
	int32 VerifiedFrames = 0;

	/** The seats that were filled when the match began. */
	UPROPERTY(BlueprintReadOnly, Category = "Framelock")
	TArray<int32> Players;

	/** For a spectator, a replay or a player that is catching up, the frames that are buffered and not yet stepped. */
	UPROPERTY(BlueprintReadOnly, Category = "Framelock")
	int32 BufferedFrames = 0;
};

/** The replay that is played. */
USTRUCT(BlueprintType)
struct FRAMELOCK_API FFramelockReplayInfo
{
	GENERATED_BODY()

	UPROPERTY(BlueprintReadOnly, Category = "Framelock")
	int32 PlayerCount = 0;

	UPROPERTY(BlueprintReadOnly, Category = "Framelock")
	int32 InputSize = 0;

	/** Frames per second. */
	UPROPERTY(BlueprintReadOnly, Category = "Framelock")
	float TickRate = 0;

	UPROPERTY(BlueprintReadOnly, Category = "Framelock")
	int32 Frames = 0;

	/** The recording was never finished: the game crashed, or it ran out of room. */
	UPROPERTY(BlueprintReadOnly, Category = "Framelock")
	bool bCutShort = false;

	/** What the recording was started with. */
	UPROPERTY(BlueprintReadOnly, Category = "Framelock")
	TArray<uint8> Metadata;

	/** 0, unless the recording session started from a snapshot. */
	UPROPERTY(BlueprintReadOnly, Category = "Framelock")
	int32 FirstFrame = 0;

	/** How many snapshots it holds, which make SeekReplay quick. */
	UPROPERTY(BlueprintReadOnly, Category = "Framelock")
	int32 KeyFrames = 0;

	/** The players agreed that the match was finished. If not, it has no result. */
	UPROPERTY(BlueprintReadOnly, Category = "Framelock")
	bool bFinished = false;

	/** The frames for which the players' checksums agreed. */
	UPROPERTY(BlueprintReadOnly, Category = "Framelock")
	int32 VerifiedFrames = 0;
};
