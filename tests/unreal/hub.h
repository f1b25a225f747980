// Matches whose host is a hub, with a seat or without one.
#pragma once

#include "saving_game.h"
#include "whole_match.h"

namespace Hub
{
using WholeMatch::FGame;

inline void AGuestThatHangsHasStandInsAndCatchesUp()
{
	constexpr int32 Seats = FRAMELOCK_MAX_HUB_PLAYERS;
	FFramelockSettings Settings = OnLoopback();
	Settings.Topology = EFramelockTopology::Hub;
	Settings.Pacing = EFramelockPacing::Game;
	Settings.PlayerCount = Seats;
	FGame Host, Guest, Viewer;
	// The test's game keeps a bit for each of 16 peers.
	Host.Net.OnPeerReady.Handler = [](int32) {};
	Host.AgeOf = Guest.AgeOf = Seats - 1;
	EXPECT(Host.Net.HostLobby(Settings, 0, Seats - 1) && Host.Net.RecordToMemory(1 << 20, {}));
	EXPECT(Guest.Net.JoinLobby(Settings, AddressOf(Host)));
	TickUntil({&Host, &Guest}, [&] { return Guest.States.size() > 10; });
	EXPECT(Guest.Net.GetMatchInfo().Players.Num() == Seats && Guest.Net.GetPlayers().Num() == Seats);

	const size_t Missed = Guest.States.size() + 40;
	TickUntil({&Host}, [&] { return Host.States.size() > Missed; });
	EXPECT(Host.Net.GetPlayers()[Seats - 1].StandInFrames >= 30);
	bool bRanExtraTicks = false;
	size_t Stepped = Guest.States.size();
	TickUntil({&Host, &Guest}, [&] {
		bRanExtraTicks = bRanExtraTicks || Guest.States.size() > Stepped + 1;
		Stepped = Guest.States.size();
		return bRanExtraTicks && Stepped > Missed;
	});
	EXPECT(Guest.States[Missed] == Host.States[Missed]);
	EXPECT(Host.Ages[Missed] >= 30 && Host.Ages[Missed] == Host.Ages[Missed - 1] + 1 && Guest.Ages[Missed] == Host.Ages[Missed]);
	TickUntil({&Host, &Guest}, [&] { return Host.Ages.back() == 0; });
	EXPECT(Host.Net.GetPlayers()[Seats - 1].Path == EFramelockPath::Direct && Host.Net.GetPlayers()[0].Path == EFramelockPath::None);

	Host.Net.Leave();
	TickUntil({&Host, &Guest}, [&] { return Host.End && Guest.End; });
	EXPECT(Guest.End == EFramelockEndReason::HubLeft);
	TArray<uint8> Recording;
	EXPECT(Host.Net.GetRecording(Recording) && Viewer.Net.PlayReplayFromMemory(Recording, TEXT("")));
	EXPECT(Viewer.Net.GetReplayInfo().PlayerCount == Seats);
}

inline void ADedicatedServerRunsTheGameAndOutlastsItsPlayers(EFramelockPacing Pacing)
{
	FSavingGame Server, First, Second;
	FFramelockSettings Settings = OnLoopback();
	Settings.Pacing = Pacing;
	EXPECT(!Server.Net.HostLobby(Settings, 0, 0) && Server.Net.GetError().Contains(TEXT("Topology is Hub")));
	Settings.Topology = EFramelockTopology::Hub;
	std::optional<int32> Abandoned;
	Server.Net.OnMatchAbandoned.Handler = [&](int32 Frames) { Abandoned = Frames; };
	EXPECT(Server.Net.HostLobby(Settings, 0, 0));

	for (const int32 Number : {1, 2})
	{
		EXPECT(First.Net.JoinLobby(Settings, AddressOf(Server)) && Second.Net.JoinLobby(Settings, AddressOf(Server)));
		ExpectOneMatch({&Server, &First, &Second}, Second);
		EXPECT(Server.Net.GetMatchInfo().Number == Number && Server.Net.GetLocalSeat() == -1 && !Server.bDesynced);
		EXPECT(Server.Net.GetStats().bIsHost && !First.Net.GetStats().bIsHost && First.Net.GetStats().Leader == FRAMELOCK_HUB_PEER);

		First.Net.Leave();
		Second.Net.Leave();
		TickUntil({&Server, &First, &Second}, [&] { return Abandoned && First.End && Second.End; });
		EXPECT(Abandoned == Server.Sure.NextFrame && Server.Net.GetState() != EFramelockState::Running && !Server.End);
		Abandoned.reset();
		First.End.reset();
		Second.End.reset();
	}
}

inline void Run()
{
	ADedicatedServerRunsTheGameAndOutlastsItsPlayers(EFramelockPacing::Tick);
	ADedicatedServerRunsTheGameAndOutlastsItsPlayers(EFramelockPacing::Game);
	AGuestThatHangsHasStandInsAndCatchesUp();
}
}
