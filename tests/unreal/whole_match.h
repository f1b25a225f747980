// The life of a match among several peers, through what Blueprints can call.
#pragma once

#include "loopback.h"

#include <filesystem>
#include <random>
#include <tuple>

namespace WholeMatch
{
constexpr int32 Seats = 16;

struct FGame
{
	FGame()
	{
		Net.OnInputWanted.Handler = [this] {
			for (int32 Index = 0; Net.GetLocalSeat(Index) >= 0; Index++)
			{
				EXPECT(Net.SetLocalInput(Net.GetLocalSeat(Index), {static_cast<uint8>(States.size()), 1}));
			}
		};
		Net.OnMatchStarted.Handler = [this](int64 Seed) {
			State = static_cast<uint64>(Seed);
			States.clear();
			Ages.clear();
			Finished.reset();
		};
		Net.OnFrame.Handler = [this](int32 Frame) { Update(Frame); };
		Net.OnPeerConnected.Handler = [this](int32) { Connections++; };
		Net.OnPeerReady.Handler = [this](int32 Peer) { Ready |= 1 << Peer; };
		Net.OnPeerMessage.Handler = [this](int32 Peer, const TArray<uint8>& Bytes) { Message.emplace(Peer, Bytes); };
		Net.OnPeerLeft.Handler = [this](int32 Peer, EFramelockEndReason Reason, int32 Frame) { Left.emplace(Peer, Reason, Frame); };
		Net.OnMatchFinished.Handler = [this](int32 Frames) { Finished = Frames; };
		Net.OnDesync.Handler = [this](int32 Frame, const TArray<int32>& Peers) { Desync.emplace(Frame, Peers); };
		Net.OnSpectatorsChanged.Handler = [this](int32 Count) { Spectators = Count; };
		Net.OnRecordingStopped.Handler = [this](EFramelockRecordingStop Reason) { Recorded = Reason; };
		Net.OnEnded.Handler = [this](const FFramelockEnd& Told) { End = Told.Reason; };
	}

	void Update(int32 Frame)
	{
		EXPECT(!Finished && static_cast<size_t>(Frame) == States.size());
		TArray<uint8> Input;
		Playing = 0;
		for (int32 Player = 0; Player < Seats; Player++)
		{
			Playing += Net.GetFrameInput(Player, Input) ? 1 : 0;
			State = State * 31 + Input[0] + Input[1];
		}
		for (const FFramelockCommand& Command : Net.GetFrameCommands())
		{
			Commands.emplace_back(Frame, Command.Player, Command.Bytes);
		}
		State += Frame == BugAt ? 1 : 0;
		States.push_back(State);
		Ages.push_back(Net.GetInputAge(AgeOf));
		EXPECT(Net.SetChecksum(static_cast<int64>(State)));
		if (Frame == LastFrame) EXPECT(Net.FinishMatch(Frame));
	}

	FNet Net;
	uint64 State = 0;
	std::vector<uint64> States;
	/** The age of the input of the player AgeOf, on each frame. */
	std::vector<int32> Ages;
	int32 AgeOf = 0;
	std::vector<std::tuple<int32, int32, TArray<uint8>>> Commands;
	int32 Connections = 0, Ready = 0, Playing = 0, Spectators = 0, BugAt = -1, LastFrame = -1;
	std::optional<std::pair<int32, TArray<uint8>>> Message;
	std::optional<std::tuple<int32, EFramelockEndReason, int32>> Left;
	std::optional<std::pair<int32, TArray<int32>>> Desync;
	std::optional<int32> Finished;
	std::optional<EFramelockRecordingStop> Recorded;
	std::optional<EFramelockEndReason> End;
};

/** Three peers in a lobby, of which the third has two players. */
struct FTrio
{
	FTrio()
	{
		Settings.PlayerCount = Seats;
		Settings.Pacing = EFramelockPacing::Game;
		Settings.bAutoReady = false;
		Settings.MaxSpectators = 1;
		Settings.UserId = 100;
		EXPECT(Host.Net.GenerateKey(Settings.Key) && Host.Net.HostLobby(Settings, 0));
		Settings.UserId = 101;
		EXPECT(Second.Net.JoinLobby(Settings, AddressOf(Host)));
		Until([&] { return Second.Net.GetLocalSeat() == 1; });
		Settings.UserId = -102;
		EXPECT(Third.Net.JoinLobby(Settings, AddressOf(Host), 2));
		UntilAll([](FGame& Game) { return Game.Net.GetPlayers().Num() == 4 && Game.Connections > 0; });
	}

