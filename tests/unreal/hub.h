// A match that has a hub, with more seats than a mesh can have.
#pragma once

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
	EXPECT(Host.Net.HostLobby(Settings, 0, Seats - 1) && Host.Net.RecordToMemory(1 << 20, {}));
	EXPECT(Guest.Net.JoinLobby(Settings, AddressOf(Host)));
	TickUntil({&Host, &Guest}, [&] { return Guest.States.size() > 10; });
	EXPECT(Guest.Net.GetMatchInfo().Players.Num() == Seats && Guest.Net.GetPlayers().Num() == Seats);

	const size_t Missed = Guest.States.size() + 40;
	TickUntil({&Host}, [&] { return Host.States.size() > Missed; });
	EXPECT(Host.Net.GetPlayers()[Seats - 1].StandIns >= 30);
	bool bRanExtraTicks = false;
	size_t Stepped = Guest.States.size();
	TickUntil({&Host, &Guest}, [&] {
		bRanExtraTicks = bRanExtraTicks || Guest.States.size() > Stepped + 1;
		Stepped = Guest.States.size();
		return bRanExtraTicks && Stepped > Missed;
	});
	EXPECT(Guest.States[Missed] == Host.States[Missed]);

	Host.Net.Leave();
	TickUntil({&Host, &Guest}, [&] { return Host.End && Guest.End; });
	EXPECT(Guest.End == EFramelockEndReason::HubLeft);
	TArray<uint8> Recording;
	EXPECT(Host.Net.GetRecording(Recording) && Viewer.Net.PlayReplayFromMemory(Recording, TEXT("")));
	EXPECT(Viewer.Net.GetReplayInfo().PlayerCount == Seats);
}

inline void Run()
{
	AGuestThatHangsHasStandInsAndCatchesUp();
}
}
