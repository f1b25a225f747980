// From src/api/settings, by `cargo xtask header`. Do not edit.
#pragma once

#include "CoreMinimal.h"

#include "FramelockSettings.generated.h"

/** FRAMELOCK_DELAY_*, with the same values. */
UENUM(BlueprintType)
enum class EFramelockDelayMode : uint8
{
	Fixed,
	Variable,
	Dynamic,
	Adaptive,
};

/** FRAMELOCK_PACING_*, with the same values. */
UENUM(BlueprintType)
enum class EFramelockPacing : uint8
{
	Game,
	Tick,
	Subframe,
};

/** FRAMELOCK_QUORUM_*, with the same values. */
UENUM(BlueprintType)
enum class EFramelockQuorum : uint8
{
	Majority,
	Leader,
};

/** FRAMELOCK_TOPOLOGY_*, with the same values. */
UENUM(BlueprintType)
enum class EFramelockTopology : uint8
{
	Mesh,
	Hub,
	Server,
};

/** Peers must agree on GameId, Key, PlayerCount, InputSize, TickRate, Topology and in a mesh DelayMode. */
USTRUCT(BlueprintType)
struct FRAMELOCK_API FFramelockSettings
{
	GENERATED_BODY()

	/** Names the game and the version of its simulation, such as "brawl 1.2". Peers whose ids differ refuse each other. Empty means the project's name and its Project Version. */
	UPROPERTY(EditAnywhere, BlueprintReadWrite, Category = "Framelock")
	FString GameId;

	/** A shared secret: only its holders can take a seat. Without one, the first caller can, unless the seat was given an address. Empty, or the 32 bytes from GenerateKey. */
	UPROPERTY(EditAnywhere, BlueprintReadWrite, Category = "Framelock")
	TArray<uint8> Key;

	/** Seats in the match. More than 16 need a hub as the Topology. From 1 to 32. */
	UPROPERTY(EditAnywhere, BlueprintReadWrite, Category = "Framelock", meta = (ClampMin = "1", ClampMax = "32"))
	int32 PlayerCount = 2;

	/** Your own id for the user at this machine, which the other peers see in the player stats. */
	UPROPERTY(EditAnywhere, BlueprintReadWrite, Category = "Framelock")
	int64 UserId = 0;

	/** Bytes in one player's input for one frame. From 0 to 1024. */
	UPROPERTY(EditAnywhere, BlueprintReadWrite, Category = "Framelock", meta = (ClampMin = "0", ClampMax = "1024"))
	int32 InputSize = 4;

	/** Frames of the simulation per second. From 1 to 240. */
	UPROPERTY(EditAnywhere, BlueprintReadWrite, Category = "Framelock", meta = (ClampMin = "1", ClampMax = "240"))
	int32 TickRate = 60;

	/** How the input delay is chosen. Fixed uses DelayFrames. Variable measures the link before each match. Dynamic also grows after a stall. Adaptive moves up and down during play. */
	UPROPERTY(EditAnywhere, BlueprintReadWrite, Category = "Framelock")
	EFramelockDelayMode DelayMode = EFramelockDelayMode::Adaptive;

	/** The input delay in fixed mode, and in every mode offline. From 0 to 60. */
	UPROPERTY(EditAnywhere, BlueprintReadWrite, Category = "Framelock", meta = (ClampMin = "0", ClampMax = "60"))
	int32 DelayFrames = 6;

	/** The lowest delay that the automatic modes choose. A peer whose maximum is lower cannot connect. From 0 to 60. */
	UPROPERTY(EditAnywhere, BlueprintReadWrite, Category = "Framelock", meta = (ClampMin = "0", ClampMax = "60"))
	int32 MinDelayFrames = 1;

	/** The highest delay that this peer plays with, whatever the others ask for. In fixed mode, its own DelayFrames is allowed too. From 0 to 60. */
	UPROPERTY(EditAnywhere, BlueprintReadWrite, Category = "Framelock", meta = (ClampMin = "0", ClampMax = "60"))
	int32 MaxDelayFrames = 15;

	/** For adaptive delay: the lag, in ms, that is worth paying to avoid 1% of frozen time. Raise it for smoother play, lower it for sharper controls. From 1 to 10000. */
	UPROPERTY(EditAnywhere, BlueprintReadWrite, Category = "Framelock", meta = (ClampMin = "1", ClampMax = "10000"))
	float FrozenPriceMs = 66.7f;

