// Entering a match that is under way, and the other troubles of a long one.
#pragma once

#include "saving_game.h"

namespace ComingBack
{
inline void APlayerWhoseGameCrashedComesBack(bool bSnapshots, int32 PredictionFrames)
{
	FSavingGame Host, Crashed, Back;
	FFramelockSettings Settings = GamePaced();
	Settings.bAllowRejoin = true;
	Settings.bSnapshots = bSnapshots;
	Settings.PredictionFrames = PredictionFrames;
	PlayAPair(Host, Crashed, Settings);
	// The ticket has waited for someone to save it.
	TArray<uint8> Ticket, NextTicket;
	Crashed.Net.OnNewTicket.Handler = [&](const TArray<uint8>& Bytes) { Ticket = Bytes; };
	Back.Net.OnNewTicket.Handler = [&](const TArray<uint8>& Bytes) { NextTicket = Bytes; };
	TickUntil({&Host, &Crashed}, [&] { return Ticket.Num() > 0 && Crashed.Steps > 60; });

	bool bAway = false;
	Host.Net.OnPeerInterrupted.Handler = [&](int32 Peer) { bAway = Peer == 1; };
	Host.Net.OnPeerResumed.Handler = [&](int32) { bAway = false; };
	// Its network thread would otherwise keep the seat.
	EXPECT(!failed(Crashed.Net.GetSession().set_fake_link(0, 0, 100)));
	TickUntil({&Host}, [&] { return bAway && Host.Net.IsStalled(); });
	EXPECT(!Back.Net.Rejoin(Settings, {1, 2, 3}) && Back.Net.GetError().Contains(TEXT("ticket")));
	bool bWasCatchingUp = false;
	Back.Net.OnFrame.Handler = [&](int32 Frame) {
		bWasCatchingUp = bWasCatchingUp || Back.Net.IsCatchingUp();
		Back.RunSureFrame(Frame);
	};
	EXPECT(Back.Net.Rejoin(Settings, Ticket));
	int32 MostInOneEngineFrame = 0, Before = 0;
	TickUntil({&Host, &Back}, [&] {
		MostInOneEngineFrame = std::max(MostInOneEngineFrame, Back.Steps - std::exchange(Before, Back.Steps));
		return Back.End || (!bAway && NextTicket.Num() > 0 && Back.Steps > 0);
	});
	ExpectOneMatch({&Host, &Back}, Back);
	EXPECT(Back.Net.GetLocalSeat() == 1 && !Back.Net.IsCatchingUp() && !Back.bDesynced);
	EXPECT(Back.Loads == (bSnapshots ? 1 : 0) && (Back.Hashes.begin()->first > 0) == bSnapshots);
	EXPECT(bSnapshots || (bWasCatchingUp && MostInOneEngineFrame > 1));

	FSavingGame Thief;
	EXPECT(Thief.Net.Rejoin(Settings, Ticket));
	TickUntil({&Host, &Back, &Thief}, [&] { return Thief.End.has_value(); });
	EXPECT(Thief.End && Thief.End->Reason == EFramelockEndReason::Refused && Thief.End->Denial == EFramelockDenial::SupersededTicket);
}

inline void ATicketIsRefusedWhileItsHolderPlays()
{
	FSavingGame Host, Guest, SecondCopy;
	FFramelockSettings Settings = GamePaced();
	Settings.bAllowRejoin = true;
	TArray<uint8> Ticket;
	Guest.Net.OnNewTicket.Handler = [&](const TArray<uint8>& Bytes) { Ticket = Bytes; };
	PlayAPair(Host, Guest, Settings);
	TickUntil({&Host, &Guest}, [&] { return Ticket.Num() > 0; });
	EXPECT(SecondCopy.Net.Rejoin(Settings, Ticket));
	TickUntil({&Host, &Guest, &SecondCopy}, [&] { return SecondCopy.End.has_value(); });
	EXPECT(SecondCopy.End && SecondCopy.End->Denial == EFramelockDenial::TicketInUse);
	ExpectOneMatch({&Host, &Guest}, Guest);
}

inline void AGameThatGivesNoSnapshotIsNamed()
{
	FSavingGame Host, Guest;
	FFramelockSettings Settings = GamePaced();
	Settings.bSnapshots = Settings.bRepairDesyncs = true;
	std::optional<int32> Missed;
	Host.Net.OnSnapshotWanted.Handler = nullptr;
	Host.Net.OnSnapshotMissed.Handler = [&](int32 Peer) { Missed = Peer; };
	Guest.BugAt = 30;
	PlayAPair(Host, Guest, Settings);
	TickUntil({&Host, &Guest}, [&] { return Missed.has_value(); });
	EXPECT(Missed == 0);
}

inline void AFullHistoryIsAnnounced()
{
	FSavingGame Host, Guest;
	FFramelockSettings Settings = GamePaced();
	Settings.bAllowRejoin = true;
	Settings.HistorySize = 65536;
	int32 Announcements = 0;
	Host.Net.OnHistoryFull.Handler = [&] { Announcements++; };
	PlayAPair(Host, Guest, Settings);
	TArray<uint8> Order;
	Order.Init(7, FRAMELOCK_MAX_COMMAND_SIZE);
	TickUntil({&Host, &Guest}, [&] {
		Host.Net.SendCommand(0, Order);
		return Announcements > 0;
	});
	ExpectOneMatch({&Host, &Guest}, Guest);
	EXPECT(Announcements == 1);
}

inline void ALateJoinerIsRepairedAndOutlastsTheHost()
{
	FSavingGame Host, Second, Late;
	FFramelockSettings Settings = GamePaced();
	Settings.PlayerCount = 3;
	Settings.bAllowLateJoin = Settings.bHostMigration = Settings.bSnapshots = Settings.bRepairDesyncs = true;
	int32 Joined = -1, Leader = 0;
	TArray<int32> Repaired;
	Second.Net.OnPeerJoined.Handler = [&](int32 Peer, int32) { Joined = Peer; };
	Second.Net.OnRepair.Handler = [&](int32, const TArray<int32>& Peers) { Repaired = Peers; };
	Late.Net.OnLeaderChanged.Handler = [&](int32 Peer) { Leader = Peer; };
	EXPECT(Host.Net.HostLobby(Settings, 0) && Second.Net.JoinLobby(Settings, AddressOf(Host)));
	TickUntil({&Host, &Second}, [&] { return Host.Net.GetPlayers().Num() == 2; });
	EXPECT(Host.Net.AllowEmptySeats());
	ExpectOneMatch({&Host, &Second}, Second);
	EXPECT(Late.Net.JoinLobby(Settings, AddressOf(Host)));
	ExpectOneMatch({&Host, &Second, &Late}, Late);
	EXPECT(Joined == 2 && Late.Loads == 1);

	Late.BugAt = static_cast<int32>(Late.Sure.NextFrame) + 5;
	TickUntil({&Host, &Second, &Late}, [&] { return Late.Loads == 2; });
	ExpectOneMatch({&Host, &Second, &Late}, Late);
	EXPECT(Late.bDesynced && Repaired == TArray<int32>{2});

	Host.Net.Leave();
	TickUntil({&Host, &Second, &Late}, [&] { return Leader != 0; });
	ExpectOneMatch({&Second, &Late}, Late);
	EXPECT(Leader == 1 && Late.Net.GetStats().Leader == 1);
}

inline void OnlyASpectatorThatAsksHurriesToThePresent()
{
	FSavingGame Host, Guest, Live, FromTheStart;
	FFramelockSettings Settings = GamePaced();
	Settings.MaxSpectators = 2;
	PlayAPair(Host, Guest, Settings);
	TickUntil({&Host, &Guest}, [&] { return Host.Steps >= 100; });
	EXPECT(FromTheStart.Net.Spectate(Settings, AddressOf(Host)));
	Settings.bWatchLive = true;
	EXPECT(Live.Net.Spectate(Settings, AddressOf(Host)) && Live.Net.SetPlaybackSpeed(0) && FromTheStart.Net.SetPlaybackSpeed(0));
	TickUntil({&Host, &Guest, &Live, &FromTheStart}, [&] {
		return Live.Net.GetMatchInfo().BufferedFrames >= 100 && FromTheStart.Net.GetMatchInfo().BufferedFrames >= 100;
	});
	EXPECT(Live.Steps == 0 && Live.Net.SetPlaybackSpeed(1) && FromTheStart.Net.SetPlaybackSpeed(1));
	// No time passes, so any frame that is stepped is hurried.
	Live.RunEngineFrames(1);
	FromTheStart.RunEngineFrames(1);
	EXPECT(Live.Steps >= 70 && FromTheStart.Steps == 0);
}

inline void AGuestThatLacksOneOfTheHostsRulesIsRefused()
{
	FFramelockSettings Lacking[3] = {GamePaced(), GamePaced(), GamePaced()};
	Lacking[0].bAllowRejoin = true;
	FFramelockSettings Rules[3] = {Lacking[0], Lacking[1], Lacking[2]};
	Rules[0].bWaitForRejoin = Rules[1].bAllowPause = true;
	Rules[2].Quorum = EFramelockQuorum::Leader;
	for (size_t Index = 0; Index < std::size(Rules); Index++)
	{
		FSavingGame Host, Guest;
		EXPECT(Host.Net.HostLobby(Rules[Index], 0) && Guest.Net.JoinLobby(Lacking[Index], AddressOf(Host)));
		TickUntil({&Host, &Guest}, [&] { return Guest.End || Guest.Steps > 0; });
		EXPECT(Guest.End && Guest.End->Mismatch == EFramelockMismatch::Rules);
	}
}

inline void Run()
{
	APlayerWhoseGameCrashedComesBack(false, 0);
	APlayerWhoseGameCrashedComesBack(true, 8);
	ATicketIsRefusedWhileItsHolderPlays();
	AGameThatGivesNoSnapshotIsNamed();
	AFullHistoryIsAnnounced();
	ALateJoinerIsRepairedAndOutlastsTheHost();
	OnlyASpectatorThatAsksHurriesToThePresent();
	AGuestThatLacksOneOfTheHostsRulesIsRefused();
}
}
