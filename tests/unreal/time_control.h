// Pause, speed, and seeking in a replay.
#pragma once

#include "saving_game.h"

namespace TimeControl
{
inline void APauseStopsBothOnTheSameFrame()
{
	FSavingGame Host, Guest;
	FFramelockSettings Settings = OnLoopback();
	Settings.bAllowPause = true;
	int32 FirstWaiting = -1, Resumes = 0;
	Host.Net.OnMatchPaused.Handler = [&](int32 Peer, int32 Frame) { FirstWaiting = Peer == 1 ? Frame : -1; };
	Guest.Net.OnMatchResumed.Handler = [&] { Resumes++; };
	PlayAPair(Host, Guest, Settings);
	EXPECT(!Guest.Net.SetMatchSpeed(200) && Guest.Net.GetError().Contains(TEXT("allow_speed")));
	EXPECT(Guest.Net.SetMatchPaused(true));
	int32 Waited = 0;
	TickUntil({&Host, &Guest}, [&] { return FirstWaiting >= 0 && Guest.Steps >= FirstWaiting && Host.Steps >= FirstWaiting && ++Waited > 50; });
	EXPECT(Host.Steps == FirstWaiting && Guest.Steps == FirstWaiting && !Host.Net.IsStalled());
	EXPECT(Host.Net.GetStats().PausedBy == 1 && Host.Net.SetMatchPaused(false));
	ExpectOneMatch({&Host, &Guest}, Guest);
	EXPECT(Resumes == 1 && Guest.Net.GetStats().PausedBy == -1);
}

inline TArray<uint8> FinishRecording(FSavingGame& Game)
{
	const int32 LastFrame = Game.Steps;
	TArray<uint8> Recording;
	EXPECT(Game.Net.FinishMatch(LastFrame));
	TickUntil({&Game}, [&] { return Game.Steps > LastFrame; });
	EXPECT(Game.Net.StopRecording() && Game.Net.GetRecording(Recording));
	return Recording;
}

inline void StartRecording(FSavingGame& Game, FFramelockSettings Settings)
{
	Settings.bAutoReady = false;
	EXPECT(Game.Net.HostLobby(Settings, 0, 2) && Game.Net.RecordToMemory(100000, {}) && Game.Net.SetReady(true));
	TickUntil({&Game}, [&] { return Game.Steps > 0; });
}

inline void GamePacingAndPlaybackFollowTheSpeed()
{
	FSavingGame Game, Viewer;
	FFramelockSettings Settings = GamePaced();
	Settings.bAllowSpeed = true;
	int32 Told = 100;
	Game.Net.OnSpeedChanged.Handler = Viewer.Net.OnSpeedChanged.Handler = [&](int32 Percent) { Told = Percent; };
	StartRecording(Game, Settings);
	for (const int32 Percent : {200, 25, 150})
	{
		EXPECT(Game.Net.SetMatchSpeed(Percent));
		TickUntil({&Game}, [&] { return Told == Percent; });
		const int32 Before = Game.Steps;
		Game.RunEngineFrames(100);
		EXPECT(Game.Steps - Before == Percent && Game.Net.GetStats().SpeedPercent == Percent);
	}

	EXPECT(Viewer.Net.OpenReplayFromMemory(Settings, FinishRecording(Game)));
	TickUntil({&Viewer}, [&] { return Told == 200; });
	const int32 Before = Viewer.Steps;
	TickUntil({&Viewer}, [Count = 0]() mutable { return Count++ == 32; });
	// Half a second at twice 60 Hz.
	EXPECT(Viewer.Steps - Before == 60);
}

inline void ASeekGoesEitherWayAndByKeyFramesIsShort(bool bSnapshots, int32 PredictionFrames)
{
	FSavingGame Game, Viewer;
	FFramelockSettings Settings = GamePaced();
	Settings.bSnapshots = bSnapshots;
	Settings.KeyFrameInterval = 50;
	StartRecording(Game, Settings);
	for (; Game.Steps < 400; Game.Buttons++) Game.RunEngineFrames(1);
	Settings.PredictionFrames = PredictionFrames;
	EXPECT(Viewer.Net.OpenReplayFromMemory(Settings, FinishRecording(Game)) && Viewer.Net.SetPlaybackSpeed(0));
	EXPECT((Viewer.Net.GetReplayInfo().KeyFrames > 0) == bSnapshots && !Viewer.Net.SeekReplay(1000));
	const auto ExpectAt = [&](int32 Frame) {
		EXPECT(Viewer.Sure.NextFrame == Frame + 1 && Viewer.Sure.Hash == Game.Hashes.at(Frame) && !Viewer.bDesynced);
		EXPECT(PredictionFrames == 0 || Viewer.Shown.Hash == Viewer.Sure.Hash);
	};
	for (const int32 Frame : {333, 120, 125, 0, 390})
	{
		const int32 Before = Viewer.Steps;
		EXPECT(Viewer.Net.SeekReplay(Frame) && Viewer.Net.IsCatchingUp());
		Viewer.RunEngineFrames(2);
		ExpectAt(Frame);
		EXPECT(!Viewer.Net.IsCatchingUp() && (!bSnapshots || Viewer.Steps - Before <= 50));
	}

	EXPECT(Viewer.Net.SetPlaybackSpeed(1));
	TickUntil({&Viewer}, [&] { return Viewer.End.has_value(); });
	// After the end, and then from within a frame's handler, as a clip that loops does.
	Viewer.Net.OnFrame.Handler = [&](int32 Frame) {
		EXPECT(Frame != 210 || Viewer.Net.SeekReplay(60));
		Viewer.RunSureFrame(Frame);
	};
	EXPECT(Viewer.Net.SeekReplay(210) && Viewer.Net.SetPlaybackSpeed(0));
	Viewer.RunEngineFrames(3);
	ExpectAt(60);

	// A long seek lets the engine draw.
	Viewer.SecondsPerFrame = 0.01;
	EXPECT(Viewer.Net.SeekReplay(90));
	Viewer.RunEngineFrames(1);
	ExpectAt(63);
}

inline void Run()
{
	APauseStopsBothOnTheSameFrame();
	GamePacingAndPlaybackFollowTheSpeed();
	ASeekGoesEitherWayAndByKeyFramesIsShort(false, 0);
	ASeekGoesEitherWayAndByKeyFramesIsShort(true, 0);
	ASeekGoesEitherWayAndByKeyFramesIsShort(false, 8);
	ASeekGoesEitherWayAndByKeyFramesIsShort(true, 8);
}
}