	/** Who decides when a tick happens. Peers may differ in this. Tick suits any frame rate. Subframe also trims adaptive delay, at frame rates above the tick rate. Game runs one tick per engine frame, so the two rates must be equal. */
	UPROPERTY(EditAnywhere, BlueprintReadWrite, Category = "Framelock")
	EFramelockPacing Pacing = EFramelockPacing::Tick;

	/** Makes this peer ready as soon as it connects. Turn it off to load or choose characters first, and then set the peer ready yourself. */
	UPROPERTY(EditAnywhere, BlueprintReadWrite, Category = "Framelock")
	bool bAutoReady = true;

	/** How long to call a peer that does not answer. Allow minutes if people pass replies to invites by hand. 0 means never. */
	UPROPERTY(EditAnywhere, BlueprintReadWrite, Category = "Framelock", meta = (ClampMin = "0"))
	int32 ConnectTimeoutMs = 10000;

	/** How long a peer may be silent before it is dropped. The default becomes 60 s where the match waits for the peer to rejoin. At least 200 ms. 0 means never. */
	UPROPERTY(EditAnywhere, BlueprintReadWrite, Category = "Framelock", meta = (ClampMin = "0"))
	int32 DisconnectTimeoutMs = 10000;

	/** The local address to use, such as 127.0.0.1. Empty means all of them. */
	UPROPERTY(EditAnywhere, BlueprintReadWrite, Category = "Framelock")
	FString BindHost;

	/** Lets other players learn this peer's address and talk to it directly. When it is off, a guest's address or route is given to no other guest, and the host forwards for it; a host gives no guest another's. In a room, this peer then plays only through the relay, so that no other player learns its address. */
	UPROPERTY(EditAnywhere, BlueprintReadWrite, Category = "Framelock")
	bool bShareAddresses = true;

	/** How many spectators this peer serves. From 0 to 32. */
	UPROPERTY(EditAnywhere, BlueprintReadWrite, Category = "Framelock", meta = (ClampMin = "0", ClampMax = "32"))
	int32 MaxSpectators = 0;

	/** How far spectators are held behind the players. Newer input is never sent to them. From 0 to 3600000 ms. */
	UPROPERTY(EditAnywhere, BlueprintReadWrite, Category = "Framelock", meta = (ClampMin = "0", ClampMax = "3600000"))
	int32 SpectatorDelayMs = 0;

	/** Bytes of the match kept for spectators and joiners to catch up from. They are reserved only if there can be any, and touched only as they are used. The default holds hours of four mice with a checksum on every frame. From 65536 to 268435456. */
	UPROPERTY(EditAnywhere, BlueprintReadWrite, Category = "Framelock", meta = (ClampMin = "65536", ClampMax = "268435456"))
	int32 HistorySize = 33554432;

	/** For testing: one-way lag added to each datagram that this peer sends. From 0 to 5000 ms. */
	UPROPERTY(EditAnywhere, BlueprintReadWrite, Category = "Framelock", meta = (ClampMin = "0", ClampMax = "5000"))
	int32 FakeLagMs = 0;

	/** For testing: the most random lag added to each datagram, on top of the fake lag. From 0 to 5000 ms. */
	UPROPERTY(EditAnywhere, BlueprintReadWrite, Category = "Framelock", meta = (ClampMin = "0", ClampMax = "5000"))
	int32 FakeJitterMs = 0;

	/** For testing: the percentage of sent datagrams that are dropped. From 0 to 100. */
	UPROPERTY(EditAnywhere, BlueprintReadWrite, Category = "Framelock", meta = (ClampMin = "0", ClampMax = "100"))
	float FakeLossPercent = 0;

	/** Where framelock serve runs, for rooms, STUN and the relay: one or more of "host:port#key", as it prints, separated by commas. Rooms need the key of every server that is not on loopback. For invites alone, any STUN server's "host:port" will do. */
	UPROPERTY(EditAnywhere, BlueprintReadWrite, Category = "Framelock")
	FString ServerAddress;

	/** For a game with its own lobby and TURN server: "user:password@host:port". */
	UPROPERTY(EditAnywhere, BlueprintReadWrite, Category = "Framelock")
	FString RelayAddress;

	/** Makes a session that joins or watches use the host's player count, tick rate and, in a mesh, delay mode in place of its own. The stats then have them. Joining by a code, an invite or a ticket always does. */
	UPROPERTY(EditAnywhere, BlueprintReadWrite, Category = "Framelock")
	bool bFollowHost = false;

