// Showing frames before they are sure.
#pragma once

#include "saving_game.h"

namespace Prediction
{
inline FFramelockSettings Predicting()
{
	FFramelockSettings Settings = GamePaced();
	Settings.DelayFrames = 1;
	Settings.PredictionFrames = 8;
	return Settings;
}

/** Until it has used up its window, while the other game hangs. */
inline void FillTheWindow(FSavingGame& Ahead, const FSavingGame& Hung)
{
	TickUntil({&Ahead}, [&] { return Ahead.Net.IsStalled() && Ahead.Steps >= Hung.Steps; });
	EXPECT(Ahead.Net.GetStats().UnsureFrames == 8 && Ahead.Shown.NextFrame == Ahead.Sure.NextFrame + 8);
}

inline void AWrongGuessIsRedoneAndAPauseTakesFramesBack()
{
	FSavingGame Plain, Ahead;
	FFramelockSettings Settings = Predicting();
	Settings.bAllowPause = true;
	Settings.bAutoReady = false;
	EXPECT(Ahead.Net.HostLobby(Settings, 0) && Ahead.Net.SetReady(true));
	// Each peer chooses for itself.
	Settings.PredictionFrames = 0;
	EXPECT(Plain.Net.JoinLobby(Settings, AddressOf(Ahead)) && Plain.Net.SetReady(true));
	TickUntil({&Plain, &Ahead}, [&] { return Plain.Steps > 10 && Ahead.Steps > 10; });

	FillTheWindow(Ahead, Plain);
	EXPECT(Ahead.Redos == 0 && Plain.Net.SendCommand(1, {9}));
	ExpectOneMatch({&Plain, &Ahead}, Plain);
	EXPECT(Ahead.Redos > 0 && Ahead.Net.GetStats().RedoneFrames > 0 && Plain.ShownHashes.empty());

	FillTheWindow(Ahead, Plain);
	const int64 Furthest = Ahead.Shown.NextFrame;
	int32 FirstWaiting = -1;
	Ahead.Net.OnMatchPaused.Handler = [&](int32, int32 Frame) { FirstWaiting = Frame; };
	EXPECT(Plain.Net.SetMatchPaused(true));
	TickUntil({&Plain, &Ahead}, [&] { return Ahead.Sure.NextFrame == FirstWaiting && Ahead.Shown.NextFrame == FirstWaiting; });
	EXPECT(FirstWaiting < Furthest && Ahead.Shown.Hash == Ahead.Sure.Hash && Ahead.Net.SetMatchPaused(false));
	ExpectOneMatch({&Plain, &Ahead}, Ahead);

	EXPECT(Ahead.Net.SetPredictionFrames(0));
	ExpectOneMatch({&Plain, &Ahead}, Plain);
	EXPECT(Ahead.Shown.NextFrame == Ahead.Sure.NextFrame && !Ahead.bDesynced);
	// What was last shown of each frame is what happened.
	EXPECT(std::equal(Ahead.Hashes.begin(), Ahead.Hashes.end(), Ahead.ShownHashes.begin()));
}

inline void ARematchAndTheEndLeaveNoGuessShown()
{
	FSavingGame Host, Guest;
	PlayAPair(Host, Guest, Predicting());
	const int32 LastFrame = std::max(Host.Steps, Guest.Steps) + 20;
	EXPECT(Host.Net.FinishMatch(LastFrame) && Guest.Net.FinishMatch(LastFrame));
	TickUntil({&Host, &Guest}, [&] { return Host.Steps > LastFrame + 1 && Guest.Steps > LastFrame + 1; });
	ExpectOneMatch({&Host, &Guest}, Guest);
	EXPECT(Guest.Net.GetMatchInfo().Number == 2);

	TickUntil({&Guest}, [&] { return Guest.Net.IsStalled(); });
	Host.Net.Leave();
	TickUntil({&Host, &Guest}, [&] { return Host.End && Guest.End; });
	EXPECT(Guest.End && Guest.End->Reason == EFramelockEndReason::Left);
	EXPECT(Guest.Shown.NextFrame == Guest.Sure.NextFrame && Guest.Shown.Hash == Guest.Sure.Hash);
}

inline void AGuessAgesWithEachFrame()
{
	FSavingGame Ahead, Hung;
	PlayAPair(Ahead, Hung, Predicting());
	std::pair<int32, int32> Ages;
	Ahead.Net.OnPredictedFrame.Handler = [&](int32, bool) { Ages = {Ahead.Net.GetInputAge(0), Ahead.Net.GetInputAge(1)}; };
	TickUntil({&Ahead}, [&] { return Ages == std::make_pair(0, 8); });
}

inline void CheckModeFindsWhatTheCopyMisses()
{
	FSavingGame Game;
	FFramelockSettings Settings = Predicting();
	Settings.bCheckPrediction = true;
	std::optional<int32> Differs;
	Game.Net.OnRedoDiffers.Handler = [&](int32 Frame) { Differs = Frame; };
	PlayOffline(Game, Settings);
	Game.RunEngineFrames(30);
	EXPECT(Game.Redos > 100 && !Differs);
	Game.bHasStrayState = true;
	Game.RunEngineFrames(2);
	EXPECT(Differs.has_value());

	int32 Refusals = 0;
	Game.Net.OnPredictedFrame.Handler = [&](int32 Frame, bool) { Refusals += Game.Net.FinishMatch(Frame) ? 0 : 1; };
	Game.RunEngineFrames(1);
	EXPECT(Refusals > 0 && Game.Net.GetError().Contains(TEXT("from OnFrame")));
}

inline void Run()
{
	AWrongGuessIsRedoneAndAPauseTakesFramesBack();
	ARematchAndTheEndLeaveNoGuessShown();
	AGuessAgesWithEachFrame();
	CheckModeFindsWhatTheCopyMisses();
}
}
