// Game instances in one process, as in play-in-editor, that meet on loopback.
#pragma once

#include "Engine/World.h"
#include "FramelockSubsystem.h"
#include "HAL/PlatformTime.h"

#include "../c/check.h"

/** A subsystem with a game instance and a world of its own. */
template <class SubsystemType>
struct TInGame final : SubsystemType
{
	TInGame()
	{
		FSubsystemCollectionBase Collection;
		SubsystemType::Initialize(Collection);
	}
	~TInGame() override { SubsystemType::Deinitialize(); }
	UWorld* GetWorld() const override { return World.get(); }

	std::unique_ptr<UWorld> World = std::make_unique<UWorld>();
};

using FNet = TInGame<UFramelockSubsystem>;

template <class GameType>
void TickUntil(std::initializer_list<GameType*> Games, const std::function<bool()>& Done)
{
	// Only turns a hang into a failure.
	const auto GiveUp = std::chrono::steady_clock::now() + std::chrono::minutes(2);
	while (!Done())
	{
		EXPECT(std::chrono::steady_clock::now() < GiveUp);
		FPlatformTime::Now += 1.0 / 64;
		for (GameType* Game : Games) Game->Net.World->Tick();
		std::this_thread::sleep_for(std::chrono::milliseconds(2));
	}
}

inline FFramelockSettings OnLoopback()
{
	FFramelockSettings Settings;
	Settings.BindHost = TEXT("127.0.0.1");
	Settings.LanPort = 0;
	Settings.InputSize = 2;
	Settings.DelayMode = EFramelockDelayMode::Fixed;
	Settings.DelayFrames = 3;
	Settings.ConnectTimeoutMs = Settings.DisconnectTimeoutMs = 0;
	return Settings;
}

template <class GameType>
FString AddressOf(const GameType& Game)
{
	return FString::Printf(TEXT("127.0.0.1:%d"), Game.Net.GetLocalPort());
}
