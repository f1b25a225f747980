// Strangers: quick play, the list of rooms, logins, and matches that the server runs.
#pragma once

#include "meeting.h"

namespace PublicPlay
{
struct FServers
{
	FString Open, WithLogins, TokenOfUser7;
};

/** Each test has a game id of its own, so that it finds no room of another. */
inline FFramelockSettings RunByTheServer(const FString& Server, const FString& GameId)
{
	FFramelockSettings Settings = OnLoopback();
	Settings.ServerAddress = Server;
	Settings.GameId = GameId;
	Settings.Topology = EFramelockTopology::Server;
	return Settings;
}

inline void WaitForTheRoom(FSavingGame& Opener)
{
	TickUntil({&Opener}, [&] { return !Opener.Net.GetRoomCode().IsEmpty() || Opener.End; });
	EXPECT(!Opener.End);
}

/** A new room may take a moment to be listed, so this searches until there are that many. */
inline std::vector<FFramelockListing> ListRooms(const FFramelockSettings& Settings, size_t Expected)
{
	std::vector<FFramelockListing> Rooms;
	TickUntil<FSavingGame>({}, [&] {
		Meeting::FBrowser Browser;
		EXPECT(Browser.Net.SearchRooms(Settings));
		Browser.Finish();
		Rooms = Browser.Found;
		return Rooms.size() >= Expected;
	});
	return Rooms;
}

inline void QuickPlayLeadsIntoAMatchThatOutlastsItsOpener(const FString& Server)
{
	FSavingGame Opener, Joiner;
	FFramelockSettings Settings = RunByTheServer(Server, TEXT("quick play"));
	Settings.bAutoReady = false;
	const TArray<uint8> Stage{4, 2};
	Opener.Net.OnRoomOpened.Handler = [&](const FString&) { EXPECT(Opener.Net.SetMatchData(Stage) && Opener.Net.SetReady(true)); };
	EXPECT(Opener.Net.QuickPlay(Settings));
	WaitForTheRoom(Opener);
	EXPECT(Joiner.Net.QuickPlay(Settings) && Joiner.Net.SetReady(true));
	ExpectOneMatch({&Opener, &Joiner}, Joiner);
	TArray<uint8> Data;
	EXPECT(Joiner.Net.GetMatchData(Data) && Data == Stage);
	EXPECT(Opener.Net.GetStats().bIsHost && !Joiner.Net.GetStats().bIsHost && Joiner.Net.GetStats().Path == EFramelockPath::Direct);

	int32 Leader = -1;
	Joiner.Net.OnLeaderChanged.Handler = [&](int32 Peer) { Leader = Peer; };
	Opener.Net.Leave();
	TickUntil({&Opener, &Joiner}, [&] { return Opener.End && Leader == Joiner.Net.GetLocalSeat(); });
	ExpectOneMatch({&Joiner}, Joiner);
	EXPECT(Joiner.Net.GetStats().bIsHost);
}

inline void AListedRoomIsFoundAndJoined(const FString& Server)
{
	FSavingGame Cellar, Attic, Unlisted, Guest;
	FFramelockSettings Settings = RunByTheServer(Server, TEXT("listed rooms"));
	Settings.PlayerCount = 3;
	EXPECT(Unlisted.Net.HostRoom(Settings));
	WaitForTheRoom(Unlisted);
	Settings.bListRoom = true;
	EXPECT(Cellar.Net.HostRoom(Settings, 2));
	WaitForTheRoom(Cellar);
	EXPECT(Attic.Net.HostRoom(Settings));
	WaitForTheRoom(Attic);

	const std::vector<FFramelockListing> Rooms = ListRooms(Settings, 2);
	EXPECT(Rooms.size() == 2);
	const FFramelockListing& Room = Rooms[Rooms[0].Code == Cellar.Net.GetRoomCode() ? 0 : 1];
	EXPECT(Room.Code == Cellar.Net.GetRoomCode() && Room.Topology == EFramelockTopology::Server && Room.FreeSeats == 1);

	Meeting::FBrowser One;
	EXPECT(!One.Net.SearchRooms(Settings, 0) && One.Net.GetError().Contains(TEXT("MaxRooms")) && One.Net.SearchRooms(Settings, 1));
	One.Finish();
	EXPECT(One.Found.size() == 1);

	Settings.PlayerCount = 2;
	EXPECT(Guest.Net.JoinRoom(Settings, Room.Code));
	ExpectOneMatch({&Cellar, &Guest}, Guest);
	EXPECT(Guest.Net.GetStats().PlayerCount == 3);
}

inline void ADedicatedServerIsFoundByQuickPlay(const FString& Server)
{
	FSavingGame Dedicated, First, Second;
	FFramelockSettings Settings = RunByTheServer(Server, TEXT("dedicated"));
	Settings.Topology = EFramelockTopology::Hub;
	Settings.bListRoom = true;
	EXPECT(Dedicated.Net.HostRoom(Settings, 0));
	WaitForTheRoom(Dedicated);
	EXPECT(ListRooms(Settings, 1)[0].FreeSeats == 2 && First.Net.QuickPlay(Settings) && Second.Net.QuickPlay(Settings));
	ExpectOneMatch({&Dedicated, &First, &Second}, First);
	EXPECT(First.Net.GetStats().Leader == FRAMELOCK_HUB_PEER);
}

inline void AServerWithLoginsWantsTheUsersToken(const FServers& Servers)
{
	FSavingGame Stranger, User;
	FFramelockSettings Settings = RunByTheServer(Servers.WithLogins, TEXT("logins"));
	Settings.UserId = 7;
	EXPECT(Stranger.Net.QuickPlay(Settings));
	TickUntil({&Stranger}, [&] { return Stranger.End.has_value(); });
	EXPECT(Stranger.End && Stranger.End->Reason == EFramelockEndReason::LoginRefused);
	Meeting::FBrowser Browser;
	EXPECT(Browser.Net.SearchRooms(Settings));
	Browser.Finish();
	EXPECT(Browser.Failure == EFramelockEndReason::LoginRefused);

	Settings.LoginToken = Servers.TokenOfUser7;
	EXPECT(User.Net.QuickPlay(Settings));
	WaitForTheRoom(User);
}

inline void Run(const FServers& Servers)
{
	QuickPlayLeadsIntoAMatchThatOutlastsItsOpener(Servers.Open);
	AListedRoomIsFoundAndJoined(Servers.Open);
	ADedicatedServerIsFoundByQuickPlay(Servers.Open);
	AServerWithLoginsWantsTheUsersToken(Servers);
}
}
