#pragma once

#include "CoreMinimal.h"
#include "FramelockMatchTypes.h"
#include "FramelockTypes.h"
#include "Subsystems/GameInstanceSubsystem.h"
#include "Templates/PimplPtr.h"
#include "Tickable.h"

THIRD_PARTY_INCLUDES_START
#include <framelock.hpp>
THIRD_PARTY_INCLUDES_END

#include "FramelockSubsystem.generated.h"

class FFramelockLoop;
class FFramelockMulticastLock;
class FFramelockWorldTick;
enum class EFramelockRole : uint8;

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
DECLARE_DYNAMIC_MULTICAST_DELEGATE_OneParam(FFramelockOnRoomOpened, const FString&, Code);
DECLARE_DYNAMIC_MULTICAST_DELEGATE(FFramelockOnServerLost);
DECLARE_DYNAMIC_MULTICAST_DELEGATE_OneParam(FFramelockOnInviteReady, const FString&, Invite);
DECLARE_DYNAMIC_MULTICAST_DELEGATE_OneParam(FFramelockOnSendFailed, const FString&, Text);
DECLARE_DYNAMIC_MULTICAST_DELEGATE_TwoParams(FFramelockOnRelayRefused, int32, Code, const FString&, Text);
DECLARE_DYNAMIC_MULTICAST_DELEGATE(FFramelockOnMatchData);
DECLARE_DYNAMIC_MULTICAST_DELEGATE_OneParam(FFramelockOnPlayerData, int32, Player);
DECLARE_DYNAMIC_MULTICAST_DELEGATE_OneParam(FFramelockOnNewTicket, const TArray<uint8>&, Ticket);
DECLARE_DYNAMIC_MULTICAST_DELEGATE_OneParam(FFramelockOnPeerInterrupted, int32, Peer);
DECLARE_DYNAMIC_MULTICAST_DELEGATE_OneParam(FFramelockOnPeerResumed, int32, Peer);
DECLARE_DYNAMIC_MULTICAST_DELEGATE_TwoParams(FFramelockOnPeerJoined, int32, Peer, int32, Frame);
DECLARE_DYNAMIC_MULTICAST_DELEGATE_OneParam(FFramelockOnLeaderChanged, int32, Peer);
DECLARE_DYNAMIC_MULTICAST_DELEGATE(FFramelockOnSnapshotWanted);
DECLARE_DYNAMIC_MULTICAST_DELEGATE_OneParam(FFramelockOnLoadSnapshot, const TArray<uint8>&, State);
DECLARE_DYNAMIC_MULTICAST_DELEGATE_TwoParams(FFramelockOnRepair, int32, Frame, const TArray<int32>&, Peers);
DECLARE_DYNAMIC_MULTICAST_DELEGATE_TwoParams(FFramelockOnMatchPaused, int32, Peer, int32, Frame);
DECLARE_DYNAMIC_MULTICAST_DELEGATE(FFramelockOnMatchResumed);
DECLARE_DYNAMIC_MULTICAST_DELEGATE_OneParam(FFramelockOnSpeedChanged, int32, Percent);
DECLARE_DYNAMIC_MULTICAST_DELEGATE(FFramelockOnRewind);
DECLARE_DYNAMIC_MULTICAST_DELEGATE_TwoParams(FFramelockOnPredictedFrame, int32, Frame, bool, bRedo);
DECLARE_DYNAMIC_MULTICAST_DELEGATE_OneParam(FFramelockOnRedoDiffers, int32, Frame);
DECLARE_DYNAMIC_MULTICAST_DELEGATE_TwoParams(FFramelockOnDelayRefused, int32, Peer, int32, MaxFrames);
DECLARE_DYNAMIC_MULTICAST_DELEGATE_OneParam(FFramelockOnSnapshotMissed, int32, Peer);
DECLARE_DYNAMIC_MULTICAST_DELEGATE(FFramelockOnHistoryFull);
DECLARE_DYNAMIC_MULTICAST_DELEGATE_OneParam(FFramelockOnMatchAbandoned, int32, Frames);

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

	/** A match is starting. It is raised before the first frame. The seed is the same on every peer. */
	UPROPERTY(BlueprintAssignable, Category = "Framelock")
	FFramelockOnMatchStarted OnMatchStarted;

	/** Update the simulation once, from GetFrameInput, GetFrameCommands and nothing else. */
	UPROPERTY(BlueprintAssignable, Category = "Framelock")
	FFramelockOnFrame OnFrame;

	UPROPERTY(BlueprintAssignable, Category = "Framelock")
	FFramelockOnStallChanged OnStallChanged;

	/** The input delay has changed. It is also raised for the initial delay. */
	UPROPERTY(BlueprintAssignable, Category = "Framelock")
	FFramelockOnDelayChanged OnDelayChanged;

	/** A peer has connected. A peer is a machine, named by its lowest seat. A hub with no seat is peer 32. */
	UPROPERTY(BlueprintAssignable, Category = "Framelock")
	FFramelockOnPeerConnected OnPeerConnected;

	UPROPERTY(BlueprintAssignable, Category = "Framelock")
	FFramelockOnPeerReady OnPeerReady;

	/** A peer has left, and the session continues. In a match, the seats of Peer are empty from Frame on. */
	UPROPERTY(BlueprintAssignable, Category = "Framelock")
	FFramelockOnPeerLeft OnPeerLeft;

	UPROPERTY(BlueprintAssignable, Category = "Framelock")
	FFramelockOnPeerMessage OnPeerMessage;

	/** Every peer has confirmed the match's last frame, so there is a result. The session is back in the lobby. */
	UPROPERTY(BlueprintAssignable, Category = "Framelock")
	FFramelockOnMatchFinished OnMatchFinished;

	/** Checksums first differ after Frame. Peers is empty if this is a replay or a spectator. */
	UPROPERTY(BlueprintAssignable, Category = "Framelock")
	FFramelockOnDesync OnDesync;

	UPROPERTY(BlueprintAssignable, Category = "Framelock")
	FFramelockOnSpectatorsChanged OnSpectatorsChanged;

	UPROPERTY(BlueprintAssignable, Category = "Framelock")
	FFramelockOnRecordingStopped OnRecordingStopped;

	/** The session is over. It is raised once, after the last frame. */
	UPROPERTY(BlueprintAssignable, Category = "Framelock")
	FFramelockOnEnded OnEnded;

	/** The code is ready to show. It comes again when the room is back after OnServerLost. */
	UPROPERTY(BlueprintAssignable, Category = "Framelock")
	FFramelockOnRoomOpened OnRoomOpened;

	/** The room's server is not responding, so for now nobody can join by the code. Matches go on. */
	UPROPERTY(BlueprintAssignable, Category = "Framelock")
	FFramelockOnServerLost OnServerLost;

	/** The text to pass on: the invite after HostByInvite, and the reply after JoinInvite. */
	UPROPERTY(BlueprintAssignable, Category = "Framelock")
	FFramelockOnInviteReady OnInviteReady;

	/** Every send has failed for half a second: this machine has no network, or lacks a permission. */
	UPROPERTY(BlueprintAssignable, Category = "Framelock")
	FFramelockOnSendFailed OnSendFailed;

	/** An external TURN relay has refused this session, with this TURN error code. Direct paths still work. */
	UPROPERTY(BlueprintAssignable, Category = "Framelock")
	FFramelockOnRelayRefused OnRelayRefused;

	/** The match's data has arrived or been replaced. */
	UPROPERTY(BlueprintAssignable, Category = "Framelock")
	FFramelockOnMatchData OnMatchData;

	/** A player's data has arrived, been replaced or been removed. */
	UPROPERTY(BlueprintAssignable, Category = "Framelock")
	FFramelockOnPlayerData OnPlayerData;

	/** A new rejoin ticket: save it at once, for Rejoin. It is held back until this event is bound. */
	UPROPERTY(BlueprintAssignable, Category = "Framelock")
	FFramelockOnNewTicket OnNewTicket;

	/** A peer's link is silent, or its game gives no input. */
	UPROPERTY(BlueprintAssignable, Category = "Framelock")
	FFramelockOnPeerInterrupted OnPeerInterrupted;

	/** A peer has recovered from an interruption, or has rejoined. It may be the local peer. */
	UPROPERTY(BlueprintAssignable, Category = "Framelock")
	FFramelockOnPeerResumed OnPeerResumed;

	/** A peer has joined a running match. Seats that were empty are filled from Frame on. */
	UPROPERTY(BlueprintAssignable, Category = "Framelock")
	FFramelockOnPeerJoined OnPeerJoined;

	/** Peer is now the leader, and can make the host-only calls. */
	UPROPERTY(BlueprintAssignable, Category = "Framelock")
	FFramelockOnLeaderChanged OnLeaderChanged;

	/** With bSnapshots: call GiveSnapshot with the state that OnFrame has built. */
	UPROPERTY(BlueprintAssignable, Category = "Framelock")
	FFramelockOnSnapshotWanted OnSnapshotWanted;

	/** With bSnapshots: replace the simulation's state with this one. The next OnFrame continues from it. */
	UPROPERTY(BlueprintAssignable, Category = "Framelock")
	FFramelockOnLoadSnapshot OnLoadSnapshot;

	/** After a desync, Peers receive another peer's state after Frame. */
	UPROPERTY(BlueprintAssignable, Category = "Framelock")
	FFramelockOnRepair OnRepair;

	/** The match is paused. Frame is the first frame that does not run until the match resumes. */
	UPROPERTY(BlueprintAssignable, Category = "Framelock")
	FFramelockOnMatchPaused OnMatchPaused;

	UPROPERTY(BlueprintAssignable, Category = "Framelock")
	FFramelockOnMatchResumed OnMatchResumed;

	UPROPERTY(BlueprintAssignable, Category = "Framelock")
	FFramelockOnSpeedChanged OnSpeedChanged;

	/** With prediction: copy the confirmed state, which OnFrame has built, over the shown one. */
	UPROPERTY(BlueprintAssignable, Category = "Framelock")
	FFramelockOnRewind OnRewind;

	/** With prediction: update the shown state once. With bRedo, this frame has been shown before. */
	UPROPERTY(BlueprintAssignable, Category = "Framelock")
	FFramelockOnPredictedFrame OnPredictedFrame;

	/**
	 * With bCheckPrediction: Frame gave a different checksum when it was re-simulated, so the copied state is
	 * incomplete.
	 */
	UPROPERTY(BlueprintAssignable, Category = "Framelock")
	FFramelockOnRedoDiffers OnRedoDiffers;

	/** This game has asked for more delay than the MaxFrames that Peer allows, and does not get it. */
	UPROPERTY(BlueprintAssignable, Category = "Framelock")
	FFramelockOnDelayRefused OnDelayRefused;

	/** The game of Peer did not give a snapshot that a repair or a joiner needed. */
	UPROPERTY(BlueprintAssignable, Category = "Framelock")
	FFramelockOnSnapshotMissed OnSnapshotMissed;

	/** The start of the match no longer fits in HistorySize, so nobody can rejoin, join or begin to watch through this peer. */
	UPROPERTY(BlueprintAssignable, Category = "Framelock")
	FFramelockOnHistoryFull OnHistoryFull;

	/** On a dedicated server: every player is gone, so the match has no result. The session is back in the lobby. */
	UPROPERTY(BlueprintAssignable, Category = "Framelock")
	FFramelockOnMatchAbandoned OnMatchAbandoned;

	/** Takes seat 0 and waits for a guest. With port 0, GetLocalPort says which was picked. */
	UFUNCTION(BlueprintCallable, Category = "Framelock")
	bool Host(const FFramelockSettings& Settings, int32 Port = 7000);

	/** Takes seat 1 and connects to "host:port". */
	UFUNCTION(BlueprintCallable, Category = "Framelock")
	bool Join(const FFramelockSettings& Settings, const FString& Address);

	/** Takes the first LocalPlayers of PlayerCount seats, and offers the rest to JoinLobby. A hub that takes 0 is a dedicated server. */
	UFUNCTION(BlueprintCallable, Category = "Framelock")
	bool HostLobby(const FFramelockSettings& Settings, int32 Port = 7000, int32 LocalPlayers = 1);

	/** Connects to "host:port" and asks for seats. GetLocalSeat says which, from OnPeerConnected on. */
	UFUNCTION(BlueprintCallable, Category = "Framelock")
	bool JoinLobby(const FFramelockSettings& Settings, const FString& Address, int32 LocalPlayers = 1);

	/** Watches the peer at "host:port" from frame 0. The Key in Settings is from DeriveSpectatorKey. */
	UFUNCTION(BlueprintCallable, Category = "Framelock")
	bool Spectate(const FFramelockSettings& Settings, const FString& Address);

	/** As HostLobby, in a room on the server at ServerAddress. OnRoomOpened has the code. */
	UFUNCTION(BlueprintCallable, Category = "Framelock")
	bool HostRoom(const FFramelockSettings& Settings, int32 LocalPlayers = 1);

	/** As JoinLobby, by a room's code, however the player has typed it. */
	UFUNCTION(BlueprintCallable, Category = "Framelock")
	bool JoinRoom(const FFramelockSettings& Settings, const FString& Code, int32 LocalPlayers = 1);

	/** Joins the best listed room that has these settings, or else opens and lists one, as OnRoomOpened then says. */
	UFUNCTION(BlueprintCallable, Category = "Framelock")
	bool QuickPlay(const FFramelockSettings& Settings, int32 LocalPlayers = 1);

	/** As Spectate, by either of a room's codes. */
	UFUNCTION(BlueprintCallable, Category = "Framelock")
	bool SpectateRoom(const FFramelockSettings& Settings, const FString& Code);

	/** As HostLobby, for those who have the text from OnInviteReady. */
	UFUNCTION(BlueprintCallable, Category = "Framelock")
	bool HostByInvite(const FFramelockSettings& Settings, int32 Port = 0, int32 LocalPlayers = 1);

	/** As JoinLobby, by any text that has an invite in it. OnInviteReady has the reply. */
	UFUNCTION(BlueprintCallable, Category = "Framelock")
	bool JoinInvite(const FFramelockSettings& Settings, const FString& Invite, int32 LocalPlayers = 1);

	/** As Spectate, by either of a host's invites. OnInviteReady has the reply. */
	UFUNCTION(BlueprintCallable, Category = "Framelock")
	bool SpectateInvite(const FFramelockSettings& Settings, const FString& Invite);

	/** Rejoins the match of a ticket from OnNewTicket. Outside a room, give the Port that was used before. */
	UFUNCTION(BlueprintCallable, Category = "Framelock")
	bool Rejoin(const FFramelockSettings& Settings, const TArray<uint8>& Ticket, int32 Port = 0);

	/** On the host: punches a hole in the local NAT for the guest that sent this reply. */
	UFUNCTION(BlueprintCallable, Category = "Framelock")
	bool AcceptReply(const FString& Reply);

	/** On the host: one line of up to 127 bytes that searches show. */
	UFUNCTION(BlueprintCallable, Category = "Framelock")
	bool SetDescription(const FString& Description);

	/** On the host, while no match is running: the save, level or rules that the next starts from. */
	UFUNCTION(BlueprintCallable, Category = "Framelock")
	bool SetMatchData(const TArray<uint8>& Data);

	/**
	 * Gets the match's data, which is complete from OnMatchStarted on, and empty if there is none. False while it is
	 * still being transferred.
	 */
	UFUNCTION(BlueprintCallable, Category = "Framelock")
	bool GetMatchData(TArray<uint8>& Data);

	/** While no match is running: up to 64 KB, such as a name or a deck, for this machine's Index-th seat. */
	UFUNCTION(BlueprintCallable, Category = "Framelock")
	bool SetLocalPlayerData(const TArray<uint8>& Data, int32 Index = 0);

	/** As GetMatchData, for any seat's own data. */
	UFUNCTION(BlueprintCallable, Category = "Framelock")
	bool GetPlayerData(int32 Player, TArray<uint8>& Data);

	/** On the host: lets the match start with the seats that nobody has taken left empty. */
	UFUNCTION(BlueprintCallable, Category = "Framelock")
	bool AllowEmptySeats();

	/** On the host: removes the peer that holds this seat. */
	UFUNCTION(BlueprintCallable, Category = "Framelock")
	bool Kick(int32 Player);

	UFUNCTION(BlueprintCallable, Category = "Framelock")
	bool SetReady(bool bReady);

	/** Leaves the session and notifies the other peers. OnEnded follows. */
	UFUNCTION(BlueprintCallable, Category = "Framelock")
	void Leave();

	/** Sets a local player's held input, InputSize bytes, until it is set again. */
	UFUNCTION(BlueprintCallable, Category = "Framelock")
	bool SetLocalInput(int32 Player, const TArray<uint8>& Input);

	/** Adds these bits to the next input that is sent, so that a tap between two ticks counts. */
	UFUNCTION(BlueprintCallable, Category = "Framelock")
	bool TapLocalInput(int32 Player, const TArray<uint8>& Bits);

	/**
	 * A player's input for the frame of OnFrame, or the predicted input in OnPredictedFrame. False, with zeros, if
	 * there is none.
	 */
	UFUNCTION(BlueprintCallable, Category = "Framelock")
	bool GetFrameInput(int32 Player, TArray<uint8>& Input) const;

	/**
	 * 0 if what GetFrameInput gives is real. For a prediction or a hub's stand-in, the frames since the player's last
	 * real input. In OnFrame it is the same on every machine.
	 */
	UFUNCTION(BlueprintPure, Category = "Framelock")
	int32 GetInputAge(int32 Player) const;

	/** Up to 16 KB that every peer gets once, on the same frame. If the queue is full, try on a later tick. */
	UFUNCTION(BlueprintCallable, Category = "Framelock")
	bool SendCommand(int32 Player, const TArray<uint8>& Command);

	/** The commands of the frame of OnFrame or OnPredictedFrame, in the same order on every peer. */
	UFUNCTION(BlueprintPure, Category = "Framelock")
	TArray<FFramelockCommand> GetFrameCommands() const;

	/** Up to 256 bytes to every other peer, for chat and menus. If the queue is full, try on a later tick. */
	UFUNCTION(BlueprintCallable, Category = "Framelock")
	bool SendPeerMessage(const TArray<uint8>& Message);

	/** In OnFrame: a checksum of the simulation after its update. In OnPredictedFrame, one for bCheckPrediction. */
	UFUNCTION(BlueprintCallable, Category = "Framelock")
	bool SetChecksum(int64 Checksum);

	/** Names the match's last frame: the one just stepped, or a later one. OnMatchFinished follows. */
	UFUNCTION(BlueprintCallable, Category = "Framelock")
	bool FinishMatch(int32 LastFrame);

	/** Ends the match by one player's decision, such as conceding. Keep playing: all peers stop on the same frame. */
	UFUNCTION(BlueprintCallable, Category = "Framelock")
	bool FinishMatchOnComingFrame();

	/** In OnSnapshotWanted: the whole state of the simulation. */
	UFUNCTION(BlueprintCallable, Category = "Framelock")
	bool GiveSnapshot(const TArray<uint8>& State);

	/** With bAllowPause: pauses or resumes the match on the same frame for all. It leaves the world running. */
	UFUNCTION(BlueprintCallable, Category = "Framelock")
	bool SetMatchPaused(bool bPaused);

	/** With bAllowSpeed: 25 to 400 percent of the tick rate for all, until the match ends. */
	UFUNCTION(BlueprintCallable, Category = "Framelock")
	bool SetMatchSpeed(int32 Percent);

	/**
	 * Sets how many frames may be predicted ahead of the confirmed ones, from 0 up to the PredictionFrames in the
	 * settings.
	 */
	UFUNCTION(BlueprintCallable, Category = "Framelock")
	bool SetPredictionFrames(int32 Frames);

	/** Records one match. Call it after hosting, from a guest's first OnPeerConnected, or from OnMatchFinished for the next. */
	UFUNCTION(BlueprintCallable, Category = "Framelock")
	bool RecordToFile(const FString& Path, const TArray<uint8>& Metadata);

	/** As RecordToFile, but records to memory for GetRecording. It stops rather than grow beyond Capacity bytes. */
	UFUNCTION(BlueprintCallable, Category = "Framelock")
	bool RecordToMemory(int32 Capacity, const TArray<uint8>& Metadata);

	/** Stops the recording, if the match's end has not, and waits until its file is complete. False if frames were lost. */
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

	/** As PlayReplay, for a game with bSnapshots or PredictionFrames. GameId and InputSize must be the replay's. */
	UFUNCTION(BlueprintCallable, Category = "Framelock")
	bool OpenReplay(const FFramelockSettings& Settings, const FString& Path);

	UFUNCTION(BlueprintCallable, Category = "Framelock")
	bool OpenReplayFromMemory(const FFramelockSettings& Settings, const TArray<uint8>& Replay);

	/** Seeks to a frame in either direction, even while paused or after the replay's end. */
	UFUNCTION(BlueprintCallable, Category = "Framelock")
	bool SeekReplay(int32 Frame);

	/** For a replay or after Spectate: 0 pauses, 1 is real time, and the most is 1000. */
	UFUNCTION(BlueprintCallable, Category = "Framelock")
	bool SetPlaybackSpeed(float Speed);

	/** Requests a delay. In fixed mode the largest request of any peer applies; otherwise it sets both bounds. */
	UFUNCTION(BlueprintCallable, Category = "Framelock")
	bool SetDelay(int32 Frames);

	/** Bounds the automatic modes. The largest minimum and smallest maximum of any peer apply. */
	UFUNCTION(BlueprintCallable, Category = "Framelock")
	bool SetDelayBounds(int32 MinFrames, int32 MaxFrames);

	/** Freezes the delay, for example during a round. Changes wait until no peer holds it. */
	UFUNCTION(BlueprintCallable, Category = "Framelock")
	bool HoldDelay(bool bHold);

	/** InputSize bytes that mark sticks and triggers. Without a mask, the session learns which bits they are. */
	UFUNCTION(BlueprintCallable, Category = "Framelock")
	bool SetAnalogMask(const TArray<uint8>& Mask);

	/** InputSize bytes that mark the buttons whose press during a stall counts once it is over. */
	UFUNCTION(BlueprintCallable, Category = "Framelock")
	bool SetLatchMask(const TArray<uint8>& Mask);

	/** 32 random bytes, for your lobby to hand to every player. */
	UFUNCTION(BlueprintCallable, Category = "Framelock")
	bool GenerateKey(TArray<uint8>& Key);

	/** Derives the key for spectators, which cannot be used to join as a player, from the players' key. */
	UFUNCTION(BlueprintCallable, Category = "Framelock")
	bool DeriveSpectatorKey(const TArray<uint8>& Key, TArray<uint8>& SpectatorKey);

	/** The players that are present, lowest seat first. */
	UFUNCTION(BlueprintPure, Category = "Framelock")
	TArray<FFramelockPlayer> GetPlayers() const;

	UFUNCTION(BlueprintPure, Category = "Framelock")
	FFramelockMatchInfo GetMatchInfo() const;

	/** Describes the replay. It is all zeros unless a replay is or was played. */
	UFUNCTION(BlueprintPure, Category = "Framelock")
	FFramelockReplayInfo GetReplayInfo() const;

	/** This machine's Index-th seat, lowest first, or -1. */
	UFUNCTION(BlueprintPure, Category = "Framelock")
	int32 GetLocalSeat(int32 Index = 0) const;

	UFUNCTION(BlueprintPure, Category = "Framelock")
	int32 GetLocalPort() const;

	/** The room code, or empty. The host has it from OnRoomOpened on. With the server as the hub, or after quick play, every player has it. */
	UFUNCTION(BlueprintPure, Category = "Framelock")
	FString GetRoomCode() const;

	/** The room code that lets its holder watch and never play. It is empty wherever GetRoomCode is. */
	UFUNCTION(BlueprintPure, Category = "Framelock")
	FString GetSpectatorCode() const;

	/** What OnInviteReady gave; otherwise empty. */
	UFUNCTION(BlueprintPure, Category = "Framelock")
	FString GetInvite() const;

	/** On the host, from OnInviteReady on: an invite that lets its holder watch and never play. */
	UFUNCTION(BlueprintPure, Category = "Framelock")
	FString GetSpectatorInvite() const;

	/** True while frames are fast-forwarded, after Rejoin, a late join, SeekReplay or a hub's guest's stall, or with bWatchLive. */
	UFUNCTION(BlueprintPure, Category = "Framelock")
	bool IsCatchingUp() const;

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

	virtual void Initialize(FSubsystemCollectionBase& Collection) override;
	virtual void Deinitialize() override;
	virtual void Tick(float DeltaTime) override;
	virtual TStatId GetStatId() const override;
	virtual ETickableTickType GetTickableTickType() const override;
	virtual bool IsTickable() const override { return bActive; }
	virtual bool IsTickableWhenPaused() const override { return true; }
	virtual UWorld* GetTickableGameObjectWorld() const override { return GetWorld(); }

