// Rooms, invites and searches, and the data that a match starts from.
#pragma once

#include "Android/AndroidJNI.h"
#include "FramelockSearchSubsystem.h"
#include "saving_game.h"

namespace Meeting
{
struct FBrowser
{
	FBrowser()
	{
		Net.OnGameFound.Handler = [this](const FFramelockListing& Listing) { Found.push_back(Listing); };
		Net.OnSearchFailed.Handler = [this](EFramelockEndReason Reason, const FString&) { Failure = Reason; };
		Net.OnSearchFinished.Handler = [this] { bFinished = true; };
	}

	void Finish()
	{
		TickUntil({this}, [&] { return bFinished; });
		EXPECT(!Net.IsSearching() && static_cast<size_t>(Net.GetListings().Num()) == Found.size());
	}

	TInGame<UFramelockSearchSubsystem> Net;
	std::vector<FFramelockListing> Found;
	std::optional<EFramelockEndReason> Failure;
	bool bFinished = false;
};

inline void ARelayThatRefusesIsReportedWithItsCode(const FString& Server)
{
	FSavingGame Host;
	FFramelockSettings Settings = GamePaced();
	// The room server's relay knows no such user.
	const std::string Address = TCHAR_TO_UTF8(*Server);
	Settings.RelayAddress = FString(UTF8_TO_TCHAR(("ann:wrong@" + Address.substr(0, Address.find('#'))).c_str()));
	Settings.ServerAddress = Server;
	int32 Code = 0;
	Host.Net.OnRelayRefused.Handler = [&](int32 Told, const FString& Text) { Code = Text.Contains(TEXT("credentials")) ? Told : -1; };
	EXPECT(Host.Net.HostRoom(Settings));
	TickUntil({&Host}, [&] { return Code != 0 || Host.End; });
	EXPECT(Code == 401);
}

inline void AGuestAndASpectatorComeByARoomsCodes(const FString& Server)
{
	FSavingGame Host, Guest, Viewer;
	FFramelockSettings Settings = GamePaced();
	EXPECT(!Host.Net.HostRoom(Settings) && Host.Net.GetError().Contains(TEXT("server_address")));
	Settings.ServerAddress = Server;
	Settings.MaxSpectators = 1;
	FString Code;
	Host.Net.OnRoomOpened.Handler = [&](const FString& Told) { Code = Told; };
	EXPECT(Host.Net.HostRoom(Settings) && Host.Net.SetDescription(TEXT("First to 3")));
	TickUntil({&Host}, [&] { return !Code.IsEmpty() || Host.End; });
	EXPECT(!Host.End && Code == Host.Net.GetRoomCode());

	FBrowser Browser, Mistaken;
	EXPECT(Browser.Net.SearchAt(Settings, Code));
	Browser.Finish();
	EXPECT(Browser.Found.size() == 1 && Browser.Found[0].Description == TEXT("First to 3") && Browser.Found[0].FreeSeats == 1);

	EXPECT(!Guest.Net.JoinRoom(Settings, TEXT("K7QM")) && Guest.Net.GetError().Contains(TEXT("eight")));
	EXPECT(Guest.Net.JoinRoom(Settings, Host.Net.GetSpectatorCode()));
	TickUntil({&Host, &Guest}, [&] { return Guest.End.has_value(); });
	EXPECT(Guest.End && Guest.End->Reason == EFramelockEndReason::WrongCode);
	Guest.End.reset();
	EXPECT(Guest.Net.JoinRoom(Settings, Code) && Viewer.Net.SpectateRoom(Settings, Host.Net.GetSpectatorCode()));
	ExpectOneMatch({&Host, &Guest, &Viewer}, Guest);

	EXPECT(Mistaken.Net.SearchAt(Settings, TEXT("K7QM-2XPD")));
	Mistaken.Finish();
	EXPECT(Mistaken.Found.empty() && Mistaken.Failure == EFramelockEndReason::WrongCode);
}

inline void AnInviteLeadsIntoAMatchThatStartsFromItsData()
{
	FSavingGame Host, Guest, Viewer;
	FFramelockSettings Settings = GamePaced();
	Settings.MaxSpectators = 1;
	Settings.bAutoReady = false;
	FString Invite, Reply;
	Host.Net.OnInviteReady.Handler = [&](const FString& Text) { Invite = Text; };
	Guest.Net.OnInviteReady.Handler = [&](const FString& Text) { Reply = Text; };
	TArray<uint8> Level, Bytes;
	Level.Init(7, 100000);
	EXPECT(Host.Net.HostByInvite(Settings) && Host.Net.SetMatchData(Level) && Host.Net.SetReady(true));
	TickUntil({&Host}, [&] { return !Invite.IsEmpty(); });
	EXPECT(Invite == Host.Net.GetInvite() && !Guest.Net.JoinInvite(Settings, Host.Net.GetSpectatorInvite()));

	int32 Checks = 0;
	Guest.Net.OnMatchData.Handler = [&] { Checks += Guest.Net.GetMatchData(Bytes) && Bytes == Level ? 1 : 0; };
	Host.Net.OnPlayerData.Handler = [&](int32 Player) {
		Checks += Player == 1 && Host.Net.GetPlayerData(1, Bytes) && Bytes == TArray<uint8>{4, 2} ? 10 : 0;
	};
	EXPECT(Guest.Net.JoinInvite(Settings, FString::Printf(TEXT("come and play: %s !"), *Invite)));
	EXPECT(Guest.Net.SetLocalPlayerData({4, 2}) && Guest.Net.SetReady(true));
	TickUntil({&Host, &Guest}, [&] { return !Reply.IsEmpty(); });
	EXPECT(!Host.Net.AcceptReply(Invite) && Host.Net.AcceptReply(Reply));
	EXPECT(Viewer.Net.SpectateInvite(Settings, Host.Net.GetSpectatorInvite()));
	ExpectOneMatch({&Host, &Guest, &Viewer}, Guest);
	EXPECT(Checks == 11 && Guest.Net.GetStats().MatchDataDone == 100000 && Guest.Net.GetStats().MatchDataSize == 100000);
	EXPECT(Viewer.Net.GetMatchData(Bytes) && Bytes == Level && Viewer.Net.GetPlayerData(0, Bytes) && Bytes.Num() == 0);
}

inline void AGuestRefusesMoreDataThanItAllows()
{
	FSavingGame Host, Guest;
	FFramelockSettings Settings = GamePaced();
	Settings.RelayAddress = TEXT("no login");
	EXPECT(!Host.Net.HostByInvite(Settings) && Host.Net.GetError().Contains(TEXT("relay_address")));
	Settings = GamePaced();
	EXPECT(Host.Net.HostLobby(Settings, 0) && Host.Net.SetMatchData({1, 2, 3}));
	Settings.MaxDataSize = 2;
	EXPECT(Guest.Net.JoinLobby(Settings, AddressOf(Host)));
	TickUntil({&Host, &Guest}, [&] { return Guest.End || Guest.Steps > 0; });
	EXPECT(Guest.End && Guest.End->Reason == EFramelockEndReason::DataTooLarge);
}

/** Its rate is not the default, so a guest must follow it. */
inline void HostInPublic(FSavingGame& Host, FFramelockSettings Settings, const FString& Description)
{
	Settings.bDiscoverable = true;
	Settings.TickRate = 30;
	EXPECT(Host.Net.HostLobby(Settings, 0) && Host.Net.SetDescription(Description));
}

inline void JoinAListing(FSavingGame& Host, const FFramelockListing& Listing)
{
	EXPECT(Listing.bCompatible && Listing.TickRate == 30 && Listing.PlayerCount == 2 && Listing.FreeSeats == 1);
	EXPECT(Listing.DelayMode == EFramelockDelayMode::Fixed && !Listing.bUnderWay && !Listing.bNeedsKey);
	FSavingGame Guest;
	FFramelockSettings Settings = GamePaced();
	Settings.bFollowHost = true;
	EXPECT(Guest.Net.JoinLobby(Settings, Listing.Address));
	ExpectOneMatch({&Host, &Guest}, Guest);
}

inline void ASearchAtAnAddressListsTheGameAndLeadsIntoIt()
{
	FSavingGame Host;
	FBrowser Browser;
	HostInPublic(Host, GamePaced(), TEXT("Kitchen"));
	EXPECT(!Browser.Net.SearchLan(GamePaced()) && Browser.Net.GetError().Contains(TEXT("lan_port")));
	EXPECT(Browser.Net.SearchAt(GamePaced(), AddressOf(Host)));
	Browser.Finish();
	EXPECT(Browser.Found.size() == 1 && Browser.Found[0].Description == TEXT("Kitchen") && !Browser.Failure);
	JoinAListing(Host, Browser.Found[0]);
}

/** It broadcasts, to a fixed port, so it is run only in a network namespace of its own. */
inline void ASearchOfTheLanListsEveryHost()
{
	FSavingGame Kitchen, Attic, Hidden;
	FFramelockSettings Settings = GamePaced();
	Settings.LanPort = FFramelockSettings().LanPort;
	HostInPublic(Kitchen, Settings, TEXT("Kitchen"));
	HostInPublic(Attic, Settings, TEXT("Attic"));
	EXPECT(Hidden.Net.HostLobby(Settings, 0) && FJavaWrapper::MulticastLocks == 2);
	FBrowser Browser;
	// A search lasts a fixed time, in which a busy machine may not answer.
	for (int32 Tries = 0; Tries < 20 && Browser.Found.size() < 2; Tries++)
	{
		Browser.Found.clear();
		Browser.bFinished = false;
		EXPECT(Browser.Net.SearchLan(Settings));
		Browser.Finish();
	}
	EXPECT(Browser.Found.size() == 2);
	JoinAListing(Attic, Browser.Found[Browser.Found[0].Description == TEXT("Attic") ? 0 : 1]);

	Kitchen.Net.Leave();
	TickUntil({&Kitchen}, [&] { return Kitchen.End.has_value(); });
	EXPECT(FJavaWrapper::MulticastLocks == 1);
	Attic.Net.Deinitialize();
	EXPECT(FJavaWrapper::MulticastLocks == 0);
}

inline void Run(const FString& Server)
{
	AGuestAndASpectatorComeByARoomsCodes(Server);
	ARelayThatRefusesIsReportedWithItsCode(Server);
	AnInviteLeadsIntoAMatchThatStartsFromItsData();
	AGuestRefusesMoreDataThanItAllows();
	ASearchAtAnAddressListsTheGameAndLeadsIntoIt();
}
}