	/** Makes a host answer searches of the LAN and of its address. Anyone who finds it can join without a code or an invite, unless there is a key. */
	UPROPERTY(EditAnywhere, BlueprintReadWrite, Category = "Framelock")
	bool bDiscoverable = false;

	/** The UDP port on which discoverable hosts listen for LAN searches, or 0 for none. Any number of hosts can share it. */
	UPROPERTY(EditAnywhere, BlueprintReadWrite, Category = "Framelock")
	int32 LanPort = 28740;

	/** The largest match data or snapshot that this peer accepts, in bytes. The memory is reserved only when the data arrives. From 0 to 134217728. */
	UPROPERTY(EditAnywhere, BlueprintReadWrite, Category = "Framelock", meta = (ClampMin = "0", ClampMax = "134217728"))
	int32 MaxDataSize = 16777216;

	/** Lets a dropped peer rejoin the match with its ticket. It is a rule: the host's applies to all, and a guest that lacks it is refused. */
	UPROPERTY(EditAnywhere, BlueprintReadWrite, Category = "Framelock")
	bool bAllowRejoin = false;

	/** Keeps a match of three or more stalled while a peer rejoins, as a match of two is, so that its seats are never empty. It needs bAllowRejoin. It is a rule: the host's applies to all, and a guest that lacks it is refused. */
	UPROPERTY(EditAnywhere, BlueprintReadWrite, Category = "Framelock")
	bool bWaitForRejoin = false;

	/** Lets a new player take an empty seat during a match. It is a rule: the host's applies to all, and a guest that lacks it is refused. */
	UPROPERTY(EditAnywhere, BlueprintReadWrite, Category = "Framelock")
	bool bAllowLateJoin = false;

	/** Lets another peer take over the lobby, the rematch and the room when the host is gone. It is a rule: the host's applies to all, and a guest that lacks it is refused. */
	UPROPERTY(EditAnywhere, BlueprintReadWrite, Category = "Framelock")
	bool bHostMigration = false;

	/** Who plays on when peers lose each other: the side with a majority of the peers, or the leader's side even if the leader is alone. It is a rule: the host's applies to all, and a guest that lacks it is refused. */
	UPROPERTY(EditAnywhere, BlueprintReadWrite, Category = "Framelock")
	EFramelockQuorum Quorum = EFramelockQuorum::Majority;

	/** Lets any peer pause and resume the match. It is a rule: the host's applies to all, and a guest that lacks it is refused. */
	UPROPERTY(EditAnywhere, BlueprintReadWrite, Category = "Framelock")
	bool bAllowPause = false;

	/** Lets any peer change the speed of the match. It is a rule: the host's applies to all, and a guest that lacks it is refused. */
	UPROPERTY(EditAnywhere, BlueprintReadWrite, Category = "Framelock")
	bool bAllowSpeed = false;

	/** Sends the others' state to a peer whose checksum differs. It needs bSnapshots. It is a rule: the host's applies to all, and a guest that lacks it is refused. */
	UPROPERTY(EditAnywhere, BlueprintReadWrite, Category = "Framelock")
	bool bRepairDesyncs = false;

	/** Refuses a kicked peer's user id and address from then on. Only the host's setting counts. */
	UPROPERTY(EditAnywhere, BlueprintReadWrite, Category = "Framelock")
	bool bBanKicked = true;

	/** Says that this game saves and loads its state when the session asks, for quick joins, repairs and seeking. Handle OnSnapshotWanted and OnLoadSnapshot. */
	UPROPERTY(EditAnywhere, BlueprintReadWrite, Category = "Framelock")
	bool bSnapshots = false;

	/** With bSnapshots: the frames between a recording's key frames, or 0 for none. Fewer make seeking quicker and the file larger. */
	UPROPERTY(EditAnywhere, BlueprintReadWrite, Category = "Framelock")
	int32 KeyFrameInterval = 600;

	/** How many predicted frames may be shown before they are confirmed. Above 0, the game must run predicted frames and roll back. Each peer chooses for itself. Handle OnRewind and OnPredictedFrame. From 0 to 30. */
	UPROPERTY(EditAnywhere, BlueprintReadWrite, Category = "Framelock", meta = (ClampMin = "0", ClampMax = "30"))
	int32 PredictionFrames = 0;