private:
	/** It reports stalls and faults through the subsystem. */
	friend class FFramelockLoop;

	bool Create(const FFramelockSettings& Settings, int32 Port, EFramelockRole Role);
	bool CreateAsHost(const FFramelockSettings& Settings, int32 Port, int32 LocalPlayers);
	bool StartPair(uint32 Seat, const char* Address);
	bool StartReplay(const FFramelockSettings& Settings, TFunctionRef<framelock::Result(const FramelockConfig&)> Open);
	bool Started(framelock::Result Result);
	bool StartedByInvite(framelock::Result Result);
	bool HasLibrary();
	bool CanStart();
	bool HasSession();
	bool TakesInputFor(int32 Player);
	void Advance();
	void SetActive(bool bNowActive);
	void SetStalled(bool bStalled);
	bool Succeeded(framelock::Result Result);
	bool Queued(framelock::Result Result);
	bool Decline(const FString& Reason);
	bool Fail(const FString& Reason);

	/** Both stay after the end, for the getters and SeekReplay. A session always has its loop. */
	framelock::RawSession Session;
	TPimplPtr<FFramelockLoop> Loop;
	TPimplPtr<FFramelockWorldTick> WorldTick;
	TPimplPtr<FFramelockMulticastLock> MulticastLock;
	FString LastError;
	bool bActive = false;
	bool bWasStalled = false;
};
