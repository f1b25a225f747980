// A game that can save and copy its state, so that it can use snapshots and prediction.
#pragma once

#include "loopback.h"

struct FSavingGame
{
	struct FState
	{
		uint64 Hash = 0;
		int64 NextFrame = 0;
	};

	FSavingGame()
	{
		Net.OnInputWanted.Handler = [this] {
			for (int32 Index = 0; Net.GetLocalSeat(Index) >= 0; Index++)
			{
				EXPECT(Net.SetLocalInput(Net.GetLocalSeat(Index), {Buttons, 0}));
			}
		};
		Net.OnMatchStarted.Handler = [this](int64 Seed) { Sure = {static_cast<uint64>(Seed), 0}; };
		Net.OnFrame.Handler = [this](int32 Frame) { RunSureFrame(Frame); };
		Net.OnRewind.Handler = [this] { Shown = Sure; };
		Net.OnPredictedFrame.Handler = [this](int32 Frame, bool bRedo) {
			EXPECT(!bRedo || ShownHashes.count(Frame) == 1);
			Update(Shown, Frame);
			ShownHashes[Frame] = Shown.Hash;
			Redos += bRedo ? 1 : 0;
		};
		Net.OnSnapshotWanted.Handler = [this] {
			EXPECT(Net.GiveSnapshot(TArray<uint8>(reinterpret_cast<const uint8*>(&Sure), sizeof Sure)));
		};
		Net.OnLoadSnapshot.Handler = [this](const TArray<uint8>& State) {
			EXPECT(State.Num() == sizeof Sure);
			memcpy(&Sure, State.GetData(), sizeof Sure);
			Loads++;
		};
		Net.OnDesync.Handler = [this](int32, const TArray<int32>&) { bDesynced = true; };
		Net.OnEnded.Handler = [this](const FFramelockEnd& Told) { End = Told; };
	}

	void RunSureFrame(int32 Frame)
	{
		Sure.Hash += Frame == BugAt ? 1 : 0;
		Update(Sure, Frame);
		Hashes[Frame] = Sure.Hash;
		Steps++;
		FPlatformTime::Now += SecondsPerFrame;
	}

	void Update(FState& State, int32 Frame)
	{
		// No frame is skipped or run twice on one state.
		EXPECT(State.NextFrame == Frame);
		State.NextFrame++;
		TArray<uint8> Input;
		for (int32 Player = 0; Player < 3; Player++)
		{
			Net.GetFrameInput(Player, Input);
			State.Hash = State.Hash * 31 + Input[0] + Stray;
			Held[Player] = Input[0];
		}
		for (const FFramelockCommand& Command : Net.GetFrameCommands()) State.Hash += Command.Bytes[0];
		Stray += bHasStrayState ? 1 : 0;
		EXPECT(Net.SetChecksum(static_cast<int64>(State.Hash)));
	}

	void RunEngineFrames(int32 Count)
	{
		for (; Count > 0; Count--) Net.World->Tick();
	}

	FNet Net;
	FState Sure, Shown;
	/** After each frame; of a shown one, as it was last run. */
	std::map<int32, uint64> Hashes, ShownHashes;
	uint8 Buttons = 0;
	uint8 Held[3] = {};
	int32 Steps = 0, Loads = 0, Redos = 0, BugAt = -1;
	double SecondsPerFrame = 0;
	/** A variable that the game forgets to copy. */
	uint64 Stray = 0;
	bool bHasStrayState = false, bDesynced = false;
	std::optional<FFramelockEnd> End;
};

/** One frame in each engine frame, so that a test can count them. */
inline FFramelockSettings GamePaced()
{
	FFramelockSettings Settings = OnLoopback();
	Settings.Pacing = EFramelockPacing::Game;
	return Settings;
}

inline void PlayOffline(FSavingGame& Game, const FFramelockSettings& Settings)
{
	EXPECT(Game.Net.HostLobby(Settings, 0, Settings.PlayerCount));
	TickUntil({&Game}, [&] { return Game.Steps > 0; });
}

inline void PlayAPair(FSavingGame& Host, FSavingGame& Guest, const FFramelockSettings& Settings)
{
	EXPECT(Host.Net.HostLobby(Settings, 0) && Guest.Net.JoinLobby(Settings, AddressOf(Host)));
	TickUntil({&Host, &Guest}, [&] { return Host.Steps > 10 && Guest.Steps > 10; });
}

/** A player presses a button. Every game sees it, and all come to the same state. */
inline void ExpectOneMatch(std::initializer_list<FSavingGame*> Games, FSavingGame& Presser)
{
	const auto All = [&](const auto& Holds) { return std::all_of(Games.begin(), Games.end(), Holds); };
	Presser.Buttons += 5;
	TickUntil(Games, [&] {
		EXPECT(All([](FSavingGame* Game) { return !Game->End; }));
		const int32 Seat = Presser.Net.GetLocalSeat();
		return Seat >= 0 && All([&](FSavingGame* Game) { return Game->Held[Seat] == Presser.Buttons; });
	});
	int32 Frame = 0;
	for (FSavingGame* Game : Games) Frame = std::max(Frame, static_cast<int32>(Game->Sure.NextFrame));
	TickUntil(Games, [&] { return All([&](FSavingGame* Game) { return Game->Sure.NextFrame > Frame; }); });
	EXPECT(All([&](FSavingGame* Game) { return Game->Hashes.at(Frame) == Presser.Hashes.at(Frame); }));
}
