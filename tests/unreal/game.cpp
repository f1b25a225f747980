// Game instances in one process, as in play-in-editor. Nothing depends on the machine's speed.
// The arguments are those of PublicPlay::FServers, or else "lan" or "without-library".
#include "FramelockConfig.h"
#include "FramelockModule.h"
#include "FramelockSubsystem.h"
#include "Misc/ConfigCacheIni.h"

#include <algorithm>
#include <cstdlib>

#include "coming_back.h"
#include "engine_frame.h"
#include "hub.h"
#include "meeting.h"
#include "prediction.h"
#include "public_play.h"
#include "time_control.h"
#include "whole_match.h"

namespace
{
constexpr uint8 TapBit = 0x80;

struct FGame
{
	FGame()
	{
		Net.OnInputWanted.Handler = [this] {
			EXPECT(Net.SetLocalInput(Net.GetLocalSeat(), {static_cast<uint8>(Net.GetLocalSeat() + 1), 0}));
		};
		Net.OnMatchStarted.Handler = [this](int64 Shared) { Seed = Shared; };
		Net.OnDelayChanged.Handler = [this](int32 Frames) { Delay = Frames; };
		Net.OnStallChanged.Handler = [this](bool bStalled) { Stalls += bStalled ? 1 : 0; };
		Net.OnEnded.Handler = [this](const FFramelockEnd& Told) {
			EXPECT(!End && !Told.Text.IsEmpty() && Told.Peer < 2 && static_cast<size_t>(Told.AgreedFrames) <= Taps.size());
			End = Told.Reason;
			Mismatch = Told.Mismatch;
		};
		Net.OnFrame.Handler = [this](int32 Frame) {
			EXPECT(Seed && !End && static_cast<size_t>(Frame) == Taps.size());
			TArray<uint8> Input;
			for (int32 Player = 0; Player < 2; Player++)
			{
				EXPECT(Net.GetFrameInput(Player, Input) && Input[0] == (Frame < Delay ? 0 : Player + 1));
			}
			Taps.push_back(Input[1]);
		};
	}

