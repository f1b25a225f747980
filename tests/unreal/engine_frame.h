// Where in the engine's frame the match moves on.
#pragma once

#include "GameFramework/PlayerController.h"
#include "saving_game.h"

namespace EngineFrame
{
/** A player controller that reads the pad, and an actor that draws in its tick and was there first. */
struct FLevel
{
	explicit FLevel(FSavingGame& InGame) : Game(InGame)
	{
		Fighter.PrimaryActorTick.Handler = [this] {
			DrawnSteps = Game.Steps;
			DrawnButtons = Game.Held[0];
		};
		Controller.PrimaryActorTick.Handler = [this] { Game.Buttons = Pad; };
		for (AActor* Actor : {&Fighter, static_cast<AActor*>(&Controller)})
		{
			Actor->PrimaryActorTick.bTickEvenWhenPaused = true;
			Actor->PrimaryActorTick.RegisterTickFunction(Game.Net.World->PersistentLevel);
		}
		Game.Net.World->Controllers = {&Controller};
	}
	~FLevel() { Game.Net.World->Controllers.clear(); }

	void ExpectOneFrameDrawnAtOnce()
	{
		const int32 Before = Game.Steps;
		Game.Net.World->Tick();
		EXPECT(Game.Steps == Before + 1 && DrawnSteps == Game.Steps);
	}

	void ExpectAPressDrawnAtOnce()
	{
		Pad = static_cast<uint8>(Game.Buttons + 1);
		ExpectOneFrameDrawnAtOnce();
		EXPECT(DrawnButtons == Pad);
	}

	FSavingGame& Game;
	AActor Fighter;
	APlayerController Controller;
	uint8 Pad = 0, DrawnButtons = 0;
	int32 DrawnSteps = 0;
};

inline void PlayWithoutDelay(FSavingGame& Game)
{
	FFramelockSettings Settings = GamePaced();
	Settings.DelayFrames = 0;
	PlayOffline(Game, Settings);
}

inline void AnActorDrawsAPressInTheEngineFrameThatReadIt()
{
	FSavingGame Game;
	FLevel Level(Game);
	PlayWithoutDelay(Game);
	for (int32 Count = 0; Count < 3; Count++) Level.ExpectAPressDrawnAtOnce();
}

inline void TheMatchGoesOnInAPausedWorld()
{
	FSavingGame Game;
	FLevel Level(Game);
	PlayWithoutDelay(Game);
	for (const bool bPaused : {true, true, false})
	{
		Game.Net.World->bPaused = bPaused;
		Level.ExpectOneFrameDrawnAtOnce();
	}
	const int32 Before = Game.Steps;
	Game.Net.World->Tick(LEVELTICK_TimeOnly);
	EXPECT(Game.Steps == Before + 1);
}

inline void TheMatchGoesOnInTheNextLevel()
{
	FSavingGame Game;
	{
		FLevel Menu(Game);
		PlayWithoutDelay(Game);
		Menu.ExpectAPressDrawnAtOnce();
	}
	Game.Net.World = std::make_unique<UWorld>();
	FLevel Arena(Game);
	Arena.ExpectAPressDrawnAtOnce();
}

inline void AnotherWindowsWorldStepsNothing()
{
	FSavingGame Game, Other;
	PlayWithoutDelay(Game);
	const int32 Before = Game.Steps;
	Other.Net.World->bPaused = true;
	PlayWithoutDelay(Other);
	EXPECT(Game.Steps == Before);
}

inline void ATapBeforeTheMatchDoesNotCountInIt()
{
	FSavingGame Game;
	FFramelockSettings Settings = GamePaced();
	Settings.bAutoReady = false;
	EXPECT(Game.Net.HostLobby(Settings, 0, 2) && Game.Net.TapLocalInput(0, {1, 0}));
	Game.RunEngineFrames(2);
	EXPECT(Game.Net.SetReady(true));
	TickUntil({&Game}, [&] { return Game.Steps > 10 || Game.Held[0] != 0; });
	EXPECT(Game.Held[0] == 0);
}

inline void Run()
{
	AnActorDrawsAPressInTheEngineFrameThatReadIt();
	TheMatchGoesOnInAPausedWorld();
	TheMatchGoesOnInTheNextLevel();
	AnotherWindowsWorldStepsNothing();
	ATapBeforeTheMatchDoesNotCountInIt();
}
}