	/** For testing offline: makes the game roll back its last PredictionFrames on every tick, and compares their checksums. A difference raises OnRedoDiffers. */
	UPROPERTY(EditAnywhere, BlueprintReadWrite, Category = "Framelock")
	bool bCheckPrediction = false;

	/** Makes a spectator catch up to the present, in place of watching from the start in real time. */
	UPROPERTY(EditAnywhere, BlueprintReadWrite, Category = "Framelock")
	bool bWatchLive = false;

	/** How long to wait for a peer to call. 0 means never. */
	UPROPERTY(EditAnywhere, BlueprintReadWrite, Category = "Framelock", meta = (ClampMin = "0"))
	int32 ListenTimeoutMs = 0;

	/** How long to wait, once ready, for a connected peer to become ready, or for a peer to confirm a finish. 0 means never. */
	UPROPERTY(EditAnywhere, BlueprintReadWrite, Category = "Framelock", meta = (ClampMin = "0"))
	int32 ReadyTimeoutMs = 0;

	/** How long one stall, or the wait for a peer to confirm a finish, may last. A pause does not count. At the default, a silent peer is left to DisconnectTimeoutMs. 0 means never. */
	UPROPERTY(EditAnywhere, BlueprintReadWrite, Category = "Framelock", meta = (ClampMin = "0"))
	int32 StallTimeoutMs = 120000;

	/** How long a peer may be silent before it is reported as interrupted. At least 200 ms. 0 means never. */
	UPROPERTY(EditAnywhere, BlueprintReadWrite, Category = "Framelock", meta = (ClampMin = "0"))
	int32 InterruptTimeoutMs = 500;

	/** With bAllowRejoin and bAllowLateJoin: the time after which a new player may take a dropped peer's seats. Its ticket works until one does. Only the host's setting counts. 0 means never. */
	UPROPERTY(EditAnywhere, BlueprintReadWrite, Category = "Framelock", meta = (ClampMin = "0"))
	int32 SeatReservationMs = 120000;

	/** How long a peer that joins a running match may go without gaining on it, as it does while it loads a level or a snapshot. Only the host's setting counts. At least 10000 ms. 0 means never. */
	UPROPERTY(EditAnywhere, BlueprintReadWrite, Category = "Framelock", meta = (ClampMin = "0"))
	int32 JoinTimeoutMs = 30000;

	/** How the machines are connected. In a mesh everyone waits for everyone, which is best for two players or a few on good lines. With a hub, the host makes the frames and waits for nobody, so each guest has only the lag of its own line. With the server, the room's server is that hub, and nobody hosts. */
	UPROPERTY(EditAnywhere, BlueprintReadWrite, Category = "Framelock")
	EFramelockTopology Topology = EFramelockTopology::Mesh;

	/** How long a hub holds the match for one late player, before it goes on with that player's last input. A wait as long as StallTimeoutMs is strict lockstep. Only the setting of the hub, or of the player who opens the server's, counts. */
	UPROPERTY(EditAnywhere, BlueprintReadWrite, Category = "Framelock", meta = (ClampMin = "0"))
	int32 HubWaitMs = 0;

	/** Puts the messages that are sent during a match into this peer's recordings, and gives them to its spectators. */
	UPROPERTY(EditAnywhere, BlueprintReadWrite, Category = "Framelock")
	bool bRecordMessages = false;

	/** With a hub: the share of the guests that must call for a finish, so that one stranger cannot end everyone's match. At 0 any one can, as in a mesh, and the hub itself always can. Only the setting of the hub, or of the player who opens the server's, counts. From 0 to 100. */
	UPROPERTY(EditAnywhere, BlueprintReadWrite, Category = "Framelock", meta = (ClampMin = "0", ClampMax = "100"))
	int32 HubFinishPercent = 0;

	/** For a server that admits only players who have logged in: the token that your login service has made for this UserId, of at most 900 bytes. */
	UPROPERTY(Transient, BlueprintReadWrite, Category = "Framelock")
	FString LoginToken;

	/** Shows the room that this session opens to everyone who searches the server for this GameId, and to quick play. Anyone can then join it, unless there is a key. It needs a GameId. */
	UPROPERTY(EditAnywhere, BlueprintReadWrite, Category = "Framelock")
	bool bListRoom = false;

	/** Reaches a room's server by a WebSocket while UDP does not get through to it. A browser always does. */
	UPROPERTY(EditAnywhere, BlueprintReadWrite, Category = "Framelock")
	bool bUseGateway = true;
};