	FNet Net;
	std::optional<int64> Seed;
	std::optional<EFramelockEndReason> End;
	EFramelockMismatch Mismatch = EFramelockMismatch::Other;
	int32 Delay = 0, Stalls = 0;
	/** The second byte of player 1's input, for each frame. */
	std::vector<uint8> Taps;
};

void AMatchStallsResumesAndEndsWithAGoodbye(EFramelockPacing Pacing)
{
	FGame Host, Guest;
	FFramelockSettings Settings = OnLoopback();
	Settings.Pacing = Pacing;
	Settings.bAutoReady = false;
	EXPECT(Host.Net.GenerateKey(Settings.Key));
	EXPECT(Host.Net.Host(Settings, 0) && Guest.Net.Join(Settings, AddressOf(Host)));
	TickUntil({&Host, &Guest}, [&] { return Host.Net.GetState() == EFramelockState::Lobby; });
	EXPECT(Host.Net.SetReady(true) && Guest.Net.SetReady(true));
	TickUntil({&Host, &Guest}, [&] { return Guest.Taps.size() >= 10; });
	EXPECT(Host.Seed == Guest.Seed && Host.Delay == 3 && Guest.Delay == 3);

	TickUntil({&Guest}, [&] { return Guest.Net.IsStalled(); });
	EXPECT(Guest.Stalls > 0 && Guest.Net.TapLocalInput(1, {0, TapBit}));
	const size_t Last = Guest.Taps.size() + 20;
	TickUntil({&Host, &Guest}, [&] { return Host.Taps.size() >= Last && Guest.Taps.size() >= Last; });
	EXPECT(std::count(Host.Taps.begin(), Host.Taps.end(), TapBit) == 1);
	EXPECT(std::equal(Host.Taps.data(), Host.Taps.data() + Last, Guest.Taps.data()));
	EXPECT(static_cast<size_t>(Host.Net.GetStats().Frames) == Host.Taps.size() && Host.Net.GetStats().BytesSent > 0);

	Guest.Net.Leave();
	TickUntil({&Host, &Guest}, [&] { return Host.End && Guest.End; });
	EXPECT(Host.End == EFramelockEndReason::Left && Guest.End == EFramelockEndReason::Left);
	EXPECT(Host.Taps.size() >= Guest.Taps.size() && !Host.Net.IsStalled() && !Host.Net.IsTickable());
	EXPECT(Host.Net.Host(Settings, Host.Net.GetLocalPort()));
}

/** Adaptive delay and sub-frame pacing over 40 ms each way, in virtual time. */
struct FAdaptiveMatch
{
	FAdaptiveMatch()
	{
		framelock::Config Config;
		Config.input_size = 2;
		Config.transport = FRAMELOCK_TRANSPORT_EXTERNAL;
		Config.clock = FRAMELOCK_CLOCK_MANUAL;
		Config.delay_mode = FRAMELOCK_DELAY_ADAPTIVE;
		Config.pacing = FRAMELOCK_PACING_SUBFRAME;
		Config.fake_lag_ms = 40;
		for (uint32 Seat : {0u, 1u})
		{
			framelock::RawSession Seated;
			EXPECT(!failed(Seated.create(Config)) && !failed(Seated.add_local_player(Seat)));
			EXPECT(!failed(Seated.add_external_player(1 - Seat, 1 - Seat)) && Sides[Seat].Run(MoveTemp(Seated), Config));
		}
		// The time stands in for a stick that never rests, and shows the lag.
		Sides[1].OnInputWanted.Handler = [this] { EXPECT(Sides[1].SetLocalInput(1, {static_cast<uint8>(NowMs), Buttons})); };
		EXPECT(Sides[1].SetAnalogMask({0xff, 0}) && Sides[1].SetLatchMask({0, TapBit}));
		Sides[0].OnFrame.Handler = [this](int32) {
			TArray<uint8> Input;
			EXPECT(Sides[0].GetFrameInput(1, Input));
			LagMs = static_cast<uint8>(NowMs - Input[0]);
			Presses += Input[1] / TapBit;
		};
	}

	void Run(int32 Ms, std::initializer_list<uint32> Ticking = {0, 1})
	{
		for (; Ms > 0; Ms--, NowMs++)
		{
			for (FNet& Side : Sides) Side.GetSession().set_time(std::chrono::milliseconds(NowMs));
			for (uint32 Seat : Ticking)
			{
				Sides[Seat].World->Tick();
				uint8 Datagram[FRAMELOCK_MAX_DATAGRAM_SIZE];
				std::uint64_t Route = 0;
				size_t Size = 0;
				while (Sides[Seat].GetSession().take_datagram(Route, Datagram, sizeof Datagram, Size) == framelock::Result::Ok)
				{
					Sides[Route].GetSession().deliver_datagram(Seat, Datagram, Size);
				}
			}
		}
	}