	void Start()
	{
		const int32 Number = Host.Net.GetMatchInfo().Number + 1;
		EXPECT(Host.Net.AllowEmptySeats() && Host.Net.SetReady(true) && Second.Net.SetReady(true) && Third.Net.SetReady(true));
		UntilAll([&](FGame& Game) { return Game.Net.GetMatchInfo().Number == Number && !Game.Finished && !Game.States.empty(); });
	}

	void Finish()
	{
		Host.LastFrame = Second.LastFrame = Third.LastFrame = static_cast<int32>(Host.States.size()) + 30;
		UntilAll([](FGame& Game) { return Game.Finished || Game.End; });
	}

	void Until(const std::function<bool()>& Done) { TickUntil({&Host, &Second, &Third, &Viewer}, Done); }
	void UntilAll(const std::function<bool(FGame&)>& Done)
	{
		Until([&] { return Done(Host) && Done(Second) && Done(Third); });
	}

	FFramelockSettings Settings = OnLoopback();
	FGame Host, Second, Third, Viewer;
};

inline void GuestsChatPlayAndPlayAgain()
{
	FTrio Trio;
	FGame &Host = Trio.Host, &Second = Trio.Second, &Third = Trio.Third;
	EXPECT(Third.Net.GetLocalSeat(1) == 3 && Second.Net.SendPeerMessage({4, 2}));
	Trio.Until([&] { return Host.Message && Third.Message; });
	EXPECT(Third.Message == std::make_pair(1, TArray<uint8>{4, 2}) && Host.Message == Third.Message);
	const TArray<FFramelockPlayer> Players = Host.Net.GetPlayers();
	EXPECT(Players[0].bLocal && Players[1].UserId == 101 && Players[3].UserId == -102 && Players[3].Peer == 2);

	Trio.Start();
	TArray<uint8> Order;
	Order.Init(7, FRAMELOCK_MAX_COMMAND_SIZE);
	EXPECT((Host.Ready & 0b110) == 0b110 && Third.Net.SendCommand(3, Order));
	EXPECT(!Third.Net.SendCommand(3, Order) && Third.Net.GetError().Contains(TEXT("full")));
	Trio.UntilAll([](FGame& Game) { return !Game.Commands.empty() && Game.Net.GetMatchInfo().VerifiedFrames > 0; });
	Trio.Finish();
	const FFramelockMatchInfo First = Host.Net.GetMatchInfo();
	EXPECT(First.Frames == Host.LastFrame + 1 && First.Players == TArray<int32>({0, 1, 2, 3}));
	EXPECT(Host.Commands.size() == 1 && std::get<1>(Host.Commands[0]) == 3 && std::get<2>(Host.Commands[0]) == Order);
	for (FGame* Guest : {&Second, &Third})
	{
		EXPECT(Guest->Finished == First.Frames && Guest->States == Host.States && Guest->Commands == Host.Commands);
		EXPECT(Guest->Net.GetMatchInfo().Digest == First.Digest && Guest->Playing == 4 && !Guest->Desync);
	}
	Trio.Start();
	EXPECT(Third.Net.GetMatchInfo().Id != First.Id && Third.States[0] == Host.States[0]);
}

inline void AConcededMatchFinishesOnOneFrameForAll()
{
	FTrio Trio;
	Trio.Start();
	EXPECT(Trio.Second.Net.FinishMatchOnComingFrame());
	Trio.UntilAll([](FGame& Game) { return Game.Finished.has_value(); });
	for (FGame* Game : {&Trio.Host, &Trio.Second, &Trio.Third})
	{
		EXPECT(Game->Finished == static_cast<int32>(Game->States.size()) && Game->States == Trio.Host.States);
		EXPECT(Game->Net.GetStats().ExcessFrames == 0);
	}
}

inline void APeerThatGivesNoChecksumsIsNamed()
{
	FTrio Trio;
	Trio.Start();
	Trio.Second.Net.OnFrame.Handler = nullptr;
	Trio.Until([&] { return Trio.Host.Net.GetStats().PeersWithoutChecksums == TArray<int32>{1}; });
}

inline void ThePeerThatDesyncsIsNamedAndKicked()
{
	FTrio Trio;
	FGame &Host = Trio.Host, &Second = Trio.Second, &Third = Trio.Third;
	Third.BugAt = 20;
	Trio.Start();
	Trio.UntilAll([](FGame& Game) { return Game.Desync.has_value(); });
	EXPECT(Second.Desync == std::make_pair(20, TArray<int32>{2}) && Host.Net.Kick(2));
	Trio.Until([&] { return Third.End && Host.Left && Second.Left && Host.Playing == 2; });
	EXPECT(Third.End == EFramelockEndReason::Kicked && Host.Left == Second.Left);
	EXPECT(Host.Left == std::make_tuple(2, EFramelockEndReason::Kicked, std::get<2>(*Host.Left)));
	Trio.Finish();
	EXPECT(Host.Finished && Host.States == Second.States);
}

inline void ALateSpectatorSeesTheWholeMatch()
{
	FTrio Trio;
	FGame &Host = Trio.Host, &Viewer = Trio.Viewer;
	FFramelockSettings Settings = Trio.Settings;
	Trio.Start();
	EXPECT(Viewer.Net.DeriveSpectatorKey(Settings.Key, Settings.Key) && Viewer.Net.Spectate(Settings, AddressOf(Host)));
	Trio.Until([&] { return Host.Spectators == 1 && !Viewer.States.empty(); });
	Trio.Finish();
	Trio.Until([&] { return Viewer.Finished.has_value(); });
	EXPECT(Viewer.States == Host.States && Viewer.Net.GetLocalSeat() == -1);
}

inline void RecordingsPlayBackAtAnySpeed()
{
	FTrio Trio;
	FGame &Host = Trio.Host, &Second = Trio.Second;
	const std::filesystem::path File = std::filesystem::temp_directory_path() / ("framelock-" + std::to_string(std::random_device{}()));
	const FString Path(File.wstring().c_str());
	EXPECT(Host.Net.RecordToFile(Path, {1, 2}) && Second.Net.RecordToMemory(100000, {}));
	Trio.Start();
	Trio.Finish();
	Trio.Until([&] { return Host.Recorded && Second.Recorded; });
	TArray<uint8> Recording;
	EXPECT(Host.Recorded == EFramelockRecordingStop::Finished && Host.Net.StopRecording() && Second.Net.GetRecording(Recording));

	FGame Viewer, Buggy, Paused;
	EXPECT(!Viewer.Net.PlayReplay(Path, TEXT("another game")) && Viewer.Net.GetError().Contains(TEXT("another game")));
	EXPECT(Viewer.Net.PlayReplay(Path, TEXT("")) && std::filesystem::remove(File));
	const FFramelockReplayInfo Info = Viewer.Net.GetReplayInfo();
	EXPECT(Info.Frames == Host.Finished && Info.Metadata == TArray<uint8>({1, 2}) && !Info.bCutShort);
	EXPECT(Info.bFinished && Info.VerifiedFrames > 0 && Info.VerifiedFrames <= Info.Frames);
	// A sixteenth of a second is 3.75 frames.
	for (const auto& [Speed, Frames] : {std::pair{1.0f, 3u}, {0.0f, 3u}, {4.0f, 18u}})
	{
		EXPECT(Viewer.Net.SetPlaybackSpeed(Speed));
		FPlatformTime::Now += 1.0 / 16;
		Viewer.Net.World->Tick();
		EXPECT(Viewer.States.size() == Frames);
	}
	Buggy.BugAt = 10;
	EXPECT(Buggy.Net.PlayReplayFromMemory(Recording, TEXT("")) && Paused.Net.PlayReplayFromMemory(Recording, TEXT("")));
	EXPECT(Paused.Net.SetPlaybackSpeed(0));
	TickUntil({&Viewer, &Buggy, &Paused}, [&] { return Viewer.End && Buggy.End; });
	EXPECT(Viewer.End == EFramelockEndReason::ReplayOver && Viewer.States == Host.States && !Viewer.Desync);
	EXPECT(Buggy.Desync && Buggy.Desync->first == 10 && Paused.States.empty());
	Paused.Net.Leave();
	TickUntil({&Paused}, [&] { return Paused.End.has_value(); });
}

inline void Run()
{
	GuestsChatPlayAndPlayAgain();
	AConcededMatchFinishesOnOneFrameForAll();
	APeerThatGivesNoChecksumsIsNamed();
	ThePeerThatDesyncsIsNamedAndKicked();
	ALateSpectatorSeesTheWholeMatch();
	RecordingsPlayBackAtAnySpeed();
}
}