	FNet Sides[2];
	int32 NowMs = 0, LagMs = 0, Presses = 0;
	uint8 Buttons = 0;
};

void TheGameSteersAnAdaptiveSubframeDelay()
{
	FAdaptiveMatch Game;
	auto& [Host, Guest] = Game.Sides;
	Game.Run(20000);
	// Whole frames would give 50 ms.
	EXPECT(Game.LagMs >= 40 && Game.LagMs <= 47);

	EXPECT(Guest.HoldDelay(true));
	Game.Run(500);
	EXPECT(Host.SetDelay(9));
	Game.Run(1000);
	EXPECT(Game.LagMs <= 47 && Guest.HoldDelay(false));
	Game.Run(1000);
	EXPECT(std::abs(Game.LagMs - 150) <= 3 && Host.SetDelayBounds(6, 7));
	Game.Run(3000);
	EXPECT(std::abs(Game.LagMs - 100) <= 3);

	std::optional<std::pair<int32, int32>> Refused;
	Guest.OnDelayRefused.Handler = [&](int32 Peer, int32 MaxFrames) { Refused.emplace(Peer, MaxFrames); };
	EXPECT(Guest.SetDelay(30));
	Game.Run(1000);
	EXPECT(Refused == std::make_pair(0, 7) && Host.GetStats().DelayFrames <= 7);

	Game.Run(300, {1});
	EXPECT(Guest.IsStalled());
	Game.Buttons = TapBit;
	Game.Run(20, {1});
	Game.Buttons = 0;
	Game.Run(1000);
	EXPECT(Game.Presses == 1);
}

void ClosingAGameSaysGoodbye()
{
	FGame Host, Guest;
	EXPECT(Host.Net.Host(OnLoopback(), 0) && Guest.Net.Join(OnLoopback(), AddressOf(Host)));
	TickUntil({&Host, &Guest}, [&] { return !Guest.Taps.empty(); });
	Host.Net.Deinitialize();
	TickUntil({&Host, &Guest}, [&] { return Guest.End.has_value(); });
	EXPECT(Guest.End == EFramelockEndReason::Left);
}

void MistakesAreExplained()
{
	FGame Host, Guest;
	FFramelockSettings Settings = OnLoopback();
	Settings.Key = {1, 2, 3};
	EXPECT(!Host.Net.Host(Settings, 0) && Host.Net.GetError().Contains(TEXT("32 bytes")));
	Settings = OnLoopback();
	Settings.InputSize = -1;
	EXPECT(!Host.Net.Host(Settings, 0) && Host.Net.GetError().Contains(TEXT("input_size")));
	Settings = OnLoopback();
	Settings.FrozenPriceMs = -1;
	EXPECT(!Host.Net.Host(Settings, 0) && Host.Net.GetError().Contains(TEXT("frozen_price_ms")));
	EXPECT(!Host.Net.HoldDelay(true) && Host.Net.GetError().Contains(TEXT("no session")));

	EXPECT(Host.Net.Host(OnLoopback(), 0));
	EXPECT(!Host.Net.Host(OnLoopback(), 0) && Host.Net.GetError().Contains(TEXT("under way")));
	EXPECT(!Host.Net.SetLocalInput(0, {1}) && !Host.Net.SetLocalInput(1, {1, 2}));

	Settings = OnLoopback();
	Settings.GameId = TEXT("another game");
	EXPECT(Guest.Net.Join(Settings, AddressOf(Host)));
	TickUntil({&Host, &Guest}, [&] { return Guest.End.has_value(); });
	EXPECT(Guest.End == EFramelockEndReason::Refused && Guest.Mismatch == EFramelockMismatch::GameId && !Host.End);
}

void UntouchedSettingsAreTheLibrarysDefaults()
{
	const FFramelockConfig Converted(FFramelockSettings(), 0);
	const FramelockConfig& Ours = Converted.Get();
	const framelock::Config Defaults;
	EXPECT(Ours.delay_mode == FRAMELOCK_DELAY_ADAPTIVE && Ours.delay_mode == Defaults.delay_mode);
	EXPECT(Ours.stall_timeout_ms == Defaults.stall_timeout_ms && Ours.disconnect_timeout_ms == Defaults.disconnect_timeout_ms);
	EXPECT(Ours.history_size == Defaults.history_size && Ours.ban_kicked == Defaults.ban_kicked);
	EXPECT(std::string(Ours.game_id) == "Brawl 1.0");
}

void AnotherVersionOfTheProjectIsRefused()
{
	FGame Host, Guest;
	EXPECT(Host.Net.Host(OnLoopback(), 0));
	const FString Version = std::exchange(GConfig->ProjectVersion, TEXT("1.1"));
	EXPECT(Guest.Net.Join(OnLoopback(), AddressOf(Host)));
	GConfig->ProjectVersion = Version;
	TickUntil({&Host, &Guest}, [&] { return Guest.End.has_value(); });
	EXPECT(Guest.Mismatch == EFramelockMismatch::GameId);
}

void ADelayAboveTheHostsMaximumIsRefused()
{
	FGame Host, Guest;
	FFramelockSettings Settings = OnLoopback();
	Settings.DelayMode = EFramelockDelayMode::Adaptive;
	EXPECT(Host.Net.Host(Settings, 0));
	Settings.MinDelayFrames = Settings.MaxDelayFrames = 30;
	EXPECT(Guest.Net.Join(Settings, AddressOf(Host)));
	TickUntil({&Host, &Guest}, [&] { return Guest.End.has_value(); });
	EXPECT(Guest.Mismatch == EFramelockMismatch::DelayLimits);
}

void WithoutTheLibraryEveryCallIsHarmless()
{
	FNet Net;
	TArray<uint8> Bytes;
	EXPECT(!Net.Host(OnLoopback(), 0) && !Net.Join(OnLoopback(), TEXT("")) && !Net.GenerateKey(Bytes));
	EXPECT(Net.GetError().Contains(TEXT("reinstall")) && Net.GetState() == EFramelockState::Ended);
	EXPECT(!Net.SetLocalInput(0, Bytes) && !Net.GetFrameInput(0, Bytes) && !Net.IsTickable());
	EXPECT(Net.GetLocalPort() == 0 && Net.GetStats().Frames == 0 && Net.GetTickFraction() == 0);
	EXPECT(!Net.HostLobby(OnLoopback(), 0) && !Net.JoinLobby(OnLoopback(), TEXT("")) && !Net.Spectate(OnLoopback(), TEXT("")));
	EXPECT(Net.GetPlayers().Num() == 0 && Net.GetFrameCommands().Num() == 0 && Net.GetMatchInfo().Number == 0);
	EXPECT(!Net.PlayReplay(TEXT(""), TEXT("")) && !Net.PlayReplayFromMemory(Bytes, TEXT("")) && Net.GetReplayInfo().Frames == 0);
	EXPECT(!Net.HostRoom(OnLoopback()) && !Net.JoinRoom(OnLoopback(), TEXT("")) && !Net.JoinInvite(OnLoopback(), TEXT("")));
	EXPECT(Net.GetRoomCode().IsEmpty() && Net.GetInvite().IsEmpty() && !Net.GetMatchData(Bytes) && !Net.GetPlayerData(0, Bytes));
	EXPECT(!Net.Rejoin(OnLoopback(), Bytes) && !Net.SeekReplay(0) && !Net.SetMatchPaused(true) && !Net.IsCatchingUp());
	EXPECT(!Net.QuickPlay(OnLoopback()) && Net.GetInputAge(0) == 0);
	TInGame<UFramelockSearchSubsystem> Search;
	EXPECT(!Search.SearchAt(OnLoopback(), TEXT("")) && Search.GetError().Contains(TEXT("reinstall")));
	Net.World->Tick();
	Search.World->Tick();
	Net.Leave();
}
}

int main(int ArgumentCount, char** Arguments)
{
	EXPECT(ArgumentCount >= 2);
	const FString Argument(UTF8_TO_TCHAR(Arguments[1]));
	GetOnlyModule().StartupModule();
	if (Argument == TEXT("without-library"))
	{
		WithoutTheLibraryEveryCallIsHarmless();
		return 0;
	}
	if (Argument == TEXT("lan"))
	{
		Meeting::ASearchOfTheLanListsEveryHost();
		return 0;
	}
	EXPECT(ArgumentCount == 4);
	EngineFrame::Run();
	TimeControl::Run();
	Prediction::Run();
	ComingBack::Run();
	Hub::Run();
	Meeting::Run(Argument);
	PublicPlay::Run({Argument, UTF8_TO_TCHAR(Arguments[2]), UTF8_TO_TCHAR(Arguments[3])});
	AMatchStallsResumesAndEndsWithAGoodbye(EFramelockPacing::Tick);
	AMatchStallsResumesAndEndsWithAGoodbye(EFramelockPacing::Game);
	TheGameSteersAnAdaptiveSubframeDelay();
	ClosingAGameSaysGoodbye();
	MistakesAreExplained();
	UntouchedSettingsAreTheLibrarysDefaults();
	AnotherVersionOfTheProjectIsRefused();
	ADelayAboveTheHostsMaximumIsRefused();
	WholeMatch::Run();
}
